"""Rows that lie far from all others, by a local outlier factor that outliers cannot hide from."""

import numpy as np

from adareg.faults.neighbours import among, sample
from adareg.faults.views import Views

OUTLIER_ABOVE = 4.0
MIN_ROWS = 50
POOL_ROWS = 3000  # Every row is compared with so many, which keeps the cost linear.
NEIGHBOURS = 0.02  # As a share of the pool. A cluster that is smaller can be one of outliers.
FEWEST_NEIGHBOURS = 30
REMOTE_ABOVE = 2.5  # Deviations.
CORE = 0.98  # At least this share of the pool can be a neighbour.
ROWS_PER_COLUMN = 4  # With fewer, the rows are few.
WHITENING = 0.25  # From 0 for none to 1 for all.
RESOLUTION = 0.3  # Much shorter distances are all alike. It is a share of the whole spread.
MIN_DEVIATION = 0.4  # Over the dimension. In few, even a normal tail is remote from the bulk.


def outlier_scores(views: Views) -> np.ndarray | None:
    """How many deviations each row stands out by, in the view in which it does most.

    An encoder sees other things than our views do, so what it sees counts as a second axis.
    """
    own, learnt = (
        [_scores(view) for view in kind if len(view) >= MIN_ROWS and np.ptp(view, axis=0).any()]
        for kind in (views.for_outliers, views.learnt)
    )
    if not (own and learnt):
        return np.max(own or learnt, axis=0) if own or learnt else None
    lower, higher = np.sort([np.max(own, axis=0), np.max(learnt, axis=0)], axis=0)
    return np.hypot(lower, higher, out=higher, where=lower > 0)


def _scores(points: np.ndarray) -> np.ndarray:
    """By the distance to a row's neighbours, against that of those neighbours to theirs.

    Faults of one kind resemble each other, so rows that are clearly remote are nobody's neighbours.
    """
    pool = sample(len(points), POOL_ROWS)
    points, dimension = _whitened(points, pool)
    count = max(round(NEIGHBOURS * len(pool)), min(FEWEST_NEIGHBOURS, len(pool) // 5))
    reach = among(points, pool, pool, count).distances.mean(axis=1) + RESOLUTION
    is_remote = (_deviations(reach, dimension) >= REMOTE_ABOVE) & (reach > np.quantile(reach, CORE))
    found = among(points, np.arange(len(points)), pool[~is_remote], count)
    reach = found.distances.mean(axis=1) + RESOLUTION
    return _deviations(reach / reach[found.rows].mean(axis=1), dimension)


def _deviations(sizes: np.ndarray, dimension: float) -> np.ndarray:
    """Of their logs from the median, in the deviation of the bulk's upper side."""
    middle, upper = np.quantile(logs := np.log(sizes), [0.5, 0.9])
    return (logs - middle) / max((upper - middle) / 1.28, MIN_DEVIATION / dimension)


def _whitened(points: np.ndarray, fitted: np.ndarray) -> tuple[np.ndarray, float]:
    """Partly, so that a row which breaks a correlation moves away. The whole spread becomes 1.

    Also returns about how many axes share that spread.
    """
    centred = points - np.median(points[fitted], axis=0)
    usual = centred[fitted].astype(float)
    lengths = np.linalg.norm(usual, axis=1, keepdims=True) + 1e-12
    factors = np.minimum(np.quantile(lengths, CORE) / lengths, 1)
    # The longest rows are left out. Among few, that would make them remote, so they are shortened.
    usual *= factors == 1 if len(usual) > ROWS_PER_COLUMN * usual.shape[1] else factors
    variances, axes = np.linalg.eigh(usual.T @ usual / len(usual))
    variances = variances.clip(0) + 0.02 * variances.mean() + 1e-12
    scales = variances ** (-WHITENING / 2)
    spreads = np.sqrt(variances) * scales
    whole = np.linalg.norm(spreads)
    dimension = 1 / np.sum((spreads / whole) ** 4)
    return centred @ (axes * scales / whole).astype(points.dtype), dimension
