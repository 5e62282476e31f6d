"""Opens whatever the user hands in: a file, a data frame or arrays."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from adareg.data.arrays import checked_examples, read_npz
from adareg.data.sources import Source
from adareg.data.tables import ReadOptions, Table, read_table, table_from_frame
from adareg.data.tables.table import Grid
from adareg.errors import InputError


def open_source(data: Any, options: ReadOptions, targets: Any = None, name: str = "data") -> Source:
    """`data` is a path, a data frame, an array, or a pair of one of the last two and targets."""
    if isinstance(data, tuple) and len(data) == 2 and targets is None:
        data, targets = data
    if isinstance(data, str | os.PathLike):
        if targets is not None:
            raise InputError(f"{data} is a file, so give the name of its target column.")
        if Path(data).suffix.lower() == ".npz" and options.format is None:
            return _from_arrays(read_npz(Path(data)), str(data), options)
        return Source(read_table(Path(data), options))

    if not isinstance(data, pd.DataFrame | dict) and not hasattr(data, "to_pandas"):
        array = _as_array(data, name)
        if array.dtype.kind in "biuf":
            arrays = {"x": array} if targets is None else {"x": array, "y": targets}
            return _from_arrays(arrays, name, options)
    table = table_from_frame(data, name, options if targets is None else ReadOptions())
    if targets is None:
        return Source(table)
    column = "y"
    while column in table:
        column += "_"
    frame = table.cells.assign(**{column: _one_per_row(targets, len(table), name)})
    return Source(table_from_frame(frame, name, options), target=column)


def _as_array(data: Any, name: str) -> np.ndarray:
    if hasattr(data, "toarray"):
        raise InputError(f"{name} is sparse. Convert it with `.toarray()`.")
    try:
        return np.asarray(data)
    except ValueError as error:
        raise InputError(f"{name} is not an array ({error}). Give rows of equal length.") from None


def _from_arrays(arrays: dict[str, Any], name: str, options: ReadOptions) -> Source:
    examples = checked_examples(arrays["x"], name)
    count = len(examples)
    columns = {
        key: _one_per_row(values, count, name)
        for key, values in arrays.items()
        if key == "y" or (key != "x" and values.shape == (count,))
    }
    table = Table(name, Grid(columns, range(count), layout={"format": "arrays"}), options)
    return Source(table, examples, target="y" if "y" in columns else None)


def _one_per_row(values: Any, count: int, name: str) -> pd.Series:
    if isinstance(values, pd.Series) and len(values) == count:
        return values.reset_index(drop=True)
    values = np.asarray(values)
    if values.shape not in {(count,), (count, 1)}:
        raise InputError(
            f"{name} has {count:,} rows, so y needs shape ({count},), not {values.shape}. "
            "Give one target per row; for one-hot labels, use `y.argmax(1)`."
        )
    if values.dtype.kind == "S":
        values = np.char.decode(values, "utf-8", "replace")
    return pd.Series(values.reshape(count).astype(values.dtype.newbyteorder("=")))
