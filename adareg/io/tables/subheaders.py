"""Makes one row of names from a header of two rows."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, zip_longest

from adareg.config import ReadOptions
from adareg.io.tables.header import UNIT, VALUE, Record, are_values, below, is_missing


def pairs(upper: Sequence[str], lower: Sequence[str]) -> list[tuple[str, str]]:
    return [(a.strip(), b.strip()) for a, b in zip_longest(upper, lower, fillvalue="")]


def leaves_unnamed(names: Sequence[str], other: Sequence[str]) -> bool:
    """Whether a column for which the other row has a word lacks a name of its own."""
    counts = Counter(map(str.strip, names))
    return any(word and (not name or counts[name] > 1) for name, word in pairs(names, other))


def is_subheader(names: Sequence[str], records: Sequence[Record], options: ReadOptions) -> bool:
    """Whether the first record has words above numbers and dates, and nothing that recurs."""
    words, is_grouping = [], leaves_unnamed(names, records[0][1])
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
    groups = accumulate((a for a, _ in both), lambda before, group: group or before)
    counts = Counter(b for _, b in both)
    return [
        f"{group} {b}".strip() if b and counts[b] > 1 else b or a
        for group, (a, b) in zip(groups, both, strict=True)
    ]
