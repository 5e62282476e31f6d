"""Thumbnails of examples that are images."""

import base64
import io
import math

import numpy as np
from matplotlib.image import imsave

from adareg.io.pictures import image_scale
from adareg.io.streaming import Array

MAX_SIDE = 96


def thumbnails(array: Array, rows: np.ndarray) -> list[str] | None:
    """PNG data URLs for these rows, or None if the array does not hold images."""
    if (scale := image_scale(array)) is None:
        return None
    images = scale.applied(array[rows])
    stride = math.ceil(max(images.shape[1:3]) / MAX_SIDE)
    return [_url(image) for image in images[:, ::stride, ::stride]]


def _url(image: np.ndarray) -> str:
    buffer = io.BytesIO()
    colours = np.broadcast_to(image, (*image.shape[:2], 3))
    imsave(buffer, np.ascontiguousarray(colours), format="png")
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
