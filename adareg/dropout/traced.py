"""One call of a model, traced once and then run under any masks."""

import sys
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from adareg.dropout.finding import Found, markers_in
from adareg.dropout.markers import marking
from adareg.dropout.masking import Scale, evaluate
from adareg.errors import InputError
from adareg.jaxprs import opened


class TracedCall:
    """`markers` has each call of dropout by name: its path, then `#2`, `#3`... if it recurs."""

    def __init__(self, model: Callable[..., Any], /, *args: Any, **kwargs: Any) -> None:
        def arrays_out() -> list[Any]:
            leaves, self._structure = jax.tree.flatten(_call(model, *args, **kwargs))
            self._others = [None if _is_array(leaf) else leaf for leaf in leaves]
            return list(filter(_is_array, leaves))

        with marking(True):
            self._jaxpr = jax.make_jaxpr(arrays_out)()
        self.markers: dict[str, Found] = {}
        calls: Counter[str] = Counter()
        for own in markers_in(opened(self._jaxpr)):
            for found in own:
                path = found.marker.name
                calls[path] += 1
                self.markers[path if calls[path] == 1 else f"{path}#{calls[path]}"] = found

    def under(self, masks: Mapping[str, ArrayLike]) -> Any:
        """The outputs. A scanned layer's mask goes by its own name, or by that of all layers."""
        known = {n for name, found in self.markers.items() for n in (name, *layers_of(name, found))}
        if unknown := masks.keys() - known:
            raise InputError(
                f"The model never reached the dropout site {min(unknown)!r}. "
                "Call it as you did to list its sites."
            )
        scales = [_scale(name, found, masks) for name, found in self.markers.items()]
        arrays = iter(evaluate(self._jaxpr, scales))
        leaves = (next(arrays) if other is None else other for other in self._others)
        return jax.tree.unflatten(self._structure, leaves)


def layers_of(name: str, found: Found) -> list[str]:
    """`name@0`, `name@1`... in a scan over layers, and otherwise just the name."""
    return ["@".join([name, *map(str, index)]) for index in np.ndindex(found.layers)]


def _call(model: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    if (
        sys.modules.get("flax") is None
    ):  # Then the model cannot be one of Flax's, which is optional.
        return model(*args, **kwargs)
    from adareg.dropout.flax_layers import call_marked

    return call_marked(model, *args, **kwargs)


def _is_array(leaf: Any) -> bool:
    return isinstance(leaf, jax.Array | np.ndarray)


def _scale(name: str, found: Found, masks: Mapping[str, ArrayLike]) -> Scale | None:
    own = [masks.get(layer, masks.get(name)) for layer in layers_of(name, found)]
    applies = np.array([mask is not None for mask in own], bool)
    if found.marker.failure and not applies.all():
        raise InputError(
            f"The dropout {name!r} has no mask, and cannot draw one at random. Pass the arguments "
            f"of your training call, with its random keys. Flax says: {found.marker.failure}"
        )
    if not applies.any():
        return None
    if found.hidden_by:
        raise InputError(
            f"The dropout {name!r} lies inside `{found.hidden_by}`, which lets no mask in. "
            "Move it out, or leave it out with `sites`."
        )
    empty = np.zeros(found.shape[-1], np.float32)
    values = [_kept(name, found.shape, empty if mask is None else mask) for mask in own]
    if not found.layers:
        return Scale(values[0])
    stacked = jnp.stack(jnp.broadcast_arrays(*values))
    stacked = stacked.reshape(*found.layers, *stacked.shape[1:])
    return Scale(stacked, None if applies.all() else jnp.asarray(applies.reshape(found.layers)))


def _kept(name: str, shape: tuple[int, ...], mask: ArrayLike) -> jax.Array:
    """For each unit, 0 or the inverse of the share that is kept."""
    kept = 1 - jnp.asarray(mask, jnp.float32)
    if kept.ndim == 2 and len(shape) > 1 and kept.shape[1] == shape[-1]:
        if len(kept) != shape[0]:
            raise InputError(
                f"The site {name!r} has {shape[0]} rows, not one for each of {len(kept)} "
                "examples, so it takes no mask for each. Choose a solver that shares one mask."
            )
    elif kept.shape != shape[-1:]:
        raise InputError(f"The site {name!r} needs a mask of shape {shape[-1:]}, not {kept.shape}.")
    share = kept.mean(-1, keepdims=True)
    return kept / jnp.where(share > 0, share, 1.0)
