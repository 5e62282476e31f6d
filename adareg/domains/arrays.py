"""Examples that come as one array: flattened and scaled for the MLP, or as they are."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from adareg.batching import batchable
from adareg.domains.base import Domain, Intake, mismatch
from adareg.domains.families import SMALL, Family
from adareg.errors import InputError
from adareg.io import Source
from adareg.io.arrays import pixel_peak
from adareg.io.pixel_ranges import LEAST_USED, sampled_rows
from adareg.io.sparse import dense_on_demand
from adareg.io.streaming import (
    Array,
    LazyArray,
    Workers,
    blocks,
    mapped,
    missing_counts,
    surveyed_keys,
    value_range,
)
from adareg.progress import progress_bar
from adareg.tasks import Targets, Task

BOUND = 10.0  # In standard deviations. One wild value must not turn the loss into NaN.
LARGEST = 1e140  # Sums of the squares of larger values could overflow.
MOST_AT_BOUND = 0.05  # Of new values. By Chebyshev's inequality, training has at most 0.01.
LEAST_SPREAD, ROWS_FOR_SPREAD = 0.01, 20


def _moments(array: Array, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and variance without its NaNs, merged block by block."""
    count, mean, squares = np.zeros((3, math.prod(array.shape[1:])))
    for block in blocks(array, rows):
        values = block.reshape(len(block), -1).astype(float).clip(-LARGEST, LARGEST)
        present = np.isfinite(values)
        added = present.sum(axis=0)
        own_mean = values.sum(axis=0, where=present) / np.maximum(added, 1)
        share, shift = added / np.maximum(count + added, 1), own_mean - mean
        squares += np.square(values - own_mean).sum(axis=0, where=present)
        squares += (count * share * shift) * shift
        mean += share * shift
        count += added
    return mean, squares / np.maximum(count, 1)


@dataclass(frozen=True)
class ArrayEncoder:
    """Flattens and standardises. Pixels go to 0..1 instead, or a rarely lit one would blow up."""

    shape: list[int]
    centre: list[float]
    scale: list[float]

    vocabulary_sizes = ()

    @classmethod
    def fit(cls, array: Array, rows: np.ndarray) -> Self:
        if peak := pixel_peak(array, rows):
            width, (low, _) = math.prod(array.shape[1:]), value_range(array, rows)
            black = low if 0 < peak - low < LEAST_USED * peak else 0.0
            return cls(list(array.shape[1:]), [black] * width, [1 / (peak - black)] * width)
        centre, variance = _moments(array, rows)
        varies = variance > np.square(1e-12 * centre)
        scale = np.where(varies, 1 / np.sqrt(np.where(varies, variance, 1)), 0)
        return cls(list(array.shape[1:]), centre.tolist(), scale.tolist())

    @property
    def width(self) -> int:
        return math.prod(self.shape)

    def transform(self, array: Array, name: str) -> dict[str, Any]:
        shape = list(array.shape[1:])
        # Flattening keeps the order of values. Moving the channel axis would not.
        sizes = [[size for size in each if size > 1] for each in (shape, self.shape)]
        reordered = sizes[0] != sizes[1] and min(map(len, sizes)) > 1
        if math.prod(shape) != self.width or reordered:
            raise InputError(
                f"{name}: examples have shape {tuple(shape)}, but the model was trained on "
                f"{tuple(self.shape)}. Give them in that shape."
            )
        centre, scale = np.array([self.centre, self.scale])

        def standardised(examples: np.ndarray) -> np.ndarray:
            flat = examples.reshape(len(examples), -1)
            numbers = np.empty(flat.shape, np.float32)
            for start in range(0, len(flat), 1024):
                with np.errstate(over="ignore"):
                    block = (flat[start : start + 1024] - centre) * scale
                numbers[start : start + 1024] = np.nan_to_num(block, copy=False).clip(-BOUND, BOUND)
            return numbers

        return {"numbers": mapped(array, standardised), "tokens": ()}

    def differences(self, array: Array, name: str) -> list[str]:
        """Signs that new examples are on another scale than those of training."""
        sample = np.concatenate(list(blocks(array, sampled_rows(len(array)))))
        numbers = self.transform(sample, name)["numbers"][:, np.flatnonzero(self.scale)]
        if not numbers.size:
            return []
        middle, high = np.quantile(numbers.std(axis=0, dtype=float), [0.5, 0.9])
        is_flat = len(numbers) >= ROWS_FOR_SPREAD and middle > 0 and high < LEAST_SPREAD
        if not is_flat and np.mean(np.abs(numbers) == BOUND) <= MOST_AT_BOUND:
            return []
        low, high = value_range(sample)
        how = "vary far less than" if is_flat else "lie far outside"
        return [
            f"{name}: the values, from {low:.4g} to {high:.4g}, {how} those that the model was "
            "trained on. Scale them as in training."
        ]


