"""Joins several models' held-out outputs, with the weights that give the least held-out loss."""

from functools import partial

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, huber

MAX_FITTED_OUTPUTS = 500_000  # Of each model. A sample of this size pins the few weights down.
# In nats, of a Dirichlet prior. Few and noisy labels would otherwise pick one model by luck.
EVEN_WEIGHTS = 0.3


def blend(
    outputs: list[np.ndarray],
    targets: np.ndarray,
    rows: np.ndarray,
    classification: bool,
    wild_error: float = 1.0,
) -> np.ndarray:
    """A weighted sum of the `(rows, outputs)` arrays plus a bias, fitted on `rows`.

    No weight is negative. For classes the sum is logits, whatever the scale of a model's scores.
    So it is for `targets` that have a column of 0s and 1s for each output.
    """
    stacked = np.stack([_standardised(each, rows, classification) for each in outputs])
    count, _, width = stacked.shape
    rows = np.random.default_rng(0).permutation(rows)[: max(MAX_FITTED_OUTPUTS // width, 5000)]
    # Rows come last, where sums over a few classes are quick.
    fitted, wanted = stacked[:, rows].swapaxes(1, 2).astype(float, order="C"), targets[rows]

    loss = _cross_entropy if classification else partial(_huber, beyond=wild_error)
    loss = _binary_cross_entropy if targets.ndim == 2 else loss

    def cost_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights = np.exp(point[:count])
        joined = np.tensordot(weights, fitted, 1) + point[count:, None]
        cost, slope = loss(joined, wanted)
        shares = weights / weights.sum()
        cost -= EVEN_WEIGHTS * np.log(shares).sum()
        by_weights = weights * np.tensordot(fitted, slope, 2) - EVEN_WEIGHTS * (1 - count * shares)
        return cost / len(rows), np.r_[by_weights, slope.sum(1)] / len(rows)

    start = np.r_[np.full(count, -np.log(count)), np.zeros(width)]
    bounds = [*[(-12, 3)] * count, *[(-30, 30)] * width]
    options = {"ftol": 1e-11, "gtol": 1e-7}
    best = minimize(cost_and_gradient, start, jac=True, bounds=bounds, options=options).x
    best = best.astype(np.float32)
    return np.tensordot(np.exp(best[:count]), stacked, 1) + best[count:]


def _standardised(outputs: np.ndarray, rows: np.ndarray, classification: bool) -> np.ndarray:
    if classification:
        outputs = outputs - outputs.mean(axis=1, keepdims=True)
    outputs = outputs - outputs[rows].mean(axis=0)
    return outputs / max(outputs[rows].std(), 1e-6)


def _cross_entropy(logits: np.ndarray, labels: np.ndarray) -> tuple[float, np.ndarray]:
    logits = logits - logits.max(axis=0)
    slope, given = np.exp(logits), (labels, np.arange(len(labels)))
    partition = slope.sum(axis=0)
    slope /= partition
    slope[given] -= 1
    return np.sum(np.log(partition) - logits[given]), slope


def _binary_cross_entropy(logits: np.ndarray, labels: np.ndarray) -> tuple[float, np.ndarray]:
    return np.sum(np.logaddexp(0, logits) - labels.T * logits), expit(logits) - labels.T


def _huber(outputs: np.ndarray, targets: np.ndarray, beyond: float) -> tuple[float, np.ndarray]:
    errors = outputs - targets
    return huber(beyond, errors).sum(), errors.clip(-beyond, beyond)
