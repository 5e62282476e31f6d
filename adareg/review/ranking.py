"""Learns from a review's answers which of the other labels are wrong, without training any fold.

Two kernel ridge regressions predict a row's error: one from answers on like rows with the same
label, and one from the true classes of like rows. A logistic regression joins them with the run's
score. It sees each answered row as if its own answer had been left out.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logit

MAX_TEACHERS = 1500  # The cost grows with their cube.
MAX_LANDMARKS, MAX_BASIS_SIZE = 1024, 2**25
ROWS_AT_ONCE = 8192
# Of the Gaussian kernel, in mean squared distances, and the weights of each part, beside the noise.
WIDTH = 0.5
ANY_ROW, LIKE_ROW, SAME_LABEL, LIKE_AND_SAME, SAME_PAIR = 0.1, 0.5, 0.3, 1.0, 0.2
OF_CLASSES = 2.0
# Of the weights on 1, the score, the held-out chance of the label, and the two regressions.
PRIOR_MEANS = np.array([0.0, 0.8, -0.1, 3.0, -3.0])
PRIOR_DEVIATIONS = np.array([1.0, 0.25, 0.2, 1.5, 1.5])
SUREST = 1e-4
HALF_TRUST, FLOOR = 30, 0.02  # So many answers count half, in suggesting a class.


class Lessons(NamedTuple):
    rows: np.ndarray
    are_wrong: np.ndarray
    truths: np.ndarray  # Their true classes, or -1 for none.


class Learnt(NamedTuple):
    chances: np.ndarray  # For each row, that its label is wrong.
    # From some rows and their held-out probabilities, to the relative chances of their classes.
    classes_of: Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Ranker:
    """Quantities count as classes by their quantiles. All arrays have an entry for every row."""

    scores: np.ndarray
    support: np.ndarray  # The held-out chance of the label.
    labels: np.ndarray
    pairs: np.ndarray  # Equal for rows with the same label and the same likeliest rival.
    basis: np.ndarray  # Products of its rows approximate the kernel.
    num_classes: int

    @classmethod
    def of(
        cls,
        scores: np.ndarray,
        support: np.ndarray,
        labels: np.ndarray,
        rivals: np.ndarray,
        features: np.ndarray,
        num_classes: int,
    ) -> Self:
        pairs = np.unique(labels * (rivals.max() + 1) + rivals, return_inverse=True)[1]
        return cls(scores, support, labels, pairs, _nystroem(features), num_classes)

    def learn(self, lessons: Lessons) -> Learnt:
        if not len(lessons.rows):
            return Learnt(self.scores, lambda rows, predicted: predicted)
        rows, wrong, truths = (each[-MAX_TEACHERS:] for each in lessons)
        likeness = (self.basis[rows] @ self.basis[rows].T).astype(float)
        classes = self._one_hot(truths)
        duals, left_out = _ridge(OF_CLASSES * likeness, classes - classes.mean(axis=0))
        weights = (OF_CLASSES * duals.T @ self.basis[rows]).astype(np.float32)
        # How much likelier than usual a row's label is, as the true class of rows like it.
        evidence = self._for_own_label(weights, np.zeros(len(weights)))
        evidence[rows] = left_out[np.arange(len(rows)), self.labels[rows]]
        terms = np.c_[
            np.ones(len(self.scores)),
            logit(self.scores.clip(SUREST, 1 - SUREST)),
            logit(self.support.clip(SUREST, 1 - SUREST)),
            self._errors(rows, likeness, wrong - self.scores[rows]),
            evidence,
        ]
        # What each label has turned out to mean. Most pairs of many classes never occur.
        meanings = csr_array(self._one_hot(self.labels[rows])).T.tocsr() @ csr_array(classes)
        trust = len(rows) / (len(rows) + HALF_TRUST)

        def classes_of(rows: np.ndarray, predicted: np.ndarray) -> np.ndarray:
            counts = meanings[self.labels[rows]].toarray() + 1 / self.num_classes
            taught = counts / counts.sum(axis=1, keepdims=True) + self.basis[rows] @ weights.T
            return predicted ** (1 - trust / 2) * np.maximum(taught, FLOOR) ** trust

        return Learnt(expit(terms @ _logistic_weights(terms[rows], wrong)), classes_of)

    def _errors(self, rows: np.ndarray, likeness: np.ndarray, surprises: np.ndarray) -> np.ndarray:
        labels, pairs = self.labels[rows], self.pairs[rows]
        kernel = ANY_ROW + LIKE_ROW * likeness + SAME_PAIR * (pairs[:, None] == pairs)
        kernel += (labels[:, None] == labels) * (SAME_LABEL + LIKE_AND_SAME * likeness)
        duals, left_out = (each[:, 0] for each in _ridge(kernel, surprises[:, None]))
        by_label = duals[:, None] * self._one_hot(labels)
        weights = (LIKE_ROW * duals[:, None] + LIKE_AND_SAME * by_label).T @ self.basis[rows]
        guesses = self._for_own_label(weights, ANY_ROW * duals.sum() + SAME_LABEL * by_label.sum(0))
        guesses += SAME_PAIR * np.bincount(pairs, duals, self.pairs.max() + 1)[self.pairs]
        guesses[rows] = left_out
        return guesses

    def _one_hot(self, classes: np.ndarray) -> np.ndarray:
        return 1.0 * (classes[:, None] == np.arange(self.num_classes))

    def _for_own_label(self, weights: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Each row's prediction by its label's weights, at the same cost for any number."""
        weights, starts = weights.astype(np.float32), range(0, len(self.labels), ROWS_AT_ONCE)
        blocks = (slice(start, start + ROWS_AT_ONCE) for start in starts)
        products = [np.einsum("ij,ij->i", self.basis[b], weights[self.labels[b]]) for b in blocks]
        return np.concatenate(products) + offsets[self.labels]


