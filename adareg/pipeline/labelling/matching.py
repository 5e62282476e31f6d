"""Finds the row of the data that each line of another table speaks of."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from adareg.errors import InputError, listed, shown
from adareg.io import Table, read_table, table_from_frame
from adareg.tasks.rows_file import ROWS_COLUMNS
from adareg.tasks.spellings import respelled

COLUMNS_COMPARED = 8
OUR_NAMES = (*ROWS_COLUMNS, "random", "annotator")  # In our files, an id so named has a suffix.
# Spreadsheets save True and False in their own language.
TRUE_WORDS = (
    "true",
    "1",
    "yes",
    "y",
    "x",
    "wahr",
    "vrai",
    "verdadero",
    "verdadeiro",
    "vero",
    "waar",
)
FALSE_WORDS = ("false", "0", "no", "n", "falsch", "faux", "falso", "onwaar")


def as_table(given: Any, name: str, data: Table) -> Table:
    """From a file, a data frame or an array. The data's markers of missing values hold here too."""
    is_file = isinstance(given, str | os.PathLike)
    table = read_table(given) if is_file else table_from_frame(given, f"`{name}`")
    return table.with_markers(data.markers)


def column_named(table: Table, *names: str) -> str | None:
    """The first of these that the table has, in any letter case."""
    known = {name.casefold(): name for name in table.names} | {name: name for name in table.names}
    return next(filter(None, (known.get(name, known.get(name.casefold())) for name in names)), None)


def id_columns(table: Table, data: Table, ids: Sequence[str]) -> dict[str, str]:
    """From the data's id columns to the table's, if it has them all and they tell rows apart."""
    spellings = {name: [f"{name}_2"] * (name in OUR_NAMES) + [name] for name in ids}
    found = {name: own for name in ids if (own := column_named(table, *spellings[name]))}
    if not ids or len(found) < len(ids):
        return {}
    keys = pd.DataFrame({name: data.words(name) for name in ids})
    if not (bad := (keys.duplicated() | keys.isna().all(axis=1)).to_numpy()).any():
        return found
    if column_named(table, "row") in (None, *found.values()):
        raise InputError(
            f"{data.name}, {data.place(int(bad.argmax()))}: the id in {listed(ids)} is empty or "
            f"repeated, so {table.name} cannot name rows by it. Give each row an id of its own."
        )
    return {}


def find_rows(table: Table, data: Table, ids: Mapping[str, str]) -> np.ndarray:
    """By the `id_columns`, or else by the column `row`. -1 where the data has no such row."""
    if ids:
        ours = [data.words(name) for name in ids]
        theirs = list(map(_as_ids, map(table.words, ids.values()), ours))
        return pd.MultiIndex.from_arrays(ours).get_indexer(pd.MultiIndex.from_arrays(theirs))
    if not (name := column_named(table, "row")):
        raise InputError(
            f"{table.name} does not say which rows it means. Give it a column row, which counts "
            f"from 0, or the id column, and name that with --id. It has {listed(table.names)}."
        )
    rows = table.values(name, "number")
    return np.where(np.isin(rows, np.arange(len(data))), rows, -1).astype(int)


def unknown_row(table: Table, data: Table, ids: Mapping[str, str], line: int) -> str:
    """Says why this line matches no row."""
    names = list(ids.values()) or [str(column_named(table, "row"))]
    key = [table.words(name)[line] for name in names]
    place = f"{table.name}, {table.place(line)}"
    if not any(key):
        return f"{place}: {listed(names)} is empty. Fill it in."
    if ids:
        return f"{place}: {data.name} has no row with the id {listed(key)}. Check the id."
    return (
        f"{place}: {data.name} has no row {key[0]}. Rows count from 0 to {len(data) - 1}, without "
        "the header. If the file names rows by an id, give its column with --id."
    )


def first_repeat(*keys: np.ndarray) -> tuple[int, int] | None:
    """The first line whose keys an earlier line has too, and that earlier line."""
    frame = pd.DataFrame(dict(enumerate(keys)))
    if not (repeats := frame.duplicated().to_numpy()).any():
        return None
    line = int(repeats.argmax())
    return line, int((frame == frame.iloc[line]).all(axis=1).to_numpy().argmax())


def row_numbers(table: Table, count: int) -> np.ndarray:
    rows = table.values("row", "number")
    bad = ~np.isin(rows, np.arange(count)) | pd.Series(rows).duplicated().to_numpy()
    if bad.any():
        raise InputError(
            f"{table.name}, {table.place(int(bad.argmax()))}: the column row must name each row at "
            f"most once, from 0 to {count - 1}. Check that the file belongs to this data."
        )
    return rows.astype(int)


def truths(table: Table, name: str) -> np.ndarray:
    words = pd.Series(table.words(name)).fillna("false").str.lower()
    unclear = ~words.isin(TRUE_WORDS + FALSE_WORDS).to_numpy()
    if unclear.any():
        place = f"{table.name}, {table.place(int(unclear.argmax()))}"
        raise InputError(
            f"{place}: {name} is {shown(words[unclear].iloc[0])}. Write True or False."
        )
    return words.isin(TRUE_WORDS).to_numpy()


def scores(table: Table) -> np.ndarray:
    """A spreadsheet may have saved them as percentages."""
    values = table.values("score", "number")
    return values / 100 if (values > 1).any() else values


def has_same_cells(table: Table, data: Table, rows: np.ndarray, ours: Collection[str]) -> bool:
    """Spreadsheets rewrite dates and long numbers, so only most columns need agree."""
    shared = [name for name in data.names if name in table and name not in ours]
    agree = [_agrees(table, data, name, rows) for name in shared[:COLUMNS_COMPARED]]
    return not agree or bool(np.mean(agree) >= 0.5)


def _as_ids(written: np.ndarray, known: np.ndarray) -> np.ndarray:
    """A spreadsheet may have made 7 of 007, unless 007 is there as well."""
    return respelled(written, known, taken=set(written))


def _agrees(table: Table, data: Table, name: str, rows: np.ndarray) -> bool:
    lines, rows = rows >= 0, rows[rows >= 0]
    ours, theirs = data.words(name)[rows], table.words(name)[lines]
    if np.mean(ours == theirs) >= 0.9:
        return True
    try:
        kind, style = data.kind(name), data.style(name)
        ours, theirs = data.values(name)[rows], table.values(name, kind, style)[lines]
    except InputError:
        return False
    return ours.dtype != object and np.isclose(ours, theirs, atol=0, equal_nan=True).mean() >= 0.9
