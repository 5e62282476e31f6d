"""Fits a vision transformer's table of positions to another grid of patches."""

import math

import jax
import numpy as np

from adareg.models.vit import DinoConfig, ViTConfig

TORCH_SLOPE = -0.75  # Of PyTorch's bicubic kernel. JAX's and Pillow's have -0.5.


def regridded(positions: np.ndarray, config: ViTConfig) -> np.ndarray:
    """Interpolates the positions of the patches, and keeps that of the class token."""
    old, new = math.isqrt(positions.shape[1] - 1), config.grid_size
    grid = positions[0, 1:].reshape(old, old, -1)
    if isinstance(config, DinoConfig):  # As transformers does in each pass.
        weights = _bicubic(old, new)
        grid = np.einsum("ai,bj,ijk->abk", weights, weights, grid, optimize=True)
    else:
        grid = np.asarray(jax.image.resize(grid, (new, new, grid.shape[-1]), "cubic"))
    return np.concatenate([positions[:, :1], grid.reshape(1, new * new, -1)], axis=1)


def _bicubic(old: int, new: int) -> np.ndarray:
    """The `(new, old)` weights of Keys's kernel, with no antialiasing, and the edges repeated."""
    centres = (np.arange(new)[:, None] + 0.5) * old / new - 0.5
    taps = np.floor(centres).astype(int) + np.arange(-1, 3)
    x, a = np.abs(centres - taps), TORCH_SLOPE
    kernel = np.where(x <= 1, ((a + 2) * x - (a + 3)) * x * x + 1, a * (x - 1) * (x - 2) ** 2)
    return np.einsum("at,ati->ai", kernel, np.eye(old)[taps.clip(0, old - 1)]).astype(np.float32)
