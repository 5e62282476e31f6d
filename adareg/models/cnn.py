"""A small convolutional network that is cheap to train on a CPU."""

import math
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import jax
import jax.numpy as jnp
from flax import nnx

from adareg.models.convolution import Conv
from adareg.models.dropout import Dropout
from adareg.models.forms import HasForms, layer_list, unfused
from adareg.models.pixels import patches, prepare, tiles
from adareg.models.pooling import largest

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


class ConvBlock(HasForms):
    """A 3x3 convolution, a 2x2 max pool and a ReLU."""

    def __init__(self, in_width: int, width: int, rngs: nnx.Rngs) -> None:
        self.conv = Conv(in_width, width, 3, 1, rngs)
        self.bias = nnx.Param(jnp.zeros(width))

    def __call__(self, x: jax.Array) -> jax.Array:
        if self.native:
            x = nnx.max_pool(self.conv(x), (2, 2), (2, 2), "SAME")
        else:
            x = largest(tiles(self.conv(x), 2), (2, 4))
        return nnx.relu(x + self.bias[None, None, None].astype(x.dtype))


class CNN(HasForms):
    """Takes images of shape `(batch, height, width, 1 or 3)`, in 0..1."""

    def __init__(self, config: CNNConfig, rngs: nnx.Rngs) -> None:
        self.config = config
        *sides, channels = config.image_shape
        self.patch_size = math.ceil(max(sides) / LARGEST_GRID)
        if self.patch_size > 1:
            self.stem = nnx.Linear(self.patch_size**2 * channels, config.widths[0], rngs=rngs)
            channels = config.widths[0]
        widths = pairwise((channels, *config.widths))
        self.blocks = layer_list(ConvBlock(a, b, rngs) for a, b in widths)
        stride = self.patch_size * 2 ** len(config.widths)
        cells = math.prod(math.ceil(side / stride) for side in sides)
        self.grid_dropout = Dropout(config.dropout, rngs=rngs)
        self.hidden = nnx.Linear(cells * config.widths[-1], config.hidden_width, rngs=rngs)
        self.dropout = Dropout(config.dropout, rngs=rngs)
        if config.num_outputs:
            self.head = nnx.Linear(
                config.feature_width, config.num_outputs, dtype=jnp.float32, rngs=rngs
            )

    def __call__(self, images: jax.Array) -> jax.Array:
        config = self.config
        x = prepare(images, config.image_shape, config.mean, config.std)
        if self.patch_size > 1:
            x = nnx.relu(self.stem(patches(x, self.patch_size)))
        for block in self.blocks:
            x = block(x)
        x, flatten = self.grid_dropout(x), partial(jax.lax.collapse, start_dimension=1)
        features = nnx.relu(self.hidden(flatten(x) if self.native else unfused(flatten, x)))
        return self.head(self.dropout(features)) if config.num_outputs else features
