"""Reads back the labels that the user has corrected or confirmed, in rows.csv or in a review."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from adareg.config import ColumnOptions
from adareg.errors import InputError, shown
from adareg.io import Source, Table, read_table
from adareg.io.streaming import fingerprint_of
from adareg.pipeline.labelling import matching
from adareg.pipeline.labelling.answers import ANSWERS, SKIP, Answer, AnswerLog
from adareg.pipeline.labelling.token_edits import token_edits
from adareg.pipeline.store import MANIFEST, ROWS, TOKENS, locate, read_manifest
from adareg.tasks import TASKS, Labels
from adareg.tasks.base import FLAG_ABOVE
from adareg.tasks.rows_file import ROWS_COLUMNS, added_columns, own_columns
from adareg.tasks.tags.labels import TagLabels

MAX_CHANGED = 0.8  # If more labels have changed since the run, it had another target.


class Corrections(NamedTuple):
    """An entry for each line whose row the data has."""

    lines: np.ndarray
    rows: np.ndarray
    labels: Labels
    edited: np.ndarray  # The label is not the one that the run was given. It may be empty.
    confirmed: np.ndarray
    answered: Any = False  # In a review.


def source_fingerprint(source: Source, column: str, as_words: bool = False) -> str:
    """Of the targets before any correction, and of what rows.csv cannot show: arrays."""
    of_arrays = fingerprint_of(source.arrays) if source.arrays else ""
    return source.table.fingerprint([column] * (column in source.table), as_words) + of_arrays


def is_source(fingerprint: str, source: Source, column: str) -> bool:
    """Runs of earlier releases saw labels such as 2 stars as words, and not as numbers."""
    return any(fingerprint == source_fingerprint(source, column, way) for way in (False, True))


def stored_labels(table: Table, metrics: Mapping[str, Any]) -> Labels:
    """The data's own labels, read as the run with these metrics read them."""
    kind, target = TASKS[metrics["task"]], metrics["target"]
    if target.get("voted"):
        return kind.label_type(table, target["column"], kind.label_type.blank(len(table)))
    return kind.stored_labels(table, target)


def rows_file(path: Path) -> Path:
    path = path.parent if path.name == TOKENS else path
    return locate(path, ROWS) if path.is_dir() else path


def read_corrections(
    path: Path, source: Source, labels: Labels, options: ColumnOptions
) -> Corrections:
    """From a rows.csv or a run's folder. A run's own rows.csv brings its review's answers along."""
    path = rows_file(path)
    edits = read_edits(path, source, labels, options)
    if path.name != ROWS or not (path.parent / ANSWERS).exists():
        return edits
    log = AnswerLog(path.parent, read_manifest(path.parent)["source"])
    answers = {row: each for row, each in log.answers.items() if each.action != SKIP}
    return _with_answers(edits, answers, "the review")


def read_edits(path: Path, source: Source, labels: Labels, options: ColumnOptions) -> Corrections:
    data = source.table
    table = read_table(path).with_markers(data.markers)
    table.require("label")
    ids = matching.id_columns(table, data, options.id)
    rows = _rows_by_id(table, data, ids) if ids else matching.row_numbers(table, len(data))
    is_other_data = not matching.has_same_cells(table, data, rows, ROWS_COLUMNS)
    # Only `original_label` can tell the user's edits here from later changes to the data.
    if name := added_columns(table.names, own_columns(data)).get("original_label"):
        original = labels.of(table, name, labels.markers).spelled_like(labels, as_written=True)
        is_compared = (rows >= 0) & ~pd.isna(labels.values[rows])
        differs = original.differ_from(labels.values[rows])[is_compared]
        is_other_data |= labels.column in data and differs.sum() > MAX_CHANGED * len(differs)
    if not (ids and name) and locate(path.parent, MANIFEST).exists():
        made_from = read_manifest(path.parent)["source"]
        is_other_data |= not is_source(made_from, source, labels.column)
    if is_other_data:
        raise InputError(
            f"{path} belongs to other data: the rows or the labels of {data.name} differ. "
            "Give the file and the target that the run was made from, unchanged. For data that "
            "changes between runs, name a column of ids with --id in both."
        )
    edits = corrections_in(table, data, rows, labels, options.keep_spellings)
    if (
        path.name != ROWS
        or not isinstance(labels, TagLabels)
        or not path.with_name(TOKENS).exists()
    ):
        return edits
    edits = _with_answers(edits, token_edits(path.with_name(TOKENS)), TOKENS)
    return edits._replace(labels=edits.labels.spelled_like(labels, options.keep_spellings))


