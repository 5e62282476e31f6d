"""What there is to tell the user about a column. Each remark follows its name."""

import numpy as np

from adareg.errors import counted, listed, shown
from adareg.io.tables.columns import StoredColumn, WrittenColumn
from adareg.io.tables.parsing import Parsed
from adareg.io.tables.spelling import DOUBTFUL_WORDS, UNCALCULATED
from adareg.io.tables.units import DAY
from adareg.io.tables.vectors import Lists

STYLE_NAMES = {",": "decimal comma", "dmy": "day first", "mdy": "month first", "ymd": "year first"}
NO_RESULT = "saved without a result. Open the workbook in a spreadsheet, and save it again"


def describe_parsed(parsed: Parsed, kind: str) -> str:
    values = parsed.values[~np.isnan(parsed.values)]
    if not values.size:
        return "empty"
    ends = values.min(), values.max()
    if kind == "number":
        low, high = (f"{end:.10g}" for end in ends)
    else:
        part = slice(-8, None) if 0 <= ends[0] <= ends[1] < DAY else slice(-9)  # Times of day.
        low, high = (str(np.datetime64(int(end // 1), "s"))[part] for end in ends)
    unit = parsed.currency + parsed.unit.strip()
    parts = [f"{low} to {high}", unit and f"in {unit}"]
    return ", ".join(filter(None, [*parts, STYLE_NAMES.get(parsed.style or "")]))


def on_formulas(count: int) -> list[str]:
    return [f"read {counted(count, 'formula')} as missing, being {NO_RESULT}."] * bool(count)


def on_lists(lists: Lists, kind: str) -> list[str]:
    if lists.are_ragged:
        return ["its lists differ in their lengths, so they are read as words, not as vectors."]
    is_guess = kind == "vector" and not lists.are_marked
    return [f"read as vectors of {lists.width:,} numbers."] * is_guess


def on_stored(column: StoredColumn) -> list[str]:
    infinite = counted(column.infinite, "infinite value")
    return [f"read {infinite} as missing."] * bool(column.infinite)


def on_markers(column: WrittenColumn) -> list[str]:
    markers = column.distinct[~column.filled & ~column.distinct.isin(["", UNCALCULATED])].tolist()
    return [f"read {listed(markers)} as missing."] * bool(markers)


def on_commas(column: WrittenColumn) -> list[str]:
    return [
        "read commas as thousands separators. If they are decimal marks, give --decimal comma."
    ] * bool(column.distinct.str.contains(",").any())


def on_labels(column: WrittenColumn) -> list[str]:
    labels = column.distinct[~column.blank].drop_duplicates()
    lower = labels.str.lower()
    notes = [
        f"kept {shown(label)} as a label. "
        f"If it means that the value is missing, give --missing {shown(label)}."
        for label in labels[lower.isin(DOUBTFUL_WORDS)]
    ]
    labels = labels[labels.str.rstrip(".").duplicated(keep=False)]
    if len(labels):
        notes.append(
            f"kept {listed(sorted(labels), 6)} apart, "
            "though some may be one label typed in two ways."
        )
    if column.may_be("number"):
        readable = column.readable("number")
        words = column.distinct[column.filled & ~readable]
        if 0 < len(words) < readable.sum() / 2:
            notes.append(
                "read as categories, since its numbers are mixed with "
                f"{listed(words.tolist(), 3)}. If those mean no value, name them with --missing."
            )
    return notes
