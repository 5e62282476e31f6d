"""A multilayer perceptron whose first layer reads only the entries of a sparse matrix."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx

from adareg.models.dropout import Dropout
from adareg.models.forms import layer_list

Entries = dict[str, jax.Array]


@dataclass(frozen=True)
class SparseMLPConfig:
    num_inputs: int
    num_outputs: int
    hidden: tuple[int, ...] = (128, 128)
    dropout: float = 0.2

    def __call__(self, rngs: nnx.Rngs) -> "SparseMLP":
        return SparseMLP(self, rngs)


class SparseLinear(nnx.Linear):
    """Gives what `nnx.Linear` gives for the dense rows."""

    def __call__(self, entries: Entries) -> jax.Array:  # type: ignore[override]
        assert self.bias is not None
        products = entries["values"][:, None] * jnp.asarray(self.kernel[...])[entries["columns"]]
        sums = jax.ops.segment_sum(products, entries["rows"], entries["counts"].shape[0])
        return sums + self.bias[None]


class SparseMLP(nnx.Module):
    """Takes the `rows`, `columns` and `values` of entries, and each row's `counts` of them."""

    def __init__(self, config: SparseMLPConfig, rngs: nnx.Rngs) -> None:
        first = SparseLinear(config.num_inputs, config.hidden[0], rngs=rngs)
        others = (nnx.Linear(a, b, rngs=rngs) for a, b in pairwise(config.hidden))
        self.hidden = layer_list([first, *others])
        self.dropouts = layer_list(Dropout(config.dropout, rngs=rngs) for _ in config.hidden)
        self.head = nnx.Linear(config.hidden[-1], config.num_outputs, dtype=jnp.float32, rngs=rngs)

    def __call__(self, entries: Entries) -> jax.Array:
        features: Any = entries
        for layer, dropout in zip(self.hidden, self.dropouts, strict=True):
            features = dropout(nnx.relu(layer(features)))
        return self.head(features)
