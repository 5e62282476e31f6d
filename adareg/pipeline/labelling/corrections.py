"""Reads back a rows.csv in which the user has corrected or confirmed labels."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from adareg.config import ColumnOptions
from adareg.errors import InputError
from adareg.io import Source, Table, read_table
from adareg.io.streaming import fingerprint_of
from adareg.pipeline.labelling import matching
from adareg.pipeline.store import MANIFEST, locate, read_manifest
from adareg.tasks import Labels
from adareg.tasks.base import FLAG_ABOVE
from adareg.tasks.rows_file import ROWS_COLUMNS, bookkeeping_columns, later_columns

COLUMNS_COMPARED = 8


class Corrections(NamedTuple):
    """An entry for each line whose row the data has."""

    rows: np.ndarray
    labels: Labels
    edited: np.ndarray  # The label is not the one that the run was given. It may be empty.
    confirmed: np.ndarray
    flagged: np.ndarray
    unmatched: int  # Lines whose id is not in the data.


def source_fingerprint(source: Source, column: str) -> str:
    """Of the targets before any correction, and of what rows.csv cannot show: arrays."""
    of_arrays = fingerprint_of(source.arrays) if source.arrays else ""
    return source.table.fingerprint([column] * (column in source.table)) + of_arrays


def read_corrections(
    path: Path, source: Source, labels: Labels, options: ColumnOptions
) -> Corrections:
    data = source.table
    table = read_table(path).with_markers(data.markers)
    table.require("label")
    own = {
        name: f"{name}_2" if name in bookkeeping_columns(table)[:5] else name for name in options.id
    }
    ids = {name: own[name] for name in matching.id_columns(table, data, options.id)}
    ids = ids if all(name in table for name in ids.values()) else {}
    rows = _rows_by_id(table, data, ids) if ids else matching.row_numbers(table, len(data))
    is_other_data = not _has_same_cells(table, data, rows)
    if not ids and locate(path.parent, MANIFEST).exists():
        made_from = read_manifest(path.parent)["source"]
        is_other_data |= made_from != source_fingerprint(source, labels.column)
    if is_other_data:
        raise InputError(
            f"{path} belongs to other data: the rows or the labels of {data.name} differ. "
            "Give the file and the target that the run was made from, unchanged. For data that "
            "grows or is sorted again, name a column of ids with --id."
        )
    return corrections_in(table, rows, labels, options.keep_spellings)


def corrections_in(table: Table, rows: np.ndarray, labels: Labels, as_written: bool) -> Corrections:
    later, kept = later_columns(table.names), rows >= 0
    written = labels.of(table, "label", labels.markers)
    before, known = labels.values[rows], labels
    if "original_label" in later:
        before = labels.of(table, later["original_label"], labels.markers).values
        known = replace(labels, values=np.r_[labels.values, before])
    written = written.spelled_like(known, as_written)
    edited = written.differ_from(before)

    flagged = confirmed = np.zeros(len(table), bool)
    if "flagged" in table:
        flagged = matching.truths(table, "flagged")
    if "flagged" in table and "score" in table:
        confirmed = ~flagged & (table.values("score", "number") > FLAG_ABOVE)
    if "verified" in later:
        confirmed = confirmed | matching.truths(table, later["verified"])
    values = np.where(edited, written.values, before)
    confirmed = confirmed & ~pd.isna(values)
    labels, unmatched = replace(written, values=values[kept]), int(np.sum(~kept))
    return Corrections(rows[kept], labels, edited[kept], confirmed[kept], flagged[kept], unmatched)


def _rows_by_id(table: Table, data: Table, ids: dict[str, str]) -> np.ndarray:
    rows = matching.find_rows(table, data, ids)
    if (rows < 0).all():
        raise InputError(matching.unknown_row(table, data, ids, 0))
    if repeat := matching.first_repeat(np.where(rows < 0, -1 - np.arange(len(rows)), rows)):
        later, earlier = map(table.place, repeat)
        raise InputError(f"{table.name}, {later}: this id is in {earlier} too. Keep one line.")
    return rows


def _has_same_cells(table: Table, data: Table, rows: np.ndarray) -> bool:
    """Spreadsheets rewrite dates and long numbers, so only most columns need agree."""
    shared = [name for name in data.names if name in table and name not in ROWS_COLUMNS]
    agree = [_agrees(table, data, name, rows) for name in shared[:COLUMNS_COMPARED]]
    return not agree or bool(np.mean(agree) >= 0.5)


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
