"""Runs an NNX or Linen model with its dropout layers handed to a callback."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
from flax import linen, nnx

from adareg.errors import InputError


class DropoutCall(NamedTuple):
    name: str
    inputs: jax.Array
    rate: float
    active: bool  # False in evaluation mode.
    per_unit: bool  # False if it drops whole examples or positions, as stochastic depth does.


# Returns the layer's output, or None to let the layer run as it is.
Handler = Callable[[DropoutCall], jax.Array | None]


class Intercepted(NamedTuple):
    outputs: Any
    unreachable: tuple[str, ...]  # Attention layers, which drop weights without a dropout layer.


def intercept_dropout(
    handler: Handler, model: Callable[..., Any], *args: Any, **kwargs: Any
) -> Intercepted:
    """Calls `model(*args, **kwargs)`, leaving its batch statistics and RNG streams as they were."""
    if isinstance(model, linen.Module):
        raise InputError(
            "A Linen module holds no weights. Pass `model.apply, variables, inputs` "
            "with the keyword arguments of your own call."
        )
    interceptor = _Interceptor(handler)
    # A bound method, such as `model.classify`, stands for its module.
    owner = getattr(model, "__self__", None)
    if isinstance(owner, nnx.Module):
        model, args = getattr(type(owner), model.__name__), (owner, *args)
    model, *arguments = (
        interceptor.rewired(value) if isinstance(value, nnx.Module) else value
        for value in (model, *args)
    )
    with linen.intercept_methods(interceptor.on_linen_call):
        outputs = model(*arguments, **kwargs)
    if kwargs.get("mutable", False) is not False:
        outputs, _updated_collections = outputs
    return Intercepted(outputs, tuple(interceptor.unreachable))


class _Interceptor:
    def __init__(self, handler: Handler) -> None:
        self.handler = handler
        self.calls: Counter[str] = Counter()
        self.unreachable: dict[str, None] = {}

    def on_dropout(
        self, path: str, layer: Any, inputs: jax.Array, deterministic: bool | None
    ) -> jax.Array | None:
        self.calls[path] += 1
        name = path if self.calls[path] == 1 else f"{path}#{self.calls[path]}"
        active = not (layer.deterministic if deterministic is None else deterministic)
        per_unit = not {-1, inputs.ndim - 1} & set(layer.broadcast_dims)
        return self.handler(DropoutCall(name, inputs, layer.rate, active, per_unit))

    def on_linen_call(
        self, call: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], context: Any
    ) -> Any:
        layer, outputs = context.module, None
        if context.method_name == "__call__":
            if isinstance(layer, linen.Dropout):
                given = dict(zip(("inputs", "deterministic"), args, strict=False)) | kwargs
                outputs = self.on_dropout(
                    _joined(layer.path), layer, given["inputs"], given.get("deterministic")
                )
            elif isinstance(layer, linen.MultiHeadDotProductAttention) and layer.dropout_rate:
                self.unreachable[_joined(layer.path)] = None
        return call(*args, **kwargs) if outputs is None else outputs

    def rewired(self, model: nnx.Module) -> Any:
        def rewire(path: tuple[Any, ...], node: Any) -> Any:
            if isinstance(node, nnx.MultiHeadAttention) and node.dropout_rate:
                self.unreachable[_joined(path)] = None
            if isinstance(node, nnx.Dropout):
                return _RewiredDropout(node, _joined(path), self)
            return node

        # recursive_map alone would share its variables with the caller's model.
        return nnx.recursive_map(rewire, nnx.clone(model))


class _RewiredDropout(nnx.Module):
    def __init__(self, layer: nnx.Dropout, path: str, interceptor: _Interceptor) -> None:
        self.layer, self.path, self.interceptor = layer, path, interceptor
        self.rate, self.deterministic = layer.rate, layer.deterministic  # Models may read these.

    def __call__(self, inputs: jax.Array, **kwargs: Any) -> jax.Array:
        deterministic = kwargs.get("deterministic")
        outputs = self.interceptor.on_dropout(self.path, self.layer, inputs, deterministic)
        return self.layer(inputs, **kwargs) if outputs is None else outputs


def _joined(path: tuple[Any, ...]) -> str:
    return "/".join(map(str, path))
