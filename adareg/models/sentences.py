"""One vector for a text from those of its tokens, as sentence-transformers makes it."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp

Pool = Callable[[jax.Array, jax.Array], jax.Array]


def _weighted_mean(states: jax.Array, weights: jax.Array, power: float = 1.0) -> jax.Array:
    return jnp.sum(states * weights, axis=1) / jnp.maximum(weights.sum(axis=1), 1) ** power


def _last(states: jax.Array, present: jax.Array) -> jax.Array:
    return jnp.take_along_axis(states, present.sum(axis=1, keepdims=True) - 1, axis=1)[:, 0]


def _largest(states: jax.Array, present: jax.Array) -> jax.Array:
    return jnp.where(present, states, states[:, :1]).max(axis=1)


# Each takes `(batch, length, width)` states, and `(batch, length, 1)`: false at the padding.
POOLS: dict[str, Pool] = {
    "cls": lambda states, present: states[:, 0],
    "max": _largest,
    "mean": _weighted_mean,
    "mean_sqrt_len_tokens": partial(_weighted_mean, power=0.5),
    "weightedmean": lambda states, present: _weighted_mean(states, present.cumsum(1) * present),
    "lasttoken": _last,
}
# By the names of PyTorch's classes.
ACTIVATIONS: dict[str, Callable[[jax.Array], jax.Array]] = {
    "Tanh": jnp.tanh,
    "Identity": lambda x: x,
    "ReLU": jax.nn.relu,
    "GELU": partial(jax.nn.gelu, approximate=False),
    "Sigmoid": jax.nn.sigmoid,
    "SiLU": jax.nn.silu,
}


def pooled(states: jax.Array, present: jax.Array, pools: tuple[str, ...]) -> jax.Array:
    """The vectors of these `POOLS` side by side. Padding must be on the right."""
    return jnp.concatenate([POOLS[name](states, present[..., None]) for name in pools], axis=-1)


def unit_length(vectors: jax.Array) -> jax.Array:
    wide = vectors.astype(jnp.float32)
    return wide * jax.lax.rsqrt(jnp.maximum(jnp.square(wide).sum(-1, keepdims=True), 1e-24))
