"""How cells are spelled as text, and which spellings mean that a value is missing."""

import datetime
import json
import unicodedata
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from adareg.io.tables.strings import contains

SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
UNCALCULATED = "#FORMULA!"  # Stands for a formula that was saved without its result.
# Nobody means these as labels.
ALWAYS_MISSING = ("", "NaN", "nan", "<NA>", "NaT", "\\N", UNCALCULATED, *SPREADSHEET_ERRORS)
# In any letter case. Among words they may be labels, so they count only among numbers and dates.
DOUBTFUL_WORDS = ("na", "n/a", "n.a.", "null", "?")
MISSING_AMONG_NUMBERS = (
    *DOUBTFUL_WORDS,
    *("nan", "none", "nil", "missing", "unknown", "n/d", "nd", "n.d.", "#nv", "(null)", "(blank)"),
    *("-", "--", "---", "\u2013", "\u2014", ".", "..", "...", "0000-00-00", "0000-00-00 00:00:00"),
    *("inf", "+inf", "-inf", "infinity", "+infinity", "-infinity", "\u221e", "-\u221e"),
)


def number_text(value: Any) -> str:
    """The shortest spelling, in which 3.0 is 3."""
    return "0" if value == 0 else str(value).removesuffix(".0")


def cell_text(value: Any, decimal: str | None = None) -> str:
    """A stored value, spelled as a text file with that decimal mark would have it."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict | list | tuple | np.ndarray):
        return json.dumps(value, ensure_ascii=False, default=plain_value, skipkeys=True)
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float | np.floating | Decimal):
        return number_text(value).replace(".", decimal or ".")
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    return str(value)


def plain_value(value: Any) -> Any:
    """What JSON can hold of a value that it does not know."""
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


class Speller:
    """Spells the values of a file that mixes stored numbers with typed text."""

    def __init__(self, decimal: str | None) -> None:
        self.decimal = decimal
        self.fractions: set[str] = set()  # Stored numbers that, as text, could be thousands.

    def __call__(self, value: Any) -> str:
        text = cell_text(value, self.decimal)
        if isinstance(value, float) and text[-4:-3] == ".":
            self.fractions.add(text)
        return text


def tidy(cells: pd.Series) -> pd.Series:
    """Removes differences that cannot be seen."""
    foreign = contains(cells, r"[^\x00-\x7f]")
    if foreign.any():
        values = cells.to_numpy(object, copy=True)
        values[foreign] = [tidy_text(cell) for cell in values[foreign]]
        cells = pd.Series(values, cells.index, cells.dtype)
    return cells.str.strip().str.rstrip("\0")


def tidy_text(text: str) -> str:
    for space in "\xa0\u202f\u2009":
        text = text.replace(space, " ")
    return unicodedata.normalize("NFC", text).strip().strip("\ufeff\u200b")


def comparable(label: str) -> str:
    """Spreadsheets, pandas and JSON each spell true and false in their own letter case."""
    return label.lower() if label.lower() in ("true", "false") else label
