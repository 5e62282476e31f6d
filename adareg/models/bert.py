"""BERT (Devlin et al., 2019) and the encoders of the same form: RoBERTa, XLM-R and MiniLM."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Literal

import jax
import jax.numpy as jnp
from flax import nnx

from adareg.errors import InputError
from adareg.models.dropout import Dropout
from adareg.models.forms import layer_list
from adareg.models.sentences import ACTIVATIONS, pooled, unit_length
from adareg.models.transformer import SMALL_NORMAL, EncoderConfig, encoder_blocks, layer_norm


@dataclass(frozen=True)
class BertConfig(EncoderConfig):
    vocabulary_size: int = 30522
    max_length: int = 512
    num_segments: int = 2
    # With "cls" a head reads BERT's pooler. Otherwise, and without a head, the fields below apply.
    pooling: Literal["cls", "mean"] = "cls"
    pools: tuple[str, ...] = ("mean",)
    dense_widths: tuple[int, ...] = ()
    dense_activations: tuple[str, ...] = ()
    normalises: bool = False

    def __post_init__(self) -> None:
        if self.pooling not in ("cls", "mean"):
            raise InputError(f"Pooling is 'cls' or 'mean', not {self.pooling!r}.")

    @property
    def feature_width(self) -> int:
        return (self.width * len(self.pools), *self.dense_widths)[-1]

    def __call__(self, rngs: nnx.Rngs) -> "Bert":
        return Bert(self, rngs)


class TokenEmbeddings(nnx.Module):
    def __init__(self, config: BertConfig, rngs: nnx.Rngs) -> None:
        table = partial(nnx.Embed, features=config.width, embedding_init=SMALL_NORMAL, rngs=rngs)
        self.tokens = table(config.vocabulary_size)
        self.positions = table(config.max_length)
        self.segments = table(config.num_segments)
        self.norm = layer_norm(config.width, config.norm_epsilon, rngs)
        self.dropout = Dropout(config.dropout, rngs=rngs)

    def __call__(
        self, tokens: jax.Array, segments: jax.Array, positions: jax.Array | None = None
    ) -> jax.Array:
        length, limit = tokens.shape[1], self.positions.num_embeddings
        if positions is None and length > limit:
            raise InputError(
                f"The model takes {limit} tokens at most, not {length}. Truncate them."
            )
        positions = self.positions(jnp.arange(length)[None] if positions is None else positions)
        # RoBERTa has one segment for both texts of a pair, and so the lookup ignores the ids.
        return self.dropout(self.norm(self.tokens(tokens) + self.segments(segments) + positions))


class Bert(nnx.Module):
    """Takes `{"tokens", "segments", "present"}`, each `(batch, length)` and padded on the right.

    It also takes the batches of `Packs`, and then gives an output for each of their slots.
    """

    def __init__(self, config: BertConfig, rngs: nnx.Rngs) -> None:
        self.config = config
        self.embeddings = TokenEmbeddings(config, rngs)
        self.blocks = encoder_blocks(config, rngs, norm_first=False)
        linear = partial(nnx.Linear, kernel_init=SMALL_NORMAL, rngs=rngs)
        has_pooler = config.num_outputs and config.pooling == "cls"
        self.pooler = linear(config.width, config.width) if has_pooler else None
        widths = (config.width * len(config.pools), *config.dense_widths)
        self.dense = layer_list(linear(a, b) for a, b in pairwise(widths))
        if config.num_outputs:
            self.dropout = Dropout(config.dropout, rngs=rngs)
            width = config.width if has_pooler else config.feature_width
            self.head = linear(width, config.num_outputs, dtype=jnp.float32)

    def states(self, inputs: dict[str, jax.Array]) -> jax.Array:
        """The last block's vector for every token: `(batch, length, width)`."""
        x = self.embeddings(inputs["tokens"], inputs["segments"], inputs.get("positions"))
        for block in self.blocks:
            x = block(x, inputs.get("visible", inputs["present"]))
        return x

    def __call__(self, inputs: dict[str, jax.Array]) -> jax.Array:
        states, present = self.states(inputs), inputs["present"]
        if "places" not in inputs:
            return self._outputs(states, present)
        states = jax.vmap(lambda own, places: own[places])(states, inputs["places"])
        outputs = self._outputs(*(jax.lax.collapse(each, 0, 2) for each in (states, present)))
        return outputs.reshape(*present.shape[:2], -1)

    def _outputs(self, states: jax.Array, present: jax.Array) -> jax.Array:
        config = self.config
        if self.pooler is not None:
            return self.head(self.dropout(jnp.tanh(self.pooler(states[:, 0]))))
        features = pooled(states, present, config.pools)
        for layer, activation in zip(self.dense, config.dense_activations, strict=True):
            features = ACTIVATIONS[activation](layer(features))
        if config.normalises:
            # On entries as small as a unit vector's, a head would learn far too slowly.
            length = config.feature_width**0.5 if config.num_outputs else 1.0
            features = length * unit_length(features)
        return self.head(self.dropout(features)) if config.num_outputs else features
