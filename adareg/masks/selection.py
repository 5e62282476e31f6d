"""Masks with an exact number of dropped units. In every mask, 1 means dropped."""

import math

import jax
import jax.numpy as jnp

from adareg.errors import InputError


def num_dropped(sigma: float, width: int) -> int:
    """`floor(sigma * width)` as on paper: in floating point, 0.29 * 100 falls short of 29."""
    if not 0 <= sigma <= 1:
        raise InputError(f"The drop rate sigma must lie between 0 and 1, but is {sigma}.")
    return math.floor(float(str(sigma)) * width * (1 + 1e-12))


def top_k_mask(scores: jax.Array, count: int | jax.Array) -> jax.Array:
    """Drops the `count` highest of `(N,)` scores: exactly that many, despite ties or NaN."""
    empty = jnp.zeros(scores.shape, jnp.float32)
    if isinstance(count, int):
        return empty.at[jax.lax.top_k(scores, count)[1]].set(1.0, unique_indices=True)
    ranks = jnp.arange(len(scores))  # A traced count needs the whole order.
    return empty.at[jnp.argsort(-scores)].set((ranks < count).astype(jnp.float32))


def random_mask(key: jax.Array, width: int, count: int) -> jax.Array:
    return top_k_mask(jax.random.uniform(key, (width,)), count)
