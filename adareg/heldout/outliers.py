"""How likely each regression target is to be wrong."""

import numpy as np
from scipy import stats
from scipy.special import expit, logit

ROWS_PER_BIN = 200
MAX_BINS = 10
TAIL = 4  # Degrees of freedom. Honest errors have heavier tails than a normal's.
STEPS = 50


def doubt_targets(predictions: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The probability that each residual comes from a broad Cauchy, not a narrow Student's t.

    The narrow scale follows the prediction: a rent is missed by more where it is higher.
    """
    residuals = np.abs(targets - predictions)
    order = np.argsort(predictions, kind="stable")
    bins = np.array_split(order, np.clip(len(order) // ROWS_PER_BIN, 1, MAX_BINS))
    centres = [np.median(predictions[rows]) for rows in bins]
    spread = float(np.mean(np.abs(targets - np.median(targets)).clip(max=_reach(targets)))) or 1.0
    wrong = np.full(len(targets), 0.05)
    for _ in range(STEPS):
        typical = [_weighted_quartile(residuals[rows], 1 - wrong[rows]) for rows in bins]
        narrow = np.interp(predictions, centres, typical) / stats.t.ppf(0.875, TAIL)
        # A target that the features all but determine is not wrong for being off by a hair.
        narrow = np.maximum(narrow, 0.02 * spread)
        broad = np.maximum(2 * spread, 4 * narrow)
        evidence = stats.cauchy.logpdf(residuals, scale=broad)
        evidence -= stats.t.logpdf(residuals, TAIL, scale=narrow)
        share = min((wrong.sum() + 0.1) / (len(wrong) + 1), 0.5)
        wrong = expit(evidence + logit(share))
    return wrong


def _weighted_quartile(values: np.ndarray, weights: np.ndarray) -> float:
    """The upper one, which unlike the median survives targets that are mostly zero."""
    return float(np.quantile(values, 0.75, weights=weights + 1e-9, method="inverted_cdf"))


def _reach(targets: np.ndarray) -> float:
    """A distance from the median beyond which a value must not count towards the spread."""
    low, high = np.quantile(targets, [0.2, 0.8])
    return float(3 * (high - low)) or np.inf
