"""Decodes image files of any size and colour mode into one array."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from typing import IO, TYPE_CHECKING

import numpy as np

from adareg.data import limits
from adareg.data.formats.images import empty_images, fitted_pixels
from adareg.errors import InputError

if TYPE_CHECKING:
    from PIL.Image import Image

# Pillow knows more formats, but hands some of them to other programs.
DECODERS = ("PNG", "JPEG", "GIF", "BMP", "WEBP", "TIFF", "PPM", "AVIF")
GREY_MODES = ("1", "L", "LA", "I", "F")
ORIENTATION, SIDEWAYS = 0x0112, (5, 6, 7, 8)  # In EXIF.
MAX_KEPT_SIDE, DEFAULT_SIDE = 256, 224
MAX_THREADS = 8

# An image's name, and how to open its file.
Encoded = tuple[str, Callable[[], AbstractContextManager[IO[bytes]]]]


def decode_images(
    images: Sequence[Encoded], side: int | None, name: str
) -> tuple[np.ndarray, int | None]:
    """The pixels, and the side to which they were scaled. None if they kept their size."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")  # Of odd metadata, and of sizes we check.
        shapes = np.array([_shape(image) for image in images])
        sizes, channels = shapes[:, :2], int(shapes[:, 2].max())
        if side is None and ((sizes != sizes[0]).any() or sizes.max() > MAX_KEPT_SIDE):
            side = min(DEFAULT_SIDE, int(np.median(sizes.min(axis=1))))
        height, width = (side, side) if side else sizes[0].tolist()
        pixels = empty_images(len(images), height, width, channels, name)

        def decode(row: int) -> None:
            with _opened(images[row]) as image:
                if side:  # A JPEG decodes several times faster at a fraction of its size.
                    image.draft(None, (2 * side, 2 * side))
                pixels[row] = fitted_pixels(_upright_and_opaque(image), height, width, channels)

        with ThreadPoolExecutor(min(MAX_THREADS, os.cpu_count() or 1)) as threads:
            list(threads.map(decode, range(len(images))))
    return pixels, side


def _shape(encoded: Encoded) -> tuple[int, int, int]:
    with _opened(encoded) as image:
        width, height = image.size
        # A PNG is decoded to find its EXIF, unless that comes first. A TIFF's size is turned.
        has_exif = image.format != "TIFF" and "exif" in image.info
        if has_exif and image.getexif().get(ORIENTATION) in SIDEWAYS:
            width, height = height, width
        return height, width, 1 if image.mode.split(";")[0] in GREY_MODES else 3


@contextmanager
def _opened(encoded: Encoded) -> Iterator["Image"]:
    from PIL import Image

    name, open_file = encoded
    too_large = InputError(
        f"{name} has more than the limit of {limits.MAX_IMAGE_PIXELS:,} pixels. Scale it down."
    )
    Image.init()
    with open_file() as file:
        try:
            with Image.open(
                file, formats=[each for each in DECODERS if each in Image.OPEN]
            ) as image:
                if image.width * image.height > limits.MAX_IMAGE_PIXELS:
                    raise Image.DecompressionBombError
                yield image
        except Image.DecompressionBombError:
            raise too_large from None
        except Image.UnidentifiedImageError:
            raise InputError(
                f"{name} is not an image, or is damaged. Remove or replace it."
            ) from None
        except Exception as error:  # Each decoder has its own.
            raise InputError(
                f"{name} is a damaged image ({error}). Remove or replace it."
            ) from None


def _upright_and_opaque(image: "Image") -> "Image":
    from PIL import Image, ImageOps

    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.split(";")[0] in ("I", "F"):  # Pillow would clip these at 255.
        values = np.nan_to_num(np.asarray(image, float))
        white = 65535 if image.mode != "F" else 1 if values.max() <= 1 else 255
        return Image.fromarray((values * (255 / white)).round().clip(0, 255).astype(np.uint8))
    if not image.has_transparency_data:
        return image
    # As a viewer shows it. Hidden pixels hold any colour, often the black of the drawing itself.
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
