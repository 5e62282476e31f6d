"""Detects what separates the fields of a text file."""

import csv
import re
from collections import Counter
from contextlib import suppress
from itertools import islice

from adareg.io.tables.numbers import PLAIN

# Where several fit equally well, the one that is rarest inside cells wins.
CANDIDATES = "\t;|,"
QUOTED_NAMES = re.compile(r'"[^"]*"( "[^"]*")+')  # Between spaces, as R writes them.


def detect_separator(text: str, default: str) -> str:
    lines = [line[0] for line in islice(re.finditer(r"[^\r\n]*\S[^\r\n]*", text[: 2**21]), 200)]
    if not lines:
        return default
    if default == "\t" and not any(mark in lines[0] for mark in ";|,") and is_column_name(lines):
        return default
    if QUOTED_NAMES.fullmatch(lines[0]):
        return " "
    scores = {mark: regularity(lines, mark) for mark in CANDIDATES}
    best = max(scores, key=lambda mark: scores[mark])
    if scores[best] >= 0.5 or (scores[best] and best in lines[0]):
        return best
    spaced = [line.split() for line in lines[1:]]
    width = len(lines[0].split())
    if spaced and all(
        len(fields) - (fields[0] == str(number)) <= width <= len(fields)  # R numbers its rows.
        and width > 1
        and sum(not re.fullmatch(PLAIN, field) for field in fields) <= len(fields) // 3
        for number, fields in enumerate(spaced, 1)
    ):
        return " "
    return next((mark for mark in CANDIDATES if mark in lines[0] and len(lines) < 3), default)


def is_column_name(lines: list[str]) -> bool:
    return len(lines[0].split()) == 1


def regularity(lines: list[str], separator: str) -> float:
    """The share of rows with the usual number of fields, if that is more than one."""
    best = 0.0
    # Stray quotes, which are common in tab-separated text, would swallow the sample.
    for quote in ('"', None) if separator == "\t" else ('"',):
        widths: Counter[int] = Counter()
        with suppress(csv.Error):
            rows = csv.reader(lines, delimiter=separator, quotechar=quote, skipinitialspace=True)
            widths.update(map(len, rows))
        split = [count for width, count in widths.items() if width > 1]
        best = max(best, max(split, default=0) / max(widths.total(), 1))
    return best
