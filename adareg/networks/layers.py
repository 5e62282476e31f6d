"""Finds a model's layers in the order that it uses them, and steps in at one layer's input."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import jax
from flax import linen, nnx

from adareg.networks.adapters import Network, Variables
from adareg.networks.weights import named_weights


def weights_in_order(network: Network, variables: Variables, inputs: Any) -> list[str]:
    """The names of the weights that a pass reads, by their first use."""
    jaxpr = jax.make_jaxpr(network.evaluate)(variables, inputs).jaxpr
    names = {
        id(var): name for var, name in zip(jaxpr.invars, named_weights(variables), strict=False)
    }
    used = [names[id(var)] for each in jaxpr.eqns for var in each.invars if id(var) in names]
    return list(dict.fromkeys(used))


def rerouted(call: partial[Any], path: str, change: Callable[[Any], Any]) -> Any:
    """Makes the call, passing the first argument of the layer at `path` through `change`."""

    def layer_call(layer: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return layer(*map(change, args[:1]), *args[1:], **kwargs)

    def on_linen_call(method: Any, args: Any, kwargs: Any, context: Any) -> Any:
        if context.method_name == "__call__" and "/".join(context.module.path) == path:
            return layer_call(method, args, kwargs)
        return method(*args, **kwargs)

    model = call.func
    if isinstance(model, nnx.Module):  # Each call has its own, so it can be changed.
        for at, node in list(nnx.iter_graph(model)):
            if "/".join(map(str, at)) == path and isinstance(node, nnx.Module) and callable(node):
                object.__setattr__(node, "__class__", _rerouting_class(type(node)))
                node.reroute = layer_call  # type: ignore[attr-defined]
    with linen.intercept_methods(on_linen_call):
        return model(*call.args, **call.keywords)


@cache
def _rerouting_class(base: Any) -> type:
    class Rerouted(base):
        def __call__(self, *args: Any, **kwargs: Any) -> Any:
            return self.reroute(super().__call__, args, kwargs)

    return Rerouted
