"""The slices of the data where wrong labels gather, by a scan over one or two conditions."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import rel_entr

from adareg.faults.conditions import Conditions

MOST_SLICES = 5
MIN_EXCESS = 10  # The wrong labels that a slice must hold beyond those of as many other rows.
MIN_LIFT = 1.5
LARGEST = 0.6  # As a share of the rows.
CHANCE = 0.01  # Of finding any slice, if wrong labels fall at random.
REFINED = 5  # So many of the best conditions are tried with a second.


class Slice(NamedTuple):
    description: str
    rows: np.ndarray


def find_slices(
    conditions: Iterable[Conditions], scores: np.ndarray, weights: np.ndarray
) -> list[Slice]:
    """The clearest first. Each is sought among the rows that the earlier ones left.

    `scores` are the chances that the labels are wrong. `weights` are 0 for rows without a label,
    and make the copies of a row count once.
    """
    if weights @ scores < MIN_EXCESS:  # The conditions need not even be made.
        return []
    scan, found = Scan([*conditions]), list[Slice]()
    while len(found) < MOST_SLICES and (best := scan.best(scores, weights)):
        rows = np.flatnonzero(np.all([*map(scan.holds, best), weights > 0], axis=0))
        found.append(Slice(" and ".join(map(scan.describe, best)), rows))
        weights = weights * ~np.isin(np.arange(len(weights)), rows)
    return found


class Scan:
    def __init__(self, conditions: list[Conditions]) -> None:
        self.bins = sparse.hstack([each.bins for each in conditions], "csr", np.float32)
        self.unions = sparse.block_diag([each.unions for each in conditions], "csc", np.float32)
        self.starts = np.cumsum([0, *(each.unions.shape[1] for each in conditions)])
        self.describers = [each.describe for each in conditions]

    def holds(self, condition: int) -> np.ndarray:
        return self.bins @ self.unions[:, [condition]].toarray().ravel() > 0

    def describe(self, condition: int) -> str:
        part = np.searchsorted(self.starts, condition, "right") - 1
        return self.describers[part](condition - self.starts[part])

    def best(self, scores: np.ndarray, weights: np.ndarray) -> tuple[int, ...]:
        """No condition, if the best could be chance.

        A log likelihood ratio exceeds t at most e^-t of the time, so each condition in a slice
        costs the log of the number that there are to choose from.
        """
        counts, cost = np.c_[weights, weights * scores], np.log(self.starts[-1])

        def within(rows: np.ndarray | bool) -> np.ndarray:
            sums = self.unions.T @ (self.bins.T @ (counts * np.reshape(rows, (-1, 1))))
            return _evidence(*sums.T, *counts.sum(axis=0))

        alone, stands_out = within(True)
        told = alone * stands_out
        candidates: dict[tuple[int, ...], float] = {(int(told.argmax()),): told.max() - cost}
        for first in np.argsort(-alone, kind="stable")[:REFINED].tolist():
            both = np.prod(within(self.holds(first)), axis=0)
            candidates[first, int(both.argmax())] = both.max() - 2 * cost
        best = max(candidates, key=candidates.__getitem__)
        return best if candidates[best] > -np.log(CHANCE) else ()


def _evidence(rows: np.ndarray, wrong: np.ndarray, all_rows: float, all_wrong: float) -> np.ndarray:
    """Kulldorff's log likelihood ratio for a higher rate inside, and whether that is worth telling.

    It treats expected counts as observed ones, which vary more, so it errs towards silence.
    """
    others = all_rows - rows
    inside, outside, overall = (
        np.clip(count / np.maximum(among, 1e-9), 1e-12, 1 - 1e-12)
        for count, among in ((wrong, rows), (all_wrong - wrong, others), (all_wrong, all_rows))
    )
    ratio = sum(
        count * (rel_entr(rate, overall) + rel_entr(1 - rate, 1 - overall))
        for count, rate in ((rows, inside), (others, outside))
    )
    is_large = (inside >= MIN_LIFT * outside) & (rows * (inside - outside) >= MIN_EXCESS)
    return np.stack([ratio * (inside > outside), is_large & (rows <= LARGEST * all_rows)])
