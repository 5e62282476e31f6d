"""Prepares images on the device, and cuts them up for the image networks."""

from itertools import product

import jax
import jax.numpy as jnp

from adareg.errors import InputError

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
LUMA = (0.299, 0.587, 0.114)  # ITU-R 601, as Pillow turns colour to grey.


def prepare(
    images: jax.Array,
    shape: tuple[int | None, int | None, int],
    mean: tuple[float, ...],
    std: tuple[float, ...],
) -> jax.Array:
    """Brings grey or colour images in 0..1 to `(height, width, channels)`, and standardises them.

    A side of None is left as it is. `mean` and `std` hold one value, or one for each channel.
    """
    if images.ndim != 4 or images.shape[-1] not in (1, 3):
        raise InputError(
            f"Images need the shape (batch, height, width, 1 or 3), not {images.shape}. "
            "Put the channels last, and drop any alpha channel."
        )
    if not jnp.issubdtype(images.dtype, jnp.floating):
        raise InputError(f"Pixels must be floats in 0..1, not {images.dtype}. Divide them by 255.")
    height, width, channels = shape
    if images.shape[-1] > channels:
        images = jnp.sum(images * _per_channel(LUMA), axis=-1, keepdims=True)
    size = (len(images), height or images.shape[1], width or images.shape[2])
    if size != images.shape[:3]:
        images = jax.image.resize(images, (*size, images.shape[-1]), "cubic")
    images = jnp.broadcast_to(images, (*size, channels))
    return (images - _per_channel(mean)) / _per_channel(std)


def tiles(images: jax.Array, side: int) -> jax.Array:
    """Cuts images into squares: `(batch, rows, side, columns, side, channels)`.

    Edge pixels are repeated to fill the last row and column.
    """
    batch, height, width, channels = images.shape
    rows, columns = -(-height // side), -(-width // side)
    margins = ((0, 0), (0, -height % side), (0, -width % side), (0, 0))
    return jnp.pad(images, margins, "edge").reshape(batch, rows, side, columns, side, channels)


def patches(images: jax.Array, side: int) -> jax.Array:
    """Each square as a vector: `(batch, rows, columns, side * side * channels)`."""
    return jax.lax.collapse(tiles(images, side).swapaxes(2, 3), 3)


def convolve(images: jax.Array, kernel: jax.Array, stride: int = 1) -> jax.Array:
    """A zero-padded convolution with an odd, square `(size, size, in, out)` kernel.

    It is written as windows times a matrix, whose gradient a CPU finds sooner than XLA's own.
    """
    (batch, height, width, channels), size = images.shape, len(kernel)
    margin = (size // 2, size // 2)
    padded = jnp.pad(images, ((0, 0), margin, margin, (0, 0)))
    strides = (1, stride, stride, 1)
    shifts = [
        jax.lax.slice(padded, (0, i, j, 0), (batch, i + height, j + width, channels), strides)
        for i, j in product(range(size), repeat=2)
    ]
    windows = jnp.concatenate(shifts, axis=-1)
    outputs = jax.lax.collapse(windows, 0, 3) @ jax.lax.collapse(kernel, 0, 3)
    return outputs.reshape(*windows.shape[:3], -1)


def _per_channel(values: tuple[float, ...]) -> jax.Array:
    return jnp.asarray(values, jnp.float32).reshape(1, 1, 1, -1)
