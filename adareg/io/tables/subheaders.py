"""Makes one row of names from a header that has groups, descriptions or units in further rows."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, zip_longest

from adareg.config import ReadOptions
from adareg.io.tables.header import (
    UNIT,
    VALUE,
    Record,
    are_values,
    below,
    filled,
    is_missing,
    is_units_row,
)

LEAST_ROWS = 3  # Fewer cannot show what a column holds.


def read_header(
    above: list[Record], first: Record, rows: list[Record], options: ReadOptions, word: str
) -> tuple[list[str], list[str]]:
    """The names, and notes. Further rows of the header are taken out of `above` and `rows`."""
    (place, names), notes = first, []
    start = end = place
    upper = above[-1][1] if above and above[-1][0] == place - 1 else []
    if filled(upper) > 1 and leaves_unnamed(names, upper):
        start, names = above.pop()[0], joined_names(upper, names)
    while len(rows) > LEAST_ROWS and end < place + 2 and is_subheader(names, rows, options):
        end, lower = rows.pop(0)
        names = joined_names(names, lower)
    if start < end:
        notes.append(
            f"Read {word}s {start} to {end} as one header. For other names, give --skip-rows."
        )
    if len(rows) > LEAST_ROWS and is_units_row(rows, options):
        notes.append(f"Skipped {word} {rows.pop(0)[0]}, which holds units.")
    return names, notes


def pairs(upper: Sequence[str], lower: Sequence[str]) -> list[tuple[str, str]]:
    return [(a.strip(), b.strip()) for a, b in zip_longest(upper, lower, fillvalue="")]


def leaves_unnamed(names: Sequence[str], other: Sequence[str]) -> bool:
    """Whether a column for which the other row has a word lacks a name of its own."""
    counts = Counter(map(str.strip, names))
    return any(word and (not name or counts[name] > 1) for name, word in pairs(names, other))


def is_subheader(names: Sequence[str], records: Sequence[Record], options: ReadOptions) -> bool:
    """Whether the first record has words above numbers and dates, and nothing that recurs."""
    words, is_grouping = [], leaves_unnamed(names, records[0][1])
    if not is_grouping and is_units_row(records, options):
        return False
    for position, (_, cell) in enumerate(pairs(names, records[0][1])):
        cells = below(records[1:], position, options)
        if cell and (VALUE.fullmatch(cell) or cell in cells):
            return False
        if are_values(cells):
            words.append("" if is_missing(cell, options) else cell)
    if all(UNIT.fullmatch(word) for word in words if word):
        return False
    return is_grouping or (all(words) and len(set(words)) == len(words) > 1)


def joined_names(upper: Sequence[str], lower: Sequence[str]) -> list[str]:
    """The upper row groups the lower one's names, or else the longer describes the shorter."""
    both = pairs(upper, lower)
    if not leaves_unnamed(upper, lower) and len("".join(upper)) < len("".join(lower)):
        return [a or b for a, b in both]
    groups: Iterable[str] = accumulate([a for a, _ in both], lambda before, group: group or before)
    counts = Counter(b for _, b in both)
    return [
        f"{group} {b}".strip() if b and counts[b] > 1 else b or a
        for group, (a, b) in zip(groups, both, strict=True)
    ]
