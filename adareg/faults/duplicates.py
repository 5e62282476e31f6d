"""Groups of rows that are far closer to each other than neighbours usually are."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from adareg.faults.neighbours import Neighbours, nearest
from adareg.faults.views import Views
from adareg.splits import row_keys

DUPLICATE_ABOVE = 0.5
NEIGHBOURS = 10
MOST_COPIES = 4  # So many of the nearest may be copies, and do not count in the usual distance.
SAFE_DIMENSION = 13  # Here, chance puts about one row in a thousand at half the usual distance.
DENSEST = 0.2  # Rows that crowd closer than this share of the usual distance are copies of one.
MIN_ROWS = 2 * NEIGHBOURS
TINY = 1e-9


class Duplicates(NamedTuple):
    scores: np.ndarray  # From 0, for the usual distance to the nearest row, to 1 for none.
    groups: np.ndarray  # The first row of each row's group, which may be that row alone.


class Links(NamedTuple):
    rows: np.ndarray
    others: np.ndarray
    scores: np.ndarray


def find_duplicates(views: Views) -> Duplicates:
    """Two rows are linked if any view finds them close, and a group is all that is linked."""
    count = len(views.are_telling)
    rows, scores, pairs = np.flatnonzero(views.are_telling), np.zeros(count), np.zeros((2, 0), int)
    for at, view in enumerate(views.for_duplicates if len(rows) else ()):
        links = _links(view[rows] if len(rows) < count else view, np.inf if at else views.radius)
        ends = rows[np.stack([links.rows, links.others])]
        np.maximum.at(scores, ends.ravel(), np.tile(links.scores, 2))
        pairs = np.c_[pairs, ends[:, links.scores > DUPLICATE_ABOVE]]
    graph = coo_array((np.ones(pairs.shape[1]), tuple(pairs)), shape=(count, count))
    _, components = connected_components(graph, directed=False)
    return Duplicates(scores, np.unique(components, return_index=True)[1][components])


def _links(points: np.ndarray, radius: float) -> Links:
    """Repeats are linked first, so that they cannot crowd out a row's other neighbours."""
    firsts = row_keys([points])
    is_first = firsts == np.arange(len(points))
    repeats, distinct = np.flatnonzero(~is_first), np.flatnonzero(is_first)
    exact = Links(repeats, firsts[repeats], np.ones(len(repeats)))
    if len(distinct) < MIN_ROWS:
        return exact
    distances, others = found = nearest(points[distinct] if len(repeats) else points, NEIGHBOURS)
    scores = np.minimum(1 - _ratios(found), DUPLICATE_ABOVE ** (distances / radius)).clip(0)
    rows, ranks = np.nonzero((scores > DUPLICATE_ABOVE) | (np.arange(NEIGHBOURS) == 0))
    near = Links(distinct[rows], distinct[others[rows, ranks]], scores[rows, ranks])
    return Links(*map(np.concatenate, zip(exact, near, strict=True)))


def _ratios(neighbours: Neighbours) -> np.ndarray:
    """Each distance over the usual one around that row.

    In D dimensions, chance gives a ratio below r about as often as r^D. So in few dimensions, a
    ratio counts as the one that is equally rare in `SAFE_DIMENSION`.
    """
    distances, rows = neighbours
    further = np.maximum(distances[:, MOST_COPIES:], TINY)
    local = further.mean(axis=1, keepdims=True)
    usual = np.median(local)
    ratios = distances / np.clip(local, DENSEST * usual, usual)
    # Within r times a distance lie r^D times the rows.
    growth = np.log(further[:, -1] / further[:, 0])
    growth = np.maximum(np.median(growth[rows], axis=1, keepdims=True), np.median(growth) + TINY)
    dimensions = np.log(NEIGHBOURS / (MOST_COPIES + 1)) / growth
    return ratios ** np.minimum(dimensions / SAFE_DIMENSION, 1)
