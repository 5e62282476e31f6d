"""Cells that hold several names: as a list, as the text of one, or joined by a separator."""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from adareg.io.tables.spelling import cell_text

MAX_LABEL_CORRELATION = 0.1  # Between the columns of a matrix of labels, on average.
JOINED_TAGS = re.compile(r"((O|[BIESLU]-[^\s,;|]+) *[,;|] *)+(O|[BIESLU]-[^\s,;|]+)")
BRACKETS = ("[]", "()", "{}")
# NumPy prints an array without commas, and so does pandas in a CSV file.
NUMPY_ITEM = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?[0-9]+"""
NUMPY_LIST = re.compile(rf"\[\s*(?:(?:{NUMPY_ITEM})\s+)+(?:{NUMPY_ITEM})\s*\]")


def as_list(cell: Any) -> list[str] | None:
    """The items of a list of names or numbers, also as JSON or Python writes it. Otherwise None."""
    if isinstance(cell, str):
        cell = _parsed(cell.strip())
    if isinstance(cell, set | frozenset):
        cell = sorted(cell, key=str)
    if not isinstance(cell, list | tuple | np.ndarray):
        return None
    if all(isinstance(item, str) for item in cell):
        return list(cell)
    is_flat = all(item is None or np.isscalar(item) for item in cell)
    return list(map(cell_text, cell)) if is_flat else None


def words_of(cell: Any) -> list[str]:
    """A sentence's tokens or tags, from a list or from a text with spaces between them."""
    items = as_list(cell)
    return cell_text(cell).split() if items is None else items


def tags_of(cell: Any) -> list[str]:
    """Tags of entities may also be joined as labels are."""
    is_joined = isinstance(cell, str) and JOINED_TAGS.fullmatch(cell.strip())
    return re.split(r" *[,;|] *", cell.strip()) if is_joined else words_of(cell)


def as_cell(items: Sequence[str], separator: str, ambiguous: str = "") -> str:
    """The items joined, if that reads back as them, and otherwise as JSON."""
    text, marks = separator.join(items), set(separator + ambiguous)
    is_plain = text.split(None if separator == " " else separator) == list(items)
    if text and is_plain and marks.isdisjoint("".join(items)) and as_list(text) is None:
        return text
    return json.dumps(list(items), ensure_ascii=False)


def is_indicator_matrix(values: np.ndarray) -> bool:
    is_matrix = values.ndim == 2 and values.shape[1] > 1 and values.dtype.kind in "biuf"
    return is_matrix and bool(np.isin(values, (0, 1)).all())


def are_label_sets(values: np.ndarray) -> bool:
    """Annotators' votes on two classes are 0s and 1s too, but agree with each other."""
    if not is_indicator_matrix(values) or (values.sum(1) == 1).all():
        return False
    varying = values[:, values.min(0) < values.max(0)].astype(np.float32)
    size, totals = varying.shape[1], (varying / varying.std(0)).sum(1)
    return size > 1 and (totals.var() - size) / (size * (size - 1)) < MAX_LABEL_CORRELATION


def are_ragged(rows: Sequence[Any]) -> bool:
    """Whether each is a list of labels or tags. Equally long lists of numbers are a matrix."""
    if not all(each is None or isinstance(each, list | tuple | set) for each in rows):
        return False
    lengths = {len(each or ()) for each in rows}
    has_names = any(isinstance(item, str) for each in rows for item in each or ())
    return len(lengths) > 1 or isinstance(rows[0], set) or (has_names and lengths != {1})


def are_sentences(data: Any) -> bool:
    is_nested = isinstance(data, list) and all(isinstance(each, list | tuple) for each in data)
    return is_nested and all(isinstance(token, str) for each in data for token in each)


def index_lists(matrix: np.ndarray, names: Any = None) -> pd.Series:
    """For each row of 0s and 1s, the names or numbers of the columns that hold a 1."""
    names = np.arange(matrix.shape[1]) if names is None else np.asarray(names)
    return pd.Series([names[row > 0].tolist() for row in matrix], dtype=object)


def _parsed(text: str) -> Any:
    if text == "set()":
        return []
    if text[:1] + text[-1:] not in BRACKETS:
        return None
    if NUMPY_LIST.fullmatch(text):
        text = f"[{','.join(re.findall(NUMPY_ITEM, text))}]"
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return [] if (found := parse(text)) == {} else found
    return None
