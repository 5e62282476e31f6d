"""Self-attention, as plain matrix products or through JAX's fused operation.

Its weights get no dropout: they have no fixed units for a worst-case mask to choose from. So the
fused form, which cannot drop them, is the same function in training too.
"""

import jax
import jax.numpy as jnp
from flax import nnx

from adareg.errors import InputError
from adareg.models.forms import AMPERE, HasForms, cuda_capability, multiplies_bfloat16

CUDNN_HEAD_WIDTHS = range(8, 129, 8)


class SelfAttention(HasForms):
    """Maps `(batch, length, width)` to the same shape.

    `present` is `(batch, length)`, and false for padding, which must be on the right.
    """

    def __init__(self, width: int, heads: int, rngs: nnx.Rngs, *, causal: bool) -> None:
        if width % heads:
            raise InputError(f"The width, {width}, must be a multiple of the {heads} heads.")
        self.heads, self.causal = heads, causal
        self.query = nnx.Linear(width, width, rngs=rngs)
        self.key = nnx.Linear(width, width, rngs=rngs)
        self.value = nnx.Linear(width, width, rngs=rngs)
        self.output = nnx.Linear(width, width, rngs=rngs)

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
        scores = (query @ key.swapaxes(2, 3)).astype(jnp.float32) * query.shape[-1] ** -0.5
        hidden = jnp.finfo(jnp.float32).min  # Finite, so that a row of only padding gives no NaN.
        if present is not None:
            scores = jnp.where(present[:, None, None], scores, hidden)
        if self.causal:
            scores = jnp.where(jnp.tri(scores.shape[-1], dtype=bool)[None, None], scores, hidden)
        return (jax.nn.softmax(scores).astype(value.dtype) @ value).swapaxes(1, 2)

    def _fused(
        self, query: jax.Array, key: jax.Array, value: jax.Array, present: jax.Array | None
    ) -> jax.Array:
        if self.needs_forward_mode or not _suits_cudnn(query):
            mask = None if present is None else present[:, None, None]
            return jax.nn.dot_product_attention(query, key, value, mask=mask, is_causal=self.causal)
        return _by_cudnn(query, key, value, present, self.causal)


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
