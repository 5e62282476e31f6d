"""The Lagrangian dual of `max m'Hm` over masks with k of N units dropped, for one layer.

With `n = [2m - 1; 1]` the objective is `n'Ln / 4` plus a constant, where

    L = [[H, He + lambda_0 e / 2], [(He + lambda_0 e / 2)', 0]] + diag(lambda).

`lambda` enforces `n_i**2 = 1` and `lambda_0` the count. Power iteration follows the top
eigenvector `u` of L while gradient descent moves the multipliers. See docs/wordreg.md.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from adareg.masks.selection import top_k_mask

# H is normalised, so these serve every layer.
UNIT_STEP = 0.01
COUNT_STEP = 0.04


class DualState(NamedTuple):
    vector: jax.Array  # u, of shape (N + 1,) and norm 1.
    unit_multipliers: jax.Array  # lambda, of shape (N + 1,).
    count_multiplier: jax.Array  # lambda_0.


def init(key: jax.Array, width: int) -> DualState:
    vector = jax.random.normal(key, (width + 1,), jnp.float32)
    return DualState(
        vector / jnp.linalg.norm(vector), jnp.zeros_like(vector), jnp.zeros((), jnp.float32)
    )


def step(
    state: DualState, product: jax.Array, row_sums: jax.Array, count: int | jax.Array
) -> DualState:
    """One power step and one dual step.

    Args:
        state: From `init` or the last step.
        product: `H @ state.vector[:-1]`, for an H whose norm is about 1.
        row_sums: `H @ ones`, for the same H.
        count: k, the number of units to drop.
    """
    vector, unit_multipliers, count_multiplier = state
    width = len(product)
    border = row_sums + count_multiplier / 2
    # Power iteration finds the eigenvalue of largest size. The shift makes that the top one.
    shift = jnp.linalg.norm(border) + jnp.maximum(-unit_multipliers.min(), 0.0)
    image = jnp.append(product + border * vector[-1], border @ vector[:-1])
    image += (unit_multipliers + shift) * vector
    norm = jnp.linalg.norm(image)
    vector = jnp.where(norm > 0, image / norm, vector)  # Stays put if H is 0 or not finite.

    wanted_sum = jnp.asarray(2 * count - width, jnp.float32)
    unit_gradient = (width + 1) * vector**2 - 1
    count_gradient = (width + 1) * vector[-1] * vector[:-1].sum() - wanted_sum
    return DualState(
        vector,
        unit_multipliers - UNIT_STEP * unit_gradient,
        count_multiplier - COUNT_STEP / width * count_gradient,
    )


def rounded(state: DualState, count: int | jax.Array) -> jax.Array:
    """The mask nearest to the vector, whose sign is fixed by its last entry."""
    units, last = state.vector[:-1], state.vector[-1]
    return top_k_mask(jnp.where(last < 0, -units, units), count)
