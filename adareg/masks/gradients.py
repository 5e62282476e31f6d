"""Gradients in the mask, which the caller's own gradient does not flow through."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.custom_derivatives import SymbolicZero
from jax.typing import ArrayLike

from adareg.jaxprs import equations, opened

Scalar = Callable[[Any], jax.Array]


def stopped_grad(function: Scalar, masks: Any, factor: ArrayLike = 1.0) -> Any:
    """The gradient of `factor * function`. An enclosing `jax.grad` takes no second derivative."""
    return _stopped_grad(jax.make_jaxpr(function)(masks), masks, factor)


def value_and_stopped_grad(
    function: Scalar, masks: Any, factor: ArrayLike = 1.0
) -> tuple[jax.Array, Any]:
    """`function(masks)` and `stopped_grad`, with one backward pass inside a `jax.grad` if it can.

    The value stays differentiable in whatever `function` closes over, such as a model's weights.
    """
    masks = jax.lax.stop_gradient(masks)
    trace = jax.make_jaxpr(function)(masks)
    if not _can_scale_afterwards(trace):
        return _evaluate(trace, masks, *trace.consts), _stopped_grad(trace, masks, factor)
    value, gradient = _by_one_backward_pass(opened(trace), masks, trace.consts)
    return value, jax.tree.map(lambda each: jax.lax.stop_gradient(factor * each), gradient)


def _can_scale_afterwards(trace: Any) -> bool:
    """Whether the weights' gradient for the caller's cotangent is that for 1, times the cotangent.

    Across devices it is not, since each has its own cotangent and the backward pass sums over
    them. Nor is it in float16, where the caller's loss scale is what keeps it from underflowing.
    """
    if trace.effects or jax.sharding.get_abstract_mesh().manual_axes:
        return False
    dtypes = {getattr(v.aval, "dtype", None) for each in equations(trace) for v in each.outvars}
    floats = [each for each in dtypes if each is not None and jnp.issubdtype(each, jnp.floating)]
    return all(jnp.finfo(each).nexp >= jnp.finfo(jnp.float32).nexp for each in floats)


def _by_one_backward_pass(trace: Any, masks: Any, closed_over: Any) -> tuple[jax.Array, Any]:
    """It runs with a cotangent of 1, so the masks' gradient does not vanish when mu is 0."""

    def function(masks: Any, *closed_over: Any) -> jax.Array:
        return _evaluate(trace, masks, *closed_over)

    @jax.custom_jvp
    def run(masks: Any, *closed_over: Any) -> tuple[jax.Array, Any]:
        return jax.value_and_grad(function)(masks, *closed_over)

    def run_jvp(primals: tuple[Any, ...], tangents: tuple[Any, ...]) -> tuple[Any, Any]:
        moving = [
            index
            for index, tangent in enumerate(tangents[1:], 1)
            if not isinstance(tangent, SymbolicZero) and tangent.dtype != jax.dtypes.float0
        ]
        value, (mask_gradient, *gradients) = jax.value_and_grad(function, (0, *moving))(*primals)
        change = jnp.zeros_like(value)
        for index, gradient in zip(moving, gradients, strict=True):
            change += jnp.sum(jnp.real(gradient * tangents[index]), dtype=value.dtype)
        return (value, mask_gradient), (change, jax.tree.map(jnp.zeros_like, mask_gradient))

    run.defjvp(run_jvp, symbolic_zeros=True)
    return run(masks, *closed_over)


def _stopped_grad(trace: Any, masks: Any, factor: ArrayLike) -> Any:
    masks, factor, *closed_over = jax.lax.stop_gradient((masks, factor, *trace.consts))
    return jax.grad(lambda masks: factor * _evaluate(trace, masks, *closed_over))(masks)


def _evaluate(trace: Any, masks: Any, *closed_over: Any) -> jax.Array:
    return jax.core.eval_jaxpr(opened(trace), closed_over, *jax.tree.leaves(masks))[0]
