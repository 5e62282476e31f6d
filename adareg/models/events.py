"""Networks whose output at each event describes the next one.

They take `(batch, length)` arrays: the standardised log `gaps` before the events, `is_first` where
there is no such gap, the `elapsed` time in mean gaps, and `marks` from 1, with 0 for none. Padding
is on the right, so a network that cannot see the future cannot see it either.
"""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from adareg.models.dropout import Dropout
from adareg.models.forms import layer_list
from adareg.models.transformer import SMALL_NORMAL, Block

Events = dict[str, Any]
LONGEST_PERIOD = 10_000.0


@dataclass(frozen=True)
class IntensityFreeConfig:
    """Shchur, Biloš and Günnemann (2020): a GRU over the history."""

    num_marks: int
    num_outputs: int
    width: int = 96
    depth: int = 1
    dropout: float = 0.1

    def __call__(self, rngs: nnx.Rngs) -> "IntensityFree":
        return IntensityFree(self, rngs)


@dataclass(frozen=True)
class THPConfig:
    """THP+: the Transformer Hawkes Process (Zuo et al., 2020) with a mixture for its decoder."""

    num_marks: int
    num_outputs: int
    width: int = 64
    depth: int = 2
    heads: int = 1
    dropout: float = 0.1

    def __call__(self, rngs: nnx.Rngs) -> "THP":
        return THP(self, rngs)


class EventEmbedding(nnx.Module):
    def __init__(self, num_marks: int, width: int, rngs: nnx.Rngs) -> None:
        self.gaps = nnx.Linear(2, width, dtype=jnp.float32, rngs=rngs)  # Times need their digits.
        initial = nnx.initializers.normal(0.5)
        self.marks = nnx.Embed(num_marks + 1, width, embedding_init=initial, rngs=rngs)

    def __call__(self, events: Events) -> jax.Array:
        timing = jnp.stack([events["gaps"], events["is_first"].astype(jnp.float32)], axis=-1)
        return self.gaps(timing) + self.marks(events["marks"])


class GRU(nnx.Module):
    """Unlike `nnx.RNN`, it multiplies all inputs at once, outside the loop over time."""

    def __init__(self, width: int, rngs: nnx.Rngs) -> None:
        self.inputs = nnx.Linear(width, 3 * width, rngs=rngs)
        self.recurrent = nnx.Param(nnx.initializers.orthogonal()(rngs(), (width, 3 * width)))

    def __call__(self, x: jax.Array) -> jax.Array:
        inputs = self.inputs(x.swapaxes(0, 1))
        recurrent = self.recurrent[...].astype(inputs.dtype)

        def step(state: jax.Array, driven: jax.Array) -> tuple[jax.Array, jax.Array]:
            fed_back = state.astype(recurrent.dtype) @ recurrent
            (x_reset, x_keep, x_new), (reset, keep, new) = (
                jnp.split(each.astype(state.dtype), 3, axis=-1) for each in (driven, fed_back)
            )
            candidate = jnp.tanh(x_new + nnx.sigmoid(x_reset + reset) * new)
            state = candidate + nnx.sigmoid(x_keep + keep) * (state - candidate)
            return state, state

        _, states = jax.lax.scan(step, jnp.zeros_like(x[:, 0]), inputs)
        return states.swapaxes(0, 1)


class IntensityFree(nnx.Module):
    def __init__(self, config: IntensityFreeConfig, rngs: nnx.Rngs) -> None:
        self.embedding = EventEmbedding(config.num_marks, config.width, rngs)
        self.blocks = layer_list(GRU(config.width, rngs) for _ in range(config.depth))
        self.dropout = Dropout(config.dropout, rngs=rngs)
        self.head = _head(config.width, config.num_outputs, rngs)

    def __call__(self, events: Events) -> jax.Array:
        x = self.embedding(events)
        for block in self.blocks:
            x = block(x)
        return self.head(self.dropout(x))


class THP(nnx.Module):
    def __init__(self, config: THPConfig, rngs: nnx.Rngs) -> None:
        width = config.width
        self.embedding = EventEmbedding(config.num_marks, width, rngs)
        self.blocks = layer_list(
            Block(
                width, config.heads, 2 * width, config.dropout, rngs, norm_first=False, causal=True
            )
            for _ in range(config.depth)
        )
        self.head = _head(width, config.num_outputs, rngs)

    def __call__(self, events: Events) -> jax.Array:
        x = self.embedding(events)
        x += _temporal_encoding(events["elapsed"], x.shape[-1])
        for block in self.blocks:
            x = block(x)
        return self.head(x)


def _temporal_encoding(times: jax.Array, width: int) -> jax.Array:
    """Sines and cosines by turns, from a period of a few events to one of thousands."""
    index = np.arange(width).reshape(1, 1, -1)
    rates, phases = LONGEST_PERIOD ** (-(index - index % 2) / width), index % 2 * np.pi / 2
    return jnp.sin(times[..., None] * rates + phases)


def _head(width: int, num_outputs: int, rngs: nnx.Rngs) -> nnx.Linear:
    # Small, so that the mixture starts near the distribution of all gaps.
    return nnx.Linear(width, num_outputs, dtype=jnp.float32, kernel_init=SMALL_NORMAL, rngs=rngs)
