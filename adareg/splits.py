"""Folds and validation splits that are stratified and keep groups together.

scikit-learn's `StratifiedGroupKFold` does this too, but takes minutes when most of 600,000 rows
are groups of their own, and refuses data in which every class is smaller than the fold count.
"""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from adareg.errors import InputError

Columns = Callable[[np.ndarray], Iterable[np.ndarray]]  # The features of the given rows.

# Beyond this mean number of copies, equal rows may be no duplicates: see `_take_few_values`.
MAX_MEAN_COPIES = 10
MIN_DISTINCT_ROWS = 10
MAX_LEVELS = 20  # Numbers with more values are measurements.
SENTENCE_SPACES = 3
MIN_FILLED = 0.25  # Of the combinations of values that a grid has.
MAX_DEALT_SINGLY = 20_000  # Beyond this many groups, those of one row are dealt in bulk.


def quantile_bins(targets: np.ndarray) -> np.ndarray:
    """Strata for a quantity: up to ten bins that hold equally many rows."""
    first, bins = targets.reshape(len(targets), -1)[:, 0], np.clip(len(targets) // 10, 1, 10)
    return np.searchsorted(np.quantile(first, np.arange(1, bins) / bins), first)


def joined_groups(
    row_keys: np.ndarray, groups: np.ndarray | None = None, columns: Columns | None = None
) -> np.ndarray:
    """Numbers the sets of rows that must stay together: repeated rows, and the given groups.

    Equal rows are separate examples only if too few differ to split, or their `columns` say so.
    """
    _, firsts, keys = np.unique(row_keys, return_index=True, return_inverse=True)
    are_many = len(keys) > MAX_MEAN_COPIES * len(firsts)
    by_chance = are_many and columns and _take_few_values(columns(firsts))
    if by_chance or len(firsts) < MIN_DISTINCT_ROWS:
        keys = np.arange(len(keys))
    if groups is None:
        return keys
    others = np.unique(groups, return_inverse=True)[1] + len(keys)
    links = coo_array((np.ones(len(keys)), (keys, others)), shape=(2 * len(keys),) * 2)
    return connected_components(links, directed=False)[1][keys]


def _take_few_values(columns: Iterable[np.ndarray]) -> bool:
    """Whether distinct rows with these columns of numbers or words could recur by chance.

    They could if they nearly fill a grid, or if most have a category to themselves. No model could
    predict such a row from the others. Measurements and sentences recur only as copies.
    """
    combinations, has_own = 1, np.zeros(1, bool)
    for column in columns:
        codes, values = pd.factorize(column, use_na_sentinel=False)
        are_words = column.dtype == object
        if not are_words and len(values) > MAX_LEVELS:
            return False
        if are_words and np.mean([str(each).count(" ") for each in values]) >= SENTENCE_SPACES:
            return False
        combinations *= len(values)
        is_category = are_words or len(values) == 2
        has_own = has_own | is_category & (np.bincount(codes)[codes] == 1)
    return bool(len(has_own) / MIN_FILLED >= combinations or has_own.mean() > 0.5)


def columns_of(arrays: Sequence[Any]) -> Columns:
    """For arrays whose first axis is the row."""
    return lambda rows: (each for array in arrays for each in array[rows].reshape(len(rows), -1).T)


def assign_folds(num_folds: int, strata: np.ndarray, groups: np.ndarray, seed: int) -> np.ndarray:
    """Deals groups out, largest first, each to the fold with the least of its rarest stratum."""
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if not 2 <= num_folds <= len(sizes):
        raise InputError(
            f"Cannot make {num_folds} folds from {len(sizes)} groups of rows. Use at least 2 folds "
            "and no more than there are groups; repeated rows count as one group."
        )
    _, strata, stratum_sizes = np.unique(strata, return_inverse=True, return_counts=True)
    by_rarity = np.argsort(stratum_sizes[strata], kind="stable")
    rarest = strata[by_rarity[np.unique(groups[by_rarity], return_index=True)[1]]]
    order = np.lexsort((np.random.default_rng(seed).random(len(sizes)), -sizes))
    order, rest = np.split(order, [max(int(np.sum(sizes > 1)), MAX_DEALT_SINGLY)])

    folds = np.empty(len(sizes), np.int32)
    totals = [0] * num_folds
    counts = [[0] * num_folds for _ in stratum_sizes]
    dealt = (each.tolist() for each in (order, rarest[order], sizes[order]))
    for group, stratum, size in zip(*dealt, strict=True):
        _, _, fold = min(zip(counts[stratum], totals, range(num_folds), strict=True))
        counts[stratum][fold] += size
        totals[fold] += size
        folds[group] = fold
    rest = rest[np.argsort(rarest[rest], kind="stable")]
    for part in np.split(rest, np.flatnonzero(np.diff(rarest[rest])) + 1) if len(rest) else ():
        folds[part] = _level_up(np.array(counts[rarest[part[0]]]), np.array(totals), len(part))
        totals = (totals + np.bincount(folds[part], minlength=num_folds)).tolist()
    return folds[groups]


def _level_up(counts: np.ndarray, totals: np.ndarray, rows: int) -> np.ndarray:
    """The folds of `rows` more rows, each going where `counts` is least, then where `totals` is."""
    by_total = np.argsort(totals - counts, kind="stable")
    levels = np.arange(
        counts.min(), min(counts.max() + rows // len(counts), counts.min() + rows) + 1
    )
    return by_total[np.nonzero(levels[:, None] >= counts[by_total])[1][:rows]]


def set_aside(parts: int, strata: np.ndarray, groups: np.ndarray, seed: int) -> np.ndarray:
    """Marks about one row in `parts` for validation. Every stratum keeps a row to train on."""
    parts = min(parts, len(np.unique(groups)))
    if parts < 2:
        return np.zeros(len(groups), bool)
    aside = assign_folds(parts, strata, groups, seed) == parts - 1
    untrained = aside & ~np.isin(strata, strata[~aside])
    return aside & ~np.isin(groups, groups[untrained])


def set_latest_aside(parts: int, times: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Marks about the latest row in `parts`. A group counts from its earliest row."""
    _, groups = np.unique(groups, return_inverse=True)
    starts = np.full(groups.max() + 1, np.inf)
    np.minimum.at(starts, groups, times)
    starts = starts[groups]
    cut = np.sort(starts)[len(starts) - max(len(starts) // parts, 1)]
    return starts >= cut if cut > starts.min() else starts > cut


def row_keys(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Integers that are equal for rows which are equal in every array."""
    flat = [np.ascontiguousarray(array).reshape(len(array), -1).view(np.uint8) for array in arrays]
    starts = range(0, len(flat[0]), 1024)
    blocks = (np.hstack([each[start : start + 1024] for each in flat]) for start in starts)
    digests = b"".join(hashlib.sha256(row).digest()[:16] for block in blocks for row in block)
    _, first, keys = np.unique(np.frombuffer(digests, "V16"), True, True)
    return first[keys]