def corrections_in(
    table: Table, data: Table, rows: np.ndarray, labels: Labels, as_written: bool
) -> Corrections:
    later, kept = added_columns(table.names, own_columns(data)), rows >= 0
    written = labels.of(table, "label", labels.markers)
    before, known = labels.values[rows], labels
    if "original_label" in later:
        before = labels.of(table, later["original_label"], labels.markers).values
        known = replace(labels, values=np.r_[labels.values, before])
    written = written.spelled_like(known, as_written)
    edited = written.differ_from(before)

    confirmed = np.zeros(len(table), bool)
    if "flagged" in table and "score" in table:
        scores = matching.scores(table)
        is_cleared = (
            pd.Series(table.words("flagged")).fillna("false").str.lower().isin(matching.FALSE_WORDS)
        )
        disputed = "thorough_flag" in later and matching.truths(table, later["thorough_flag"])
        confirmed = is_cleared.to_numpy() & ((scores > FLAG_ABOVE) | disputed)
    if "verified" in later:
        confirmed = confirmed | matching.truths(table, later["verified"])
    values = np.where(edited, written.values, before)
    confirmed = confirmed & ~pd.isna(values)
    labels = replace(written, values=values[kept])
    return Corrections(np.flatnonzero(kept), rows[kept], labels, edited[kept], confirmed[kept])


def _with_answers(edits: Corrections, answers: Mapping[int, Answer], where: str) -> Corrections:
    """Answers name the run's own rows, which the data may have elsewhere by now."""
    table, before = edits.labels.table, edits.labels.values
    run_rows = table.values("row", "number")
    for row in answers.keys() - set(run_rows.tolist()):
        raise InputError(
            f"{table.name} has no line for row {row}, which {where} answered. "
            f"Put the line back, or take the answer back in {where}."
        )
    values, edited, confirmed = before.copy(), edits.edited.copy(), edits.confirmed.copy()
    is_answered = np.isin(run_rows[edits.lines], [*answers])
    for at in np.flatnonzero(is_answered):
        answer = answers[int(run_rows[edits.lines[at]])]
        values[at] = edits.labels.blank(1)[0] if answer.label is None else answer.label
        edited[at], confirmed[at] = edited[at] or answer.is_error, answer.label is not None
    labels = replace(edits.labels, values=values)
    if (clashes := edits.edited & is_answered & labels.differ_from(before)).any():
        at = clashes.argmax()
        raise InputError(
            f"{table.name}, {table.place(edits.lines[at])}: the label is {shown(before[at])} here, "
            f"but {shown(values[at])} in {where}. Change one of the two."
        )
    answered = edits.answered | is_answered
    return edits._replace(labels=labels, edited=edited, confirmed=confirmed, answered=answered)


def _rows_by_id(table: Table, data: Table, ids: dict[str, str]) -> np.ndarray:
    rows = matching.find_rows(table, data, ids)
    if (rows < 0).all():
        raise InputError(matching.unknown_row(table, data, ids, 0))
    if repeat := matching.first_repeat(np.where(rows < 0, -1 - np.arange(len(rows)), rows)):
        later, earlier = map(table.place, repeat)
        raise InputError(f"{table.name}, {later}: this id is in {earlier} too. Keep one line.")
    return rows
