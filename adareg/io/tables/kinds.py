"""Decides whether a column holds numbers, dates, vectors, categories, text or ids."""

import re

import numpy as np
import pandas as pd

from adareg.io.tables.columns import StoredColumn, WrittenColumn

ID_WORDS = {"id", "uuid", "guid", "uid", "qid", "pid", "idx", "identifier"}
CODE_WORDS = {"zip", "zipcode", "postcode", "postal"}
COUNTER_NAMES = {"index", "row", "no", "nr", "key", "unnamed", "rownames", "serial", ""}
BIRTH = re.compile(r"\b(birth|born\b|dob\b|bday|geburt|geboorte|naissance|nasci|nacimiento)")
UNSPACED_SCRIPT = "[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]"
ENOUGH_ROWS = 20  # Fewer can all be different by chance.
FEW_LABELS = 20


def written_type(column: WrittenColumn) -> str | None:
    """Number or date, if all cells are that but for a few strays. None is words."""
    total = column.counts[column.filled].sum()
    if total == 0:
        return "number" if column.blank.all() else None
    counts: dict[str, int] = {}
    for each in ("date", "number"):  # 01:02:03 is both.
        if total not in counts.values() and column.may_be(each):
            counts[each] = column.counts[column.readable(each)].sum()
    kind = max(counts, key=counts.__getitem__, default=None)
    if kind is None:
        return None
    strays = total - counts[kind]
    if strays and (counts[kind] < 3 or strays > max(1, total / 10)):
        return None
    return None if are_codes(column, kind) else kind


def are_codes(column: WrittenColumn, kind: str) -> bool:
    """Whether cells that look like numbers or dates would lose something if read as such."""
    readable = column.readable(kind)
    cells, words = column.distinct[readable], column.counts[column.filled & ~readable]
    are_few = len(cells) <= FEW_LABELS
    is_short_list = are_few and column.counts[readable].mean() >= 5
    if kind == "date":
        return bool(is_short_list and len(words))
    if cells.str.fullmatch("[0-9]+").all():
        padded = cells.str.match("0[0-9]").any() and cells.str.len().max() > 2
        if padded or cells.str.fullmatch("[0-9]{17,}").all():
            return True
    numbers = column.numbers
    if numbers.unit(readable) is None or (are_few and numbers.are_bounds[readable].any()):
        return True
    suffixes = set(numbers.suffixes[readable]) - {""}
    if is_short_list and any(len(words) or re.fullmatch("[A-Z]", each) for each in suffixes):
        return True  # Such as 2D and 3D.
    # A scale such as 1, 2, 3, "many".
    return bool(len(words) and len(cells) <= 10 and words.min() > 1)


def name_words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W\d_]+", spaced.lower())


def named_as_id(name: str) -> bool:
    words = name_words(name)
    return bool(words) and (words[0] in ID_WORDS or words[-1] in ID_WORDS)


def named_as_birth(name: str) -> bool:
    return bool(BIRTH.search(" ".join(name_words(name))))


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
    is_named_so = (named_as_id(name) and share > 0.8) or (named_as_counter(name) and share == 1)
    sample = cells.iloc[:: 1 + len(cells) // 2000]
    words = (sample.str.count(r"\s+") + 1 + sample.str.count(UNSPACED_SCRIPT) / 2).mean()
    if (words >= 3 and share > 0.5) or (words >= 4 and len(cells) > 100):
        return "id" if is_named_so and not vary_in_letters(sample) else "text"
    if is_named_so:
        return "id"
    if rows >= ENOUGH_ROWS and share > 0.95 and words < 1.5:
        if sample.str.fullmatch(r"-?[0-9]+[.,][0-9]+").mean() > 0.5:
            return "number"  # Its other cells are then named, with the ways to mend them.
        return "text" if vary_in_letters(sample) else "id"
    return "text" if rows >= ENOUGH_ROWS and share > 0.5 and words >= 1.5 else "category"


def vary_in_letters(cells: pd.Series) -> bool:
    """As words, names and web addresses do. Ids differ in the parts that hold digits."""
    words = {tuple(re.findall(r"(?<![^\W_])[^\W\d_]+(?![^\W_])", cell)) for cell in cells}
    return len(words) > len(cells) / 2


def value_type(column: StoredColumn | WrittenColumn) -> str | None:
    return column.kind if isinstance(column, StoredColumn) else written_type(column)
