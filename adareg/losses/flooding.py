"""Flooding: descend on a loss above its level, and ascend on one below it."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from adareg.errors import InputError
from adareg.losses.arguments import as_float, require_same_shape
from adareg.losses.padding import masked_mean, zero_padding


def flood(losses: ArrayLike, level: ArrayLike, *, where: ArrayLike | None = None) -> jax.Array:
    """Floods the batch mean: `|mean(losses) - level| + level`.

    Args:
        losses: Per-example losses, of any shape.
        level: The scalar flood level b. Minus infinity turns flooding off.
        where: True for real examples and false for padding, which may hold NaN.

    Returns:
        A scalar.

    Example:
        >>> print(flood(jnp.array([0.25, 0.5]), 0.5))
        0.625

    Reference:
        Ishida et al., Do We Need Zero Training Loss After Achieving Zero Training Error?, 2020.
    """
    return _reflect(masked_mean(losses, where), _scalar(level))


def iflood(losses: ArrayLike, level: ArrayLike, *, where: ArrayLike | None = None) -> jax.Array:
    """Floods each example at one shared level: `|losses - level| + level`.

    Args:
        losses: Per-example losses, of any shape.
        level: The scalar flood level b. Minus infinity turns flooding off.
        where: True for real examples. Padding gives 0, even if it holds NaN.

    Returns:
        Flooded losses, shaped like `losses`.

    Example:
        >>> print(iflood(jnp.array([0.25, 1.0]), 0.5))
        [0.75 1.  ]

    Reference:
        Xie et al., iFlood: A Stable and Effective Regularizer, 2022.
    """
    return zero_padding(_reflect(as_float(losses), _scalar(level)), where)


def adaflood(losses: ArrayLike, levels: ArrayLike, *, where: ArrayLike | None = None) -> jax.Array:
    """Floods each example at its own level: `|losses - levels| + levels`.

    Args:
        losses: Per-example losses, of any shape.
        levels: One level per example, in the same shape, from `classification_levels` or
            `regression_levels`. They get no gradient. Minus infinity turns flooding off.
        where: True for real examples. Padding gives 0, even if it holds NaN.

    Returns:
        Flooded losses, shaped like `losses`.

    Example:
        >>> print(adaflood(jnp.array([0.25, 1.0]), jnp.array([0.0, 2.0])))
        [0.25 3.  ]

    Reference:
        Bae et al., AdaFlood: Adaptive Flood Regularization, equation 3.
    """
    losses, levels = as_float(losses), as_float(levels)
    require_same_shape(losses=losses, levels=levels)
    return zero_padding(_reflect(losses, levels), where)


def _reflect(losses: jax.Array, levels: jax.Array) -> jax.Array:
    # Unlike abs(l - t) + t, this is exact above the level and defined for t = -inf.
    levels = jax.lax.stop_gradient(levels).astype(losses.dtype)
    return jnp.where(losses >= levels, losses, 2 * levels - losses)


def _scalar(level: ArrayLike) -> jax.Array:
    level = as_float(level)
    if level.ndim:
        raise InputError(
            f"The flood level must be one number, but has shape {level.shape}. "
            "Use `adaflood` for a level per example."
        )
    return level
