"""Held-out predictions without folds: ridge regression's leave-one-out errors have a closed form.

The features must not depend on the labels. Those of a network that trained on a row would give that
row's label away.
"""

import math

import numpy as np
from scipy import linalg

NUM_FEATURES = 1024
MAX_LEARNT_ROWS = 30_000
ROWS_AT_ONCE = 1024  # Few enough to stay in the cache.
OUTPUTS_AT_ONCE = 256  # Penalties times targets.
KERNEL_PENALTIES = np.logspace(-3, 3, 13)
LINEAR_PENALTIES = np.logspace(-1, 6, 15)  # Standardised columns are larger than kernel features.


class KernelFeatures:
    """The kernel `exp(-distance / mean distance)` with each landmark.

    Ridge regression that measures its weights by `norm` is that on Nyström's whitened features,
    without the cost of whitening every row.
    """

    def __init__(self, landmarks: np.ndarray) -> None:
        # Smaller squares lose less of a distance to rounding.
        self.centre = landmarks.mean(axis=0, dtype=float).astype(np.float32)
        # In float32, `norm` need not come out positive definite.
        exact = (landmarks - self.centre).astype(float)
        squares = np.square(exact).sum(1)
        distances = np.sqrt(np.abs(squares[:, None] + squares - 2 * (exact @ exact.T)))
        scale = distances.mean() if distances.mean() > 1e-12 else 1.0
        self.norm = np.exp(-distances / scale)
        self.norm += 1e-6 * self.norm.sum(1).max() * np.eye(len(exact))  # Landmarks may repeat.
        # Its product with `[x, |x|^2, 1]` is the squared distances, scaled.
        self.factor = np.vstack([-2 * exact.T, np.ones(len(exact)), squares]) / scale**2
        self.factor = self.factor.astype(np.float32)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        values = np.empty((len(inputs), len(self.norm)), np.float32)
        for block, part in zip(_blocks(values), _blocks(inputs), strict=True):
            part = part - self.centre
            extended = np.c_[part, np.vecdot(part, part), np.ones(len(part), part.dtype)]
            np.abs(np.matmul(extended, self.factor, out=block), out=block)
            np.exp(np.negative(np.sqrt(block, out=block), out=block), out=block)
        return values


def ridge(
    inputs: np.ndarray,
    targets: np.ndarray,
    groups: np.ndarray,
    learn_from: np.ndarray,
    seed: int,
    kernel: bool,
    sample_weights: np.ndarray | None = None,
) -> np.ndarray:
    """For every row, the `(rows, outputs)` prediction of a model that never saw its group."""
    rng = np.random.default_rng(seed)
    rows = rng.permutation(learn_from)[:MAX_LEARNT_ROWS]
    mapping = KernelFeatures(inputs[rows[:NUM_FEATURES]]) if kernel else None

    def features(rows: np.ndarray) -> np.ndarray:
        return mapping(inputs[rows]) if mapping else inputs[rows]

    # Takes whole groups, or a row left over would have a copy learnt.
    if len(rows) < len(learn_from):
        chosen = rng.random(groups.max() + 1) < len(rows) / len(learn_from)
        chosen[groups[rows[0]]] = True
        rows = learn_from[chosen[groups[learn_from]]]
    outputs = np.zeros(targets.shape, np.float32)
    penalties, norm = (KERNEL_PENALTIES, mapping.norm) if mapping else (LINEAR_PENALTIES, None)
    own_weights = None if sample_weights is None else sample_weights[rows]
    outputs[rows], weights, offset = leave_groups_out(
        features(rows), targets[rows], groups[rows], penalties, norm, own_weights
    )
    weights = weights.astype(np.float32)
    for part in _blocks(np.delete(np.arange(len(inputs)), rows)):
        outputs[part] = features(part) @ weights + offset
    return outputs