def _nystroem(features: np.ndarray) -> np.ndarray:
    """For features whose variances sum to 1."""
    count = min(len(features), MAX_LANDMARKS, max(MAX_BASIS_SIZE // len(features), 64))
    landmarks = features[np.random.default_rng(0).permutation(len(features))[:count]]

    def kernel(rows: np.ndarray) -> np.ndarray:
        squares = (rows**2).sum(1)[:, None] + (landmarks**2).sum(1) - 2 * rows @ landmarks.T
        return np.exp(-np.maximum(squares, 0) / (2 * WIDTH))

    values, vectors = np.linalg.eigh(kernel(landmarks).astype(float))
    whitening = (vectors[:, values > 1e-3] / np.sqrt(values[values > 1e-3])).astype(np.float32)
    starts = range(0, len(features), ROWS_AT_ONCE)
    return np.concatenate([kernel(features[at : at + ROWS_AT_ONCE]) @ whitening for at in starts])


def _ridge(kernel: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The dual weights, and each row's prediction from all the others."""
    # SciPy's Cholesky solver would keep Python's lock, and so hold up the page.
    inverse = np.linalg.inv(kernel + np.eye(len(kernel)))
    duals = inverse @ targets
    return duals, targets - duals / inverse.diagonal()[:, None]


def _logistic_weights(terms: np.ndarray, wrong: np.ndarray) -> np.ndarray:
    """The posterior's mode. Each step bounds the curvature, so none can overshoot."""
    precision = np.diag(PRIOR_DEVIATIONS**-2)
    step, weights = np.linalg.inv(terms.T @ terms / 4 + precision), PRIOR_MEANS
    for _ in range(100):
        slope = terms.T @ (wrong - expit(terms @ weights)) - precision @ (weights - PRIOR_MEANS)
        weights = weights + step @ slope
    # Leaving a row out pushes its guess away from its answer, which a reversed weight would use.
    return np.r_[weights[:3], max(weights[3], 0), min(weights[4], 0)]
