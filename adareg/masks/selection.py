"""Masks with an exact number of dropped units. In every mask, 1 means dropped."""

import math
from functools import partial

import jax
import jax.numpy as jnp

from adareg.errors import InputError

MAX_SORTED_WIDTH = 512  # Up to here a sort costs next to nothing, and compiles sooner.


def num_dropped(sigma: float, width: int) -> int:
    """`floor(sigma * width)` as on paper: in floating point, 0.29 * 100 falls short of 29."""
    if not 0 <= sigma <= 1:
        raise InputError(f"The drop rate sigma must lie between 0 and 1, but is {sigma}.")
    return math.floor(float(str(sigma)) * width * (1 + 1e-12))


def top_k_mask(scores: jax.Array, count: int | jax.Array) -> jax.Array:
    """Drops the `count` highest of `(N,)` scores: exactly that many, despite ties or NaN."""
    by_sort, by_bisection = partial(_by_sort, count=count), partial(_by_bisection, count=count)
    if len(scores) <= MAX_SORTED_WIDTH:
        return by_sort(scores)
    # An accelerator sorts in parallel, but would have to wait for each pass of a bisection.
    return jax.lax.platform_dependent(scores, cpu=by_bisection, default=by_sort)


def _by_sort(scores: jax.Array, count: int | jax.Array) -> jax.Array:
    empty = jnp.zeros(scores.shape, jnp.float32)
    if isinstance(count, int):
        return empty.at[jax.lax.top_k(scores, count)[1]].set(1.0, unique_indices=True)
    ranks = jnp.arange(len(scores))  # A traced count needs the whole order.
    return empty.at[jnp.argsort(-scores)].set((ranks < count).astype(jnp.float32))


def _by_bisection(scores: jax.Array, count: int | jax.Array) -> jax.Array:
    """Finds the lowest dropped score bit by bit: 32 passes, whatever the width."""
    bits, sign = jax.lax.bitcast_convert_type(scores.astype("float32"), "uint32"), jnp.uint32(2**31)
    keys = jnp.where(bits >= sign, ~bits, bits | sign)  # In the order of the floats.

    def refine(known: jax.Array, bit: jax.Array) -> tuple[jax.Array, None]:
        return jnp.where(jnp.sum(keys >= known | bit) >= count, known | bit, known), None

    lowest, _ = jax.lax.scan(
        refine, jnp.zeros_like(keys[0]), sign >> jnp.arange(32, dtype="uint32")
    )
    above, tied = keys > lowest, keys == lowest
    return (above | (tied & (jnp.cumsum(tied) <= count - above.sum()))).astype(jnp.float32)


def with_highest(masks: jax.Array, scores: jax.Array, count: int) -> jax.Array:
    """Also drops the `count` kept units that score highest, along the last axis."""

    def drop_one(_: int, masks: jax.Array) -> jax.Array:
        highest = jnp.argmax(jnp.where(masks > 0, -jnp.inf, jnp.nan_to_num(scores)), axis=-1)
        return jnp.maximum(masks, jax.nn.one_hot(highest, masks.shape[-1], dtype=masks.dtype))

    return jax.lax.fori_loop(0, count, drop_one, masks)  # For so few, a sort would cost more.


def random_mask(key: jax.Array, width: int, count: int) -> jax.Array:
    return top_k_mask(jax.random.uniform(key, (width,)), count)


def random_masks(key: jax.Array, shape: tuple[int, ...], count: int) -> jax.Array:
    """Each is a random window on one shuffled order of the units, so that one sort serves all."""
    order_key, start_key = jax.random.split(key)
    width, places = shape[-1], jax.random.permutation(order_key, shape[-1])
    starts = jax.random.randint(start_key, (*shape[:-1], 1), 0, width)
    return ((jnp.broadcast_to(places, shape) + starts) % width < count).astype(jnp.float32)
