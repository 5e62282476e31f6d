"""Held-out outputs of a linear model on sparse features, such as a text's n-grams."""

import numpy as np
from scipy import sparse

PENALTIES = (0.3, 1.0, 3.0, 10.0, 30.0, 100.0)  # For rows of about unit length.
FIRST_PENALTY = 2
TOLERANCE = 1e-2  # Of the residual's norm. Far below the noise in any label.
MAX_ITERATIONS = 50


def sparse_ridge(
    features: sparse.csr_matrix,
    targets: np.ndarray,
    folds: np.ndarray,
    learn_from: np.ndarray,
    sample_weights: np.ndarray | None = None,
) -> np.ndarray:
    """Each fold's `(rows, outputs)` predictions from the others, at the penalty that errs least."""
    features = features[:, np.flatnonzero(features[learn_from].getnnz(axis=0))]
    own, wanted = features[learn_from], targets[learn_from].astype(np.float32)
    outputs = np.zeros(targets.shape, np.float32)
    counts = np.ones(len(targets), np.float32) if sample_weights is None else sample_weights

    def predicted(fold: int, penalty: float) -> np.ndarray:
        learns = folds[learn_from] != fold
        weights, offset = _ridge(own[learns], wanted[learns], counts[learn_from[learns]], penalty)
        return features[folds == fold] @ weights + offset

    # One fold chooses the penalty. Its error has a single minimum, so a walk downhill finds it.
    first, *others = np.unique(folds)
    judges = np.isin(np.flatnonzero(folds == first), learn_from)
    tried: dict[int, np.ndarray] = {}

    def error(index: int) -> float:
        if index not in tried:
            tried[index] = predicted(first, PENALTIES[index])
        squares = np.square(tried[index] - targets[folds == first]).sum(axis=1)
        return float(squares[judges] @ counts[folds == first][judges])

    best = FIRST_PENALTY
    for step in (1, -1):
        while 0 <= best + step < len(PENALTIES) and error(best + step) < error(best):
            best += step
    outputs[folds == first] = tried[best]
    for fold in others:
        outputs[folds == fold] = predicted(fold, PENALTIES[best])
    return outputs


def _ridge(
    features: sparse.csr_matrix, targets: np.ndarray, counts: np.ndarray, penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """Conjugate gradients on the dual, with an offset that has no penalty.

    A row counts `counts` times. All outputs share each pass over the features, which scikit-learn
    would make once for each.
    """
    shares, roots = counts / counts.sum(), np.sqrt(counts)[:, None]
    mean, turned = shares @ targets, features.T
    dual, residual = np.zeros_like(targets), roots * (targets - mean)
    direction, squares = residual, np.square(residual).sum(0)
    enough = TOLERANCE**2 * squares
    for _ in range(MAX_ITERATIONS):
        if np.all(squares <= enough):
            break
        image = features @ (turned @ (roots * direction))
        image = roots * (image - shares @ image) + penalty * direction
        step = squares / np.maximum(np.sum(direction * image, 0), 1e-30)
        dual, residual = dual + step * direction, residual - step * image
        old, squares = squares, np.square(residual).sum(0)
        direction = residual + squares / np.maximum(old, 1e-30) * direction
    weights = turned @ (roots * dual)
    return weights, mean - shares @ (features @ weights)
