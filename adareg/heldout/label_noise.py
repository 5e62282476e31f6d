"""How likely each class label is to be wrong."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax
from scipy.stats import rankdata

from adareg.heldout.transitions import NoiseModel, fit_noise

MIN_CLASS_SIZE = 10
MIN_RECOGNITION = 0.6  # An AUROC.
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

    unjudged = _unrecognised(logits, labels, rare)
    unjudged &= ~_explained_by_noise(logits, labels, unjudged)
    unjudged |= counts < MIN_CLASS_SIZE
    spared = unjudged[labels]
    scores[spared] *= UNJUDGED_SCALE
    posterior[spared] = UNJUDGED_SCALE * posterior[spared] + (1 - UNJUDGED_SCALE) * is_given[spared]
    return LabelDoubt(scores, posterior, unjudged, noise)


def _unrecognised(logits: np.ndarray, labels: np.ndarray, rare: np.ndarray) -> np.ndarray:
    """Rare classes that the model cannot find. Right or wrong, their labels look like noise."""
    log_probabilities = log_softmax(logits, axis=1)
    unrecognised = np.zeros_like(rare)
    for index in np.flatnonzero(rare):
        ranks = rankdata(log_probabilities[:, index])[labels == index]
        if len(ranks):
            auroc = (ranks.mean() - (len(ranks) + 1) / 2) / (len(labels) - len(ranks))
            unrecognised[index] = auroc - 1 / np.sqrt(12 * len(ranks)) < MIN_RECOGNITION
    return unrecognised


def _explained_by_noise(logits: np.ndarray, labels: np.ndarray, suspect: np.ndarray) -> np.ndarray:
    """Classes of about the size that noise alone would give, at its rate among the others."""
    others = np.flatnonzero(~suspect)
    if not suspect.any() or len(others) < 3:
        return np.zeros_like(suspect)
    rows = ~suspect[labels]
    renumbered = np.searchsorted(others, labels[rows])
    among_others = fit_noise(logits[rows][:, others], renumbered, np.zeros(len(others), bool))
    # The rate at which the least favoured label is handed out wrongly.
    expected = among_others.transitions.min() * len(labels)
    counts = np.bincount(labels, minlength=len(suspect))
    return (counts > expected / 2) & (counts < expected * 2)
