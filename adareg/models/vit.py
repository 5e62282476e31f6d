"""Vision transformers (Dosovitskiy et al., 2021), and DINOv2 (Oquab et al., 2024)."""

from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
from flax import nnx

from adareg.errors import InputError
from adareg.models.dropout import Dropout
from adareg.models.pixels import centre, patches, prepare
from adareg.models.transformer import SMALL_NORMAL, EncoderConfig, encoder_blocks, layer_norm


@dataclass(frozen=True)
class ViTConfig(EncoderConfig):
    patch_size: int = 16
    channels: int = 3
    image_size: int = 224
    mean: tuple[float, ...] = (0.5,)
    std: tuple[float, ...] = (0.5,)

    def __post_init__(self) -> None:
        if self.image_size <= 0 or self.image_size % self.patch_size:
            nearest = max(round(self.image_size / self.patch_size), 1) * self.patch_size
            raise InputError(
                f"This ViT cuts images into patches of {self.patch_size} pixels, so it cannot "
                f"take an image size of {self.image_size}. Use a multiple, such as {nearest}."
            )

    @property
    def grid_size(self) -> int:
        return self.image_size // self.patch_size

    def __call__(self, rngs: nnx.Rngs) -> "ViT":
        return ViT(self, rngs)


@dataclass(frozen=True)
class DinoConfig(ViTConfig):
    zoom: float = 256 / 224  # An image is scaled to this times the size, and its centre is kept.

    @property
    def feature_width(self) -> int:
        return 2 * self.width

    def __call__(self, rngs: nnx.Rngs) -> "Dino":
        return Dino(self, rngs)


VITS = {
    "vit-b16": ViTConfig(1000),
    "vit-l16": ViTConfig(1000, width=1024, depth=24, heads=16, hidden_width=4096),
}


class PatchEmbeddings(nnx.Module):
    """The class token, then the patches row by row, each with its position added."""

    def __init__(self, config: ViTConfig, rngs: nnx.Rngs) -> None:
        self.patch_size, width = config.patch_size, config.width
        self.patches = nnx.Linear(config.patch_size**2 * config.channels, width, rngs=rngs)
        self.class_token = nnx.Param(SMALL_NORMAL(rngs.params(), (1, 1, width)))
        self.positions = nnx.Param(SMALL_NORMAL(rngs.params(), (1, 1 + config.grid_size**2, width)))
        self.dropout = Dropout(config.dropout, rngs=rngs)

    def __call__(self, images: jax.Array) -> jax.Array:
        x = self.patches(jax.lax.collapse(patches(images, self.patch_size), 1, 3))
        first = jnp.broadcast_to(self.class_token[...], x[:, :1].shape)
        return self.dropout(jnp.concatenate([first, x], axis=1) + self.positions[...])


class ViT(nnx.Module):
    """Takes images of shape `(batch, height, width, 1 or 3)`, in 0..1."""

    def __init__(self, config: ViTConfig, rngs: nnx.Rngs, *, layer_scale: bool = False) -> None:
        self.config = config
        self.embeddings = PatchEmbeddings(config, rngs)
        self.blocks = encoder_blocks(config, rngs, norm_first=True, layer_scale=layer_scale)
        self.norm = layer_norm(config.width, config.norm_epsilon, rngs)
        if config.num_outputs:
            self.head = nnx.Linear(
                config.feature_width,
                config.num_outputs,
                dtype=jnp.float32,
                kernel_init=SMALL_NORMAL,
                rngs=rngs,
            )

    def __call__(self, images: jax.Array) -> jax.Array:
        config = self.config
        shape = (config.image_size, config.image_size, config.channels)
        x = self.embeddings(prepare(self.framed(images), shape, config.mean, config.std))
        for block in self.blocks:
            x = block(x)
        features = self.pooled(x)
        return self.head(features) if config.num_outputs else features

    def framed(self, images: jax.Array) -> jax.Array:
        return images

    def pooled(self, states: jax.Array) -> jax.Array:
        return self.norm(states[:, 0])


class Dino(ViT):
    """Its features are the class token and the mean patch, which its own classifiers read."""

    config: DinoConfig

    def __init__(self, config: DinoConfig, rngs: nnx.Rngs) -> None:
        # Its blocks were trained without dropout, and with any they fine-tune far worse.
        super().__init__(replace(config, dropout=0.0), rngs, layer_scale=True)
        self.dropout = Dropout(config.dropout, rngs=rngs)

    def framed(self, images: jax.Array) -> jax.Array:
        side = self.config.image_size
        return centre(images, round(self.config.zoom * side), side)

    def pooled(self, states: jax.Array) -> jax.Array:
        states = self.norm(states)
        return self.dropout(jnp.concatenate([states[:, 0], states[:, 1:].mean(axis=1)], axis=-1))
