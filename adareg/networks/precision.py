"""Mixed precision for any Flax model: layers that multiply matrices compute in bfloat16.

Weights stay float32, and so do their gradients. Embeddings and normalisation are left alone, since
they sum over many rows. So is a layer whose author gave it a `dtype`.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from flax import linen, nnx

from adareg.errors import InputError
from adareg.models.forms import multiplies_bfloat16

NNX_PRODUCTS = (
    nnx.Linear,
    nnx.LinearGeneral,
    nnx.Einsum,
    nnx.Conv,
    nnx.ConvTranspose,
    nnx.MultiHeadAttention,
)
LINEN_PRODUCTS = (
    linen.Dense,
    linen.DenseGeneral,
    linen.Einsum,
    linen.Conv,
    linen.ConvLocal,
    linen.ConvTranspose,
    linen.MultiHeadDotProductAttention,
)


def lower_nnx(model: nnx.Module) -> None:
    for _, layer in nnx.iter_graph(model):
        if isinstance(layer, nnx.MultiHeadAttention) and not multiplies_bfloat16():
            layer.dtype = layer.dtype or jnp.float32
        elif isinstance(layer, NNX_PRODUCTS) and layer.dtype is None:
            layer.dtype = jnp.bfloat16


def lower_linen(method: Callable[..., Any], args: Any, kwargs: Any, context: Any) -> Any:
    """An interceptor. It changes the copies that `apply` binds, and not the user's module."""
    layer = context.module
    if isinstance(layer, LINEN_PRODUCTS) and layer.dtype is None:
        object.__setattr__(layer, "dtype", jnp.bfloat16)
    return method(*args, **kwargs)


def full_outputs(run: Callable[[Any], Any], call: Any) -> Any:
    """`run(call)` in float32, which losses need to be compared with their levels."""
    try:
        outputs = run(call)
    except TypeError as error:
        if "bfloat16" not in str(error):
            raise
        raise InputError(
            "The model mixes bfloat16 with float32 where types must agree, as in the state of a "
            "scan. Give the layer before that place `dtype=jnp.float32`, or leave out --precision."
            f"\n{error}"
        ) from error
    return jax.tree.map(
        lambda each: each.astype(jnp.float32) if each.dtype == jnp.bfloat16 else each, outputs
    )
