"""Averages many accounts of how the labels came about, by their evidence.

One label a row cannot settle how much noise there is, nor which class it comes from. The single
likeliest account is often a wrong one, under which right labels look certainly wrong.
docs/posterior.md gives the reason for each constant. Classes come first in every array here.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.special import entr

from adareg.noise.transitions import (
    SHARPENINGS,
    Fit,
    Transitions,
    fit_transitions,
    log_likelihood,
    pair_penalty,
)

MAX_EVIDENCE = 50.0  # In nats. Every account is somewhat off, and more rows do not mend that.
MIN_SIGNAL = 2.0  # In nats over a constant prediction. Logits with less are mere chance.
DOUBT_POWER, MIN_DOUBT = 3.0, 0.01  # The prior's density is `(doubt + MIN_DOUBT) ** -DOUBT_POWER`.
PAIR_COST = 5.0  # In nats, for each pair of classes that has a rate of its own.
PRIOR_LOG_ODDS = {"pairs": -1.0, "unmixed": 2.0}
UNSEEN_SHARE = 0.005
MOST_KEPT = 12  # The other accounts weigh next to nothing, and each costs a pass over all rows.


class Accounts(NamedTuple):
    calibrated: Fit
    fits: Fit  # This and the next two have an entry for each account.
    unmixes: jax.Array
    weights: jax.Array
    unseen: jax.Array  # Each label's chance of being a default, where the features mislead.

    @property
    def transitions(self) -> jax.Array:
        def add(total: jax.Array, each: tuple[Transitions, jax.Array]) -> tuple[jax.Array, None]:
            return total + each[1] * each[0].matrix, None

        empty = jnp.zeros(2 * self.unseen.shape, self.unseen.dtype)
        return jax.lax.scan(add, empty, (self.fits.transitions, self.weights))[0]

    def prior_and_joint(self, heldout: jax.Array, given: jax.Array) -> tuple[jax.Array, jax.Array]:
        """From and to `(N, C)`: each true class's chance, and that of it with the given label."""
        logits, given = _normalised(heldout.T), given.T.astype(heldout.dtype)
        noisy = self.calibrated.true_class(logits)

        def add(
            totals: jax.Array, each: tuple[Fit, jax.Array, jax.Array]
        ) -> tuple[jax.Array, None]:
            fit, unmixes, weight = each
            prior = _true_class(fit, unmixes, logits, noisy)
            return totals + weight * jnp.stack(
                [prior, prior * fit.transitions.chances_of(given)]
            ), None

        unseen = jnp.stack([jnp.full_like(given[0], self.unseen.sum()), self.unseen @ given])
        start = jnp.repeat(unseen[:, None] / len(given), len(given), axis=1)
        weights = self.weights * (1 - self.unseen.sum())
        with jax.default_matmul_precision("highest"):
            (prior, joint), _ = jax.lax.scan(add, start, (self.fits, self.unmixes, weights))
        return prior.T, joint.T


def weigh_accounts(
    heldout: jax.Array, labels: jax.Array, classes: jax.Array, pairs_into: jax.Array
) -> Accounts:
    """From the rows whose label is among `classes`, a mask, as if there were no other class."""
    given = (jnp.arange(len(classes))[:, None] == labels[None]) & classes[:, None]
    given = given.astype(heldout.dtype)
    logits = _normalised(jnp.where(classes[:, None], heldout.T, -jnp.inf))
    logits = jnp.where(classes[:, None] & given.any(0)[None], logits, 0)
    with jax.default_matmul_precision("highest"):
        calibrated, fits = fit_transitions(logits, given, classes, pairs_into)
        return _weighed(calibrated, fits, logits, given)


