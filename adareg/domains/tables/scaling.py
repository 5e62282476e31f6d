"""Encodes numbers, dates and vectors."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from adareg.io.tables.units import DAY

LINEAR_RANGE = 3.0
BOUND = 8.0
LARGEST = np.finfo(float).max
PERIODS = (1.0 * DAY, 7.0 * DAY, 365.2425 * DAY)


@dataclass(frozen=True)
class Scale:
    """Standardises the bulk of the values, and compresses the tails logarithmically."""

    centre: float
    spread: float
    marks_missing: bool
    periods: list[float]  # Cycles whose phase is encoded too.

    @classmethod
    def fit(cls, values: np.ndarray, cyclic: bool = False) -> Self:
        known = values[~np.isnan(values)]
        if not known.size:
            return cls(0.0, 0.0, False, [])
        headroom = 4 if np.abs(known).max() > LARGEST / 4 else 1  # Keeps differences finite.
        small = known / headroom
        low, lower, centre, upper, high = np.quantile(small, [0.05, 0.25, 0.5, 0.75, 0.95])
        # Each estimates a normal's deviation. The wider range serves columns of mostly one value.
        spread = max((upper - lower) / 1.349, (high - low) / 3.29)
        if spread == 0 and (others := small[small != centre]).size:
            spread = np.median(np.abs(others - centre)) / 2
        centre, spread = centre * headroom, min(spread, LARGEST / headroom) * headroom
        periods = [
            period
            for period in PERIODS
            if cyclic and np.ptp(known) >= period / 2 and np.ptp(known % period) > 0
        ]
        return cls(float(centre), float(spread), known.size < values.size, periods)

    @property
    def width(self) -> int:
        return 1 + self.marks_missing + 2 * len(self.periods)

    def encode(self, values: np.ndarray) -> np.ndarray:
        parts = [standardised(values, self.centre, self.spread)]
        if self.marks_missing:
            parts.append(np.isnan(values))
        for period in self.periods:
            angle = 2 * np.pi * (values % period) / period
            parts += [np.sin(angle), np.cos(angle)]
        encoded = np.column_stack(parts).astype(np.float32)
        encoded[np.isnan(encoded)] = 0
        return encoded


@dataclass(frozen=True)
class Scales:
    """A vector, whose entries are each scaled as a column of numbers is."""

    centres: list[float]
    spreads: list[float]
    marks_missing: bool

    @classmethod
    def fit(cls, vectors: np.ndarray) -> Self:
        scales = [*map(Scale.fit, vectors.T)]
        has_gaps = bool(np.isnan(vectors).all(axis=1).any())
        return cls([each.centre for each in scales], [each.spread for each in scales], has_gaps)

    @property
    def width(self) -> int:
        return len(self.centres) + self.marks_missing

    def encode(self, vectors: np.ndarray) -> np.ndarray:
        parts = [standardised(vectors, np.array(self.centres), np.array(self.spreads))]
        parts += [np.isnan(vectors).all(axis=1)] * self.marks_missing
        return np.nan_to_num(np.column_stack(parts).astype(np.float32), copy=False)


def standardised(values: np.ndarray, centre: Any, spread: Any) -> np.ndarray:
    # A column that never varied in training has untrained weights, so it stays at 0.
    with np.errstate(over="ignore", invalid="ignore"):
        standard = (values - centre) / np.where(spread == 0, np.inf, spread)
    size = np.abs(standard)
    size = np.minimum(size, LINEAR_RANGE) + np.log1p(np.maximum(size - LINEAR_RANGE, 0))
    return np.sign(standard) * np.minimum(size, BOUND)
