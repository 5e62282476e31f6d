"""A multilayer perceptron over numbers and bags of tokens."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx

from adareg.models.dropout import Dropout
from adareg.models.forms import layer_list

FUNCTIONS = 3  # That a periodic embedding makes of each number.
# The least-squares polynomial in t**2 for cos(2 pi t) with t up to a half, from the highest power.
COSINE = (6.57504906, -26.00016003, 60.17614161, -85.45115615, 64.93917178, -19.73920555, 1.0)


@dataclass(frozen=True)
class MLPConfig:
    num_inputs: int
    num_outputs: int
    hidden: tuple[int, ...] = (256, 256)
    dropout: float = 0.2
    vocabulary_sizes: tuple[int, ...] = ()
    embedding_width: int = 16
    frequencies: int = 0  # Of each number's periodic embedding, if it has one.
    sentence_width: int = 0  # Of a pretrained encoder's vector for each row's text.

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


class PeriodicEmbedding(nnx.Module):
    """Learns a few wavy functions of each number, so that one column can make a sharp decision."""

    def __init__(self, count: int, frequencies: int, rngs: nnx.Rngs) -> None:
        self.rates = nnx.Param(2 * jax.random.normal(rngs(), (count, frequencies)))
        self.phases = nnx.Param(jax.random.uniform(rngs(), (count, frequencies), maxval=jnp.pi))
        self.mixing = nnx.Param(
            jax.random.normal(rngs(), (count, frequencies, FUNCTIONS)) / (2 * frequencies**0.5)
        )

    def __call__(self, numbers: jax.Array) -> jax.Array:
        # With the batch last, a CPU's vector instructions are full whatever the other sizes.
        angles = numbers.T[:, None] * self.rates[...][..., None] + self.phases[...][..., None]
        functions = jnp.einsum("nfk,nfb->nkb", self.mixing[...], cosine(angles))
        return functions.reshape(-1, numbers.shape[0]).T


@jax.custom_jvp
def cosine(angles: jax.Array) -> jax.Array:
    """XLA's own is not vectorised on a CPU, where it took a third of a table's step."""
    turns = angles / (2 * jnp.pi)
    squares, result = jnp.square(turns - jnp.floor(turns + 0.5)), jnp.zeros_like(turns)
    for coefficient in COSINE:
        result = result * squares + coefficient
    return result


cosine.defjvps(lambda tangent, _, angles: tangent * cosine(angles + jnp.pi / 2))


class MLP(nnx.Module):
    """Takes `{"numbers": (batch, num_inputs), "tokens": one (batch, length) per vocabulary}`.

    With a `sentence_width`, it takes `"sentences": (batch, sentence_width)` too.
    """

    def __init__(self, config: MLPConfig, rngs: nnx.Rngs) -> None:
        sizes, width = config.vocabulary_sizes, config.embedding_width
        count, frequencies = config.num_inputs, config.frequencies
        self.periodic = PeriodicEmbedding(count, frequencies, rngs) if frequencies else None
        first = count * (1 + FUNCTIONS * bool(frequencies)) + width * len(sizes)
        widths = (first + config.sentence_width, *config.hidden)
        self.bags = layer_list(TokenBag(size, width, rngs) for size in sizes)
        self.hidden = layer_list(nnx.Linear(a, b, rngs=rngs) for a, b in pairwise(widths))
        self.dropouts = layer_list(Dropout(config.dropout, rngs=rngs) for _ in config.hidden)
        self.head = nnx.Linear(widths[-1], config.num_outputs, dtype=jnp.float32, rngs=rngs)

    def __call__(self, inputs: dict[str, Any]) -> jax.Array:
        bags = [bag(tokens) for bag, tokens in zip(self.bags, inputs["tokens"], strict=True)]
        if self.periodic is not None:
            bags.append(self.periodic(inputs["numbers"]))
        if "sentences" in inputs:
            bags.append(inputs["sentences"])
        features = jnp.concatenate([inputs["numbers"], *bags], axis=-1)
        for layer, dropout in zip(self.hidden, self.dropouts, strict=True):
            features = dropout(nnx.relu(layer(features)))
        return self.head(features)
