"""Opens the data with its target, which may be a column, several columns or an array."""

import os
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from adareg.config import ColumnOptions, ReadOptions
from adareg.errors import InputError
from adareg.io import Source
from adareg.io.lists import are_label_sets, are_sentences, index_lists, is_indicator_matrix
from adareg.io.opening import open_source
from adareg.io.sources import TOKENS
from adareg.io.token_lines import by_sentence
from adareg.tasks.multilabel.labels import joined_name, with_joined_column


def open_labelled(
    data: Any, reading: ReadOptions, options: ColumnOptions
) -> tuple[Source, str | None]:
    """The data, and the name of the target's column if the user gave one."""
    target: Any = options.target
    if _are_column_names(target, data):
        names = list(dict.fromkeys(target))
        if len(names) > 1 and options.task not in (None, "multilabel"):
            raise InputError(f"Several targets are for multilabel, not {options.task}. Give one.")
        target = joined_name(names) if len(names) > 1 else names[0]
    column = str(target) if isinstance(target, str | int) else None
    if are_sentences(data) and isinstance(target, list) and _have_equal_lengths(data, target):
        data = {TOKENS: pd.Series(data, dtype=object)}
    if hasattr(target, "columns") or (options.task == "multilabel" and hasattr(target, "shape")):
        matrix = target.toarray() if sparse.issparse(target) else np.asarray(target)
        if (is_indicator_matrix if options.task == "multilabel" else are_label_sets)(matrix):
            target = index_lists(matrix, getattr(target, "columns", None))
    source = open_source(data, reading, target if column is None else None).for_target(column)
    return as_rows(source, column, options.task), column


def as_rows(source: Source, column: str | None, task: str | None) -> Source:
    """With a line for each row and a cell for each label, where the file has several of either."""
    return by_sentence(source) if task == "tags" else with_joined_column(source, column)


def _have_equal_lengths(sentences: list[Any], tags: list[Any]) -> bool:
    pairs = zip(sentences, tags, strict=False)
    fits = [isinstance(b, list | tuple) and len(a) == len(b) > 1 for a, b in pairs]
    return 2 * sum(fits) > len(tags)


def _are_column_names(target: Any, data: Any) -> bool:
    """A list of texts may also be the labels themselves, one for each row."""
    if not isinstance(target, list | tuple) or not all(isinstance(each, str) for each in target):
        return False
    if isinstance(data, str | os.PathLike):
        return bool(target)
    keys = data if isinstance(data, dict) else ()
    is_named = [
        each in getattr(data, "column_names", getattr(data, "columns", keys)) for each in target
    ]
    if not any(is_named) or len(set(target)) < len(target):
        return False
    return all(is_named) or len(target) != len(data)
