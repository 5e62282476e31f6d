"""Decides whether a column holds numbers, categories, text, dates or ids."""

import re

import numpy as np
import pandas as pd

from adareg.io.tables.columns import StoredColumn, WrittenColumn
from adareg.io.tables.numbers import CURRENCY
from adareg.io.tables.strings import TEXT

ID_WORDS = {"id", "uuid", "guid", "uid", "qid", "pid", "idx", "identifier"}
CODE_WORDS = {"zip", "zipcode", "postcode", "postal"}
COUNTER_NAMES = {"index", "row", "no", "nr", "key", "unnamed", "rownames", "serial", ""}
UNSPACED_SCRIPT = "[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]"
ENOUGH_ROWS = 20  # Fewer can all be different by chance.


def written_type(column: WrittenColumn) -> str | None:
    """Number or date, if all cells are that but for a few strays. None is words."""
    total = column.counts[column.filled].sum()
    if total == 0:
        return "number" if column.blank.all() else None
    for kind in ("number", "date"):
        if not column.may_be(kind):
            continue
        readable = column.readable(kind)
        count = column.counts[readable].sum()
        if count < total and (count < 3 or total - count > max(1, total / 10)):
            continue
        if kind == "date" or not are_codes(column, readable):
            return kind
    return None


def are_codes(column: WrittenColumn, readable: np.ndarray) -> bool:
    """Whether cells that look like numbers would lose something if read as numbers."""
    cells = column.distinct[readable]
    if cells.str.fullmatch("[0-9]+").all():
        padded = cells.str.match("0[0-9]").any() and cells.str.len().max() > 2
        if padded or cells.str.fullmatch("[0-9]{17,}").all():
            return True
    units = pd.Series(pd.unique(column.numbers.units[readable]), dtype=TEXT)
    units = units[units != ""]
    if len(units) > 1 and not units.str.fullmatch(f"{CURRENCY}|%").all():
        return True
    # A scale such as 1, 2, 3, "4+".
    has_words = (column.filled & ~readable).any()
    return bool(
        has_words and len(cells) <= 10 and column.counts[column.filled & ~readable].min() > 1
    )


def name_words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W\d_]+", spaced.lower())


def named_as_id(name: str) -> bool:
    words = name_words(name)
    return bool(words) and (words[0] in ID_WORDS or words[-1] in ID_WORDS)


def named_as_counter(name: str) -> bool:
    words = name_words(name)
    if not words:
        return name == "#"
    return " ".join(words) in COUNTER_NAMES or (len(words) > 1 and words[-1] in ("no", "nr", "key"))


def kind_of_numbers(name: str, values: np.ndarray, unnamed: bool) -> str:
    """Values alone cannot tell an id from a measurement, so the name has to agree."""
    is_id, is_counter = named_as_id(name), named_as_counter(name)
    is_code = bool(CODE_WORDS.intersection(name_words(name)))
    is_numbered = name_words(name)[-1:] in (["number"], ["num"])
    if not (is_id or is_counter or is_code or is_numbered or unnamed):
        return "number"
    values = values[~np.isnan(values)]
    if len(values) < 2 or (values % 1).any():
        return "number"
    distinct = len(np.unique(values))
    if is_id:
        return "id" if distinct > 0.8 * len(values) else "category"
    if is_code:
        return "category"
    steps = np.diff(np.sort(values))
    if is_counter:
        # What filtering leaves of a row number is still dense; a price index need not be.
        return "id" if steps.min() > 0 and (len(values) >= 40 or steps.max() == 1) else "number"
    counts_rows = (steps == 1).all() and (is_numbered or values.min() in (0, 1))
    return "id" if counts_rows and len(values) >= 4 else "number"


def kind_of_words(name: str, column: WrittenColumn) -> str:
    cells = column.distinct[~column.blank]
    rows = column.counts[~column.blank].sum()
    share = len(cells) / max(rows, 1)
    if (named_as_id(name) and share > 0.8) or (named_as_counter(name) and share == 1):
        return "id"
    sample = cells.iloc[:: 1 + len(cells) // 2000]
    words = (sample.str.count(r"\s+") + 1 + sample.str.count(UNSPACED_SCRIPT) / 2).mean()
    if (words >= 3 and share > 0.5) or (words >= 4 and len(cells) > 100):
        return "text"
    if rows >= ENOUGH_ROWS and share > 0.95 and words < 1.5:
        return "id"
    return "text" if rows >= ENOUGH_ROWS and share > 0.5 and words >= 1.5 else "category"


def value_type(column: StoredColumn | WrittenColumn) -> str | None:
    return column.kind if isinstance(column, StoredColumn) else written_type(column)
