"""Each row's nearest rows, in about linear time, and the same in every run."""

import math
from typing import NamedTuple

import numpy as np

EXACT_UP_TO = 5000  # Rows.
ROWS_PER_CELL, CELLS_PER_ROW = 400, 3
MOST_GUESTS = 3 * ROWS_PER_CELL  # In many dimensions, a few cells lie close to every row.
FITTED_PER_CELL = 30
FITTED_ROWS = 10_000


class Neighbours(NamedTuple):
    """Both are `(rows, count)`, the nearest first."""

    distances: np.ndarray
    rows: np.ndarray


def nearest(points: np.ndarray, count: int) -> Neighbours:
    """Many points are dealt into the cells of an inverted file, and each searches only its own.

    A point is also a guest in the next nearest cells, so that close pairs are seldom parted.
    """
    if len(points) <= EXACT_UP_TO:
        return among(points, np.arange(len(points)), np.arange(len(points)), count)
    centres = cluster_centres(
        points, min(len(points) // ROWS_PER_CELL, 2 * math.isqrt(len(points)))
    )
    distances, cells = _search(centres, points, CELLS_PER_ROW)
    # By cell, its own points come first, and then the guests that only just missed it.
    order = np.lexsort(((distances - distances[:, :1]).T.ravel(), cells.T.ravel()))
    found = Neighbours(np.empty((len(points), count)), np.empty((len(points), count), int))
    for members in np.split(order, np.cumsum(np.bincount(cells.ravel()))[:-1]):
        if len(own := members[members < len(points)]):
            guests = members[members >= len(points)][:MOST_GUESTS] % len(points)
            pool = np.r_[own, guests] if len(own) + len(guests) > count else sample(len(points))
            found.distances[own], found.rows[own] = among(points, own, pool, count)
    return found


def among(points: np.ndarray, rows: np.ndarray, pool: np.ndarray, count: int) -> Neighbours:
    """For these `rows`, exactly the nearest of the `pool`. No row is its own neighbour."""
    distances, places = _search(points[pool], points[rows], count + 1)
    others = np.argsort(pool[places] == rows[:, None], axis=1, kind="stable")[:, :count]
    return Neighbours(*(np.take_along_axis(each, others, 1) for each in (distances, pool[places])))


def cluster_centres(points: np.ndarray, count: int) -> np.ndarray:
    """By a few steps of k-means. scikit-learn's sums would depend on the timing of its threads."""
    fitted = points[sample(len(points), max(FITTED_PER_CELL * count, 1000))]
    centres = fitted[:count].copy()
    for _ in range(4):
        cells = nearest_centre(fitted, centres)
        np.add.at(centres, cells, fitted)  # The old centre counts too, so that no cell is empty.
        centres /= 1 + np.bincount(cells, minlength=count)[:, None]
    return centres


def nearest_centre(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return _search(centres, points, 1)[1][:, 0]


def sample(count: int, most: int = FITTED_ROWS) -> np.ndarray:
    return np.random.default_rng(0).permutation(count)[:most]


def _search(pool: np.ndarray, points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.neighbors import NearestNeighbors

    return NearestNeighbors(n_neighbors=count, algorithm="brute").fit(pool).kneighbors(points)
