"""Metrics of logits and of quantities. scikit-learn, which computes most of them, is slow to
import, so it loads on first use.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_softmax, softmax

from adareg.tasks.base import Metric

Measure = Callable[..., float]


def _sklearn(name: str, *arrays: np.ndarray, **options: Any) -> float:
    return float(getattr(import_module("sklearn.metrics"), name)(*arrays, **options))


def accuracy(logits: np.ndarray, labels: np.ndarray, weights: Any = None) -> float:
    return _sklearn("accuracy_score", labels, logits.argmax(-1), sample_weight=weights)


def balanced_accuracy(logits: np.ndarray, labels: np.ndarray, weights: Any = None) -> float:
    options = {"labels": np.unique(labels), "average": "macro", "sample_weight": weights}
    return _sklearn("recall_score", labels, logits.argmax(-1), **options)


def macro_f1(logits: np.ndarray, labels: np.ndarray, weights: Any = None) -> float:
    return _sklearn("f1_score", labels, logits.argmax(-1), average="macro", sample_weight=weights)


def matthews(logits: np.ndarray, labels: np.ndarray, weights: Any = None) -> float:
    if not np.ptp(labels):
        return 0.0
    return _sklearn("matthews_corrcoef", labels, logits.argmax(-1), sample_weight=weights)


def cross_entropies(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """From the logits, because scikit-learn's `log_loss` clips small probabilities."""
    return -log_softmax(logits.astype(float), -1)[np.arange(len(labels)), labels]


def nll(logits: np.ndarray, labels: np.ndarray, weights: Any = None) -> float:
    return float(np.average(cross_entropies(logits, labels), weights=weights))


class Reliability(NamedTuple):
    """For each bin of confidence that holds an example."""

    counts: np.ndarray
    confidence: np.ndarray
    accuracy: np.ndarray


def reliability(
    logits: np.ndarray, labels: np.ndarray, num_bins: int = 10, weights: Any = None
) -> Reliability:
    confidence = softmax(logits.astype(float), -1).max(-1)
    bins = np.ceil(confidence * num_bins).astype(int)
    counts, each = np.bincount(bins, weights), 1 if weights is None else weights
    used = counts > 0
    return Reliability(
        counts[used],
        np.bincount(bins, each * confidence)[used] / counts[used],
        np.bincount(bins, each * (logits.argmax(-1) == labels))[used] / counts[used],
    )


def ece(logits: np.ndarray, labels: np.ndarray, weights: Any = None) -> float:
    """Expected calibration error over ten bins of equal width."""
    bins = reliability(logits, labels, weights=weights)
    return float(np.average(np.abs(bins.confidence - bins.accuracy), weights=bins.counts))


def _of_values(name: str, needs_spread: bool = False) -> Measure:
    def measure(outputs: np.ndarray, targets: np.ndarray, weights: Any = None) -> float:
        if needs_spread and not np.ptp(targets):
            return 0.0
        pair = targets.astype(float), outputs.reshape(targets.shape).astype(float)
        return _sklearn(name, *pair, sample_weight=weights)

    return measure


def _correlation(of_ranks: bool) -> Measure:
    def measure(outputs: np.ndarray, targets: np.ndarray, weights: Any = None) -> float:
        if not np.ptp(outputs) or not np.ptp(targets):
            return 0.0
        pair = [np.ravel(each).astype(float) for each in (outputs, targets)]
        moments = np.cov(
            [_ranks(each, weights) for each in pair] if of_ranks else pair, ddof=0, aweights=weights
        )
        return float(np.clip(moments[0, 1] / np.sqrt(moments.diagonal()).prod(), -1, 1))

    return measure


def _ranks(values: np.ndarray, weights: Any) -> np.ndarray:
    """Equal values share their middle rank, and a row counts as so many copies as its weight."""
    places = np.unique(values, return_inverse=True)[1]
    counts = np.bincount(places, weights)
    return (counts.cumsum() - counts / 2)[places]


OF_CLASSES = {
    "accuracy": Metric(accuracy, higher_is_better=True),
    "balanced_accuracy": Metric(balanced_accuracy, higher_is_better=True),
    "f1": Metric(macro_f1, higher_is_better=True),
    "matthews": Metric(matthews, higher_is_better=True),
    "nll": Metric(nll),
    "ece": Metric(ece),
}
OF_QUANTITIES = {
    "mse": Metric(_of_values("mean_squared_error")),
    "rmse": Metric(_of_values("root_mean_squared_error")),
    "mae": Metric(_of_values("mean_absolute_error")),
    "r2": Metric(_of_values("r2_score", needs_spread=True), higher_is_better=True),
    "pearson": Metric(_correlation(of_ranks=False), higher_is_better=True),
    "spearman": Metric(_correlation(of_ranks=True), higher_is_better=True),
}
