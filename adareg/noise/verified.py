"""Brings an estimate into line with the rows whose true label is known."""

from typing import Any

import jax
import jax.numpy as jnp

from adareg.losses import masked_mean
from adareg.noise.annotations import Annotations, has_label
from adareg.noise.annotators import chance_within
from adareg.noise.classes import chance_of_another
from adareg.noise.estimate import NoiseEstimate
from adareg.noise.sampling import Sample, find_sample, unverified_share
from adareg.noise.share import wilson
from adareg.noise.teaching import Teachers, taught_classes, taught_values

MIN_OF_EACH = 0.05  # The share of right labels, and of wrong ones, among picked rows that teach.
MAX_SHIFT = 30.0  # Of the log-odds.


def with_verified(
    estimate: Any,
    given: Annotations,
    where: jax.Array,
    heldout: jax.Array,
    features: jax.Array,
    *,
    most_teachers: int,
) -> NoiseEstimate:
    """The verified rows in `where` teach the noise model. All of them count towards the share."""
    labelled, is_verified = has_label(given.labels), has_label(given.verified)
    teachers = Teachers.choose(is_verified & where, features, labelled & where, most_teachers)
    teach = _of_classes if estimate.prior.ndim == 2 else _of_quantities
    with jax.default_matmul_precision("highest"):  # Distances are differences of large products.
        taught: Any = teach(estimate, given, heldout, teachers)

    share = masked_mean(taught.score, labelled)
    known = masked_mean(is_verified * taught.score, labelled)
    rest = masked_mean(~is_verified, labelled)
    unsampled = jnp.clip(estimate.share_interval + share - estimate.share, known, known + rest)
    # Suspects that are wrong more often than their scores said refute the upper bound.
    suspects = labelled & is_verified & ~given.picked
    found = wilson(masked_mean(taught.score, suspects), suspects.sum())
    is_refuted = found[0] > masked_mean(estimate.score, suspects)
    unsampled = unsampled.at[1].max(is_refuted * (known + rest * found[1]))
    low, high = jnp.where(taught.sampled.any(), known + rest * taught.share_interval, unsampled)
    confidence = jnp.where(is_verified, 1, taught.confidence)
    has_one_label = labelled & ~is_verified & (given.votes is None)
    return taught._replace(
        share=share,
        share_interval=jnp.stack([jnp.minimum(low, share), jnp.maximum(high, share)]),
        confidence=confidence,
        priority=jnp.where(has_one_label, taught.score, 1 - confidence),
    )


def _of_classes(
    estimate: Any, given: Annotations, heldout: jax.Array, teachers: Teachers
) -> NoiseEstimate:
    labels, verified, size = given.labels, given.verified, heldout.shape[1]
    named, truth = (jax.nn.one_hot(each, size, dtype=heldout.dtype) for each in (labels, verified))
    wrong = (labels >= 0) & (verified >= 0) & (labels != verified)
    sample = _sample(estimate.score, named, given, wrong)
    teachers = teachers.among(_can_teach(given, wrong, sample))
    logits = taught_classes(estimate.posterior, heldout, named, truth, ~sample.rows, teachers)
    odds = jax.nn.logsumexp(logits, 1, where=named == 0) - jnp.sum(named * logits, 1)
    shift, interval = _shift(odds, estimate.score, given, wrong, sample)

    is_spared = (labels >= 0) & estimate.unjudged[labels]
    posterior = jax.nn.softmax(logits - shift * named)
    posterior = jnp.where(is_spared[:, None], estimate.posterior, posterior)
    score = jnp.where(is_spared, estimate.score, chance_of_another(posterior, labels))
    prior = jnp.maximum(estimate.prior + posterior - estimate.posterior, 0)
    prior, posterior, likelihood = (
        jnp.where(verified[:, None] >= 0, truth, each)
        for each in (prior / prior.sum(1, keepdims=True), posterior, estimate.likelihood)
    )
    return estimate._replace(
        prior=prior,
        posterior=posterior,
        likelihood=likelihood,
        score=jnp.where(verified >= 0, wrong, score),
        confidence=posterior.max(1),
        share_interval=interval,
        sampled=sample.rows,
    )


