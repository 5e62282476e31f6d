"""A network's variables by their paths, such as `hidden/0/kernel`."""

from collections.abc import Mapping
from typing import Any

import jax

from adareg.networks.adapters import Network, Variables
from adareg.programs import BoundedJit

Weights = Mapping[str, Any]

# Only traced. That takes a large network half a second, which later calls are spared.
_fresh = BoundedJit(lambda network, inputs: network.init(jax.random.key(0), inputs), static=1)


def named_weights(variables: Any) -> dict[str, Any]:
    """Of `Variables`, or of just their parameters or buffers."""
    parts = variables if isinstance(variables, Variables) else [variables]
    return {_name(path): leaf for part in parts for path, leaf in jax.tree.leaves_with_path(part)}


def with_weights(variables: Variables, weights: Weights) -> Variables:
    """Replaces the named variables, which may be mere shapes, and keeps the others."""
    if unknown := weights.keys() - named_weights(variables).keys():
        raise ValueError(f"the network has no {min(unknown)}")

    def chosen(path: tuple[Any, ...], leaf: Any) -> Any:
        weight = weights.get(_name(path), leaf)
        if weight.shape != leaf.shape:
            raise ValueError(f"{_name(path)} has shape {weight.shape}, not {leaf.shape}")
        return weight

    return Variables(*(jax.tree.map_with_path(chosen, part) for part in variables))


def _name(path: tuple[Any, ...]) -> str:
    # An NNX variable wraps its array in an attribute.
    keys = [key for key in path if not isinstance(key, jax.tree_util.GetAttrKey)]
    return jax.tree_util.keystr(tuple(keys), simple=True, separator="/")


def variables_from(network: Network, weights: Weights, inputs: Any = None) -> Variables:
    """From all of a network's weights. A Linen module also needs a sample of `inputs`."""
    arguments = network, inputs
    shapes = _fresh.jitted_for(*arguments).eval_shape(*arguments)
    if missing := named_weights(shapes).keys() - weights.keys():
        raise ValueError(f"{min(missing)} is missing")
    return with_weights(shapes, weights)
