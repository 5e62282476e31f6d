"""Matrix-free products with the Hessian of a divergence in the mask."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from adareg.masks import Masks


def gauss_newton_product(
    outputs_under: Callable[[Masks], Any],
    divergence: Callable[[Any, Any], jax.Array],
    vectors: Masks,
) -> Masks:
    """Multiplies by the Hessian of `m -> divergence(outputs_under(0), outputs_under(m))` at 0.

    That Hessian is `J' F J`, with J the outputs' Jacobian in the mask and F the divergence's
    Hessian in the outputs. It is positive semi-definite, and is the Gauss-Newton part of the
    Hessian against a reference pass with random dropout.
    """
    empty = jax.tree.map(jnp.zeros_like, vectors)

    def floats_under(masks: Masks) -> tuple[list[jax.Array], Any]:
        outputs = outputs_under(masks)
        return list(filter(_is_float, jax.tree.leaves(outputs))), outputs

    floats, push_forward, outputs = jax.linearize(floats_under, empty, has_aux=True)

    def from_floats(moved: list[jax.Array]) -> jax.Array:
        rest = iter(moved)
        return divergence(
            outputs, jax.tree.map(lambda a: next(rest) if _is_float(a) else a, outputs)
        )

    _, bent = jax.jvp(jax.grad(from_floats), (floats,), (push_forward(vectors),))
    return jax.linear_transpose(push_forward, empty)(bent)[0]


def per_layer_product(product: Callable[[Masks], Masks], vectors: Masks) -> Masks:
    """Keeps only each layer's own block of the Hessian, at the cost of one product per layer."""
    zeros = tuple(jnp.zeros_like(group) for group in vectors)

    def own_block(group: int, layer: int) -> jax.Array:
        alone = zeros[group].at[layer].set(vectors[group][layer])
        return product((*zeros[:group], alone, *zeros[group + 1 :]))[group][layer]

    return tuple(
        jnp.stack([own_block(group, layer) for layer in range(len(layers))])
        for group, layers in enumerate(vectors)
    )


def _is_float(leaf: Any) -> bool:
    return jnp.issubdtype(jnp.result_type(leaf), jnp.inexact)
