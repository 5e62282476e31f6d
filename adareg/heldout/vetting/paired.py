"""Predictions beside their targets, and how surely the two agree."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import softmax

MIN_ROWS = 20
MAX_COLUMNS = 32  # The commonest classes are enough to tell whether rows are aligned.
SURE = np.log(1e4)  # In nats.


class Paired(NamedTuple):
    given: np.ndarray  # Logits, or values.
    targets: np.ndarray
    groups: np.ndarray
    # Centred columns: classes' probabilities and indicators, or the ranks of values.
    predicted: np.ndarray
    observed: np.ndarray

    @classmethod
    def of(
        cls,
        given: np.ndarray,
        targets: np.ndarray,
        classes: Sequence[str] | None,
        groups: np.ndarray,
    ) -> Self:
        if classes:
            commonest = np.argsort(-np.bincount(targets, minlength=len(classes)))[:MAX_COLUMNS]
            columns = softmax(given, axis=1)[:, commonest], targets[:, None] == commonest
        else:
            columns = _ranks(given), _ranks(targets)
        return cls(given, targets, groups, *(each - each.mean(0, float) for each in columns))

    @property
    def are_classes(self) -> bool:
        return self.given.ndim == 2

    def agreement(self, order: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Of each target with the predictions in this order. The mean is their correlation."""
        return agreement(self.predicted[order], self.observed)


def agreement(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    size = np.linalg.norm(first) * np.linalg.norm(second) / len(first)
    return np.vecdot(first, second) / (size or 1)


def evidence(gains: np.ndarray, groups: np.ndarray) -> float:
    """The log-likelihood ratio for a positive mean gain over none. A group counts as one draw."""
    totals = np.bincount(pd.factorize(groups)[0], gains)
    if (mean := totals.mean()) <= 0:
        return 0.0
    return len(totals) / 2 * np.log1p(mean**2 / (totals.var() + mean**2 / 100))


def spread(values: np.ndarray, share: float = 0.8) -> float:
    """The width of the middle `share` of the values."""
    return float(np.ptp(np.quantile(values, [(1 - share) / 2, (1 + share) / 2])))


def _ranks(values: np.ndarray) -> np.ndarray:
    return pd.Series(values).rank().to_numpy()[:, None]
