"""Makes a table of a data frame or an array."""

from typing import Any

import numpy as np
import pandas as pd

from adareg.config import ReadOptions
from adareg.config.reading import DETECT
from adareg.errors import InputError
from adareg.io.limits import check_columns
from adareg.io.refusals import refusing
from adareg.io.tables.grid import Grid
from adareg.io.tables.names import unique_names
from adareg.io.tables.table import Table


def table_from_frame(
    frame: Any, name: str = "the data frame", options: ReadOptions = DETECT
) -> Table:
    """The index is ignored, and an array's columns are named "0", "1" and so on."""
    grid = frame_grid(frame, name)
    grid.check_cell_lengths(name)
    return Table(name, grid, options)


def frame_grid(frame: Any, name: str) -> Grid:
    if not isinstance(frame, pd.DataFrame | np.ndarray):
        frame = as_frame_or_array(frame, name)
    if frame.ndim != 2 or 0 in frame.shape:
        raise InputError(f"{name} has the shape {frame.shape}. A table needs rows and columns.")
    rows, width = frame.shape
    check_columns(width, name)
    layout = {"format": "frame"}
    if isinstance(frame, np.ndarray):
        if frame.dtype.kind in "iuf" and not np.ma.isMaskedArray(frame):
            columns = np.array(frame).T
            return Grid({str(i): columns[i] for i in range(width)}, range(rows), layout=layout)
        frame = pd.DataFrame(frame)
    names, notes = unique_names([str(column) for column in frame.columns])
    series = [with_lists(column) for _, column in frame.reset_index(drop=True).items()]
    cells = dict(zip(names, series, strict=True))
    for column, values in cells.items():
        if values.dtype.kind == "c":
            raise InputError(f"{name}, column {column!r}: complex numbers are not supported.")
    return Grid(cells, range(rows), layout=layout, notes=notes)


def with_lists(cells: pd.Series) -> pd.Series:
    """Arrow gives lists as arrays. Those of floats stay so, as they take far less memory."""
    if cells.dtype.kind != "O" or isinstance(cells.dtype, pd.StringDtype | pd.CategoricalDtype):
        return cells
    if not any(isinstance(cell, np.ndarray | tuple | list) for cell in cells):
        return cells
    return pd.Series([as_list(cell) for cell in cells], dtype=object)


def as_list(cell: Any) -> Any:
    if isinstance(cell, np.ndarray) and (cell.dtype.kind != "f" or not cell.size):
        return cell.tolist()
    return list(cell) if isinstance(cell, tuple) else cell


def as_frame_or_array(data: Any, name: str) -> pd.DataFrame | np.ndarray:
    with refusing(f"{name} is not a table", "Give rows of equal length.", ValueError):
        if hasattr(data, "to_pandas"):  # Arrow and Polars.
            return pd.DataFrame(data.to_pandas())
        if isinstance(data, dict) or (isinstance(data, list) and data and type(data[0]) is dict):
            return pd.DataFrame(data)
        array = np.asarray(data)
        # NumPy would turn the numbers of mixed rows into text.
        return np.asarray(data, object) if array.dtype.kind == "U" else array
