"""Mixtures of normal distributions, which describe the logarithm of the time to the next event."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp


class NormalMixture(NamedTuple):
    """Each array is `(..., components)`."""

    log_weights: jax.Array
    means: jax.Array
    log_scales: jax.Array

    def log_density(self, values: jax.Array) -> jax.Array:
        each = _log_normal(values[..., None] - self.means, self.log_scales)
        return jax.nn.logsumexp(self.log_weights + each, axis=-1)

    def log_overlap(self, other: "NormalMixture") -> jax.Array:
        """The logarithm of the integral of the two densities' product."""
        a = NormalMixture(*(each[..., :, None] for each in self))
        b = NormalMixture(*(each[..., None, :] for each in other))
        log_scales = jnp.logaddexp(2 * a.log_scales, 2 * b.log_scales) / 2
        each = a.log_weights + b.log_weights + _log_normal(a.means - b.means, log_scales)
        return jax.nn.logsumexp(each, axis=(-2, -1))


def mixture_consistency(a: NormalMixture, b: NormalMixture) -> jax.Array:
    """Twice the Cauchy-Schwarz divergence, since KL between mixtures has no closed form.

    For two normals of one scale it equals their KL.
    """
    return a.log_overlap(a) + b.log_overlap(b) - 2 * a.log_overlap(b)


def density_levels(held_out: NormalMixture, values: jax.Array, gamma: float) -> jax.Array:
    """Flood levels for a density f: `-log(f(value) + gamma / (1 - gamma) * integral of f**2)`.

    The integral is the density that f expects of its own draws. It plays the part that a
    probability of 1 has in AdaFlood's rule for classes, and caps the levels of outliers. Both terms
    scale alike with the unit. gamma = 0 gives the held-out loss, and 1 turns flooding off.
    """
    log_odds = jnp.log(gamma) - jnp.log1p(-gamma)
    return -jnp.logaddexp(held_out.log_density(values), log_odds + held_out.log_overlap(held_out))


def _log_normal(distances: jax.Array, log_scales: jax.Array) -> jax.Array:
    return -jnp.square(distances * jnp.exp(-log_scales)) / 2 - log_scales - math.log(math.tau) / 2
