"""Targets that come beside the examples, and not in a column of theirs."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from adareg.config import ReadOptions
from adareg.errors import InputError
from adareg.io.lists import are_label_sets, are_ragged, index_lists
from adareg.io.refusals import refusing
from adareg.io.tables import read_table


def read_labels(path: str, count: int) -> Any:
    """An .npy file, or a table of one column, whose first line may name it."""
    if not Path(path).exists():
        raise InputError(f"--labels {path} is no file. To name a column of labels, give --target.")
    if path.lower().endswith(".npy"):
        fix = "Save labels as numbers, or as `y.astype(str)`."
        with refusing(f"{path} cannot be read", fix, OSError, ValueError, EOFError):
            return np.load(path, allow_pickle=False)
    for header in (True, False):
        table = read_table(Path(path), ReadOptions(header=header))
        name, *others = table.names
        is_label = header and name in table.words(name)
        if len(table) == count and not others and not is_label:
            is_number = table.kind(name) == "number"
            return (
                pd.Series(table.values(name)).convert_dtypes() if is_number else table.cells[name]
            )
    raise InputError(
        f"{path} has {len(table):,} lines of {len(table.names)} columns. "
        f"Give one column, with a label for each of the {count:,} rows."
    )


def target_column(taken: Any) -> str:
    column = "y"
    while column in taken:
        column += "_"
    return column


def advice_on_targets(values: np.ndarray, count: int) -> str:
    if values.ndim != 2 or len(values) != count:
        return "Give one target per row."
    is_one_hot = values.dtype.kind in "biuf" and values.min() >= 0 and np.allclose(values.sum(1), 1)
    if is_one_hot:
        return "These labels are one-hot, so give `y.argmax(1)`."
    return (
        "If its columns are annotators' votes, give it as `votes=` in place of y. If each marks a "
        'label with 0 or 1, give `adareg.fit` the task "multilabel".'
    )


def one_per_row(values: Any, count: int, name: str) -> pd.Series:
    if isinstance(values, pd.Series) and len(values) == count:
        return values.reset_index(drop=True)
    if isinstance(values, list | tuple) and len(values) == count and are_ragged(values):
        return pd.Series(values, dtype=object)
    values = values.toarray() if sparse.issparse(values) else np.asarray(values)
    if values.shape[:1] == (count,) and are_label_sets(values):
        return index_lists(values)
    if values.shape not in {(count,), (count, 1)}:
        raise InputError(
            f"{name} has {count:,} rows, so y needs shape ({count},), not {values.shape}. "
            + advice_on_targets(values, count)
        )
    if values.dtype.kind == "S":
        values = np.char.decode(values, "utf-8", "replace")
    return pd.Series(values.reshape(count).astype(values.dtype.newbyteorder("=")))
