"""Held-out predictions without folds: ridge regression's leave-one-out errors have a closed form.

The features must not depend on the labels. Those of a network that trained on a row would give that
row's label away.
"""

from collections.abc import Callable

import numpy as np
from scipy import linalg

NUM_FEATURES = 1024
MAX_LEARNT_ROWS = 30_000
ROWS_AT_ONCE = 8192
KERNEL_PENALTIES = np.logspace(-3, 3, 13)
LINEAR_PENALTIES = np.logspace(-1, 6, 15)  # Standardised columns are larger than kernel features.


class KernelFeatures:
    """Nyström features of the kernel `exp(-distance / mean distance)`."""

    def __init__(self, landmarks: np.ndarray) -> None:
        self.landmarks = landmarks
        distances = self._distances(landmarks)
        self.scale = float(distances.mean()) or 1.0
        values, vectors = linalg.eigh(np.exp(-distances / self.scale).astype(float))
        kept = values > 1e-6 * values.max()
        self.whitening = (vectors[:, kept] / np.sqrt(values[kept])).astype(np.float32)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return np.exp(-self._distances(inputs) / self.scale) @ self.whitening

    def _distances(self, inputs: np.ndarray) -> np.ndarray:
        squares = np.square(inputs).sum(1)[:, None] + np.square(self.landmarks).sum(1)
        return np.sqrt(np.maximum(squares - 2 * inputs @ self.landmarks.T, 0))


def ridge(
    inputs: np.ndarray,
    targets: np.ndarray,
    groups: np.ndarray,
    learn_from: np.ndarray,
    seed: int,
    kernel: bool,
) -> np.ndarray:
    """For every row, the `(rows, outputs)` prediction of a model that never saw its group."""
    rng = np.random.default_rng(seed)
    rows = rng.permutation(learn_from)[:MAX_LEARNT_ROWS]
    features: Callable[[np.ndarray], np.ndarray] = (
        KernelFeatures(inputs[rows[:NUM_FEATURES]]) if kernel else np.asarray
    )
    # Takes whole groups, or a row left over would have a copy learnt.
    if len(rows) < len(learn_from):
        chosen = rng.random(groups.max() + 1) < len(rows) / len(learn_from)
        chosen[groups[rows[0]]] = True
        rows = learn_from[chosen[groups[learn_from]]]
    outputs = np.zeros(targets.shape, np.float32)
    outputs[rows], weights, offset = leave_groups_out(
        features(inputs[rows]),
        targets[rows],
        groups[rows],
        KERNEL_PENALTIES if kernel else LINEAR_PENALTIES,
    )
    others = np.setdiff1d(np.arange(len(inputs)), rows)
    for start in range(0, len(others), ROWS_AT_ONCE):
        part = others[start : start + ROWS_AT_ONCE]
        outputs[part] = features(inputs[part]) @ weights + offset
    return outputs


def leave_groups_out(
    features: np.ndarray, targets: np.ndarray, groups: np.ndarray, penalties: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The held-out predictions at the best penalty, and the weights and offset from all rows."""
    centre, mean = features.mean(axis=0), targets.mean(axis=0)
    centred = features - centre
    values, vectors = linalg.eigh((centred.T @ centred).astype(float))
    # The offset is one more direction, without a penalty.
    rotated = np.c_[centred @ vectors.astype(np.float32), np.ones(len(features), np.float32)]
    moments = rotated.T @ targets.astype(np.float32)
    _, inverse, counts = np.unique(groups, return_inverse=True, return_counts=True)
    order = np.argsort(inverse, kind="stable")
    # Groups of one size are solved together.
    by_size = [
        order[counts[inverse[order]] == size].reshape(-1, size) for size in np.unique(counts)
    ]

    def solved(penalty: float) -> tuple[np.ndarray, np.ndarray]:
        shrink = (1 / np.r_[np.maximum(values, 0) + penalty, len(features)]).astype(np.float32)
        weights = shrink[:, None] * moments
        errors, scaled = targets - rotated @ weights, rotated * np.sqrt(shrink)
        for members in by_size:
            errors[members] = _without_own_rows(scaled[members], errors[members])
        return errors, weights

    if len(counts) == 1:  # Nothing is left to learn from.
        return np.zeros_like(targets), np.zeros((features.shape[1], targets.shape[1])), mean
    errors, weights = min(map(solved, penalties), key=lambda each: np.square(each[0]).sum())
    slopes = vectors @ weights[:-1]
    return targets - errors, slopes, mean - centre @ slopes


def _without_own_rows(own: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Solves `(I - own own') x = errors` for each group, in the smaller of its two dimensions."""
    _, size, width = own.shape
    turned = own.swapaxes(1, 2)
    if size <= width:
        return np.linalg.solve(np.eye(size) - own @ turned, errors)
    return errors + own @ np.linalg.solve(np.eye(width) - turned @ own, turned @ errors)
