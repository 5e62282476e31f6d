"""A pretrained text encoder with an output for each token."""

from dataclasses import dataclass

import jax
from flax import nnx

from adareg.models.bert import Bert, BertConfig


@dataclass(frozen=True)
class TaggerConfig(BertConfig):
    @property
    def feature_width(self) -> int:
        return self.width  # A sentence encoder's pools and dense layers come after the states.

    def __call__(self, rngs: nnx.Rngs) -> "Tagger":
        return Tagger(self, rngs)


class Tagger(Bert):
    """Takes what `Bert` does. Without outputs, it gives each token's state."""

    def __call__(self, inputs: dict[str, jax.Array]) -> jax.Array:
        states = self.states(inputs)
        return self.head(self.dropout(states)) if self.config.num_outputs else states
