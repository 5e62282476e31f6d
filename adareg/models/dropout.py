"""Dropout whose mask is cheap to draw, and is drawn once."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from adareg.models.forms import HasForms, unfused

GOLDEN = np.uint32(0x9E3779B9)  # 2**32 over the golden ratio, which spreads a counter evenly.
MIXERS = np.uint32(0x85EBCA6B), np.uint32(0xC2B2AE35)  # Those of MurmurHash3's finaliser.


class Dropout(nnx.Dropout, HasForms):
    """`nnx.Dropout` with other random numbers. JAX's own took an eighth of a small step."""

    def __call__(self, inputs: jax.Array, **options: Any) -> jax.Array:
        is_plain = 0 < self.rate < 1 and not (self.deterministic or self.broadcast_dims or options)
        if not is_plain or self.rngs is None:
            return super().__call__(inputs, **options)
        draw = partial(_kept, inputs.shape, self.rate)
        seeds = jax.random.bits(self.rngs(), (2,), "uint32")
        # XLA on a CPU would draw the mask again in every kernel that reads it.
        kept = draw(seeds) if self.native else unfused(draw, seeds)
        return jnp.where(kept, inputs / (1 - self.rate), 0)


def _kept(shape: tuple[int, ...], rate: float, seeds: jax.Array) -> jax.Array:
    """Hashes each entry's place. The second seed keeps one mask from being another, shifted."""
    bits = GOLDEN * jax.lax.iota("uint32", np.prod(shape, dtype=int)).reshape(shape) + seeds[0]
    bits = (bits ^ bits >> 16) * MIXERS[0] ^ seeds[1]
    bits = (bits ^ bits >> 13) * MIXERS[1]
    return bits >= np.uint32(rate * 2**32)
