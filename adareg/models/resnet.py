"""Residual networks (He et al., 2016), in the form that torchvision and timm give them."""

from dataclasses import dataclass
from typing import Literal

import jax
import jax.numpy as jnp
from flax import nnx

from adareg.errors import InputError
from adareg.models.convolution import Conv
from adareg.models.dropout import Dropout
from adareg.models.forms import HasForms, layer_list
from adareg.models.normalisation import BatchNorm
from adareg.models.pixels import IMAGENET_MEAN, IMAGENET_STD, prepare, windows
from adareg.models.pooling import largest


@dataclass(frozen=True)
class ResNetConfig:
    num_outputs: int
    depths: tuple[int, ...] = (2, 2, 2, 2)  # Blocks in each stage.
    widths: tuple[int, ...] = (64, 128, 256, 512)  # Channels that each stage puts out.
    bottleneck: bool = False
    stem: Literal["cifar", "imagenet"] = "imagenet"  # The second shrinks each side fourfold.
    stem_width: int = 64
    dropout: float = 0.1
    channels: int = 3
    image_size: int | None = None
    mean: tuple[float, ...] = IMAGENET_MEAN
    std: tuple[float, ...] = IMAGENET_STD

    def __post_init__(self) -> None:
        if self.stem not in ("cifar", "imagenet"):
            raise InputError(f"A ResNet's stem is 'cifar' or 'imagenet', not {self.stem!r}.")

    @property
    def feature_width(self) -> int:
        return self.widths[-1]

    def __call__(self, rngs: nnx.Rngs) -> "ResNet":
        return ResNet(self, rngs)


RESNETS = {
    "resnet18": ResNetConfig(1000),
    "resnet34": ResNetConfig(1000, depths=(3, 4, 6, 3)),
    "resnet50": ResNetConfig(1000, (3, 4, 6, 3), (256, 512, 1024, 2048), bottleneck=True),
}


class ConvNorm(nnx.Module):
    def __init__(self, in_width: int, width: int, size: int, stride: int, rngs: nnx.Rngs) -> None:
        initial = nnx.initializers.variance_scaling(2.0, "fan_out", "normal")
        self.conv = Conv(in_width, width, size, stride, rngs, kernel_init=initial)
        self.norm = BatchNorm(width, rngs)

    def __call__(self, x: jax.Array) -> jax.Array:
        return self.norm(self.conv(x))


class ResidualBlock(nnx.Module):
    """Dropout comes before the last convolution, as in wide residual networks."""

    def __init__(
        self, config: ResNetConfig, in_width: int, width: int, stride: int, rngs: nnx.Rngs
    ) -> None:
        if config.bottleneck:
            inner = width // 4
            shapes = [(in_width, inner, 1, 1), (inner, inner, 3, stride), (inner, width, 1, 1)]
        else:
            shapes = [(in_width, width, 3, stride), (width, width, 3, 1)]
        self.layers = layer_list(ConvNorm(*shape, rngs) for shape in shapes)
        self.dropout = Dropout(config.dropout, rngs=rngs)
        reshapes = stride > 1 or in_width != width
        self.shortcut = ConvNorm(in_width, width, 1, stride, rngs) if reshapes else None

    def __call__(self, x: jax.Array) -> jax.Array:
        *first, last = self.layers
        shortcut = x if self.shortcut is None else self.shortcut(x)
        for layer in first:
            x = nnx.relu(layer(x))
        return nnx.relu(shortcut + last(self.dropout(x)))


class Stage(nnx.Module):
    """Blocks of one width. Every stage but the first starts by halving the sides."""

    def __init__(self, config: ResNetConfig, index: int, rngs: nnx.Rngs) -> None:
        in_width, width = (config.stem_width, *config.widths)[index : index + 2]
        first = ResidualBlock(config, in_width, width, 2 if index else 1, rngs)
        rest = [
            ResidualBlock(config, width, width, 1, rngs) for _ in range(1, config.depths[index])
        ]
        self.blocks = layer_list([first, *rest])

    def __call__(self, x: jax.Array) -> jax.Array:
        for block in self.blocks:
            x = block(x)
        return x


class ResNet(HasForms):
    """Takes images of shape `(batch, height, width, 1 or 3)`, in 0..1."""

    def __init__(self, config: ResNetConfig, rngs: nnx.Rngs) -> None:
        self.config = config
        size, stride = (7, 2) if config.stem == "imagenet" else (3, 1)
        self.stem = ConvNorm(config.channels, config.stem_width, size, stride, rngs)
        self.stages = layer_list(Stage(config, index, rngs) for index in range(len(config.depths)))
        if config.num_outputs:
            self.dropout = Dropout(config.dropout, rngs=rngs)
            self.head = nnx.Linear(
                config.feature_width, config.num_outputs, dtype=jnp.float32, rngs=rngs
            )

    def __call__(self, images: jax.Array) -> jax.Array:
        config = self.config
        shape = (config.image_size, config.image_size, config.channels)
        x = nnx.relu(self.stem(prepare(images, shape, config.mean, config.std)))
        if config.stem == "imagenet" and self.native:
            x = nnx.max_pool(x, (3, 3), (2, 2), padding=((1, 1), (1, 1)))
        elif config.stem == "imagenet":  # After a ReLU, a margin of zeros changes no maximum.
            x = largest(windows(x, 3, 2, 1, taps_first=True), (0,))
        for stage in self.stages:
            x = stage(x)
        features = x.mean(axis=(1, 2), dtype=jnp.float32)
        return self.head(self.dropout(features)) if config.num_outputs else features
