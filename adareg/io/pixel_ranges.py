"""Which values of an image are black and white, when its type does not say."""

import warnings
from typing import NamedTuple, Self

import numpy as np

from adareg.errors import DataWarning
from adareg.io.streaming import Array, blocks, value_range

FULL = "full"  # In place of a range: that of each image's own type.
SAMPLED_IMAGES, SAMPLED_VALUES = 500, 4096  # The second is for each image.
LEAST_USED = 1 / 3  # Of a customary range. Images that use less of it are stretched.
MOST_SPILL, LEAST_SEEN = 1 / 4, 1 / 20  # Of a range, for new images.
REACH = 4  # A value is a stray beyond this many widths of the bulk.


class PixelRange(NamedTuple):
    low: float
    high: float

    @classmethod
    def parse(cls, setting: str | None) -> Self | None:
        return None if setting in (None, FULL) else cls(*map(float, str(setting).split(",")))

    @classmethod
    def of_values(cls, values: np.ndarray) -> Self:
        """Without strays: a marker of no data is one distinct value, and hot pixels are rare."""
        values = values[np.isfinite(values)].astype(float)
        if not values.size:
            return cls(0.0, 0.0)
        for counted, tail in (np.unique, 0.02), (np.asarray, 0.001):
            low, high = np.quantile(counted(values), [tail, 1 - tail], method="nearest")
            if reach := REACH * (high - low):
                values = values[(values >= low - reach) & (values <= high + reach)]
        return cls(float(values.min()), float(values.max()))

    @classmethod
    def of_array(cls, array: Array, rows: np.ndarray | None = None) -> Self:
        extremes = value_range(array, rows)
        if array.dtype.itemsize == 1:
            return cls(*extremes)
        chosen = sampled_rows(len(array)) if rows is None else rows[sampled_rows(len(rows))]
        values = [sampled_values(image) for block in blocks(array, chosen) for image in block]
        return cls.of_values(np.concatenate([extremes, *values]))

    def customary(self, *whites: float) -> "PixelRange":
        """From 0 to one of these, if the values use enough of that. Otherwise their own range."""
        for white in whites:
            if self.low >= 0 and self.high <= white and self.width >= LEAST_USED * white:
                return PixelRange(0.0, float(white))
        return PixelRange(self.low, self.high if self.width else self.low + 1)

    @property
    def width(self) -> float:
        return self.high - self.low

    def as_bytes(self, values: np.ndarray) -> np.ndarray:
        scaled = (values.astype(float) - self.low) * (255 / self.width)
        return np.nan_to_num(scaled).round().clip(0, 255).astype(np.uint8)

    def misfit(self, found: "PixelRange", name: str, advice: str) -> list[str]:
        """A message if the values lie well outside this range, or use almost none of it."""
        spill = max(self.low - found.low, found.high - self.high) / self.width
        if spill <= MOST_SPILL and not 0 < found.width < LEAST_SEEN * self.width:
            return []
        return [
            f"{name} has values from {found.low:.4g} to {found.high:.4g}, but the model was "
            f"trained on {self.low:.4g} to {self.high:.4g}. {advice}"
        ]

    def check(self, found: "PixelRange", name: str) -> None:
        advice = "Give --pixel-range LOW,HIGH with its own values for black and white."
        for message in self.misfit(found, name, advice):
            warnings.warn(message, DataWarning, stacklevel=2)

    def __str__(self) -> str:
        return f"{self.low},{self.high}"


def warn_of_bytes(shown: PixelRange | None, name: str) -> None:
    if shown not in (None, (0, 1), (0, 255)):
        warnings.warn(
            f"{name} has 8-bit images, which are read as they are, and not by the range {shown} "
            "of deeper ones. Check that both show the same values alike.",
            DataWarning,
            stacklevel=2,
        )


def sampled_rows(count: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, SAMPLED_IMAGES)).round().astype(int)


def sampled_values(image: np.ndarray) -> np.ndarray:
    """At random, since a stride could keep to one column or channel."""
    values = image.reshape(-1)
    if len(values) <= SAMPLED_VALUES:
        return values
    return np.random.default_rng(0).choice(values, SAMPLED_VALUES)
