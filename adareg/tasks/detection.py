"""What the target holds, where the user has not said: classes or quantities, and what -1 means."""

import re

import numpy as np
import pandas as pd

from adareg.config import ColumnOptions
from adareg.errors import InputError
from adareg.io import Source, Table
from adareg.io.tables.kinds import name_words
from adareg.tasks.labels import Labels, markers_in

MAX_UNORDERED_NUMBERS = 20  # More distinct numbers are classes only if they look like an index.
LEAST_ROWS_OF_CODE = 3
CLASS_WORDS = {"class", "category", "code", "type"}


def detect_task(source: Source, column: str, options: ColumnOptions) -> str:
    markers = ["-1"] if minus_one_is_marker(source, column, options) else markers_in(options)
    return task_of(source.table.with_markers(markers), column)


def minus_one_is_marker(source: Source, column: str, options: ColumnOptions) -> bool:
    table = source.table
    if not (minus_one_is_open(source, options) and minus_one_means_unlabelled(table.words(column))):
        return False
    return bool(options.task) or task_of(table.with_markers(["-1"]), column) == "classification"


def task_of(table: Table, column: str) -> str:
    kind = table.kind(column)
    if kind == "date" and not are_lengths_of_time(table, column):
        if len(pd.unique(table.words(column))) <= min(MAX_UNORDERED_NUMBERS, len(table) / 5):
            return "classification"
        raise InputError(f"{table.name}: the target {column!r} holds dates. Check --target.")
    if kind not in ("number", "id", "date"):
        return "classification"
    try:
        values = table.values(column, "number")
    except InputError:
        if len(pd.unique(table.words(column))) <= MAX_UNORDERED_NUMBERS:
            return "classification"  # Such as 1, 2, 3, "4+".
        raise
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) <= 2:
        return "classification"
    if (distinct % 1).any() or counts.mean() < 2:
        return "regression"
    if len(distinct) <= MAX_UNORDERED_NUMBERS:
        return "classification"
    if counts.mean() >= LEAST_ROWS_OF_CODE and are_codes(table, column, distinct, counts):
        return "classification"
    # An index has no gaps and similar counts. Counts and ages have thin tails.
    is_index = distinct[0] in (-1, 0, 1) and np.ptp(distinct) == len(distinct) - 1
    is_even = counts.min() >= max(3, counts.mean() / 4)
    return "classification" if is_index and is_even else "regression"


def are_lengths_of_time(table: Table, column: str) -> bool:
    """03:45:10 is a time of day too."""
    return all(re.fullmatch(r"[0-9:.]*:[0-9.]+", word) for word in table.words(column) if word)


def are_codes(table: Table, column: str, distinct: np.ndarray, counts: np.ndarray) -> bool:
    """Whole numbers need a sign: their name, or strings that are not spread as a quantity is."""
    if not CLASS_WORDS.isdisjoint(name_words(column)[-1:]):
        return True
    if not table.holds_strings(column) or not table.parsed(column, "number").is_plain:
        return False
    has_one_length = len({len(f"{code:.0f}") for code in distinct}) == 1
    is_sparse = np.median(np.diff(distinct)) > 1 and (distinct % 5).any()
    is_even = counts.min() >= counts.mean() / 4
    return bool(is_even or (has_one_length and is_sparse))


def notes_on_guess(labels: Labels, options: ColumnOptions) -> list[str]:
    """Whole numbers that recur could be either."""
    if options.task or not labels.are_cells or labels.values.ndim > 1:
        return []
    known = pd.Series(labels.values[labels.rows])
    distinct = pd.to_numeric(pd.Series(known.unique()), errors="coerce")
    if not MAX_UNORDERED_NUMBERS < len(distinct) <= len(known) / 2 or (distinct % 1 != 0).any():
        return []
    read, other = ("classes", "quantities, give --task regression")
    if labels.compared_as == "number":
        read, other = ("quantities", "codes of classes, give --task classification")
    return [f"Read the target's {len(distinct):,} whole numbers as {read}. If they are {other}."]


def minus_one_is_open(source: Source, options: ColumnOptions) -> bool:
    """Whether adareg decides what -1 means. The formats of graphs use it as a class."""
    return options.unlabelled is None and source.graphs is None


def minus_one_means_unlabelled(written: np.ndarray) -> bool:
    """GLUE and scikit-learn write -1 for no label, beside classes numbered from 0."""
    labels = pd.Series(written).dropna()
    counts = labels.value_counts()
    others = set(counts.index) - {"-1"}
    if not ({"-1", "0"} < set(counts.index) and all(label.isdecimal() for label in others)):
        return False
    if others != {"0", "1"}:
        return True
    # -1, 0 and 1 are also negative, neutral and positive. Unlabelled rows are few, or in a block.
    runs = labels[labels != labels.shift()].value_counts()
    return bool(counts["-1"] < counts[["0", "1"]].min() / 2 or runs["-1"] == 1 < runs["0"])
