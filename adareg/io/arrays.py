"""Reads and checks examples that come as one array."""

import math
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import jax
import numpy as np

from adareg.errors import InputError
from adareg.io.archives import DAMAGE
from adareg.io.limits import MAX_DECOMPRESSED_BYTES
from adareg.io.sparse import with_matrix
from adareg.io.streaming import Array, LazyArray, blocks

MIN_FLAT_PIXELS = 64


def read_npz(path: Path) -> dict[str, Any]:
    """Never unpickles. `x` may be a sparse matrix."""
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > MAX_DECOMPRESSED_BYTES:
            raise InputError(
                f"{path} holds {size:,} bytes, and the limit is {MAX_DECOMPRESSED_BYTES:,}. "
                "Use fewer rows, or save pixels as uint8."
            )
        with np.load(path, allow_pickle=False) as file:
            arrays = {name: np.asarray(file[name]) for name in file}
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}. Check it.") from None
    except MemoryError as error:
        advice = "Use fewer rows, or a smaller type such as float32."
        raise InputError(f"Out of memory while reading {path}: {error}. {advice}") from None
    except DAMAGE as error:
        raise InputError(
            f"{path} is not an .npz file of plain arrays ({error}). Save it with "
            "`np.savez(path, x=x, y=y)`, with labels as numbers or as `y.astype(str)`. "
            "Save a sparse matrix with `scipy.sparse.save_npz`, and give its --labels."
        ) from None
    arrays = with_matrix(arrays, path)
    if "x" not in arrays:
        raise InputError(
            f"{path} has no array 'x', only {sorted(arrays)}. "
            "Save it with `np.savez(path, x=x, y=y)`."
        )
    return arrays


def checked_examples(array: Array, name: str) -> Array:
    if array.dtype.kind not in "biuf" or not array.shape or 0 in array.shape:
        raise InputError(
            f"{name}: x must hold numbers, a row for each example, but is {array.dtype} of shape "
            f"{array.shape}. Save text and categories as a table."
        )
    if array.dtype.kind != "f":
        return array

    def finite(block: np.ndarray, rows: np.ndarray) -> np.ndarray:
        if np.isinf(block).any():
            row = rows[np.isinf(block).reshape(len(block), -1).any(axis=1).argmax()]
            raise InputError(f"{name}, row {row}: x is infinite. Write NaN for a missing value.")
        return block

    if isinstance(array, LazyArray):
        return replace(array, read=lambda rows: finite(array.read(rows), rows))
    return finite(array, np.arange(len(array)))


def checked_tree(data: dict[Any, Any], name: str) -> dict[str, Any] | None:
    """A dict of arrays of numbers, at any depth. None if it is some other table."""
    if not all(isinstance(key, str) for key in data):
        return None
    leaves = jax.tree.leaves(data, is_leaf=lambda value: not isinstance(value, dict))
    are_arrays = all(hasattr(leaf, "__array__") and np.ndim(leaf) for leaf in leaves)
    if not leaves or not are_arrays or any(np.asarray(a).dtype.kind not in "biuf" for a in leaves):
        return None
    if len(lengths := {len(leaf) for leaf in leaves}) > 1:
        raise InputError(
            f"The arrays in {name} have {' and '.join(map(str, sorted(lengths)))} rows. "
            "Give each a row for every example."
        )
    tree = jax.tree.map(np.asarray, data)
    return {key: tree[key] for key in data}


def pixel_peak(array: Array, rows: np.ndarray | None = None) -> float | None:
    """The brightest value, if these rows look like pixels.

    Pixels share one range, unlike a table's columns, which have their own units.
    """
    width = math.prod(array.shape[1:])
    if width < MIN_FLAT_PIXELS and len(array.shape) < 3:
        return None
    low, peaks = np.nan, np.full(width, np.nan)
    for block in blocks(array, rows):
        low = np.fmin(low, float(np.fmin.reduce(block, axis=None)))
        peaks = np.fmax(peaks, np.fmax.reduce(block, axis=0).reshape(-1))
    peaks = np.nan_to_num(peaks)
    in_range = low >= 0 and 0 < peaks.max() <= 255
    return float(peaks.max()) if in_range and np.median(peaks) >= peaks.max() / 2 else None
