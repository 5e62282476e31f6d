"""Keeping padding out of values and gradients."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from adareg.errors import InputError
from adareg.losses.arguments import as_float


def real_entries(where: ArrayLike, shape: tuple[int, ...]) -> jax.Array:
    """Spreads a mask of the leading axes over an array of the given shape."""
    mask = jnp.asarray(where).astype(bool)
    if mask.shape != shape[: mask.ndim]:
        raise InputError(
            f"`where` has shape {mask.shape}, but must match the leading axes of {shape}. "
            "Give one flag per example, true for real ones and false for padding."
        )
    return jnp.broadcast_to(jnp.expand_dims(mask, range(mask.ndim, len(shape))), shape)


def zero_padding(values: jax.Array, where: ArrayLike | None) -> jax.Array:
    """Selects instead of multiplying, because 0 * NaN is NaN."""
    if where is None:
        return values
    return jnp.where(real_entries(where, values.shape), values, jnp.zeros_like(values))


def masked_mean(values: ArrayLike, where: ArrayLike | None = None) -> jax.Array:
    """The mean over real entries, or 0 if all are padding."""
    array = as_float(values)
    if where is None:
        return array.mean()
    count = real_entries(where, array.shape).sum().astype(array.dtype)
    return zero_padding(array, where).sum() / jnp.maximum(count, 1.0)
