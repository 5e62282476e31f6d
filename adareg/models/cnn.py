"""A small convolutional network that is cheap to train on a CPU."""

import math
from dataclasses import dataclass
from itertools import pairwise

import jax
import jax.numpy as jnp
from flax import nnx

from adareg.models.pixels import convolve, patches, prepare, tiles

LARGEST_GRID = 32  # Larger images are read in patches, so that the blocks cost no more for them.


@dataclass(frozen=True)
class CNNConfig:
    num_outputs: int
    image_shape: tuple[int, int, int]  # Height, width and channels. Other images are converted.
    dropout: float = 0.25
    widths: tuple[int, ...] = (32, 64)
    hidden_width: int = 128
    mean: tuple[float, ...] = (0.5,)
    std: tuple[float, ...] = (0.25,)

    @property
    def feature_width(self) -> int:
        return self.hidden_width

    def __call__(self, rngs: nnx.Rngs) -> "CNN":
        return CNN(self, rngs)


class ConvBlock(nnx.Module):
    """A 3x3 convolution, a 2x2 max pool and a ReLU."""

    def __init__(self, in_width: int, width: int, rngs: nnx.Rngs) -> None:
        self.conv = nnx.Conv(in_width, width, (3, 3), use_bias=False, rngs=rngs)
        self.bias = nnx.Param(jnp.zeros(width))

    def __call__(self, x: jax.Array) -> jax.Array:
        x = convolve(x, self.conv.kernel[...])
        # XLA's own pooling has a slow gradient on a CPU.
        return nnx.relu(tiles(x, 2).max(axis=(2, 4)) + self.bias[None, None, None])


class CNN(nnx.Module):
    """Takes images of shape `(batch, height, width, 1 or 3)`, in 0..1."""

    def __init__(self, config: CNNConfig, rngs: nnx.Rngs) -> None:
        self.config = config
        *sides, channels = config.image_shape
        self.patch_size = math.ceil(max(sides) / LARGEST_GRID)
        if self.patch_size > 1:
            self.stem = nnx.Linear(self.patch_size**2 * channels, config.widths[0], rngs=rngs)
            channels = config.widths[0]
        widths = pairwise((channels, *config.widths))
        self.blocks = nnx.List(ConvBlock(a, b, rngs) for a, b in widths)
        stride = self.patch_size * 2 ** len(config.widths)
        cells = math.prod(math.ceil(side / stride) for side in sides)
        self.grid_dropout = nnx.Dropout(config.dropout, rngs=rngs)
        self.hidden = nnx.Linear(cells * config.widths[-1], config.hidden_width, rngs=rngs)
        self.dropout = nnx.Dropout(config.dropout, rngs=rngs)
        if config.num_outputs:
            self.head = nnx.Linear(config.feature_width, config.num_outputs, rngs=rngs)

    def __call__(self, images: jax.Array) -> jax.Array:
        config = self.config
        x = prepare(images, config.image_shape, config.mean, config.std)
        if self.patch_size > 1:
            x = nnx.relu(self.stem(patches(x, self.patch_size)))
        for block in self.blocks:
            x = block(x)
        features = nnx.relu(self.hidden(jax.lax.collapse(self.grid_dropout(x), 1)))
        return self.head(self.dropout(features)) if config.num_outputs else features
