"""What the held-out outputs and a model of the noise say about each row's true target."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from adareg.heldout.label_noise import LabelDoubt
from adareg.heldout.outliers import doubt_targets
from adareg.training.step import Beliefs

SHARPNESS_PRECISION = 10.0  # Of the prior on its logarithm. A few rows must not move it far.


def beliefs_about_labels(
    logits: np.ndarray, labels: np.ndarray, rows: np.ndarray, doubt: LabelDoubt
) -> Beliefs:
    """`doubt` is about `rows`, those with a label. Nothing reads the beliefs about the others."""
    given = (labels[:, None] == np.arange(logits.shape[1])).astype(np.float32)
    beliefs = Beliefs(given, given.copy(), given.copy())
    # Where the folds cannot judge a class, its rows would otherwise be taught another.
    judged = ~doubt.unjudged[labels[rows]]
    rows = rows[judged]
    beliefs.prior[rows] = doubt.noise.true_class(logits[rows])
    beliefs.posterior[rows] = doubt.posterior[judged]
    beliefs.evidence[rows] = doubt.noise.transitions.T[labels[rows]]
    return beliefs


def beliefs_about_quantities(outputs: np.ndarray, targets: np.ndarray, rows: np.ndarray) -> Beliefs:
    predicted, wrong = outputs[:, 0], np.zeros(len(targets), np.float32)
    wrong[rows] = doubt_targets(predicted[rows].astype(float), targets[rows].astype(float))
    return Beliefs(predicted, wrong * predicted + (1 - wrong) * targets, 1 - wrong)


def fit_sharpness(logits: np.ndarray, evidence: np.ndarray) -> float:
    """The factor on the logits under which, after the noise, the given labels are likeliest.

    That calibrates for the true class, and needs no clean label.
    """

    def cost(logarithm: float) -> float:
        chances = softmax(np.exp(logarithm) * logits.astype(float), axis=1)
        likelihoods = np.sum(chances * evidence, axis=1) + 1e-12
        return SHARPNESS_PRECISION * logarithm**2 / 2 - np.log(likelihoods).sum()

    return float(np.exp(minimize_scalar(cost, bounds=(-2, 2), method="bounded").x))
