"""Reads cells that each hold several numbers, whether stored as lists or written out."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from adareg.errors import counted
from adareg.io.tables.columns import WrittenColumn
from adareg.io.tables.numbers import PLAIN
from adareg.io.tables.parsing import UnclearCellError
from adareg.io.tables.spelling import ALWAYS_MISSING, MISSING_AMONG_NUMBERS
from adareg.io.tables.strings import TEXT, contains

SCREENED_CELLS = 50
NO_LIST, CUT_SHORT = -1, -2  # In place of a length.
# What NumPy, PyTorch, R and databases put around and between the numbers.
WRAPPING = (
    r"np\.\w+|dtype=[\w.]+|shape=\([^)]*\)|\b(?:array|tensor|c|POINT)\b|[\[\](){},;|/x\xd7±%\s]+"
)
ENTRY = rf"(?:{PLAIN}|(?i:[+-]?(?:nan|inf|infinity)))"
BRACKETED = r"(?s)^\w* ?(?:\[.*\]|\(.*\)|\{.*\})$"
PAIR = r"^\d{1,4} ?[/x\xd7] ?\d{1,4}$"
LEAST_BARE_INTEGERS = 8  # Fewer may be a telephone number.


@dataclass(frozen=True)
class Lists:
    entries: np.ndarray  # Of all rows, one after another.
    lengths: np.ndarray  # 0 for a missing or empty list.
    are_marked: bool = True  # By their type or by brackets.

    @property
    def width(self) -> int:
        return int(np.bincount(self.lengths[self.lengths > 0], minlength=1).argmax())

    @property
    def are_ragged(self) -> bool:
        """Lists of fractions are still vectors if a few are damaged."""
        filled = self.lengths[self.lengths != 0]
        odd = np.sum((filled != self.width) & (filled != CUT_SHORT))
        has_fractions = (self.entries % 1 > 0).any()
        return bool(odd > has_fractions * min(len(filled) / 10 + 1, len(filled) / 4))

    def as_vectors(self, width: int | None = None) -> np.ndarray:
        width = width or self.width
        if (odd := (self.lengths != 0) & (self.lengths != width)).any():
            row = int(odd.argmax())
            causes = {
                NO_LIST: "the cell is no list of numbers. Mend it, or empty it.",
                CUT_SHORT: "the vector was cut short with '...' when it was saved. "
                "Save the table as Parquet, or make lists of the arrays first.",
            }
            count = counted(self.lengths[row], "number")
            other = f"the cell has {count}, where a vector has {width:,}. Mend it, or empty it."
            raise UnclearCellError(row, causes.get(self.lengths[row], other))
        vectors = np.full((len(self.lengths), width), np.nan)
        if width:
            vectors[self.lengths > 0] = self.entries.reshape(-1, width)
        return vectors


def stored_lists(cells: Any) -> Lists | None:
    """None unless all cells are lists or arrays of numbers, or missing."""
    if cells.dtype != object:
        return None
    arrays = []
    for cell in cells:
        if not isinstance(cell, list | np.ndarray):
            if pd.isna(cell) is not True:
                return None
            cell = []
        try:
            array = np.asarray(cell)
            if array.dtype.kind not in "iufO":
                return None
            arrays.append(array.astype(float).ravel())
        except (TypeError, ValueError, OverflowError):
            return None
    entries = np.concatenate(arrays)
    return Lists(finite(entries), np.array([*map(len, arrays)])) if len(entries) else None


def written_lists(cells: pd.Series) -> Lists:
    import pyarrow as pa
    import pyarrow.compute as pc

    cells = cells.fillna("").astype(TEXT).str.strip()
    cells = cells.mask(cells.isin([*ALWAYS_MISSING, *MISSING_AMONG_NUMBERS, "NA", "NULL"]), "")
    text = pc.replace_substring_regex(pa.array(cells, pa.large_string()), WRAPPING, " ")
    text = pc.replace_substring_regex(text, "(?i)null|none|\\bna\\b", "nan")
    bare = pd.Series(pc.utf8_trim_whitespace(text), dtype=TEXT)
    is_list = contains(bare, rf"^{ENTRY}(?: +{ENTRY})*$")
    is_cut = contains(bare, rf"^(?:{ENTRY} +)+\.\.\.(?: +(?:{ENTRY}|\.\.\.))+$")
    lengths = np.where(is_cut, CUT_SHORT, np.where(bare == "", 0, NO_LIST))
    lists = pc.ascii_split_whitespace(pa.array(bare[is_list], pa.large_string()))
    lengths[is_list] = pc.list_value_length(lists)
    entries = pc.cast(pc.ascii_ltrim(pc.list_flatten(lists), "+"), pa.float64())
    are_marked = contains(cells[lengths != 0], BRACKETED).all()
    return Lists(finite(np.asarray(entries)), lengths, bool(are_marked))


def lists_in(column: WrittenColumn) -> Lists | None:
    """A look at a few cells spares parsing whole columns of words."""
    if not may_be_lists(column.distinct[column.filled].iloc[:SCREENED_CELLS]):
        return None
    return written_lists(pd.Series(column.labels(), dtype=TEXT))


def may_be_lists(sample: pd.Series) -> bool:
    if not any(re.search(r"[0-9]", cell) for cell in sample):
        return False
    lists = written_lists(sample)
    if np.mean(lists.lengths == NO_LIST) > 0.1:
        return False
    are_measured = lists.width > 1 and sample.str.contains(r"\.[0-9]").any()
    is_long = lists.width >= LEAST_BARE_INTEGERS or (lists.lengths == CUT_SHORT).any()
    return bool(lists.are_marked or are_measured or is_long or contains(sample, PAIR).all())


def finite(entries: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(entries), entries + 0.0, np.nan)
