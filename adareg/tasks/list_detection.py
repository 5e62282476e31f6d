"""Whether a target holds several labels a row, or a tag for each token."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from adareg.io import Table
from adareg.io.lists import as_list, tags_of, words_of

SAMPLE = 500
MIN_ALIGNED = 0.9  # A few sentences with a tag too many are a fault to name, not another task.
TOKEN_NAMES = ("tokens", "words", "token", "word", "sentence", "text")


def detect_lists(table: Table, column: str, data: Table, rows: np.ndarray) -> str | None:
    """The task's name, or None. Each line of the `table` speaks of one of the data's `rows`."""
    lines = _sample(table, column)
    cells = table.cells[column].iloc[lines].tolist()
    lists = [each for each in map(as_list, cells) if each is not None]
    if not lists and not any(isinstance(cell, str) for cell in cells):
        return None
    tags = list(map(tags_of, cells))
    # Unlike the names in a set or the words of a class, tags recur within a row.
    if any(len(set(each)) < len(each) for each in tags):
        others = [name for name in data.names if data is not table or name != column]
        if aligned_columns(data, others, rows[lines], tags):
            return "tags"
    if 2 * len(lists) > len(cells):
        return "multilabel"
    distinct = [cell for cell in pd.unique(table.words(column)) if cell]
    if table.kind(column) in ("number", "date"):
        return "multilabel" if _are_numbered_sets(distinct, cells) else None
    is_joined = any(_are_sets(distinct, separator) for separator in "|,;")
    return "multilabel" if is_joined else None


def aligned_columns(
    data: Table, names: Iterable[str], rows: np.ndarray, tags: list[list[str]]
) -> list[str]:
    """Those with an item for each tag of these rows. The likeliest to hold the tokens is first."""

    def likeness(name: str) -> tuple[bool, int]:
        return name.lower() in TOKEN_NAMES, len({word for each in items[name] for word in each})

    items = {name: list(map(words_of, data.cells[name].iloc[rows])) for name in names}
    counts = np.array(list(map(len, tags)))
    fits = {name: np.mean(counts == list(map(len, own))) for name, own in items.items()}
    return sorted((name for name in fits if fits[name] >= MIN_ALIGNED), key=likeness, reverse=True)


def _sample(table: Table, column: str) -> np.ndarray:
    cells: Any = table.cells[column]
    filled = np.flatnonzero(~pd.isna(cells) & (cells.astype(object) != ""))
    return filled[:: len(filled) // SAMPLE + 1]


def _are_sets(cells: list[str], separator: str) -> bool:
    """The names recur in many combinations, and in any place. A path like `Toys|Games` does not."""
    sets = [re.split(rf"\s*{re.escape(separator)}\s*", cell) for cell in cells]
    firsts, later = {each[0] for each in sets}, {name for each in sets for name in each[1:]}
    alone = {each[0] for each in sets if len(each) == 1}
    recurs = len(firsts | later) < len(sets) or separator == "|"
    leading = later & (firsts if separator == "|" else alone)
    return recurs and 2 * len(leading) >= len(later) > 0


def _are_numbered_sets(distinct: list[str], cells: list[Any]) -> bool:
    """Such as 3,12. With a decimal comma, few cells would be whole, and 3,3 or 3,05 would occur."""
    if not all(re.fullmatch(r"(0|[1-9][0-9]?)(, ?(0|[1-9][0-9]?))*", cell) for cell in distinct):
        return False
    sets = [cell.replace(" ", "").split(",") for cell in distinct]
    later = {name for each in sets for name in each[1:]}
    are_few = 2 * sum("," in str(cell) for cell in cells) < len(cells)
    are_distinct = all(len(set(each)) == len(each) for each in sets)
    is_clear = max(map(len, sets)) > 2 or (are_few and are_distinct and len(later) > 3)
    return is_clear and _are_sets(distinct, ",")
