"""One backward pass that serves both the mask search and the caller's own gradient."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.custom_derivatives import SymbolicZero


def value_and_stopped_grad(
    function: Callable[[Any], jax.Array], masks: Any
) -> tuple[jax.Array, Any]:
    """`jax.value_and_grad(function)(masks)`, at no extra cost inside an enclosing `jax.grad`.

    The value stays differentiable in whatever `function` closes over, such as a model's weights.
    Their gradient comes from the same backward pass as the masks', and is scaled by the caller's
    cotangent only afterwards. So the masks' gradient does not vanish when mu is 0.
    """
    masks = jax.lax.stop_gradient(masks)
    converted, closed_over = jax.closure_convert(function, masks)

    @jax.custom_jvp
    def run(masks: Any, *weights: jax.Array) -> tuple[jax.Array, Any]:
        return jax.value_and_grad(converted)(masks, *weights)

    def run_jvp(primals: tuple[Any, ...], tangents: tuple[Any, ...]) -> tuple[Any, Any]:
        moving = [i for i in range(1, len(primals)) if not isinstance(tangents[i], SymbolicZero)]
        value, (mask_gradient, *gradients) = jax.value_and_grad(converted, (0, *moving))(*primals)
        change = jnp.zeros_like(value)
        for index, gradient in zip(moving, gradients, strict=True):
            change += jnp.sum(gradient * tangents[index], dtype=value.dtype)
        return (value, mask_gradient), (change, jax.tree.map(jnp.zeros_like, mask_gradient))

    run.defjvp(run_jvp, symbolic_zeros=True)
    value, mask_gradient = run(masks, *closed_over)
    return value, jax.lax.stop_gradient(mask_gradient)
