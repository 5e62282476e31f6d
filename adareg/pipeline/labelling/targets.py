"""Opens the data with its target, which may be a column, several columns or an array."""

import os
from typing import Any

import numpy as np
import pandas as pd

from adareg.config import ColumnOptions, ReadOptions
from adareg.errors import InputError
from adareg.io import Source
from adareg.io.lists import are_sentences, index_lists, is_indicator_matrix
from adareg.io.opening import open_source
from adareg.io.sources import TOKENS
from adareg.tasks.multilabel.labels import joined_name, with_joined_column


def open_labelled(
    data: Any, reading: ReadOptions, options: ColumnOptions
) -> tuple[Source, str | None]:
    """The data, and the name of the target's column if the user gave one."""
    target = options.target
    if _are_column_names(target, data):
        if len(target) > 1 and options.task not in (None, "multilabel"):
            raise InputError(f"Several targets are for multilabel, not {options.task}. Give one.")
        target = joined_name(target) if len(target) > 1 else target[0]
    if isinstance(target, str | int):
        source = open_source(data, reading).for_target(str(target))
        return with_joined_column(source, str(target)), str(target)
    if are_sentences(data) and isinstance(target, list) and _have_equal_lengths(data, target):
        data = {TOKENS: pd.Series(data, dtype=object)}
    if options.task == "multilabel" and hasattr(target, "shape"):
        matrix = target.toarray() if hasattr(target, "toarray") else np.asarray(target)
        names = getattr(target, "columns", None)
        target = index_lists(matrix, names) if is_indicator_matrix(matrix) else target
    return open_source(data, reading, target).for_target(None), None


def _have_equal_lengths(sentences: list[Any], tags: list[Any]) -> bool:
    pairs = zip(sentences, tags, strict=False)
    return 2 * sum(isinstance(b, list | tuple) and len(a) == len(b) > 1 for a, b in pairs) > len(
        tags
    )


def _are_column_names(target: Any, data: Any) -> bool:
    """A list of texts may also be the labels themselves, one for each row."""
    if not isinstance(target, list | tuple) or not all(isinstance(each, str) for each in target):
        return False
    names = getattr(data, "column_names", getattr(data, "columns", data))
    is_file = isinstance(data, str | os.PathLike)
    has_names = is_file or isinstance(data, dict) or names is not data
    return (
        bool(target)
        and has_names
        and len(set(target)) == len(target)
        and (is_file or set(target) <= set(names))
    )
