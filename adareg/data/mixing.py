"""Mixup (Zhang et al., 2018) for rows of numbers, inside the train step."""

from typing import Any

import jax
import jax.numpy as jnp


def can_mix(inputs: Any) -> bool:
    """Tokens cannot be mixed, and without them the numbers do not account for the target."""
    return isinstance(inputs, dict) and not inputs["tokens"]


def mixed(key: jax.Array, arrays: Any) -> Any:
    """Moves each row of every array towards the one before: by up to half, a sixth on average.

    Batches are shuffled, so that neighbour is a random row.
    """
    count = len(jax.tree.leaves(arrays)[0])
    shares = jax.random.uniform(key, (count,)) ** 2 / 2

    def moved(array: jax.Array) -> jax.Array:
        share = shares.reshape(count, *[1] * (array.ndim - 1))
        return array + share * (jnp.roll(array, 1, axis=0) - array)

    return jax.tree.map(moved, arrays)
