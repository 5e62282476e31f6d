"""Reads back a rows.csv in which the user has corrected labels."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from adareg.data.tables import Table, read_table
from adareg.data.tables.wording import counted
from adareg.errors import InputError
from adareg.pipeline.labels import ROWS_COLUMNS, Labels, written_targets

COLUMNS_COMPARED = 8
# Spreadsheets save True and False in their own language.
TRUE_WORDS = ("true", "1", "yes", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar")
FALSE_WORDS = ("false", "0", "no", "falsch", "faux", "falso", "onwaar")


def read_corrections(path: str | Path, data: Table) -> tuple[Table, np.ndarray]:
    """The file, and the row of the data for each of its lines. Lines may be sorted or deleted."""
    table = read_table(path)
    for name in ("row", "label"):
        table.require(name)
    rows = row_numbers(table, len(data))
    shared = [name for name in data.names if name in table and name not in ROWS_COLUMNS]
    # Spreadsheets rewrite dates and long numbers, so only most columns need agree.
    agree = [_agrees(table, data, name, rows) for name in shared[:COLUMNS_COMPARED]]
    if agree and np.mean(agree) < 0.5:
        raise InputError(
            f"{path} belongs to other data: its columns do not match those rows of {data.name}. "
            "Give the file that the run was made from, in its first order."
        )
    return table, rows


def corrected(labels: Labels, path: str | Path, data: Table) -> tuple[Labels, str]:
    """The labels with the file's in their place, and a note of what changed."""
    table, rows = read_corrections(path, data)
    values = labels.values.copy()
    values[rows] = written_targets(table, "label", labels.task)
    changed = changed_rows(labels.values, values).sum()
    note = f"Took {counted(changed, 'corrected label')} from {path}."
    if absent := len(data) - len(rows):
        note += f" It has no line for {counted(absent, 'row')}, whose labels stay as they were."
    warnings = list(labels.warnings)
    if labels.task == "classification" and (new := set(values) - {None, *labels.values}):
        warnings.append(f"The corrections bring new classes: {sorted(new)}. Check their spelling.")
    return replace(labels, values=values, warnings=warnings), note


def changed_rows(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    if before.dtype == object:
        return before != after
    return ~np.isclose(before, after, rtol=1e-12, atol=0, equal_nan=True)


def flagged_lines(table: Table) -> np.ndarray:
    flags = pd.Series(table.words("flagged")).fillna("false").str.lower()
    unclear = ~flags.isin(TRUE_WORDS + FALSE_WORDS).to_numpy()
    if unclear.any():
        place = f"{table.name}, {table.place(int(unclear.argmax()))}"
        raise InputError(f"{place}: flagged is {flags[unclear].iloc[0]!r}. Write True or False.")
    return flags.isin(TRUE_WORDS).to_numpy()


def row_numbers(table: Table, count: int) -> np.ndarray:
    rows = table.values("row", "number")
    bad = ~np.isin(rows, np.arange(count)) | pd.Series(rows).duplicated().to_numpy()
    if bad.any():
        raise InputError(
            f"{table.name}, {table.place(int(bad.argmax()))}: the column row must name each row at "
            f"most once, from 0 to {count - 1}. Check that the file belongs to this data."
        )
    return rows.astype(int)


def _agrees(table: Table, data: Table, name: str, rows: np.ndarray) -> bool:
    ours, theirs = data.words(name)[rows], table.words(name)
    if np.mean(ours == theirs) >= 0.9:
        return True
    try:
        kind, style = data.kind(name), data.style(name)
        changed = changed_rows(data.values(name)[rows], table.values(name, kind, style))
    except InputError:
        return False
    return bool(changed.mean() <= 0.1)
