"""How likely each value is to come from a broad distribution, and not from the model."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import logit
from jax.typing import ArrayLike

from adareg.losses import masked_mean, require_same_shape
from adareg.noise.compiling import as_array, call_compiled, first_rows, padded
from adareg.noise.estimate import NoiseEstimate
from adareg.noise.share import score_bounds
from adareg.noise.skew import expected_compressed, shape_of, with_true_mean

ROWS_PER_BIN = 200
MAX_BINS = 10
TAIL = 4  # Degrees of freedom. Honest errors have heavier tails than a normal's.
TAIL_QUARTILE = 1.3443975555  # The upper quartile of such an error's size.
# A logarithm takes most of the tail, and one wild value that passed would move the mean.
SKEWED_TAIL, SKEWED_QUARTILE = 10, 1.2212553950
FIRST_SHARE, MAX_SHARE = 0.05, 0.5
WILD_LOGARITHM = 3.0  # A wrong amount tends to be off by a digit or two.
COUNT_SCALE = 0.5  # Of the errors of a count near 1, on the logarithmic scale.
TOLERANCE = 0.5  # In spreads.


def outlier_noise(heldout: jax.Array, labels: jax.Array, where: jax.Array) -> NoiseEstimate:
    """The noise model in which an error is a narrow Student's t or, if wrong, a broad Cauchy.

    For a skewed quantity that holds on a logarithmic scale, and `prior` keeps the labels' mean.
    """
    labelled = ~jnp.isnan(labels)
    fitted, targets = where & labelled, jnp.where(labelled, labels, heldout)
    shape = shape_of(targets, fitted)
    judged, values = labelled & ~(shape.has_zeros & (targets == 0)), shape.compressed(targets)
    line = expected_compressed(shape.compressed(jnp.maximum(heldout, 0)), values, fitted & judged)
    expected = jnp.where(shape.is_skewed, line, heldout)
    # Most small counts are equal, but even the surest varies as much as Poisson's.
    least = jnp.where(shape.is_count, COUNT_SCALE * jnp.exp(-jnp.maximum(line - 1, 0) / 2), 0)
    log_odds, narrow = _log_odds_and_scale(
        expected, values, fitted & judged, least, shape.is_skewed
    )
    log_odds = jnp.where(judged, log_odds, -jnp.inf)
    wrong, right = jax.nn.sigmoid(log_odds), jax.nn.sigmoid(-log_odds)
    prior = jnp.where(shape.is_skewed, with_true_mean(heldout, targets, fitted * right), heldout)
    posterior = jnp.where(labelled, wrong * prior + right * targets, prior)
    tolerance = TOLERANCE * centre_and_spread(targets, fitted)[1]
    reach = tolerance / (narrow * shape.slope_at(prior))
    predicts = reach * (reach**2 + 6) / (reach**2 + 4) ** 1.5  # P(|t| < reach), at this TAIL.
    return NoiseEstimate(
        *(prior, posterior, right, wrong, masked_mean(wrong, labelled)),
        share_interval=score_bounds(wrong, labelled),
        confidence=jnp.where(labelled, right + wrong * predicts, predicts),
        priority=jnp.where(labelled, wrong, 1 - predicts),
        tolerance=tolerance,
    )


def _log_odds_and_scale(
    heldout: jax.Array,
    targets: jax.Array,
    fitted: jax.Array,
    least_scale: jax.Array,
    is_skewed: jax.Array,
) -> tuple[jax.Array, jax.Array]:
    """The narrow scale follows the prediction: a rent is missed by more where it is higher."""
    errors, count = jnp.abs(targets - heldout), fitted.sum()
    _, spread = centre_and_spread(targets, fitted)
    # A target that the features all but determine is not wrong for being off by a hair.
    least_scale = jnp.maximum(least_scale, 0.02 * spread)

    # Bins of equal size along the prediction. Spare bins lie beyond the last, and repeat it.
    num_bins = jnp.clip(count // ROWS_PER_BIN, 1, MAX_BINS)
    index = jnp.minimum(jnp.arange(MAX_BINS), num_bins - 1)
    starts, ends = (
        i * (count // num_bins) + jnp.minimum(i, count % num_bins) for i in (index, index + 1)
    )
    ascending, order = jax.lax.sort_key_val(
        jnp.where(fitted, heldout, jnp.inf), jnp.arange(len(targets))
    )
    centres = jnp.where(count > 0, _quantile(ascending, (starts + ends - 1) / 2), 0)
    # Sorted once by bin and error, so that each step's quartiles need no sort.
    bins = jnp.sum(jnp.arange(len(targets))[None] >= ends[:, None], axis=0)
    _, sorted_errors, order = jax.lax.sort((bins, errors[order], order), num_keys=2)
    sorted_errors = jnp.where(fitted[order], sorted_errors, 0)

    def refine(step: int, state: tuple) -> tuple[jax.Array, jax.Array]:
        log_odds, _ = state
        right = fitted * jax.nn.sigmoid(-log_odds)
        below = jnp.cumsum(jnp.append(0, right[order]))
        # The upper quartile, unlike the median, survives targets that are mostly equal.
        quartile = jnp.searchsorted(below, 0.25 * below[starts] + 0.75 * below[ends]) - 1
        typical = sorted_errors[jnp.clip(quartile, starts, ends - 1)]
        narrow = jnp.maximum(jnp.interp(heldout, centres, typical) / TAIL_QUARTILE, least_scale)
        broad = jnp.maximum(jnp.maximum(2 * spread, is_skewed * WILD_LOGARITHM), 4 * narrow)
        wrong = jnp.sum(jax.nn.sigmoid(log_odds), where=fitted)
        share = jnp.minimum((wrong + 0.1) / (count + 1), MAX_SHARE)
        honest = jnp.where(
            is_skewed,
            log_student(errors, SKEWED_TAIL, narrow * TAIL_QUARTILE / SKEWED_QUARTILE),
            log_student(errors, TAIL, narrow),
        )
        log_ratio = log_student(errors, 1, broad) - honest
        return log_ratio + logit(share), narrow

    start = jnp.full_like(errors, logit(FIRST_SHARE)), errors
    return jax.lax.fori_loop(0, 50, refine, start)


def contamination(log_ratio: ArrayLike, where: ArrayLike | None = None) -> jax.Array:
    """The `(N,)` chances that each row was drawn blindly, given `log(p_blind / p_model)`.

    The share of blind draws, at most a half, is fitted by EM to the rows that are true in `where`.
    """
    ratios = as_array(log_ratio, float)
    fitted = as_array(np.ones(ratios.shape) if where is None else where, bool)
    require_same_shape(log_ratio=ratios, where=fitted)
    return first_rows(
        call_compiled(_contamination, *padded((ratios, 0), (fitted, False))), len(ratios)
    )


def _contamination(log_ratio: jax.Array, where: jax.Array) -> jax.Array:
    def refine(_: int, chances: jax.Array) -> jax.Array:
        share = jnp.minimum((chances.sum(where=where) + 1) / (where.sum() + 2), MAX_SHARE)
        return jax.nn.sigmoid(log_ratio + logit(share))

    return jax.lax.fori_loop(0, 200, refine, jax.nn.sigmoid(log_ratio + logit(FIRST_SHARE)))


def log_student(values: ArrayLike, freedom: int, scale: ArrayLike) -> jax.Array:
    """The log density of Student's t, and at `freedom` 1 of Cauchy's. No square can overflow."""
    log_squares = 2 * (jnp.log(jnp.abs(values)) - jnp.log(scale)) - math.log(freedom)
    constant = math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2)
    constant -= math.log(math.pi * freedom) / 2
    return constant - (freedom + 1) / 2 * jax.nn.softplus(log_squares) - jnp.log(scale)


def centre_and_spread(targets: jax.Array, fitted: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The median, and the mean distance from it, to which a wild value adds little."""
    ascending = jnp.sort(jnp.where(fitted, targets, jnp.inf))
    low, median, high = _quantile(ascending, jnp.array([0.2, 0.5, 0.8]) * (fitted.sum() - 1))
    reach = jnp.where(high > low, 3 * (high - low), jnp.inf)
    spread = masked_mean(jnp.minimum(jnp.abs(targets - median), reach), fitted)
    return jnp.where(fitted.any(), median, 0), jnp.where(spread > 0, spread, 1)


def _quantile(ascending: jax.Array, position: jax.Array) -> jax.Array:
    low, high = (ascending[end(position).astype(int)] for end in (jnp.floor, jnp.ceil))
    return low + (position % 1).astype(low.dtype) * (high - low)