def leave_groups_out(
    features: np.ndarray,
    targets: np.ndarray,
    groups: np.ndarray,
    penalties: np.ndarray,
    norm: np.ndarray | None = None,
    sample_weights: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The held-out predictions at the best penalty, and the weights and offset from all rows.

    A penalty multiplies `weights' norm weights`, or without `norm`, their sum of squares.
    """
    row_weights = np.ones(len(targets), np.float32) if sample_weights is None else sample_weights
    mean, total = np.average(targets, 0, row_weights), row_weights.sum(dtype=float)
    _, inverse, counts = np.unique(groups, return_inverse=True, return_counts=True)
    if len(counts) == 1:  # Nothing is left to learn from.
        return np.zeros_like(targets), np.zeros((features.shape[1], targets.shape[1])), mean
    centre = np.einsum("n,nf->f", row_weights, features, dtype=float) / total
    # Weighted least squares is the ordinary kind on rows that are scaled by these.
    roots = np.sqrt(row_weights, dtype=np.float32)[:, None]
    values, vectors, rotated = _rotated(features, centre, norm, roots)
    scaled = roots * targets
    moments = rotated.T @ scaled.astype(np.float32)
    order, alone = np.argsort(inverse, kind="stable"), counts[inverse] == 1
    # Groups of one size are solved together.
    by_size = [
        order[counts[inverse[order]] == size].reshape(-1, size)
        for size in np.unique(counts[counts > 1])
    ]

    def best_of(penalties: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        spreads = np.maximum(values, 0)[:, None] + penalties
        shrinks = 1 / np.vstack([spreads, np.full(len(penalties), total)], dtype=np.float32)
        weights = shrinks[:, :, None] * moments[:, None]  # (directions, penalties, outputs)
        errors = scaled[:, None] - np.tensordot(rotated, weights, 1)
        leverages = np.concatenate([np.square(block) @ shrinks for block in _blocks(rotated)])
        errors /= 1 - (leverages * alone[:, None])[:, :, None]
        for members in by_size:
            own = rotated[members]
            for index, root in enumerate(np.sqrt(shrinks.T)):
                errors[members, index] = _without_own_rows(own * root, errors[members, index])
        costs = np.einsum("npo,npo->p", errors, errors, dtype=float)
        best = np.nan_to_num(costs, nan=np.inf).argmin()
        return costs[best], errors[:, best].copy(), weights[:, best]

    turns = min(math.ceil(len(penalties) * targets.shape[1] / OUTPUTS_AT_ONCE), len(penalties))
    _, errors, weights = min(map(best_of, np.array_split(penalties, turns)), key=lambda e: e[0])
    slopes = vectors @ weights[:-1]
    return targets - errors / roots, slopes, mean - centre @ slopes


def _rotated(
    features: np.ndarray, centre: np.ndarray, norm: np.ndarray | None, roots: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The eigenvalues and vectors of the features' scatter, and the features along those."""
    # `norm` is ill-conditioned, and would blow up the rounding errors of a scatter in float32.
    around = centre.astype(np.float32) if norm is None else centre
    blocks = (_blocks(each, 4 * ROWS_AT_ONCE) for each in (features, roots))
    parts = ((block - around) * root for block, root in zip(*blocks, strict=True))
    scatter = sum((part.T @ part for part in parts), np.zeros((len(centre), len(centre))))
    values, vectors = linalg.eigh(scatter, norm, driver="evd" if norm is None else "gvd")
    # The offset is one more direction, without a penalty.
    rotated = np.ones((len(features), len(values) + 1), np.float32)
    turn, around = vectors.astype(np.float32), centre.astype(np.float32)
    for block, part in zip(_blocks(rotated), _blocks(features), strict=True):
        np.matmul(part - around, turn, out=block[:, :-1])
    rotated *= roots
    return values, vectors, rotated


def _blocks(array: np.ndarray, size: int = ROWS_AT_ONCE) -> list[np.ndarray]:
    return [array[start : start + size] for start in range(0, len(array), size)]


def _without_own_rows(own: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Solves `(I - own own') x = errors` for each group, in the smaller of its two dimensions."""
    _, size, width = own.shape
    turned = own.swapaxes(1, 2)
    if size <= width:
        return np.linalg.solve(np.eye(size) - own @ turned, errors)
    return errors + own @ np.linalg.solve(np.eye(width) - turned @ own, turned @ errors)
