"""Fits how true classes turn into given labels, once for each of several sharpnesses.

    P(label j | x) = sum over k of softmax(a z(x) + b)[k] * T[k, j]

A model trained on wrong labels is never sure of anything, however clear the example. The softmax
can be sure, so the doubt that remains on the clearest examples is put down to T. The labels hardly
tell a large `a` with much noise from a small one with little, so `a` is not fitted but listed.

Classes come first in every array here, so that sums over them add long rows.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from adareg.noise.minimise import minimise

MAX_CLASSES_WITH_PAIRS = 100
SHARPENINGS = 1.35 ** np.arange(10)  # Of logits that are calibrated for the given labels.
MIN_RATE, MAX_RATE = 1e-6, 0.95


class Transitions(NamedTuple):
    """T is `(1 - rate) I + rate * landing + extra`, with its rows normalised."""

    rate: jax.Array
    landing: jax.Array  # Even over the classes in use.
    extra: jax.Array  # For pairs of classes. It is (1, 1) and zero if there are too many.

    def chances_of(self, given: jax.Array) -> jax.Array:
        """`T @ given`, without a product that grows with the square of very many classes."""
        chances = (1 - self.rate) * given + self.rate * (self.landing @ given)[None]
        if len(self.extra) == 1:
            return chances
        return (chances + self.extra @ given) / (1 + self.extra.sum(1, keepdims=True))

    @property
    def matrix(self) -> jax.Array:
        return self.chances_of(jnp.eye(len(self.landing), dtype=self.landing.dtype))


class Fit(NamedTuple):
    sharpness: jax.Array  # a.
    bias: jax.Array  # b.
    transitions: Transitions

    def true_class(self, logits: jax.Array) -> jax.Array:
        return jax.nn.softmax(self.sharpness * logits + self.bias[:, None], axis=0)


def fit_transitions(
    logits: jax.Array, given: jax.Array, classes: jax.Array, pairs_into: jax.Array
) -> tuple[Fit, Fit]:
    """A fit without noise, which calibrates the logits, and a stack of fits with it.

    Its first `len(SHARPENINGS)` spread wrong labels evenly. In as many more, if the classes are few
    enough, each may also be mistaken for those in `pairs_into` at rates of its own.
    `given` is one-hot, or zero for a row that is left out. Only the `classes` of that mask exist.
    """
    size, dtype = len(classes), logits.dtype
    used, counts = given.sum(0), given.sum(1)
    count, width = jnp.maximum(counts.sum(), 1), size if size <= MAX_CLASSES_WITH_PAIRS else 1
    # Centred, so that sharpening leaves the sizes of the classes alone.
    centre = logits @ used / count
    centred, first_bias = logits - centre[:, None], jnp.log((counts + 1) / count)
    pairs = ~jnp.eye(width, dtype=bool) & pairs_into[None, :width]
    landing = classes / classes.sum(dtype=dtype)

    def at(point: jax.Array, sharpness: jax.Array, has_noise: Any, has_pairs: Any) -> Fit:
        # Squared sines bound the rates. In these units the cost curves about equally all round.
        sharpness *= jnp.exp(jnp.clip(~has_noise * point[0], -5, 5))
        rate = MIN_RATE + has_noise * (MAX_RATE - MIN_RATE) * jnp.sin(0.477 + 0.5 * point[1]) ** 2
        bias = jnp.where(classes, first_bias + 1.5 * size**0.5 * point[2 : 2 + size], -1e9)
        angles = (0.1 / size) ** 0.5 + 0.5 * size**0.5 * point[2 + size :].reshape(width, width)
        extra = (pairs & has_pairs) * jnp.sin(angles) ** 2
        return Fit(sharpness, bias, Transitions(rate, landing, extra))

    # One loop for all, so that the optimiser compiles once.
    def fit_next(state: tuple, step: tuple) -> tuple[tuple, Fit]:
        (calibrated, calibrating, previous), (sharpening, has_noise, has_pairs) = state, step
        start = jnp.zeros(2 + size + width**2, dtype)
        start = start.at[2 : 2 + size].set(jnp.where(sharpening > 1, previous, calibrated))

        def cost(move: jax.Array) -> tuple[jax.Array, jax.Array]:
            point = start + move
            fit = at(point, calibrating * sharpening, has_noise, has_pairs)
            chances = jnp.sum(fit.true_class(centred) * fit.transitions.chances_of(given), 0)
            # Weak priors, which only keep a fit without evidence from drifting.
            drift = fit.transitions.rate + 0.005 * jnp.sum(fit.bias**2, where=classes)
            total = drift + pair_penalty(fit.transitions, counts) - log_likelihood(chances, used)
            return total / count, point

        point = minimise(cost, jnp.zeros_like(start), start)
        fit, bias = at(point, calibrating * sharpening, has_noise, has_pairs), point[2 : 2 + size]
        calibrated = jnp.where(has_noise, calibrated, bias)
        calibrating = jnp.where(has_noise, calibrating, fit.sharpness)
        return (calibrated, calibrating, bias), fit._replace(bias=fit.bias - fit.sharpness * centre)

    sharpenings = np.r_[1, np.tile(SHARPENINGS, 1 + (width > 1))]
    index = np.arange(len(sharpenings))
    steps = sharpenings.astype(dtype), index > 0, index > len(SHARPENINGS)
    first = jnp.zeros(size, dtype), jnp.ones((), dtype), jnp.zeros(size, dtype)
    _, fits = jax.lax.scan(fit_next, first, steps)
    return jax.tree.map(lambda each: each[0], fits), jax.tree.map(lambda each: each[1:], fits)


def log_likelihood(chances: jax.Array, used: jax.Array) -> jax.Array:
    return jnp.sum(jnp.log(jnp.where(used > 0, chances + 1e-30, 1)))


def pair_penalty(transitions: Transitions, counts: jax.Array) -> jax.Array:
    """A lasso, on the scale of a rate's standard error, so that most pairs keep the even rate."""
    return jnp.sum(jnp.sqrt(counts + 1) * transitions.extra.sum(1))
