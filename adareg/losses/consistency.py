"""Divergences between two passes of one network."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from adareg.losses.arguments import as_float, require_same_shape
from adareg.losses.padding import zero_padding


def kl_consistency(
    logits_a: ArrayLike,
    logits_b: ArrayLike,
    *,
    symmetric: bool = False,
    where: ArrayLike | None = None,
) -> jax.Array:
    """`KL(softmax(logits_a) || softmax(logits_b))`, with gradients through both sides.

    Args:
        logits_a: `(..., classes)`. In WordReg, the pass with random dropout.
        logits_b: In the same shape. In WordReg, the pass with the worst-case mask.
        symmetric: Average both directions, as R-Drop does.
        where: True for real examples. Padding gives 0, even if it holds NaN.

    Returns:
        `(...)` divergences.

    Example:
        >>> a, b = jnp.log(jnp.array([[0.5, 0.5]])), jnp.log(jnp.array([[0.9, 0.1]]))
        >>> print(f"{kl_consistency(a, b)[0]:.3f}")
        0.511
    """
    a, b = map(jax.nn.log_softmax, _pair(logits_a, logits_b, where))
    return (_kl(a, b) + _kl(b, a)) / 2 if symmetric else _kl(a, b)


def squared_consistency(
    outputs_a: ArrayLike,
    outputs_b: ArrayLike,
    *,
    axis: int | tuple[int, ...] | None = None,
    where: ArrayLike | None = None,
) -> jax.Array:
    """The squared distance between outputs, for regression and for Fraternal Dropout's logits.

    Args:
        outputs_a: `(..., outputs)`, or `(batch,)` for one output per example.
        outputs_b: In the same shape.
        axis: The axes to sum. By default the last, or none of a vector. Give `-1` under a
            `vmap` over examples, and `()` for sequences with one output per position.
        where: True for real examples. Padding gives 0, even if it holds NaN.

    Returns:
        One distance per example.

    Example:
        >>> print(squared_consistency(jnp.array([[1.0, 2.0]]), jnp.array([[0.0, 0.0]])))
        [5.]
    """
    a, b = _pair(outputs_a, outputs_b, where)
    if axis is None:
        axis = -1 if a.ndim > 1 else ()
    return jnp.square(a - b).sum(axis)


def _pair(a: ArrayLike, b: ArrayLike, where: ArrayLike | None) -> tuple[jax.Array, jax.Array]:
    a, b = as_float(a), as_float(b)
    require_same_shape(first=a, second=b)
    return zero_padding(a, where), zero_padding(b, where)


def _kl(log_p: jax.Array, log_q: jax.Array) -> jax.Array:
    # A class ruled out by a logit of -inf adds 0, not 0 * inf.
    log_ratio = jnp.where(jnp.isneginf(log_p), 0.0, log_p - log_q)
    return jnp.sum(jnp.exp(log_p) * log_ratio, axis=-1)
