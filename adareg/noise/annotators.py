"""Judges each annotator and each vote by what is believed of the truth."""

from typing import Any

import jax
import jax.numpy as jnp
from jax.scipy.special import logit
from jax.scipy.stats import norm

from adareg.noise.annotations import Votes, has_label
from adareg.noise.estimate import Annotators, NoiseEstimate
from adareg.noise.rules import are_rules
from adareg.noise.share import wilson
from adareg.noise.votes import MAX_CONFUSIONS

PRIOR_VOTES = 2.0
DOUBT = 1.0  # How far the log-odds of all an annotator's votes may be off together.


def judge_annotators(estimate: NoiseEstimate, votes: Votes) -> Annotators:
    return (_of_classes if estimate.prior.ndim == 2 else _of_quantities)(estimate, votes)


def chance_within(errors: jax.Array, deviation: jax.Array, tolerance: Any) -> jax.Array:
    """That a value, `errors` away from a normal belief's mean, is this close to the truth."""
    scale, errors = jnp.maximum(deviation, 1e-6 * tolerance), jnp.abs(errors)
    return norm.cdf((tolerance - errors) / scale) - norm.cdf((-tolerance - errors) / scale)


def _of_classes(estimate: NoiseEstimate, votes: Votes) -> Annotators:
    size = estimate.posterior.shape[1]
    judged = judge_by_chances(estimate.posterior[votes.rows, votes.labels], votes)
    judged = judged._replace(is_rule=are_rules(votes, jax.nn.one_hot(votes.labels, size)))
    if votes.num_annotators * size**2 > MAX_CONFUSIONS:
        return judged
    beliefs = estimate.posterior[votes.rows] * has_label(votes.labels)[:, None]
    counts = jnp.zeros((votes.num_annotators, size, size), beliefs.dtype)
    counts = counts.at[votes.annotators, votes.labels].add(beliefs).mT
    totals, accuracy = counts.sum(2, keepdims=True), judged.accuracy[:, None, None]
    expected = jnp.where(jnp.eye(size, dtype=bool)[None], accuracy, (1 - accuracy) / (size - 1))
    confusions = (counts + PRIOR_VOTES * expected) / (totals + PRIOR_VOTES)
    # A vote tells of a class only as far as its row is known to be of that class.
    telling = votes.by_annotator(beliefs**2)[:, :, None]
    return judged._replace(confusions=confusions, confusion_intervals=wilson(confusions, telling))


def _of_quantities(estimate: Any, votes: Votes) -> Annotators:
    errors = jnp.nan_to_num(votes.labels - estimate.posterior[votes.rows])
    deviation, tolerance = estimate.deviation[votes.rows], estimate.tolerance
    judged = judge_by_chances(chance_within(errors, deviation, tolerance), votes)

    def mean(values: jax.Array) -> jax.Array:
        return votes.by_annotator(has_label(votes.labels) * values) / jnp.maximum(judged.votes, 1)

    squares = (errors / tolerance) ** 2 + (deviation / tolerance) ** 2
    return judged._replace(bias=mean(errors), rmse=tolerance * jnp.sqrt(mean(squares)))


def judge_by_chances(right: jax.Array, votes: Votes) -> Annotators:
    is_cast = 1 * has_label(votes.labels)
    counts = votes.by_annotator(is_cast)
    pool = (right @ is_cast + 1) / (counts.sum() + 2)

    def accuracy(shift: float) -> jax.Array:
        hits = votes.by_annotator(is_cast * jax.nn.sigmoid(logit(right.clip(0, 1)) + shift))
        return (hits + PRIOR_VOTES * pool) / (counts + PRIOR_VOTES)

    low, high = wilson(accuracy(-DOUBT), counts)[:, 0], wilson(accuracy(DOUBT), counts)[:, 1]
    return Annotators(counts, accuracy(0), jnp.c_[low, high], is_cast * (1 - right))
