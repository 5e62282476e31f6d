"""A multilayer perceptron over numbers and bags of tokens."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx


@dataclass(frozen=True)
class MLPConfig:
    num_inputs: int
    num_outputs: int
    hidden: tuple[int, ...] = (256, 256)
    dropout: float = 0.2
    vocabulary_sizes: tuple[int, ...] = ()
    embedding_width: int = 16

    def __call__(self, rngs: nnx.Rngs) -> "MLP":
        return MLP(self, rngs)


class TokenBag(nnx.Module):
    """Sums the embeddings of a row's tokens, over the root of their count. Token 0 is padding."""

    def __init__(self, vocabulary_size: int, width: int, rngs: nnx.Rngs) -> None:
        # Small, so that a token which training never met adds almost nothing.
        initial = nnx.initializers.normal(0.01)
        self.embed = nnx.Embed(vocabulary_size, width, embedding_init=initial, rngs=rngs)

    def __call__(self, tokens: jax.Array) -> jax.Array:
        present = (tokens > 0).astype(jnp.float32)
        weights = present * jax.lax.rsqrt(jnp.maximum(present.sum(-1, keepdims=True), 1.0))
        return jnp.sum(self.embed(tokens) * weights[..., None], axis=-2)


class MLP(nnx.Module):
    """Takes `{"numbers": (batch, num_inputs), "tokens": one (batch, length) per vocabulary}`."""

    def __init__(self, config: MLPConfig, rngs: nnx.Rngs) -> None:
        sizes, width = config.vocabulary_sizes, config.embedding_width
        widths = (config.num_inputs + width * len(sizes), *config.hidden)
        self.bags = nnx.List(TokenBag(size, width, rngs) for size in sizes)
        self.hidden = nnx.List(nnx.Linear(a, b, rngs=rngs) for a, b in pairwise(widths))
        self.dropouts = nnx.List(nnx.Dropout(config.dropout, rngs=rngs) for _ in config.hidden)
        self.head = nnx.Linear(widths[-1], config.num_outputs, rngs=rngs)

    def __call__(self, inputs: dict[str, Any]) -> jax.Array:
        bags = [bag(tokens) for bag, tokens in zip(self.bags, inputs["tokens"], strict=True)]
        features = jnp.concatenate([inputs["numbers"], *bags], axis=-1)
        for layer, dropout in zip(self.hidden, self.dropouts, strict=True):
            features = dropout(nnx.relu(layer(features)))
        return self.head(features)
