"""Rows that lie far from all others, by a local outlier factor that outliers cannot hide from."""

from collections.abc import Sequence

import numpy as np

from adareg.faults.neighbours import among, sample

OUTLIER_ABOVE = 4.0
MIN_ROWS = 50
POOL_ROWS = 3000  # Every row is compared with so many, which keeps the cost linear.
NEIGHBOURS = 30
CORE = 0.98  # The share of the pool that can be a neighbour.
WHITENING = 0.25  # From 0 for none to 1 for all.
RESOLUTION = 0.3  # Much shorter distances are all alike. It is a share of the whole spread.
MIN_DEVIATION = 0.5  # Over the width. With few columns, even a normal tail is remote from the bulk.


def outlier_scores(views: Sequence[np.ndarray]) -> np.ndarray | None:
    """How many deviations each row stands out by, in the view in which it does most."""
    views = [view for view in views if len(view) >= MIN_ROWS and np.ptp(view, axis=0).any()]
    return (
        np.max([_standardised(_remoteness(view), view.shape[1]) for view in views], axis=0)
        if views
        else None
    )


def _remoteness(points: np.ndarray) -> np.ndarray:
    """The log of the distance to a row's neighbours, against that of those neighbours to theirs.

    Faults of one kind resemble each other, so the remotest rows are nobody's neighbours.
    """
    pool, count = sample(len(points), POOL_ROWS), min(NEIGHBOURS, len(points) // 5)
    points = _whitened(points, pool)
    distances = among(points, pool, pool, count).distances.mean(axis=1)
    core = pool[distances <= np.quantile(distances, CORE)]
    found = among(points, np.arange(len(points)), core, count)
    reach = found.distances.mean(axis=1) + RESOLUTION
    return np.log(reach / reach[found.rows].mean(axis=1))


def _whitened(points: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """Partly, so that a row which breaks a correlation moves away. The whole spread becomes 1."""
    centred = points - np.median(points[fitted], axis=0)
    lengths = np.linalg.norm(centred[fitted], axis=1)
    usual = centred[fitted[lengths <= np.quantile(lengths, CORE)]].astype(float)
    variances, axes = np.linalg.eigh(usual.T @ usual / len(usual))
    variances = variances.clip(0) + 0.02 * variances.mean() + 1e-12
    scales = variances ** (-WHITENING / 2)
    return centred @ (axes * scales / np.sqrt(variances @ scales**2)).astype(points.dtype)


def _standardised(values: np.ndarray, width: int) -> np.ndarray:
    """By the upper side of the bulk, as that is the side on which outliers lie."""
    middle, upper = np.quantile(values, [0.5, 0.9])
    return (values - middle) / max((upper - middle) / 1.28, MIN_DEVIATION / width)