@dataclass(frozen=True)
class ShapeCheck:
    """The user's own model takes their array as it is."""

    shape: list[int]
    dtype: str = "float32"

    def transform(self, array: Array, name: str) -> Array:
        if list(array.shape[1:]) != self.shape:
            raise InputError(
                f"{name}: examples have shape {array.shape[1:]}, but the model was trained on "
                f"{tuple(self.shape)}. Give them in that shape."
            )
        if (missing := missing_counts(array)).any():
            row = np.flatnonzero(missing)[0]
            raise InputError(
                f"{name}, row {row}: x is NaN. For your own model, fill in such values."
            )
        return array

    def sample(self) -> np.ndarray:
        return np.zeros((1, *self.shape), self.dtype)


class Arrays(Domain):
    name, is_dense = "array", True
    encoder_type: ClassVar[Any] = ArrayEncoder
    networks: ClassVar = {"mlp": SMALL}
    content, suited = "an array", "mlp, or for images cnn"

    @classmethod
    def holds(cls, source: Source) -> bool:
        return source.array is not None

    @classmethod
    def keys(cls, intake: Intake) -> np.ndarray:
        array = array_of(intake.source)
        is_slow = isinstance(array, LazyArray) and intake.config.run.progress
        if not isinstance(array, LazyArray):  # Block by block, it needs no copy.
            array = LazyArray(array.__getitem__, array.shape, array.dtype, Workers(0))
        with progress_bar("checking examples" if is_slow else None, len(array)) as show:
            return surveyed_keys(array.map(as_computed) if array.dtype.kind == "f" else array, show)

    @classmethod
    def fit(cls, intake: Intake, task: Task, rows: np.ndarray) -> Self:
        return cls(ArrayEncoder.fit(array_of(intake.source), rows))

    def encode(self, source: Source, targets: Targets | None = None, progress: bool = False) -> Any:
        return batchable(self.encoder.transform(array_of(source), source.name))

    def remarks(self, source: Source) -> list[str]:
        return self.encoder.differences(array_of(source), source.name) if self.is_dense else []


class Unchanged(Arrays):
    name, encoder_type, is_dense = "unchanged", ShapeCheck, False

    @classmethod
    def holds(cls, source: Source) -> bool:
        return False

    @classmethod
    def takes(cls, source: Source, family: Family) -> bool:
        return (source.array is not None or source.matrix is not None) and family.own is not None

    @classmethod
    def fit(cls, intake: Intake, task: Task, rows: np.ndarray) -> Self:
        array = array_of(intake.source)
        return cls(ShapeCheck(list(array.shape[1:]), array.dtype.name))


def as_computed(values: np.ndarray) -> np.ndarray:
    """Floats as a network gets them, with the same bytes for the same value."""
    with np.errstate(over="ignore"):
        return np.where(np.isnan(values), np.float32("nan"), values.astype(np.float32) + 0)


def array_of(source: Source) -> Array:
    if source.array is not None:
        return source.array
    if source.matrix is not None:
        return dense_on_demand(source.matrix)
    cells = source.table.cells
    if source.table.layout["format"] == "frame" and all(
        map(pd.api.types.is_numeric_dtype, cells.dtypes)
    ):
        return cells.to_numpy(float, na_value=np.nan)
    advice = "Give images, an array of numbers, or an .npz file with one named x."
    raise mismatch(source, "an array or images", advice)
