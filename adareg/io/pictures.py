"""Whether an array's examples can be seen as images, and how."""

import math
from typing import Any, NamedTuple

import numpy as np

from adareg.io.arrays import pixel_peak
from adareg.io.streaming import Array, value_range


class Scale(NamedTuple):
    """How an array's examples become images."""

    are_flat: bool
    low: float
    high: float

    def applied(self, examples: np.ndarray) -> np.ndarray:
        """As (count, height, width, 1 or 3 channels), from 0 to 1."""
        images: Any = _as_images(examples, self.are_flat)
        scaled = (images.astype(float) - self.low) / (self.high - self.low or 1)
        return np.nan_to_num(scaled).clip(0, 1)


def image_scale(array: Array) -> Scale | None:
    """None if the array does not hold images."""
    sample = np.arange(0, len(array), max(len(array) // 500, 1))
    are_flat = len(array.shape) == 2 and bool(pixel_peak(array, sample))
    if _as_images(array[sample[:1]], are_flat) is None:
        return None
    return Scale(are_flat, *value_range(array, sample))


def _as_images(examples: np.ndarray, are_pixels: bool) -> np.ndarray | None:
    """As (count, height, width, 1 or 3 channels)."""
    count, *shape = examples.shape
    if len(shape) == 1 and are_pixels:
        side = math.isqrt(shape[0])
        return examples.reshape(count, side, side, 1) if side * side == shape[0] else None
    if len(shape) == 2 and min(shape) >= 4:
        return examples[..., None]
    if len(shape) == 3 and shape[2] in (1, 3, 4):
        return examples[..., :3]
    if len(shape) == 3 and shape[0] in (1, 3, 4):
        return np.moveaxis(examples, 1, -1)[..., :3]
    return None
