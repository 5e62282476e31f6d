"""Examples that come as one array: `.npz` files, and their scaling."""

import math
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from adareg.data.limits import MAX_DECOMPRESSED_BYTES
from adareg.errors import InputError

MIN_FLAT_PIXELS = 64
BOUND = 10.0  # In standard deviations. One wild value must not turn the loss into NaN.


def read_npz(path: Path) -> dict[str, np.ndarray]:
    """Never unpickles."""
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
    except (
        ValueError,
        EOFError,
        MemoryError,
        RuntimeError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(
            f"{path} is not an .npz file of plain arrays ({error}). Save it with "
            "`np.savez(path, x=x, y=y)`, with labels as numbers or as `y.astype(str)`."
        ) from None
    if "x" not in arrays:
        raise InputError(
            f"{path} has no array 'x', only {sorted(arrays)}. "
            "Save it with `np.savez(path, x=x, y=y)`."
        )
    return arrays


def checked_examples(array: np.ndarray, name: str) -> np.ndarray:
    if array.dtype.kind not in "biuf" or array.ndim == 0 or array.size == 0:
        raise InputError(
            f"{name}: x must hold numbers, a row for each example, but is {array.dtype} of shape "
            f"{array.shape}. Save text and categories as a table."
        )
    if array.dtype.kind == "f" and np.isinf(array).any():
        row = np.isinf(array).reshape(len(array), -1).any(axis=1).argmax()
        raise InputError(f"{name}, row {row}: x is infinite. Write NaN for a missing value.")
    return array


def looks_like_pixels(array: np.ndarray) -> bool:
    """Pixels share one range, unlike a table's columns, which have their own units."""
    flat = array.reshape(len(array), -1)
    if flat.shape[1] < MIN_FLAT_PIXELS and array.ndim < 3:
        return False
    peaks = np.nan_to_num(np.fmax.reduce(flat, axis=0).astype(float))
    in_range = np.fmin.reduce(flat, axis=None) >= 0 and 0 < peaks.max() <= 255
    return bool(in_range and np.median(peaks) >= peaks.max() / 2)


@dataclass(frozen=True)
class ArrayEncoder:
    """Flattens and standardises. Pixels go to 0..1 instead, or a rarely lit one would blow up."""

    shape: list[int]
    centre: list[float]
    scale: list[float]

    vocabulary_sizes = ()

    @classmethod
    def fit(cls, array: np.ndarray, rows: np.ndarray) -> Self:
        examples = array[rows]
        flat = examples.reshape(len(rows), -1)
        if looks_like_pixels(examples):
            width = flat.shape[1]
            return cls(list(array.shape[1:]), [0.0] * width, [1 / float(np.nanmax(flat))] * width)
        centre, variance = np.empty((2, flat.shape[1]))
        for start in range(0, flat.shape[1], 64):  # In blocks, to bound the float64 copy.
            block = np.ma.masked_invalid(flat[:, start : start + 64].astype(float), copy=False)
            centre[start : start + 64] = block.mean(axis=0).filled(0)
            variance[start : start + 64] = block.var(axis=0).filled(0)
        varies = variance > np.square(1e-12 * centre)
        scale = np.where(varies, 1 / np.sqrt(np.where(varies, variance, 1)), 0)
        return cls(list(array.shape[1:]), centre.tolist(), scale.tolist())

    @property
    def width(self) -> int:
        return math.prod(self.shape)

    def transform(self, array: np.ndarray, name: str) -> dict[str, Any]:
        shape = list(array.shape[1:])
        # Flattening keeps the order of values. Moving the channel axis would not.
        sizes = [[size for size in each if size > 1] for each in (shape, self.shape)]
        reordered = sizes[0] != sizes[1] and min(map(len, sizes)) > 1
        if math.prod(shape) != self.width or reordered:
            raise InputError(
                f"{name}: examples have shape {tuple(shape)}, but the model was trained on "
                f"{tuple(self.shape)}. Give them in that shape."
            )
        flat, centre, scale = array.reshape(len(array), -1), *np.array([self.centre, self.scale])
        numbers = np.empty(flat.shape, np.float32)
        for start in range(0, len(flat), 1024):
            block = (flat[start : start + 1024] - centre) * scale
            numbers[start : start + 1024] = np.nan_to_num(block).clip(-BOUND, BOUND)
        return {"numbers": numbers, "tokens": ()}
