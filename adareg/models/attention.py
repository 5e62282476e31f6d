"""Self-attention, as plain matrix products or through JAX's fused operation.

Its weights get no dropout: they have no fixed units for a worst-case mask to choose from. So the
fused form, which cannot drop them, is the same function in training too.
"""

from itertools import pairwise

import jax
import jax.numpy as jnp
from flax import nnx

from adareg.errors import InputError
from adareg.models.forms import AMPERE, HasForms, cuda_capability, multiplies_bfloat16
from adareg.models.linear import Linear

CUDNN_HEAD_WIDTHS = range(8, 129, 8)
HIDDEN = float(jnp.finfo(jnp.float32).min)  # Finite, so that a row of only padding gives no NaN.
MIN_BLOCK, MAX_BLOCKS = 32, 4


class SelfAttention(HasForms):
    """Maps `(batch, length, width)` to the same shape.

    `present` is `(batch, length)`, and false for padding, which must be on the right. Or it is
    `(batch, length, length)`, and says which keys each query sees.
    """

    def __init__(self, width: int, heads: int, rngs: nnx.Rngs, *, causal: bool) -> None:
        if width % heads:
            raise InputError(f"The width, {width}, must be a multiple of the {heads} heads.")
        self.heads, self.causal = heads, causal
        self.query = Linear(width, width, rngs=rngs)
        self.key = Linear(width, width, rngs=rngs)
        self.value = Linear(width, width, rngs=rngs)
        self.output = Linear(width, width, rngs=rngs)

    def __call__(self, x: jax.Array, present: jax.Array | None = None) -> jax.Array:
        rows = jax.lax.collapse(x, 0, 2)
        query, key, value = (
            layer(rows).reshape(*x.shape[:2], self.heads, -1)
            for layer in (self.query, self.key, self.value)
        )
        fuses = self.native and (query.dtype != jnp.bfloat16 or multiplies_bfloat16())
        mixed = (self._fused if fuses else self._by_products)(query, key, value, present)
        return self.output(mixed.reshape(rows.shape)).reshape(x.shape)

    def _by_products(
        self, query: jax.Array, key: jax.Array, value: jax.Array, present: jax.Array | None
    ) -> jax.Array:
        query, key, value = (each.swapaxes(1, 2) for each in (query, key, value))
        length, visible = query.shape[2], _visible(present, query.shape[2])
        # Causal queries need no later keys, so taking them in blocks saves up to half the work.
        blocks = min(max(length // MIN_BLOCK, 1), MAX_BLOCKS) if self.causal else 1
        ends = [length * block // blocks for block in range(blocks + 1)]

        def mixed(start: int, end: int) -> jax.Array:
            scores = query[:, :, start:end] @ key[:, :, :end].swapaxes(2, 3)
            scores = scores.astype(jnp.float32) * query.shape[-1] ** -0.5
            if visible is not None:
                scores = jnp.where(visible[:, :, start:end, :end], scores, HIDDEN)
            if self.causal:
                is_past = jnp.tri(end - start, end, start, dtype=bool)
                scores = jnp.where(is_past[None, None], scores, HIDDEN)
            return jax.nn.softmax(scores).astype(value.dtype) @ value[:, :, :end]

        return jnp.concatenate([mixed(*each) for each in pairwise(ends)], axis=2).swapaxes(1, 2)

    def _fused(
        self, query: jax.Array, key: jax.Array, value: jax.Array, present: jax.Array | None
    ) -> jax.Array:
        is_packed = present is not None and present.ndim == 3
        if self.needs_forward_mode or is_packed or not _suits_cudnn(query):
            mask = _visible(present, query.shape[1])
            return jax.nn.dot_product_attention(query, key, value, mask=mask, is_causal=self.causal)
        return _by_cudnn(query, key, value, present, self.causal)


def _visible(present: jax.Array | None, length: int) -> jax.Array | None:
    """`(batch, 1, queries, keys)`, for all heads."""
    if present is None:
        return None
    by_query = present if present.ndim == 3 else present[:, None]
    return jnp.broadcast_to(by_query[:, None], (present.shape[0], 1, length, length))


def _by_cudnn(
    query: jax.Array, key: jax.Array, value: jax.Array, present: jax.Array | None, causal: bool
) -> jax.Array:
    """It trains only on even lengths, which ViT's patches and class token do not make."""
    length = query.shape[1]
    margins = ((0, 0), (0, length % 2), (0, 0), (0, 0))
    # Under vmap, it needs lengths that are mapped whenever the queries are.
    zeros = 0 * (query[:, 0, 0, 0] > 0).astype(jnp.int32)
    keys = length if present is None else jnp.maximum(present.sum(axis=1, dtype=jnp.int32), 1)
    mixed = jax.nn.dot_product_attention(
        jnp.pad(query, margins),
        jnp.pad(key, margins),
        jnp.pad(value, margins),
        is_causal=causal,
        query_seq_lengths=zeros + length + length % 2,
        key_value_seq_lengths=zeros + keys,
        implementation="cudnn",
    )
    return mixed[:, :length]


def _suits_cudnn(query: jax.Array) -> bool:
    if query.dtype != jnp.bfloat16 or query.shape[-1] not in CUDNN_HEAD_WIDTHS:
        return False
    return (cuda_capability() or 0) >= AMPERE
