"""The true quantities behind several annotators' ratings.

    rating = truth + offset + slope * truth + error,   truth = a + b * prediction + residual

Each annotator has their own offset, slope and size of error, which start from those of all. Errors
follow Student's t, so that one wild rating counts for little.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from adareg.losses import masked_mean
from adareg.noise.annotations import Annotations
from adareg.noise.outliers import TAIL, centre_and_spread

STEPS = 30
PRIOR_VOTES = 4.0
SHARED_VARIANCE = 0.25  # Of an error's. Votes cannot show the part that all annotators share.
FIRST_VARIANCE = 0.25  # In squared spreads, as is the next.
MIN_VARIANCE = 1e-6
MAX_DISTANCE = 1e4  # In spreads. Its square must fit a float.


class Consensus(NamedTuple):
    prior: jax.Array
    posterior: jax.Array
    deviation: jax.Array  # Of the truth around the posterior.


def fit_ratings(heldout: jax.Array, annotations: Annotations, where: jax.Array) -> Consensus:
    """Fits the annotators to the rows in `where` by EM. The labels only set the scale."""
    labels, verified, _, votes = annotations
    assert votes is not None
    count, rows, is_cast = len(heldout), votes.rows, ~jnp.isnan(votes.labels)
    is_rated = votes.by_row(1 * is_cast, count) > 0
    is_fitted = where & is_rated
    centre, spread = centre_and_spread(labels, is_fitted & ~jnp.isnan(labels))
    predicted, known, ratings = (
        jnp.clip(jnp.nan_to_num((each - centre) / spread), -MAX_DISTANCE, MAX_DISTANCE)
        for each in (heldout, verified, votes.labels)
    )
    teaches = is_cast & is_fitted[rows]

    def by_annotator(values: jax.Array | float) -> jax.Array:
        return votes.by_annotator(teaches * values)[votes.annotators]

    def refine(step: int, state: tuple) -> tuple:
        truth, variance, weights, prior_weights, *_ = state
        truth = jnp.where(jnp.isnan(verified), truth, known)
        variance = jnp.where(jnp.isnan(verified), variance, 0)
        prior = _line(predicted, truth, is_fitted * prior_weights)
        residuals = (truth - prior) ** 2 + variance
        prior_variance = masked_mean(prior_weights * residuals, is_fitted) + MIN_VARIANCE
        prior_weights = _student_weights(residuals / prior_variance)

        own, errors = truth[rows], ratings - truth[rows]
        mass, moment = by_annotator(weights) + PRIOR_VOTES, by_annotator(weights * own)
        inertia = by_annotator(weights * own**2) + 2 * PRIOR_VOTES
        shift, turn = by_annotator(weights * errors), by_annotator(weights * errors * own)
        slope = (turn - moment * shift / mass) / (inertia - moment**2 / mass)
        offset = (shift - slope * moment) / mass
        # No vote can show a leaning that all annotators share.
        slope, offset = (
            1 + slope - masked_mean(slope, teaches),
            offset - masked_mean(offset, teaches),
        )

        squares = (ratings - offset - slope * own) ** 2 + slope**2 * variance[rows]
        pool = masked_mean(weights * squares, teaches) + MIN_VARIANCE
        noise = by_annotator(weights * squares) + PRIOR_VOTES * pool
        noise /= by_annotator(1.0) + PRIOR_VOTES
        weights = is_cast * _student_weights(squares / noise)
        trust, prior_trust = weights * slope / noise, prior_weights / prior_variance
        variance = 1 / (prior_trust + votes.by_row(trust * slope, count))
        told = votes.by_row(trust * (ratings - offset), count)
        truth = variance * (prior_trust * prior + told)
        return truth, variance, weights, prior_weights, prior, pool

    # Of two ratings that are far apart, only the prediction can tell which is the wild one.
    weights = is_cast * _student_weights((ratings - predicted[rows]) ** 2)
    pull = votes.by_row(weights * (ratings - predicted[rows]), count)
    first = predicted + pull / (votes.by_row(weights, count) + 0.1)
    weights = is_cast * _student_weights((ratings - first[rows]) ** 2 / FIRST_VARIANCE)
    variance = jnp.full_like(first, FIRST_VARIANCE)
    start = first, variance, weights, _student_weights((first - predicted) ** 2), first, variance[0]
    truth, variance, _, _, prior, pool = jax.lax.fori_loop(0, STEPS, refine, start)
    deviation = jnp.sqrt(variance + SHARED_VARIANCE * pool)
    truth = jnp.where(is_rated, truth, prior)
    return Consensus(centre + spread * prior, centre + spread * truth, spread * deviation)


def _student_weights(squares: jax.Array) -> jax.Array:
    return (TAIL + 1) / (TAIL + squares)


def _line(x: jax.Array, y: jax.Array, weights: jax.Array) -> jax.Array:
    """The weighted least-squares line, whose slope starts from 1."""
    weights = weights / jnp.maximum(weights.sum(), 1e-30)
    x, mean = x - weights @ x, weights @ y
    return mean + x * (weights @ (x * y) + 1e-3) / (weights @ x**2 + 1e-3)
