"""Turns an estimate from one label a row into one from all the votes."""

import jax
import jax.numpy as jnp

from adareg.losses import masked_mean
from adareg.noise.annotations import Annotations, has_label
from adareg.noise.annotators import chance_within
from adareg.noise.calibration import likeliest_sharpness
from adareg.noise.classes import chance_of_another
from adareg.noise.estimate import NoiseEstimate
from adareg.noise.ratings import fit_ratings
from adareg.noise.share import score_bounds
from adareg.noise.votes import fit_votes


def with_votes(
    estimate: NoiseEstimate, given: Annotations, where: jax.Array, heldout: jax.Array
) -> NoiseEstimate:
    if heldout.ndim == 2:
        estimate = estimate._replace(prior=_as_softmax(estimate, given, where, heldout))
    estimate = (_of_classes if estimate.prior.ndim == 2 else _of_quantities)(estimate, given, where)
    assert estimate.confidence is not None
    return estimate._replace(
        share=masked_mean(estimate.score, has_label(given.labels)),
        share_interval=score_bounds(estimate.score, has_label(given.labels)),
        priority=1 - estimate.confidence,
    )


def _as_softmax(
    estimate: NoiseEstimate, given: Annotations, where: jax.Array, heldout: jax.Array
) -> jax.Array:
    """The logits, calibrated for the most voted labels. The votes themselves will tell how much
    sharper the truth is, and an average of many softmaxes is too bent to be rescaled."""
    assert estimate.unjudged is not None
    logits = jnp.maximum(jax.nn.log_softmax(heldout), -50.0)
    voted = jax.nn.one_hot(given.labels, logits.shape[1], dtype=logits.dtype)
    sharpness = likeliest_sharpness(logits, where[:, None] * voted, are_targets=True)
    is_spared = has_label(given.labels) & estimate.unjudged[given.labels]
    return jnp.where(is_spared[:, None], estimate.prior, jax.nn.softmax(sharpness * logits))


def _of_classes(estimate: NoiseEstimate, given: Annotations, where: jax.Array) -> NoiseEstimate:
    prior, likelihood = fit_votes(estimate.prior, given, where)
    posterior = prior * likelihood / jnp.sum(prior * likelihood, 1, keepdims=True)
    return estimate._replace(
        prior=prior,
        posterior=posterior,
        likelihood=likelihood,
        score=chance_of_another(posterior, given.labels),
        confidence=posterior.max(1),
        transitions=None,
    )


def _of_quantities(estimate: NoiseEstimate, given: Annotations, where: jax.Array) -> NoiseEstimate:
    prior, posterior, deviation = fit_ratings(estimate.prior, given, where)
    right = chance_within(given.labels - posterior, deviation, estimate.tolerance)
    right = jnp.where(has_label(given.labels), right, 1)
    return estimate._replace(
        prior=prior,
        posterior=posterior,
        likelihood=right,
        score=1 - right,
        confidence=chance_within(0 * prior, deviation, estimate.tolerance),
        deviation=deviation,
    )
