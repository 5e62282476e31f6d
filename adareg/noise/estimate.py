"""What a noise model takes and returns."""

from typing import NamedTuple, Protocol

import jax
from jax.typing import ArrayLike

from adareg.losses.arguments import checked_gamma

BY_ROW = (
    "prior",
    "posterior",
    "likelihood",
    "score",
    "confidence",
    "priority",
    "sampled",
    "deviation",
)


class Annotators(NamedTuple):
    """How good each annotator is, judged by the posterior. An interval is at 95%, low then high.

    Attributes:
        votes: `(A,)` counts.
        accuracy: `(A,)` shares of right votes. With few votes, it is near that of all annotators.
        accuracy_interval: `(A, 2)`.
        vote_score: The chance that each vote is wrong, in the shape of the votes. 0 for no vote.
        is_rule: `(A,)`, true for those who only ever name one class, and are modelled as rules.
        confusions: `(A, C, C)` chances that the row's true class gets the column's vote.
        confusion_intervals: `(A, C, C, 2)`.
        bias: For quantities, the `(A,)` mean errors.
        rmse: For quantities, the `(A,)` root mean squared errors.
    """

    votes: jax.Array
    accuracy: jax.Array
    accuracy_interval: jax.Array
    vote_score: jax.Array
    is_rule: jax.Array | None = None
    confusions: jax.Array | None = None
    confusion_intervals: jax.Array | None = None
    bias: jax.Array | None = None
    rmse: jax.Array | None = None


class NoiseEstimate(NamedTuple):
    """What is known of each row's true target. A row with no label keeps its prior.

    Attributes:
        prior: `(N, C)` chances of each true class, or `(N,)` values, from the held-out prediction.
        posterior: The same, given the row's own label or votes too. For a verified row, both are
            its verified label.
        likelihood: `(N, C)` chances of the label under each true class, or the `(N,)` chances
            that a value is right. Ones for a row with no label.
        score: `(N,)` chances that the label, or the most voted one, is wrong. 0 for a row with no
            label, and 0 or 1 for a verified row.
        share: The mean score of the rows with a label.
        transitions: `(C, C)` chances that the row's true class gets the column's label, on
            average over the fits.
        unjudged: `(C,)`, true for classes too rare to judge. Their rows keep their labels as prior,
            posterior and likelihood, and score at most 0.25.
        share_interval: Its low and high end. If any row is `sampled`, this is a 95% interval.
            Otherwise it leaves out mistakes that follow the features, so read it as "at least".
        confidence: `(N,)` chances that the posterior's likeliest class, or its value, is right.
        priority: `(N,)`, from 0 to 1. Check or label the rows with the highest first.
        sampled: `(N,)`, true for the verified rows that count as drawn at random.
        annotators: With votes, an `Annotators`.
        tolerance: For quantities, how far a vote or a verified row's label may be off and count as
            right. It is half the labels' mean distance from their median.
        deviation: With votes on quantities, the `(N,)` standard deviations of the posterior.
    """

    prior: jax.Array
    posterior: jax.Array
    likelihood: jax.Array
    score: jax.Array
    share: jax.Array
    transitions: jax.Array | None = None
    unjudged: jax.Array | None = None
    share_interval: jax.Array | None = None
    confidence: jax.Array | None = None
    priority: jax.Array | None = None
    sampled: jax.Array | None = None
    annotators: Annotators | None = None
    tolerance: jax.Array | None = None
    deviation: jax.Array | None = None

    def targets(self, gamma: ArrayLike = 1.0) -> jax.Array:
        """Training targets, `prior + gamma * (posterior - prior)`, for gamma from 0 to 1."""
        gamma = checked_gamma(gamma)
        return (1 - gamma) * self.prior + gamma * self.posterior


class NoiseModel(Protocol):
    def __call__(self, heldout: jax.Array, labels: jax.Array, where: jax.Array) -> NoiseEstimate:
        """Fits the rows that have a label and are true in `where`, and scores every row."""
