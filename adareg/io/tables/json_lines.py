"""Reads JSON Lines, or one JSON list, with an object for each row."""

import io
import json
from collections.abc import Iterator
from typing import Any

import pandas as pd

from adareg.config import ReadOptions
from adareg.errors import InputError
from adareg.io.limits import check_columns
from adareg.io.tables import label_studio
from adareg.io.tables.spelling import Speller
from adareg.io.tables.strings import TEXT
from adareg.io.tables.table import Grid


def read_json_lines(text: str, name: str, options: ReadOptions) -> Grid:
    is_list = text.lstrip().startswith("[")
    word = "row" if is_list else "line"
    layout: dict[str, Any] = {"format": "jsonl"}
    listed: Any = parse(text, name, 1) if is_list else None
    if label_studio.is_export(listed):
        listed, layout["annotations"] = label_studio.as_rows(listed, name)
    rows = enumerate(listed, 1) if is_list else lines(text, name, options)
    columns: dict[str, list[str]] = {}
    places: list[int] = []
    spell = Speller(options.decimal)
    for place, row in rows:
        if not isinstance(row, dict):
            raise InputError(
                f'{name}, {word} {place}: not an object. Write each row as {{"column": value}}.'
            )
        for key, value in dict(flattened(row)).items():
            cells = columns.setdefault(key, [])
            cells += [""] * (len(places) - len(cells))
            cells.append(encodable(spell(value)))
        check_columns(len(columns), name)
        places.append(place)
    if not columns:
        raise InputError(f"{name} is empty. Export the table again.")
    series = {
        encodable(key): pd.Series(cells + [""] * (len(places) - len(cells)), dtype=TEXT)
        for key, cells in columns.items()
    }
    kinds = {"id": "id"} if "annotations" in layout else {}
    return Grid(series, places, word, layout, stored_fractions=spell.fractions, kinds=kinds)


def lines(text: str, name: str, options: ReadOptions) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip() and number > (options.skip_rows or 0):
            yield number, parse(line.rstrip(), name, number)


def parse(text: str, name: str, first_line: int) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        raise InputError(
            f"{name}, line {line}: not valid JSON ({getattr(error, 'msg', error)}). "
            "Write one complete object on each line."
        ) from None


def flattened(row: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in row.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def encodable(text: str) -> str:
    # Text that was cut in the middle of an emoji holds half a surrogate pair.
    return text if text.isascii() else text.encode("utf-8", "replace").decode()
