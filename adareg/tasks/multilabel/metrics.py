"""Metrics of `(rows, labels)` logits. scikit-learn's checks would take much of an epoch."""

from typing import Any

import numpy as np
from scipy.special import logit

NAMES = ("micro_f1", "f1", "precision", "recall", "accuracy", "nll")
# Nearest to a half first, so that the first wins a tie.
THRESHOLDS = sorted(np.arange(2, 17) / 20, key=lambda each: abs(each - 0.5))


def measure_sets(
    name: str, threshold: float | None, logits: np.ndarray, sets: np.ndarray, weights: Any = None
) -> float:
    """Without a `threshold`, at the best one for these rows."""
    if name == "nll":
        return float(np.average(binary_cross_entropies(logits, sets).sum(1), weights=weights))
    chosen, given = logits > logit(threshold or best_threshold(logits, sets, weights)), sets > 0
    if name == "accuracy":
        return float(np.average((chosen == given).all(1), weights=weights))
    hits, found, wanted = (np.average(each, 0, weights) for each in (chosen & given, chosen, given))
    totals = {"precision": found, "recall": wanted}.get(name, (found + wanted) / 2)
    if name == "f1":
        return float(np.mean(hits / np.where(totals > 0, totals, 1)))
    return float(hits.sum() / (totals.sum() or 1))


def best_threshold(logits: np.ndarray, sets: np.ndarray, weights: Any = None) -> float:
    """For the micro F1. Where labels are hard to predict, it is far below a half."""
    scores = [measure_sets("micro_f1", each, logits, sets, weights) for each in THRESHOLDS]
    return float(THRESHOLDS[np.argmax(scores)])


def binary_cross_entropies(logits: np.ndarray, sets: np.ndarray) -> np.ndarray:
    return np.logaddexp(0, np.where(sets, -1.0, 1.0) * logits)
