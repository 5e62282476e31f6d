"""Quantities with a floor at zero and a long tail above it: amounts, durations and counts.

Their large values are ordinary, so errors are judged on a logarithmic scale. Where many values are
exactly zero, as when most policies have no claim, a zero is an outcome of its own and never wrong.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from adareg.losses import masked_mean

MAX_NEGATIVE = 0.02  # The share of values below zero, which may be codes for "missing".
MIN_ZEROS = 0.1
MIN_POSITIVE = 10  # Fewer values have no shape.
MIN_LOPSIDEDNESS = 1.5  # From the median, how much further it is up to 85% than down to 15%.
MIN_UNITS = 0.05  # Of the positive values of a count, the share that are the least one.
NEGLIGIBLE_BIAS = 0.01
LINEAR_BELOW = 0.2  # In medians of the positive values. A value near zero is not far off.


class Shape(NamedTuple):
    is_skewed: Any
    has_zeros: Any
    is_count: Any
    unit: Any  # The scale is linear below this, and logarithmic above.

    def compressed(self, values: jax.Array) -> jax.Array:
        return jnp.where(self.is_skewed, jnp.arcsinh(values / self.unit), values)

    def slope_at(self, values: jax.Array) -> jax.Array:
        """How much a value changes with its compressed form."""
        return jnp.where(self.is_skewed, jnp.hypot(values, self.unit), 1)


def shape_of(values: Any, where: Any, xp: Any = jnp) -> Shape:
    """Of the values that `where` marks. `xp` is NumPy on the host, where nothing need compile."""
    ascending, count = xp.sort(xp.where(where, values, xp.inf)), xp.maximum(where.sum(), 1)
    low, median, high = ascending[(xp.array([0.15, 0.5, 0.85]) * (count - 1)).astype(int)]
    negative, zeros = xp.sum(ascending < 0), xp.sum(ascending == 0)
    first, positive = negative + zeros, count - negative - zeros
    least, usual = ascending[xp.minimum(xp.array([first, first + positive // 2]), count - 1)]
    has_zeros = zeros >= MIN_ZEROS * count
    is_lopsided = high - median > MIN_LOPSIDEDNESS * (median - low)
    is_skewed = (negative <= MAX_NEGATIVE * count) & (has_zeros | is_lopsided)
    is_skewed &= positive >= MIN_POSITIVE
    is_count = is_skewed & (xp.sum(ascending == least) >= xp.maximum(MIN_UNITS * positive, 2))
    unit = xp.maximum(LINEAR_BELOW * usual, xp.where(is_count, least, 0))
    return Shape(is_skewed, is_skewed & has_zeros, is_count, xp.where(is_skewed, unit, 1))


def expected_compressed(heldout: jax.Array, compressed: jax.Array, where: jax.Array) -> jax.Array:
    """A robust line from compressed predictions to compressed values.

    A prediction is a mean over zeros and the tail, which a typical positive value is not.
    """
    x = heldout - masked_mean(heldout, where)

    def refine(_: int, line: jax.Array) -> jax.Array:
        errors = jnp.abs(compressed - line)
        weights = where / (1 + (errors / (2 * masked_mean(errors, where) + 1e-6)) ** 2)
        weights /= weights.sum() + 1e-30
        centred = x - jnp.sum(weights * x)
        slope = jnp.sum(weights * centred * compressed) / (jnp.sum(weights * centred**2) + 1e-6)
        return jnp.sum(weights * compressed) + jnp.maximum(slope, 0) * centred

    return jax.lax.fori_loop(0, 10, refine, jnp.full_like(x, masked_mean(compressed, where)))


def with_true_mean(heldout: jax.Array, values: jax.Array, weights: jax.Array) -> jax.Array:
    """Robust folds predict too little of a long tail. Scaled, they have the values' mean."""
    total = jnp.sum(weights * jnp.maximum(values, 0))
    positive = jnp.maximum(heldout, 0.01 * total / (weights.sum() + 1e-30))
    factor = total / (jnp.sum(weights * positive) + 1e-30)
    return positive * jnp.where(jnp.abs(factor - 1) > NEGLIGIBLE_BIAS, factor, 1)
