"""The transformer block that the text, image and event networks share."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from flax import nnx

from adareg.models.attention import SelfAttention
from adareg.models.dropout import Dropout
from adareg.models.forms import layer_list
from adareg.models.linear import Linear

SMALL_NORMAL = nnx.initializers.normal(0.02)  # How BERT and ViT start their embeddings and heads.


@dataclass(frozen=True)
class EncoderConfig:
    """What BERT and ViT have in common. The defaults are the base size of both."""

    num_outputs: int
    width: int = 768
    depth: int = 12
    heads: int = 12
    hidden_width: int = 3072
    dropout: float = 0.1
    norm_epsilon: float = 1e-12

    @property
    def feature_width(self) -> int:
        return self.width


def layer_norm(width: int, epsilon: float, rngs: nnx.Rngs) -> nnx.LayerNorm:
    # The one-pass variance loses digits to the outliers of pretrained encoders.
    return nnx.LayerNorm(width, epsilon=epsilon, use_fast_variance=False, rngs=rngs)


class FeedForward(nnx.Module):
    def __init__(self, width: int, hidden_width: int, rngs: nnx.Rngs) -> None:
        self.hidden = Linear(width, hidden_width, rngs=rngs)
        self.output = Linear(hidden_width, width, rngs=rngs)

    def __call__(self, x: jax.Array) -> jax.Array:
        hidden = self.hidden(jax.lax.collapse(x, 0, 2)).astype(jnp.float32)
        return self.output(hidden * (0.5 + 0.5 * jax.lax.erf(hidden * 0.5**0.5))).reshape(x.shape)


class Block(nnx.Module):
    """Attention, then a feed-forward layer. ViT normalises before each, and BERT after.

    With `layer_scale` (Touvron et al., 2021), each has a learnt gain for every output.
    """

    def __init__(
        self,
        width: int,
        heads: int,
        hidden_width: int,
        dropout: float,
        rngs: nnx.Rngs,
        *,
        norm_first: bool,
        causal: bool = False,
        epsilon: float = 1e-5,
        layer_scale: bool = False,
    ) -> None:
        self.norm_first = norm_first
        self.attention = SelfAttention(width, heads, rngs, causal=causal)
        self.attention_dropout = Dropout(dropout, rngs=rngs)
        self.attention_norm = layer_norm(width, epsilon, rngs)
        self.feed_forward = FeedForward(width, hidden_width, rngs)
        self.feed_forward_dropout = Dropout(dropout, rngs=rngs)
        self.feed_forward_norm = layer_norm(width, epsilon, rngs)
        self.attention_gain = nnx.Param(jnp.ones(width)) if layer_scale else None
        self.feed_forward_gain = nnx.Param(jnp.ones(width)) if layer_scale else None

    def __call__(self, x: jax.Array, present: jax.Array | None = None) -> jax.Array:
        def attended(x: jax.Array) -> jax.Array:
            return self.attention_dropout(_scaled(self.attention(x, present), self.attention_gain))

        def fed(x: jax.Array) -> jax.Array:
            return self.feed_forward_dropout(_scaled(self.feed_forward(x), self.feed_forward_gain))

        if self.norm_first:
            x = x + attended(self.attention_norm(x))
            return x + fed(self.feed_forward_norm(x))
        x = self.attention_norm(x + attended(x))
        return self.feed_forward_norm(x + fed(x))


def _scaled(x: jax.Array, gain: nnx.Param | None) -> jax.Array:
    return x if gain is None else x * gain[...][None, None]


def encoder_blocks(config: EncoderConfig, rngs: nnx.Rngs, **options: bool) -> list[Block]:
    sizes = (config.width, config.heads, config.hidden_width)
    return layer_list(
        Block(*sizes, config.dropout, rngs, epsilon=config.norm_epsilon, **options)
        for _ in range(config.depth)
    )
