"""Lays corrections and verified labels over the target and the votes."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from adareg.config import ColumnOptions
from adareg.errors import InputError, counted, shown
from adareg.io import Source
from adareg.pipeline.labelling.ballots import Ballots
from adareg.pipeline.labelling.corrections import Corrections, corrections_in, read_corrections
from adareg.pipeline.labelling.verified import Verified, read_verified
from adareg.pipeline.labelling.voting import with_votes
from adareg.tasks import Labels, Task
from adareg.tasks.rows_file import bookkeeping_columns


class Labelling(NamedTuple):
    labels: Labels
    original: Labels  # Before any correction or verified label.
    corrected: np.ndarray  # Marks the rows that only --corrections vouches for.
    annotators: list[str]
    notes: list[str]

    @property
    def verified(self) -> np.ndarray:
        known = self.labels.annotations
        return ~pd.isna(known.verified) if known else np.zeros(len(self.corrected), bool)

    @property
    def maybe_random(self) -> np.ndarray:
        known = self.labels.annotations
        return self.verified & ~known.picked if known else self.verified


def has_target(source: Source, target: str | None) -> bool:
    return bool(target or source.target or bookkeeping_columns(source.table))


def read_labelling(
    source: Source,
    target: str | None,
    task: type[Task],
    ballots: Ballots | None,
    options: ColumnOptions,
) -> Labelling:
    count, names, notes = len(source.table), list[str](), list[str]()
    if ballots is None:
        labels = task.read(source, target, options)
    elif task.takes_votes:
        own = task.read(source, target, options) if has_target(source, target) else None
        labels, names, notes = with_votes(task.label_type, own, ballots, count, options)
    else:
        raise InputError(f"Votes are for labels that people give, not {task.name}. Leave them out.")
    _check_columns(source, labels, options)

    labelling = Labelling(labels, labels, np.zeros(count, bool), names, notes)
    if options.corrections is not None:
        found = read_corrections(Path(options.corrections), source, labels, options)
        labelling = _with_corrections(labelling, found, options)
    elif labels.are_cells and bookkeeping_columns(source.table):  # The data is itself a rows.csv.
        found = corrections_in(
            source.table, source.table, np.arange(count), labels, as_written=True
        )
        labelling = _with_corrections(labelling, found._replace(labels=labels), options)
    if options.verified is not None:
        labelling = _with_verified(labelling, read_verified(source.table, labels, options))
    labels, original = (each.beside(source, options) for each in labelling[:2])  # type: ignore[attr-defined]
    return labelling._replace(labels=labels, original=original)


def _check_columns(source: Source, labels: Labels, options: ColumnOptions) -> None:
    single = filter(None, (options.group, options.time, options.weight))
    for name in (*options.ignore, *options.id, *single):
        source.table.require(name)
        if name == labels.column and labels.are_cells:
            raise InputError(f"{name!r} is the target, so no other flag can name it.")
    if not labels.are_cells and not (options.corrections is None and options.verified is None):
        raise InputError(
            f"{source.name} has no labels to correct, because its targets are worked out from "
            f"the column {labels.column!r}. Mend that column instead."
        )


def _with_corrections(
    labelling: Labelling, found: Corrections, options: ColumnOptions
) -> Labelling:
    taken = found.edited | found.confirmed
    true = replace(found.labels, values=found.labels.values[taken])
    labels = labelling.labels.verified_as(found.rows[taken], true, picked=True)
    corrected = np.isin(np.arange(len(labels.values)), found.rows[taken])
    edits, kept = counted(found.edited.sum(), "corrected label"), np.sum(taken & ~found.edited)
    note = f"Took {edits} and {kept:,} confirmed from {found.labels.table.name}."
    if absent := len(corrected) - len(found.rows):
        note += f" It has no line for {counted(absent, 'row')}, whose labels stay as they were."
    if unmatched := len(found.labels.table) - len(found.lines):
        note += f" The data lacks the ids of {counted(unmatched, 'line')}."
    notes = [note] * bool(options.corrections or taken.any())
    return labelling._replace(labels=labels, corrected=corrected, notes=labelling.notes + notes)


def _with_verified(labelling: Labelling, found: Verified) -> Labelling:
    rows, true, picked, places = found
    current = labelling.labels.values[rows]
    if (clashes := labelling.corrected[rows] & true.differ_from(current)).any():
        at = clashes.argmax()
        raise InputError(
            f"{places[at]}: this row is {shown(true.values[at])} here, but the corrections make it "
            f"{shown(current[at])}. Change one of the two."
        )
    original = labelling.original.values[rows]
    differs = true.differ_from(original)
    true = replace(true, values=np.where(differs, true.values, original))
    corrected = labelling.corrected & ~np.isin(np.arange(len(labelling.corrected)), rows)
    note = (
        f"Took {counted(len(rows), 'verified label')} from {true.table.name}, "
        f"with {np.sum(differs & ~pd.isna(original)):,} unlike the data's."
    )
    labels = labelling.labels.verified_as(rows, true, picked)
    return labelling._replace(labels=labels, corrected=corrected, notes=[*labelling.notes, note])
