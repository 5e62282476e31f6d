"""Reads the labels that the user knows to be true."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from adareg.config import ColumnOptions
from adareg.errors import InputError, counted, listed, shown
from adareg.io import Table
from adareg.noise.sampling import MIN_SAMPLE
from adareg.pipeline.labelling import matching
from adareg.tasks import Labels
from adareg.tasks.rows_file import bookkeeping_columns

SHIFTED_AGREEMENT = 0.25  # So much more of it with the rows before suggests counting from 1.


class Verified(NamedTuple):
    rows: np.ndarray
    labels: Labels  # Of those rows.
    picked: np.ndarray  # True where a row is said not to be a random draw.
    places: list[str]


def read_verified(data: Table, labels: Labels, options: ColumnOptions) -> Verified:
    table = matching.as_table(_as_lines(options.verified, labels, options), "verified", data)
    if bookkeeping_columns(table):
        raise InputError(
            f"{table.name} is a rows.csv, most of whose labels nobody checked. "
            "Give it as --corrections."
        )
    if not (column := matching.column_named(table, "label", labels.column)):
        raise InputError(
            f"{table.name} has no column label. Rename the one that holds the true labels. "
            f"It has {listed(table.names, 30)}."
        )
    is_class = labels.compared_as == "category"
    markers = (*labels.markers, *["-1"] * (is_class and "-1" not in labels.values))
    true = labels.of(table, column, markers).spelled_like(labels, options.keep_spellings)
    ids = matching.id_columns(table, data, options.id)
    rows, warnings = matching.find_rows(table, data, ids), true.warnings
    lines = np.flatnonzero(~pd.isna(true.values))
    if len(unknown := lines[rows[lines] < 0]):
        problem = matching.unknown_row(table, data, ids, int(unknown[0]))
        if not ids or len(unknown) == len(lines):
            raise InputError(problem)
        warnings += (f"{problem} Left out {counted(len(unknown), 'such line')}.",)
        lines = lines[rows[lines] >= 0]
    if not len(lines):
        raise InputError(f"{table.name} has no label filled in. Write the true ones in {column!r}.")

    if not ids:
        warnings += _check_order(data, np.where(pd.isna(true.values), -1, rows), true, labels)
    lines = lines[~pd.DataFrame({"row": rows, "label": true.values}).iloc[lines].duplicated()]
    if repeat := matching.first_repeat(rows[lines]):
        later, earlier = lines[list(repeat)]
        raise InputError(
            f"{table.name}, {table.place(later)}: this row is {shown(true.values[later])} here, "
            f"but {shown(true.values[earlier])} in {table.place(earlier)}. Keep one line."
        )
    random = matching.column_named(table, "random")
    picked = ~matching.truths(table, random) if random else np.zeros(len(table), bool)
    true = replace(true, values=true.values[lines], warnings=warnings)
    places = [f"{table.name}, {table.place(line)}" for line in lines.tolist()]
    return Verified(rows[lines], true, picked[lines], places)


def _check_order(data: Table, rows: np.ndarray, true: Labels, labels: Labels) -> tuple[str, ...]:
    """A row's number, unlike its id, can name another row without any error."""
    table, ours = true.table, ("row", "random", true.column, labels.column)
    if not matching.has_same_cells(table, data, rows, ours):
        raise InputError(
            f"{table.name} shows other cells than {data.name} has in those rows. Give the data in "
            "the order that it had, or name a column of ids with --id."
        )
    same, *earlier = (
        np.mean(~true.differ_from(labels.values[rows - shift]), where=rows >= 0)
        for shift in range(3)
    )
    if np.sum(rows >= 0) < MIN_SAMPLE or max(earlier) < same + SHIFTED_AGREEMENT:
        return ()
    return (
        f"The labels in {table.name} fit the rows just before theirs far better. Rows count from "
        "0, without the header, so check its column row.",
    )


def _as_lines(given: Any, labels: Labels, options: ColumnOptions) -> Any:
    """A table, from a mapping of rows or ids to labels, a label for each row, or a mask."""
    if isinstance(given, str | os.PathLike) or hasattr(given, "columns"):
        return given
    if isinstance(given, Mapping):
        if "label" in given:
            return given
        is_paired = any(isinstance(key, tuple) for key in given)
        names = [*options.id] if is_paired or len(options.id) == 1 else ["row"]
        return pd.DataFrame(list(given), columns=names).assign(label=list(given.values()))
    count = len(labels.values)
    if np.shape(given) != (count,):
        raise InputError(
            f"`verified` has the shape {np.shape(given)}. Give a label for each of the {count:,} "
            "rows, with None or NaN where it is unknown, or a dict from rows to labels."
        )
    values = pd.Series(given).reset_index(drop=True)
    if values.dtype == bool:  # These labels are right, which is why their rows are listed.
        rows = np.flatnonzero(values)
        return {"row": rows, "label": labels.values[rows], "random": False}
    if "-1" in labels.values.tolist() and values.notna().all() and (values == -1).any():
        raise InputError("-1 is a class here, so in `verified` give None or NaN for no label.")
    return {"row": np.arange(count), "label": values}
