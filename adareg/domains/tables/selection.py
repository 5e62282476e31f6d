"""Leaves out the columns that a model cannot learn from, and says what is assumed of the others."""

from collections.abc import Iterable

import pandas as pd

from adareg.errors import listed, shown
from adareg.io import Table
from adareg.io.tables.folding import alike_labels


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
    guesses = {name: guess(table, name) for name in features if not table.has_stated_kind(name)}
    return [
        f"Column {shown(name)}: {what}, give --kind {shown(f'{name}=category', 200)}."
        for name, what in guesses.items()
        if what
    ]


def guess(table: Table, name: str) -> str | None:
    if table.kind(name) == "category" and (alike := alike_labels(table.words(name))):
        return f"read {listed(alike[0])} as one category, and others likewise. To keep them apart"
    if table.kind(name) == "number" and table.holds_strings(name):
        parsed = table.parsed(name, "number")
        distinct = pd.Series(parsed.values).dropna().unique()
        if parsed.is_plain and not (distinct % 1).any() and 2 < len(distinct) < len(table) / 5:
            return "read its strings as quantities. If they are codes"
    return None
