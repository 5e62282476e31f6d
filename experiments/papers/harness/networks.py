"""The MLP and ResNet for tables in the benchmark of Grinsztajn et al. (2022), with its defaults."""

from functools import partial

import jax
import jax.numpy as jnp
from flax import linen


class TableMLP(linen.Module):
    width: int = 256
    depth: int = 4

    @linen.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        for _ in range(self.depth):
            x = linen.relu(linen.Dense(self.width)(x))
        return linen.Dense(1)(x)


class TableResNet(linen.Module):
    """Gorishniy et al.'s (2021), with ReGLU in blocks of twice the width.

    It has layer normalisation, the benchmark's other choice. ReGLU squares its input, so under
    batch normalisation's running statistics, eight blocks overflow on the wines.
    """

    width: int = 256
    depth: int = 8
    dropout: float = 0.2

    @linen.compact
    def __call__(self, x: jax.Array, train: bool) -> jax.Array:
        dropout = partial(linen.Dropout, self.dropout, deterministic=not train)
        x = linen.Dense(self.width)(x)
        for _ in range(self.depth):
            values, gates = jnp.split(linen.Dense(4 * self.width)(linen.LayerNorm()(x)), 2, axis=-1)
            x += dropout()(linen.Dense(self.width)(dropout()(values * linen.relu(gates))))
        return linen.Dense(1)(linen.relu(linen.LayerNorm()(x)))
