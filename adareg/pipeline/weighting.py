"""Reads and checks sample weights: how much each row counts."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from adareg.config import ColumnOptions
from adareg.errors import InputError, counted
from adareg.io import Table
from adareg.tasks import Labels, Task
from adareg.tasks.labels import MIN_ROWS

MIN_EFFECTIVE_SHARE = 0.1


def read_weights(labels: Labels, task: type[Task], options: ColumnOptions) -> np.ndarray | None:
    """One for each row, if the user gave any. The largest is 1."""
    if options.weight is None and options.sample_weight is None:
        return None
    if not task.takes_weights:
        raise InputError(f"The task {task.name} cannot weigh its rows. Leave out the weights.")
    if options.weight is None:
        weights = _from_array(options.sample_weight, labels)
    elif options.sample_weight is None:
        weights = weights_in(labels.table, options.weight, labels.rows)
    else:
        raise InputError("Give either the column `weight` or the array `sample_weight`, not both.")
    if (count := int(np.count_nonzero(weights[labels.rows]))) < MIN_ROWS:
        raise InputError(
            f"{labels.table.name} has {counted(count, 'sample')} with a label and a weight above "
            f"zero. Give at least {MIN_ROWS}."
        )
    return weights


def weights_in(table: Table, column: str, labelled: np.ndarray) -> np.ndarray:
    ticks = pd.Series(table.words(column)).str.lower().map({"true": 1, "false": 0})
    is_mask = table.kind(column) == "category" and ticks.iloc[labelled].notna().all()
    values = ticks.to_numpy(float) if is_mask else table.values(column, "number")
    return _checked(
        values, labelled, lambda row: f"{table.name}, {table.place(row)}, column {column!r}"
    )


def weight_warnings(weights: np.ndarray) -> list[str]:
    """By Kish's effective sample size."""
    effective = weights.sum(dtype=float) ** 2 / np.square(weights, dtype=float).sum()
    return [
        f"The weights are so uneven that the {len(weights):,} training rows count as about "
        f"{effective:,.0f}, so the model and its metrics are rough. Check the largest weights."
    ] * bool(effective < MIN_EFFECTIVE_SHARE * len(weights))


def _from_array(given: Any, labels: Labels) -> np.ndarray:
    cells, count = np.asarray(given), len(labels.values)
    if cells.shape != (count,):
        raise InputError(
            f"`sample_weight` needs a number for each of the {count:,} rows, but has shape "
            f"{cells.shape}. To name a column, give `weight`."
        )
    values = np.asarray(pd.to_numeric(cells, errors="coerce"), float)
    return _checked(values, labels.rows, lambda row: f"`sample_weight`, row {row}")


def _checked(values: np.ndarray, labelled: np.ndarray, place: Callable[[int], str]) -> np.ndarray:
    """A row without a label needs no weight, and then gets the mean."""
    is_absent = np.isnan(values)
    is_bad = (values < 0) | np.isinf(values)
    is_bad[labelled] |= is_absent[labelled]
    if is_bad.any():
        row = int(is_bad.argmax())
        found = "is missing" if is_absent[row] else f"is {values[row]:g}"
        raise InputError(
            f"{place(row)}: the weight {found}. Give a finite number, or 0 to leave the row out."
        )
    values = values / (values[~is_absent].max(initial=0) or 1)
    return np.where(is_absent, values[labelled].mean(), values).astype(np.float32)
