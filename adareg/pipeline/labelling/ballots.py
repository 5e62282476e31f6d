"""Reads votes, from a line for each or from a column for each annotator, as yet uninterpreted."""

from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from adareg.config import ColumnOptions
from adareg.errors import InputError, counted, listed, shown
from adareg.io import Table, find_column
from adareg.io.tables.strings import TEXT
from adareg.pipeline.labelling import matching
from adareg.tasks.detection import minus_one_means_unlabelled
from adareg.tasks.labels import usual_targets

ANNOTATOR_COLUMNS = ("annotator", "annotator_id", "worker", "worker_id", "rater", "rater_id")
LABEL_COLUMNS = ("label", "vote", "rating", "answer")
UNNAMED = "(unnamed)"


class Ballots(NamedTuple):
    table: Table  # One column, with a line for each vote.
    rows: np.ndarray
    annotators: np.ndarray  # Positions in `names`.
    names: list[str]
    notes: list[str]

    @property
    def column(self) -> str:
        """A name that no column of the data has."""
        return self.table.names[0]


def read_ballots(data: Table, target: str | None, options: ColumnOptions) -> Ballots | None:
    if options.votes is None and not options.annotators:
        return None
    if options.votes is not None and options.annotators:
        raise InputError("--votes and --annotators both give the votes. Leave one out.")
    if options.task == "regression" or _has_class_minus_one(data, target):
        options = replace(options, unlabelled=options.unlabelled or ())
    column = next(name for name in ("label", "voted_label", "voted_label_") if name not in data)
    if options.annotators:
        names = [find_column(data, name) for name in options.annotators]
        if repeat := matching.first_repeat(np.array(names)):
            raise InputError(f"--annotators names {names[repeat[0]]!r} twice. Leave one out.")
        ballots = _from_columns(data, names, np.arange(len(data)), column, options)
    else:
        ballots = _from_table(options.votes, data, target, column, options)
    if not len(ballots.rows):
        raise InputError(f"{ballots.table.name} holds no vote. Fill some in, or leave it out.")
    return ballots


def with_own_annotators(data: Table, target: str | None, options: ColumnOptions) -> ColumnOptions:
    """Where a file lists its annotators, theirs are the target's votes, and none is a feature."""
    controls = data.layout.get("annotations", {})
    if not controls:
        return options
    has_own = options.votes is not None or options.annotators
    voters = options.annotators if has_own else tuple(controls.get(target, ()))
    every = (name for control, names in controls.items() for name in (control, *names))
    unused = [name for name in every if name not in (target, *voters, *options.ignore)]
    return replace(options, annotators=voters, ignore=(*options.ignore, *unused))


def without_unnamed_targets(data: Table, ballots: Ballots, options: ColumnOptions) -> ColumnOptions:
    """Beside votes, a column like `label` is no target unless named. As a feature, it leaks."""
    named = (*options.ignore, *options.id, *options.annotators, options.group)
    unnamed = [name for name in usual_targets(data) if name not in named]
    ballots.notes.extend(
        f"Left out column {name!r}, as the votes give the labels. To judge it, give it as --target."
        for name in unnamed
    )
    return replace(options, ignore=(*options.ignore, *unnamed))


def _from_table(
    given: Any, data: Table, target: str | None, column: str, options: ColumnOptions
) -> Ballots:
    table = matching.as_table(given, "votes", data)
    ids = matching.id_columns(table, data, options.id)
    keys = [*ids.values(), *filter(None, [matching.column_named(table, "row")])]
    label = matching.column_named(table, *LABEL_COLUMNS, *filter(None, [target]))
    annotator = matching.column_named(table, *ANNOTATOR_COLUMNS)
    others = [name for name in table.names if name not in (*keys, label, annotator)]
    if not (keys or label or annotator):
        if len(table) != len(data):
            raise InputError(
                f"{table.name} has {len(table):,} rows, and {data.name} has {len(data):,}. "
                "Give a row for each and a column for each annotator, or the columns row, "
                f"annotator and label. It has {listed(table.names)}."
            )
        for name in (name for name in others if _is_key(table, name, data)):
            if list(table.words(name)) != list(map(str, range(len(data)))):
                raise InputError(
                    f"{table.name}: the column {name!r} seems to name rows. If the data has it, "
                    "give it as --id. Otherwise call it row, and count from 0."
                )
        return _from_matrix(table, data, others, np.arange(len(data)), column, options)

    rows = matching.find_rows(table, data, ids)
    if (rows < 0).any():
        raise InputError(matching.unknown_row(table, data, ids, int(rows.argmin())))
    if not (label or annotator) and others and not matching.first_repeat(rows):
        return _from_matrix(table, data, others, rows, column, options)
    if not label or (others and not annotator):
        raise InputError(
            f"{table.name} has no column {'annotator' if label else 'label'}. Rename the one that "
            f"holds {'who voted' if label else 'the votes'}. It has {listed(table.names, 30)}."
        )
    return _from_lines(table, label, annotator, rows, column)


