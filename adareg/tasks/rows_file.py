"""The columns that adareg puts around the user's own in rows.csv."""

import re
from collections.abc import Collection

from adareg.io import Table

ROWS_COLUMNS = ["row", "label", "suggested", "score", "flagged"]
# After the user's columns, in this order. Only the last set is in every file of this release.
LATER_COLUMNS = (
    ("consensus", "confidence", "votes"),
    ("original_label",),
    ("thorough_flag",),
    ("verified", "priority"),
)
# After those, as far as the run made these checks.
FAULT_COLUMNS = (
    *("duplicate_score", "duplicate_group", "duplicate_conflict", "leak"),
    *("outlier_score", "outlier", "slice"),
)


def bookkeeping_columns(table: Table) -> list[str]:
    """The columns that are no features, if the table is a run's rows.csv."""
    if not set(ROWS_COLUMNS) <= set(table.names):
        return []
    return [*ROWS_COLUMNS, *later_columns(table.names).values()]


def own_columns(table: Table) -> list[str]:
    ours = set(bookkeeping_columns(table))
    return [name for name in table.names if name not in ours]


def later_columns(names: list[str]) -> dict[str, str]:
    """What each is called, going by their order. If the user has the name, ours has a suffix."""
    stems, found = list(map(stem, names)), dict[str, str]()
    pairs = [at for at in range(len(names)) if tuple(stems[at : at + 2]) == LATER_COLUMNS[-1]]
    end = pairs[-1] + 2 if pairs else 0
    if pairs:
        after = zip(stems[end:], names[end:], strict=True)
        found |= {role: name for role, name in after if role in FAULT_COLUMNS}
    for wanted in reversed(LATER_COLUMNS):
        if tuple(stems[:end][-len(wanted) :]) == wanted:
            end -= len(wanted)
            found |= zip(wanted, names[end:], strict=False)
    return found


def added_columns(names: list[str], own: Collection[str]) -> dict[str, str]:
    """The same, going by the data's `own` columns. It survives moving and deleting columns."""
    return {stem(name): name for name in names if name not in own}


def stem(name: str) -> str:
    return re.sub(r"_[0-9]+$", "", name)
