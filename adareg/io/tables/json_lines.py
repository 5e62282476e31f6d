"""Reads JSON Lines, or one JSON document that holds the rows."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import pandas as pd

from adareg.config import ReadOptions
from adareg.errors import InputError
from adareg.io.limits import check_columns
from adareg.io.tables import label_studio
from adareg.io.tables.grid import Grid
from adareg.io.tables.json_shapes import are_all, rows_in
from adareg.io.tables.records import build_grid
from adareg.io.tables.spelling import Speller
from adareg.io.tables.strings import TEXT

VALUE_START = re.compile(r"(?:[\s,]|(?:#|//).*)*+(?=.)")  # After spaces, commas and comments.


def read_json_lines(text: str, name: str, options: ReadOptions, has_lines: bool) -> Grid:
    """With `has_lines`, a single line is a row, even if it holds lists."""
    values = documents(text, name, options)
    head = list(islice(values, 2))
    is_line = has_lines and "\n" not in text.strip() and not text.lstrip().startswith("[")
    if len(head) != 1 or is_line or not (found := rows_in(head[0][1])):
        return grid_of_objects(chain(head, values), name, options, "line")
    rows, notes = found
    if are_all(rows, list):
        has_names = isinstance(head[0][1], dict)
        return grid_of_lists(rows, name, replace(options, header=has_names or options.header))
    if label_studio.is_export(rows):
        rows, controls = label_studio.as_rows(rows, name)
        grid = grid_of_objects(enumerate(rows, 1), name, options, "row")
        return replace(grid, layout=grid.layout | {"annotations": controls}, kinds={"id": "id"})
    return replace(grid_of_objects(enumerate(rows, 1), name, options, "row"), notes=notes)


def grid_of_lists(rows: list[list[Any]], name: str, options: ReadOptions) -> Grid:
    spell = Speller(options.decimal)
    records = enumerate(([encodable(spell(value)) for value in row] for row in rows), 1)
    grid = build_grid(records, options, name, "row")
    return replace(grid, layout={"format": "jsonl"}, stored_fractions=spell.fractions)


def grid_of_objects(
    rows: Iterable[tuple[int, Any]], name: str, options: ReadOptions, word: str
) -> Grid:
    spell = Speller(options.decimal)
    columns: dict[str, list[str]] = {}
    places: list[int] = []
    typed: set[str] = set()
    for place, row in rows:
        if not isinstance(row, dict):
            raise InputError(
                f'{name}, {word} {place}: not an object. Write each row as {{"column": value}}.'
            )
        for key, value in dict(flattened(row)).items():
            cells = columns.setdefault(key, [])
            cells += [""] * (len(places) - len(cells))
            cells.append(encodable(spell(value)))
            if not isinstance(value, str | None):
                typed.add(key)
        check_columns(len(columns), name)
        places.append(place)
    if not columns:
        raise InputError(f"{name} is empty. Export the table again.")
    series = {
        encodable(key): pd.Series(cells + [""] * (len(places) - len(cells)), dtype=TEXT)
        for key, cells in columns.items()
    }
    layout, strings = {"format": "jsonl"}, columns.keys() - typed
    return Grid(series, places, word, layout, stored_fractions=spell.fractions, strings=strings)


def documents(text: str, name: str, options: ReadOptions) -> Iterator[tuple[int, Any]]:
    """Each value in the text, which may span lines, and the line at which it starts."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    decoder, skipped = json.JSONDecoder(strict=False), options.skip_rows or 0
    start, line = 0, 1
    end = len(text) - len(text.split("\n", skipped)[-1]) if skipped else 0
    while gap := VALUE_START.match(text, end):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            # A line that was cut short fails only on the next.
            place = getattr(error, "lineno", line) if line == 1 + skipped else line
            raise InputError(
                f"{name}, line {place}: not valid JSON ({getattr(error, 'msg', error)}). "
                "Write one complete object on each line."
            ) from None
        yield line, value


def flattened(row: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in row.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def encodable(text: str) -> str:
    # Text that was cut in the middle of an emoji holds half a surrogate pair.
    return text if text.isascii() else text.encode("utf-8", "replace").decode()
