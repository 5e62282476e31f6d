"""What a view is, and ways to keep one narrow."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

SKETCH_WIDTH, MAX_WIDTH = 128, 512


class Views(NamedTuple):
    """Each has a row of numbers for each example, which are close for those that are alike."""

    for_duplicates: list[np.ndarray]  # These ignore what copying changes.
    for_outliers: list[np.ndarray]
    are_telling: np.ndarray  # False for a row so plain that another could equal it by chance.
    radius: float = np.inf  # In the first view, rows that are further apart are no copies.
    learnt: Sequence[np.ndarray] = ()  # For outliers too, from an encoder's features.


def sketched(rows: Any, width: int = SKETCH_WIDTH) -> np.ndarray:
    """Dense and at most `width` wide, with about the same distances: a count sketch."""
    if rows.shape[1] > width:
        rows = rows @ _projection(rows.shape[1], width)
    return np.asarray(rows.toarray() if sparse.issparse(rows) else rows, np.float32, order="C")


@lru_cache(1)
def _projection(columns: int, width: int) -> sparse.csr_array:
    rng = np.random.default_rng(0)
    signs = rng.choice(np.array([-1, 1], np.float32), columns)
    parts = signs, rng.permutation(columns) % width, np.arange(columns + 1)
    return sparse.csr_array(parts, shape=(columns, width))
