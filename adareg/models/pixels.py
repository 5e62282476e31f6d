"""Prepares images on the device, and cuts them up for the image networks."""

import jax
import jax.numpy as jnp
import numpy as np

from adareg.errors import InputError
from adareg.models.forms import unfused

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
    size = (images.shape[0], height or images.shape[1], width or images.shape[2])
    if size != images.shape[:3]:
        images = jax.image.resize(images, (*size, images.shape[-1]), "cubic")
    images = jnp.broadcast_to(images, (*size, channels))
    return (images - _per_channel(mean)) / _per_channel(std)


def centre(images: jax.Array, scaled: int, side: int) -> jax.Array:
    """Scales images in 0..1 until their shorter side is `scaled`, and keeps a central square."""
    batch, height, width, channels = images.shape
    height, width = (each * scaled // min(height, width) for each in (height, width))
    images = jax.image.resize(images, (batch, height, width, channels), "cubic")
    top, left = (height - side) // 2, (width - side) // 2
    return images[:, top : top + side, left : left + side].clip(0, 1)  # The kernel overshoots.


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


def windows(images: jax.Array, size: int, step: int, margin: int, *, taps_first: bool) -> jax.Array:
    """A square at every `step` pixels, from `margin` before the edge, with zeros outside the image.

    The shape is `(batch, rows, columns, size * size, channels)`, or has the fourth axis first.
    One gather does it, because a CPU is slow to add up the gradients of many slices.
    """
    batch, height, width, channels = images.shape
    down, across = (
        np.arange(0, side, step)[:, None] + np.arange(size) - margin for side in (height, width)
    )
    down, across = down[:, None, :, None], across[None, :, None, :]
    is_inside = (down >= 0) & (down < height) & (across >= 0) & (across < width)
    count = batch * height * width
    within = np.where(is_inside, down * width + across, count).astype(np.int32)
    within = within.reshape(1, *within.shape[:2], -1)

    def gathered(pixels: jax.Array) -> jax.Array:
        starts = jnp.arange(0, count, height * width).reshape(-1, 1, 1, 1)
        ids = jnp.minimum(starts + within, count)
        at = pixels.at[jnp.moveaxis(ids, 3, 0) if taps_first else ids]
        return at.get(mode="promise_in_bounds", wrap_negative_indices=False)

    return unfused(gathered, jnp.pad(images.reshape(count, channels), ((0, 1), (0, 0))))


def _per_channel(values: tuple[float, ...]) -> jax.Array:
    return jnp.asarray(values, jnp.float32).reshape(1, 1, 1, -1)