def _weighed(calibrated: Fit, fits: Fit, logits: jax.Array, given: jax.Array) -> Accounts:
    used, counts, noisy = given.sum(0), given.sum(1), calibrated.true_class(logits)
    count = jnp.maximum(counts.sum(), 1)
    without_noise = log_likelihood(jnp.sum(noisy * given, 0), used)
    signal = jnp.maximum(without_noise + count * entr(counts / count).sum(), 0)

    def judge(account: tuple[Fit, jax.Array]) -> tuple[jax.Array, jax.Array]:
        """Its gain in likelihood, and its doubt: the share of the class's entropy that is left."""
        prior, transitions = _true_class(*account, logits, noisy), account[0].transitions
        gain = log_likelihood(jnp.sum(prior * transitions.chances_of(given), 0), used)
        gain -= pair_penalty(transitions, counts) + PAIR_COST * _pairs_in_use(transitions)
        doubt = entr(prior).sum(0) @ used / count / (entr(prior @ used / count).sum() + 1e-9)
        return gain - without_noise, doubt

    unmixes, index = jnp.divmod(jnp.arange(2 * len(fits.sharpness)), len(fits.sharpness))
    fits = jax.tree.map(lambda each: each[index], fits)
    gains, doubts = jax.lax.map(judge, (fits, unmixes > 0))
    # Each account stands for the stretch of doubt between its neighbours.
    slopes = jnp.gradient(doubts.reshape(-1, len(SHARPENINGS)), axis=1)
    stretches = jnp.abs(jnp.asarray(slopes)).ravel() + 1e-4
    paired, sharpening = jnp.divmod(index, len(SHARPENINGS))
    # A slight misfit may be the account's shape alone, but a gain is a sign of noise.
    tempering = 1 / (1 + signal / MAX_EVIDENCE)
    log_weights = gains * jnp.where(gains > 0, jnp.sqrt(tempering), tempering)
    log_weights += jnp.log(stretches) - DOUBT_POWER * jnp.log(doubts + MIN_DOUBT)
    log_weights += PRIOR_LOG_ODDS["pairs"] * paired + PRIOR_LOG_ODDS["unmixed"] * unmixes
    has_signal = signal > MIN_SIGNAL
    is_possible = (has_signal | (sharpening == 0)) & jnp.isfinite(log_weights)
    best, kept = jax.lax.top_k(jnp.where(is_possible, log_weights, -1e30), MOST_KEPT)
    kept = jnp.where(is_possible[kept], kept, 0)
    unseen = has_signal * UNSEEN_SHARE * counts / count
    fits = jax.tree.map(lambda each: each[kept], fits)
    return Accounts(calibrated, fits, unmixes[kept] > 0, jax.nn.softmax(best), unseen)


def _true_class(fit: Fit, unmixes: jax.Array, logits: jax.Array, noisy: jax.Array) -> jax.Array:
    """A stiff model blurs the truth, which sharpening undoes. A flexible one learns T as well."""
    return jax.lax.cond(
        unmixes, lambda: _unmixed(noisy, fit.transitions), lambda: fit.true_class(logits)
    )


def _unmixed(noisy: jax.Array, transitions: Transitions) -> jax.Array:
    """Solves `noisy = true @ T`. What comes out below zero is bent up to it."""
    rate, landing, extra = transitions
    floors = (rate * landing + extra.sum(0) / (len(landing) - 1)) / (1 - rate)
    if len(extra) == 1:
        true = noisy / (1 - rate) - floors[:, None]
    else:
        true = jnp.linalg.inv(transitions.matrix).T @ noisy
    bend = 0.1 * floors[:, None] + 1e-7
    true = (landing > 0)[:, None] * (bend * jax.nn.softplus(true / bend) + 1e-12)
    return true / true.sum(0, keepdims=True)


def _pairs_in_use(transitions: Transitions) -> jax.Array:
    """A rate counts nearly in full from a few percent."""
    return jnp.sum(jnp.tanh(transitions.extra / 0.02) ** 2)


def _normalised(logits: jax.Array) -> jax.Array:
    return jnp.maximum(jax.nn.log_softmax(logits, axis=0), -50.0)
