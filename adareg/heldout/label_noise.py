"""How likely each class label is to be wrong."""

from typing import NamedTuple

import numpy as np

from adareg.heldout.transitions import NoiseModel, fit_noise

MIN_CLASS_SIZE = 10
MIN_FOUND = 0.15  # The share of a class's rows.
MIN_CLEAR_NOISE = 0.05  # Less can be mere difficulty.
UNJUDGED_SCALE = 0.25  # Keeps the order of such rows, below any that is flagged.


class LabelDoubt(NamedTuple):
    scores: np.ndarray  # The probability that each label is wrong.
    posterior: np.ndarray  # Over each row's true class.
    unjudged: np.ndarray  # Marks the classes whose rows are never flagged.
    noise: NoiseModel


def doubt_labels(logits: np.ndarray, labels: np.ndarray) -> LabelDoubt:
    counts = np.bincount(labels, minlength=logits.shape[1])
    rare = counts < len(labels) * min(0.5 / len(counts), 0.05)
    noise = fit_noise(logits, labels, pairs_into=~rare)
    posterior = noise.posterior(logits, labels)
    # Summing the other classes keeps tiny scores apart, which 1 - p would round to 0.
    is_given = labels[:, None] == np.arange(len(counts))
    scores = np.minimum(posterior.sum(axis=1, where=~is_given), 1.0)

    # Right or wrong, the labels of a rare class that the model never predicts look like noise.
    found = np.bincount(labels, noise.true_class(logits).argmax(axis=1) == labels, len(counts))
    unjudged = rare & (found < MIN_FOUND * counts)
    unjudged &= ~_explained_by_noise(logits, labels, unjudged)
    unjudged |= counts < MIN_CLASS_SIZE
    spared = unjudged[labels]
    scores[spared] *= UNJUDGED_SCALE
    posterior[spared] = UNJUDGED_SCALE * posterior[spared] + (1 - UNJUDGED_SCALE) * is_given[spared]
    return LabelDoubt(scores, posterior, unjudged, noise)


def _explained_by_noise(logits: np.ndarray, labels: np.ndarray, suspect: np.ndarray) -> np.ndarray:
    """Classes of about the size that noise alone would give, at its rate among the others."""
    others = np.flatnonzero(~suspect)
    if not suspect.any() or len(others) < 3:
        return np.zeros_like(suspect)
    rows = ~suspect[labels]
    renumbered = np.searchsorted(others, labels[rows])
    among_others = fit_noise(logits[rows][:, others], renumbered, np.zeros(len(others), bool))
    if 1 - among_others.transitions.diagonal().mean() < MIN_CLEAR_NOISE:
        return np.zeros_like(suspect)
    # The rate at which the least favoured label is handed out wrongly.
    expected = among_others.transitions.min() * len(labels)
    counts = np.bincount(labels, minlength=len(suspect))
    return (counts > expected / 2) & (counts < expected * 2)