def _of_quantities(
    estimate: Any, given: Annotations, heldout: jax.Array, teachers: Teachers
) -> NoiseEstimate:
    """Whether a value is wrong is a question of two classes, in which every label says "right"."""
    labels, verified, tolerance = given.labels, given.verified, estimate.tolerance
    labelled, is_verified = has_label(labels), has_label(verified)
    wrong, ones = jnp.abs(labels - verified) > tolerance, jnp.ones_like(heldout)
    sample = _sample(estimate.score, ones[:, None], given, wrong)
    teachers = teachers.among(labelled & _can_teach(given, wrong, sample))

    prior, posterior = estimate.prior, estimate.posterior
    centre = posterior[teachers.rows].mean(where=labelled[teachers.rows])
    clues = jnp.clip(jnp.c_[prior - posterior, posterior - centre] / (2 * tolerance), -3, 3)
    errors = jnp.clip((verified - posterior) / tolerance, -6, 6)
    change = tolerance * taught_values(errors, jnp.nan_to_num(clues), teachers.among(sample.rows))

    # How far the sample's true values lie from the taught ones gives each label's chance.
    scatter = jnp.sqrt(masked_mean(jnp.square(tolerance * errors - change), sample.rows))
    right = chance_within(jnp.nan_to_num(labels - posterior - change), scatter, tolerance)
    score = jnp.where(sample.rows.any(), jnp.maximum(1 - right, estimate.score), estimate.score)
    beliefs, named, truth = (jnp.c_[1 - each, each] for each in (score, 0 * ones, wrong))
    clue = jnp.c_[ones, jnp.log1p(jnp.nan_to_num(jnp.abs(labels - heldout) / tolerance))]
    logits = taught_classes(beliefs, clue, named, truth, ~sample.rows, teachers)
    odds = logits[:, 1] - logits[:, 0]
    shift, interval = _shift(odds, estimate.score, given, wrong, sample)
    if estimate.deviation is not None:
        misses = jnp.square((verified - posterior - change) / estimate.deviation)
        scale = (jnp.minimum(misses, 25).sum(where=sample.rows) + 1) / (sample.rows.sum() + 1)
        deviation = jnp.sqrt(scale) * estimate.deviation * ~is_verified
        confidence = chance_within(0 * deviation, deviation, tolerance)
        estimate = estimate._replace(deviation=deviation, confidence=confidence)
    return estimate._replace(
        prior=jnp.where(is_verified, verified, prior),
        posterior=jnp.where(is_verified, verified, posterior + labelled * change),
        likelihood=jnp.where(is_verified, 1, estimate.likelihood),
        score=jnp.where(is_verified, wrong, labelled * jax.nn.sigmoid(odds + shift)),
        share_interval=interval,
        sampled=sample.rows,
    )


def _sample(score: jax.Array, named: jax.Array, given: Annotations, wrong: jax.Array) -> Sample:
    population = has_label(given.labels) & ~given.picked
    drawn = population & has_label(given.verified)
    is_list_of_errors = jnp.all(wrong, where=drawn)
    return find_sample(score, named, population, drawn & ~is_list_of_errors)


def _can_teach(given: Annotations, wrong: jax.Array, sample: Sample) -> jax.Array:
    """A list of errors alone, or of right labels alone, cannot show what sets the two apart."""
    picked = has_label(given.labels) & has_label(given.verified) & ~sample.rows
    return ~picked | (jnp.abs(masked_mean(wrong, picked) - 0.5) < 0.5 - MIN_OF_EACH)


def _shift(
    odds: jax.Array, score: jax.Array, given: Annotations, wrong: jax.Array, sample: Sample
) -> tuple[jax.Array, jax.Array]:
    """What to add to the unverified rows' log-odds to give their share, and that share's interval.

    Without a random sample, the verified rows reorder the others, whose share stays as it was.
    """
    unverified = has_label(given.labels) & ~has_label(given.verified)
    guess, before = jax.nn.sigmoid(odds), masked_mean(score, unverified)
    share, interval = unverified_share(1.0 * wrong, guess, sample, unverified)
    # A sample may hold no wrong label at all, which must not clear the plain cases.
    share = jnp.maximum(share, jnp.minimum(before, interval[1] / 4))
    wanted = jnp.where(sample.rows.any(), share, before)

    def bisect(step: int, shift: jax.Array) -> jax.Array:
        excess = masked_mean(jax.nn.sigmoid(odds + shift), unverified) - wanted
        return shift - MAX_SHIFT * 0.5**step * jnp.sign(excess)

    return jax.lax.fori_loop(1, 25, bisect, jnp.zeros_like(wanted)), interval
