"""Each row's nearest rows, in about linear time, and the same in every run."""

import math
import os
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from adareg.threads import in_threads

EXACT_UP_TO = 5000  # Rows.
ROWS_PER_CELL, CELLS_PER_ROW = 400, 3
MOST_GUESTS = 3 * ROWS_PER_CELL  # In many dimensions, a few cells lie close to every row.
FITTED_PER_CELL = 30
FITTED_ROWS = 10_000
DISTANCES_AT_ONCE, ROWS_PER_THREAD = 2**18, 1024
MOST_PASSES = 20  # A partition costs as much as so many searches for a minimum.


class Neighbours(NamedTuple):
    """Both are `(rows, count)`, the nearest first."""

    distances: np.ndarray
    rows: np.ndarray


def nearest(points: np.ndarray, count: int) -> Neighbours:
    """Many points are dealt into the cells of an inverted file, and each searches only its own.

    A point is also a guest in the next nearest cells, so that close pairs are seldom parted.
    """
    if len(points) <= EXACT_UP_TO:
        return among(points.astype(float), np.arange(len(points)), np.arange(len(points)), count)
    centres = cluster_centres(
        points, min(len(points) // ROWS_PER_CELL, 2 * math.isqrt(len(points)))
    )
    distances, cells = _search_in_parts(centres, points, CELLS_PER_ROW)
    # By cell, its own points come first, and then the guests that only just missed it.
    order = np.lexsort(((distances - distances[:, :1]).T.ravel(), cells.T.ravel()))
    found = Neighbours(np.empty((len(points), count)), np.empty((len(points), count), int))
    anywhere = sample(len(points))

    def search_cell(members: np.ndarray) -> None:
        if len(own := members[members < len(points)]):
            guests = members[members >= len(points)][:MOST_GUESTS] % len(points)
            pool = np.r_[own, guests] if len(own) + len(guests) > count else anywhere
            near = _search(points[pool], points[own], count + 1)
            found.distances[own], found.rows[own] = _without_self(own, pool, *near)

    _on_every_core(search_cell, np.split(order, np.cumsum(np.bincount(cells.ravel()))[:-1]))
    return found


def among(points: np.ndarray, rows: np.ndarray, pool: np.ndarray, count: int) -> Neighbours:
    """For these `rows`, exactly the nearest of the `pool`. No row is its own neighbour."""
    return _without_self(rows, pool, *_search_in_parts(points[pool], points[rows], count + 1))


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
    return _search_in_parts(centres, points, 1).rows[:, 0]


def sample(count: int, most: int = FITTED_ROWS) -> np.ndarray:
    return np.random.default_rng(0).permutation(count)[:most]


def _without_self(
    rows: np.ndarray, pool: np.ndarray, distances: np.ndarray, places: np.ndarray
) -> Neighbours:
    """From one neighbour too many."""
    others = np.argsort(pool[places] == rows[:, None], axis=1, kind="stable")[:, :-1]
    return Neighbours(*(np.take_along_axis(each, others, 1) for each in (distances, pool[places])))


def _search_in_parts(pool: np.ndarray, points: np.ndarray, count: int) -> Neighbours:
    parts = np.split(points, range(ROWS_PER_THREAD, len(points), ROWS_PER_THREAD))
    found = _on_every_core(partial(_search, pool, count=count), parts)
    return Neighbours(*map(np.concatenate, zip(*found, strict=True)))


def _search(pool: np.ndarray, points: np.ndarray, count: int) -> Neighbours:
    """By brute force, in the points' own type. scikit-learn's search would copy it to float64."""
    centre = pool.mean(axis=0)  # Smaller squares lose less of a distance to rounding.
    pool, points = pool - centre, points - centre
    factor, lengths, step = -2 * pool.T, np.vecdot(pool, pool), DISTANCES_AT_ONCE // len(pool) + 1
    blocks = (points[start : start + step] @ factor for start in range(0, len(points), step))
    found = [_smallest(np.add(each, lengths, out=each), count) for each in blocks]
    squares, places = map(np.concatenate, zip(*found, strict=True))
    order = np.lexsort((places, squares))
    distances = np.sqrt(np.maximum(squares + np.vecdot(points, points)[:, None], 0))
    return Neighbours(*(np.take_along_axis(each, order, 1) for each in (distances, places)))


def _smallest(values: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's `count` smallest values, and their places. It may overwrite `values`."""
    if count > MOST_PASSES:
        places = values.argpartition(count - 1)[:, :count].copy()
        return np.take_along_axis(values, places, 1), places
    rows, passes = np.arange(len(values)), []
    for _ in range(count):
        place = values.argmin(axis=1)
        passes.append((values[rows, place], place))
        values[rows, place] = np.inf
    smallest, places = (np.stack(each, axis=1) for each in zip(*passes, strict=True))
    return smallest, places


def _on_every_core(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    with threadpool_limits(1, "blas"):
        return list(in_threads(function, items, os.cpu_count() or 1))