def _from_lines(
    table: Table, label: str, annotator: str | None, rows: np.ndarray, column: str
) -> Ballots:
    stacked, origins = table.stacked([label], column)
    lines = origins[:, 0]
    voters = pd.Series(
        table.words(annotator)[lines] if annotator else [None] * len(lines), dtype=TEXT
    )
    annotators, names = pd.factorize(voters.fillna(UNNAMED), sort=True)
    # Votes without a name may come from anyone, so none of them repeats another.
    who = np.where(voters.isna(), -1 - lines, annotators)
    if repeat := matching.first_repeat(rows[lines], who):
        later, earlier = repeat
        raise InputError(
            f"{table.name}, {stacked.place(later)}: {shown(names[annotators[later]])} voted on "
            f"this row before, in {stacked.place(earlier)}. Keep one of the two votes."
        )
    empty = len(table) - len(lines)
    notes = [f"Left out {counted(empty, 'line')} of {table.name} without a vote."] * bool(empty)
    if len(alike := names[names.str.casefold().duplicated(keep=False)]):
        notes.append(
            f"Kept the annotators {listed(alike.tolist())} apart. If they are one, mend it."
        )
    return Ballots(stacked, rows[lines], annotators, names.tolist(), notes)


def _from_matrix(
    table: Table,
    data: Table,
    names: list[str],
    rows: np.ndarray,
    column: str,
    options: ColumnOptions,
) -> Ballots:
    """Nobody has said which columns are annotators, and a sheet may also hold texts or remarks."""
    words = {name: pd.Series(table.words(name)).dropna() for name in names}
    users = Counter(word for each in words.values() for word in set(each))

    def holds_votes(name: str) -> bool:
        is_rule = words[name].nunique() <= 1 and len(words[name]) < len(table)
        is_shared = np.mean(words[name].map(users) > 1) > 0.5 if len(words[name]) else False
        is_vote = is_rule or is_shared or table.kind(name) == "number"
        return bool(is_vote) and not _is_key(table, name, data)

    kept = list(filter(holds_votes, names)) or names
    ballots = _from_columns(table, kept, rows, column, options)
    if others := [name for name in names if name not in kept]:
        ballots.notes.append(f"Left out {listed(others)} of {table.name}, as they hold no votes.")
    return ballots


def _is_key(table: Table, name: str, data: Table) -> bool:
    words = set(table.words(name))
    is_copied = name in data and len(words) == len(table) and words == set(data.words(name))
    return is_copied or table.kind(name) == "id"


def _from_columns(
    table: Table, names: list[str], rows: np.ndarray, column: str, options: ColumnOptions
) -> Ballots:
    notes = []
    if options.unlabelled is None and _minus_one_fills_gaps(table, names):
        table = table.with_markers(["-1"])
        notes = ["Read the vote -1 as no vote. If it is a label, give --unlabelled none."]
    stacked, origins = table.stacked(names, column)
    return Ballots(stacked, rows[origins[:, 0]], origins[:, 1], names, notes)


def _minus_one_fills_gaps(table: Table, names: list[str]) -> bool:
    """As in a matrix of class numbers, which has no other way to show a gap."""
    words = {word for name in names for word in pd.unique(table.words(name))}
    others = words - {"-1"}
    return "-1" in words and len(others) > 1 and all(word and word.isdecimal() for word in others)


def _has_class_minus_one(data: Table, target: str | None) -> bool:
    labels = data.words(target) if target and target in data else np.array([], object)
    return "-1" in labels and not minus_one_means_unlabelled(labels)
