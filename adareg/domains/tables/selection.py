"""Leaves out the columns that a model cannot learn from, and says what is assumed of the others."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from adareg.errors import listed, shown
from adareg.io import Table
from adareg.io.tables.dates import from_numbers
from adareg.io.tables.folding import alike_labels
from adareg.io.tables.kinds import name_words


def select_features(table: Table, candidates: Iterable[str]) -> tuple[list[str], list[str]]:
    """The columns to use, and a note for each of the others."""
    names, notes = [], []
    for name in candidates:
        if reason := reason_to_leave_out(table, name):
            notes.append(f"Left out column {shown(name)}: {reason}.")
        else:
            names.append(name)
    return names, notes


def reason_to_leave_out(table: Table, name: str) -> str | None:
    if table.kind(name) == "id":
        return "it is an id. To use it, give its kind with --kind"
    values = table.vectors(name) if table.kind(name) == "vector" else table.values(name)
    missing = pd.isna(values)
    if missing.all():
        return "it is empty"
    # One value with gaps is not constant: the gaps may be the signal, as with a ticked box.
    return "it is constant" if (values == values[0]).all() else None


def notes_on_guesses(table: Table, features: Iterable[str]) -> list[str]:
    return [
        f"Column {shown(name)}: {what}, give --kind {shown(f'{name}={kind}', 200)}."
        for name in features
        if not table.has_stated_kind(name)
        for what, kind in guesses(table, name)
    ]


def guesses(table: Table, name: str) -> Iterator[tuple[str, str]]:
    """What was assumed, and the kind that undoes it."""
    kind = table.kind(name)
    if kind == "category" and (alike := alike_labels(table.words(name))):
        one = f"read {listed(alike[0])} as one category, and others likewise"
        yield f"{one}. To keep them apart", "category"
    if table.holds_codes(name):
        yield "read its numbers as codes, because of its name. If they are quantities", "number"
    if kind == "number" and "date" in name_words(name):
        if not np.isnan(from_numbers(pd.Series(table.values(name)).dropna().to_numpy())).any():
            yield "read as plain numbers. If they stand for dates", "date"
    elif kind == "number" and table.holds_strings(name):
        parsed = table.parsed(name, "number")
        distinct = pd.Series(parsed.values).dropna().unique()
        if parsed.is_plain and not (distinct % 1).any() and 2 < len(distinct) < len(table) / 5:
            yield "read its strings as quantities. If they are codes", "category"
