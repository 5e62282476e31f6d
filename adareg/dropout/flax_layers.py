"""Calls an NNX or Linen model so that its dropout layers leave markers in the trace."""

from collections.abc import Callable
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
from flax import errors, linen, nnx

from adareg.dropout.markers import Marker, marked
from adareg.errors import InputError

# What Flax's dropout raises when it lacks a random key or its mode. A mask needs neither.
CANNOT_DRAW = (errors.InvalidRngError, errors.TraceContextError, TypeError, ValueError)


def call_marked(model: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """`model(*args, **kwargs)`, which leaves its batch statistics and RNG streams as they were."""
    if isinstance(model, linen.Module):
        raise InputError(
            "A Linen module holds no weights. Pass `model.apply, variables, inputs` "
            "with the keyword arguments of your own call."
        )
    # A bound method, such as `model.classify`, stands for its module.
    owner = getattr(model, "__self__", None)
    if isinstance(owner, nnx.Module):
        model, args = getattr(type(owner), model.__name__), (owner, *args)
    model, *arguments = map(_marking_copy, (model, *args))
    with linen.intercept_methods(_LinenInterceptor()):
        outputs = model(*arguments, **{name: _marking_copy(each) for name, each in kwargs.items()})
    return outputs if kwargs.get("mutable", False) is False else outputs[0]


def _marked_dropout(
    path: str, layer: Any, call: Callable[..., Any], args: Any, kwargs: Any
) -> jax.Array:
    given = dict(zip(("inputs", "deterministic"), args, strict=False)) | kwargs
    inputs, deterministic = jnp.asarray(given["inputs"]), given.get("deterministic")
    active = not (layer.deterministic if deterministic is None else deterministic)
    per_unit = not {-1, inputs.ndim - 1} & set(layer.broadcast_dims)
    marker = Marker(path, layer.rate, active, per_unit)
    try:
        dropped = call(*args, **kwargs)
    except CANNOT_DRAW as error:
        return marked(marker._replace(failure=str(error)), inputs, inputs)
    return marked(marker, inputs, dropped)


def _marked_attention(path: str, layer: Any, outputs: jax.Array) -> jax.Array:
    """It drops its weights without a dropout layer. The marker is there to report that."""
    if not layer.dropout_rate:
        return outputs
    return marked(Marker(path, layer.dropout_rate, per_unit=False), outputs, outputs)


class _LinenInterceptor:
    def __init__(self) -> None:
        self.running: Any = None  # A subclass that calls `super()` is intercepted twice.

    def __call__(self, call: Callable[..., Any], args: Any, kwargs: Any, context: Any) -> Any:
        layer = context.module
        drops = isinstance(layer, linen.Dropout | linen.MultiHeadDotProductAttention)
        if not drops or context.method_name != "__call__" or layer is self.running:
            return call(*args, **kwargs)
        path, outer, self.running = _joined(layer.path), self.running, layer
        try:
            if isinstance(layer, linen.Dropout):
                return _marked_dropout(path, layer, call, args, kwargs)
            return _marked_attention(path, layer, call(*args, **kwargs))
        finally:
            self.running = outer


def _marking_copy(value: Any) -> Any:
    if not isinstance(value, nnx.Module | nnx.Rngs | nnx.RngStream):
        return value
    copy = nnx.clone(value)
    for path, node in list(nnx.iter_graph(copy)):
        if isinstance(node, nnx.Dropout | nnx.MultiHeadAttention):
            object.__setattr__(node, "__class__", _marking_class(type(node)))
            node.site_name = _joined(path)  # type: ignore[union-attr]
    return copy


@cache
def _marking_class(base: Any) -> type:
    """A subclass, since the model may split and merge the layer, as `nnx.scan` does."""

    class Marking(base):
        def __call__(self, *args: Any, **kwargs: Any) -> jax.Array:
            if isinstance(self, nnx.Dropout):
                return _marked_dropout(self.site_name, self, super().__call__, args, kwargs)
            return _marked_attention(self.site_name, self, super().__call__(*args, **kwargs))

    return Marking


def _joined(path: tuple[Any, ...]) -> str:
    return "/".join(map(str, path))
