"""A primitive that marks dropout in a traced model, for masks to be put in afterwards.

A marker holds no mask, so the traces that `jit`, `scan` and `remat` keep are right under any mask.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir
from jax.typing import ArrayLike

from adareg.errors import InputError

# It is part of JAX's cache keys, so the model's ordinary calls never meet a marker.
marking = jax.make_user_context(False)


class Marker(NamedTuple):
    name: str
    rate: float
    active: bool = True  # False in evaluation mode.
    per_unit: bool = True  # False if it drops whole examples or positions, or attention weights.
    failure: str = ""  # Why the layer cannot run without a mask, such as a missing random key.


def maskable_dropout(
    inputs: ArrayLike, rate: float, key: jax.Array | None, *, name: str = "dropout"
) -> jax.Array:
    """Dropout that `wordreg` and `run_with_masks` can replace by a mask, in any JAX model.

    Flax's dropout layers need no such change. A unit is an index of the last axis.

    Args:
        inputs: The activations.
        rate: The chance of dropping each of them, as a Python number.
        key: For the draw, or None to drop nothing, as in evaluation.
        name: The site's name. Later calls with the same name get `#2`, `#3` and so on.

    Example:
        >>> import adareg
        >>> def model(x, key):
        ...     return maskable_dropout(x, 0.1, key, name="hidden")
        >>> print(adareg.run_with_masks({"hidden": [1, 0]}, model, jnp.ones(2), None))
        [0. 2.]
    """
    if isinstance(rate, jax.core.Tracer) or not 0 <= rate < 1:
        raise InputError(f"The dropout rate must be a plain number from 0 to below 1, not {rate}.")

    dropped = inputs = jnp.asarray(inputs)
    if key is not None and rate > 0:
        kept = jax.random.bernoulli(key, 1 - rate, inputs.shape)
        dropped = jnp.where(kept, inputs / (1 - rate), 0)
    if not marking.value:
        return dropped
    return marked(Marker(name, float(rate), key is not None), inputs, dropped)


def marked(marker: Marker, inputs: jax.Array, dropped: jax.Array) -> jax.Array:
    """`dropped`, or the inputs times a scale if the marker is later given one."""
    is_masked, scale = marker_p.bind(
        jnp.zeros((), bool), jax.lax.stop_gradient(inputs), marker=marker
    )
    return jax.lax.select_n(is_masked, dropped, (inputs * scale).astype(dropped.dtype))


def _unmasked(is_masked: jax.Array, inputs: jax.Array, marker: Marker) -> list[jax.Array]:
    return [is_masked, jnp.ones_like(inputs)]


def _batched(operands: Any, axes: Any, marker: Marker) -> tuple[Any, Any]:
    """Mapped axes go first, so that the last axis still holds the units."""
    is_masked, inputs = operands
    if axes[1] is None:
        return marker_p.bind(*operands, marker=marker), axes
    return marker_p.bind(is_masked, jnp.moveaxis(inputs, axes[1], 0), marker=marker), (axes[0], 0)


# The results have the operands' types, and so their shardings.
marker_p = Primitive("dropout_site")
marker_p.multiple_results = True
marker_p.def_impl(_unmasked)
marker_p.def_abstract_eval(lambda *operands, marker: operands)
mlir.register_lowering(marker_p, mlir.lower_fun(_unmasked))
batching.primitive_batchers[marker_p] = _batched
ad.primitive_jvps[marker_p] = lambda operands, zeros, marker: (
    marker_p.bind(*operands, marker=marker),
    list(zeros),
)
