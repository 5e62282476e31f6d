"""Images by their thumbnails and their texture, which need no network."""

from collections.abc import Iterable

import numpy as np

from adareg.domains.tables.embedding import joined
from adareg.faults.views.base import Views

SIDE = 8
TEXTURE_SIDE = 32
MIN_CONTRAST = 0.02  # Of the range. The grain of a blank image is not blown up beyond this.
DARK = 0.003


def image_views(blocks: Iterable[np.ndarray]) -> Views:
    """Each block is (count, height, width, channels), from 0 to 1. The first sets the channels."""
    parts = [(_shrunk(block, SIDE), _texture(block)) for block in blocks]
    small, textures = zip(*parts, strict=True)
    channels = small[0].shape[-1]
    thumbnails = np.concatenate([_with_channels(each, channels) for each in small])
    looks = joined([thumbnails.reshape(len(thumbnails), -1), np.concatenate(textures)])
    return Views([_shapes(thumbnails)], [looks], np.ones(len(looks), bool))


def _shrunk(images: np.ndarray, side: int) -> np.ndarray:
    """Squares, by a triangular filter, which makes a small shift a small change."""
    down, across = (_filter(size, side) for size in images.shape[1:3])
    return np.moveaxis(down @ np.moveaxis(images, 3, 1) @ across.T, 1, 3).astype(np.float32)


def _filter(size: int, side: int) -> np.ndarray:
    offsets = (np.arange(size) + 0.5) / size - (np.arange(side)[:, None] + 0.5) / side
    weights = np.maximum(1 - np.abs(offsets) * min(side, size), 0)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def _with_channels(images: np.ndarray, channels: int) -> np.ndarray:
    if images.shape[-1] == channels:
        return images
    return images.mean(axis=-1, keepdims=True).repeat(channels, axis=-1)


def _shapes(thumbnails: np.ndarray) -> np.ndarray:
    """The same at any brightness and contrast, and in a mirror."""
    centred = thumbnails - thumbnails.mean(axis=(1, 2, 3), keepdims=True)
    centred /= np.maximum(centred.std(axis=(1, 2, 3), keepdims=True), MIN_CONTRAST)
    left, right = centred[:, :, : SIDE // 2], centred[:, :, : SIDE // 2 - 1 : -1]
    return np.concatenate([left + right, np.abs(left - right)], axis=1).reshape(len(left), -1)


def _texture(images: np.ndarray) -> np.ndarray:
    """Brightness, contrast, colourfulness, and sharpness in two directions at three scales."""
    stride = max(min(images.shape[1:3]) // TEXTURE_SIDE, 1)
    images = images[:, ::stride, ::stride]
    grey, axes = images.mean(axis=3), (1, 2)
    edges = [
        np.abs(np.diff(grey[:, ::step, ::step], axis=axis)).mean(axis=axes)
        for step in (1, 2, 4)
        for axis in axes
        if min(grey.shape[1:]) > step
    ]
    edges += edges[-1:] * (6 - len(edges))
    colour = np.abs(images - grey[..., None]).mean(axis=(1, 2, 3)) + MIN_CONTRAST
    logs = np.log(np.stack([*edges, grey.std(axis=axes), colour], axis=1) + DARK)
    return np.c_[4 * grey.mean(axis=axes), logs].astype(np.float32)
