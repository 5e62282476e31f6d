"""Decodes image files of any size and colour mode into one array, at once or on demand."""

import hashlib
import io
import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from adareg.config import ReadOptions
from adareg.errors import InputError
from adareg.io import limits
from adareg.io.formats import deep_images
from adareg.io.formats.images import fitted_pixels, require_room
from adareg.io.pixel_ranges import PixelRange, sampled_rows, sampled_values, warn_of_bytes
from adareg.io.streaming import Array, LazyArray, Workers
from adareg.io.streaming.memory import should_stream

if TYPE_CHECKING:
    from PIL.Image import Image

# Pillow knows more formats, but hands some of them to other programs.
DECODERS = ("PNG", "JPEG", "GIF", "BMP", "WEBP", "TIFF", "PPM", "AVIF")
GREY_MODES = ("1", "L", "LA", "I", "F")
ORIENTATION, SIDEWAYS = 0x0112, (5, 6, 7, 8)  # In EXIF.
MAX_KEPT_SIDE, DEFAULT_SIDE = 256, 224
FILES_PER_TASK = 64
STREAMED_AT_ONCE = 256  # A rough count of the images that a stream holds.

Encoded = tuple[str, bytes]  # An image's name, and the content of its file.


class Decoded(NamedTuple):
    pixels: Array
    side: int | None  # To which they were scaled. None if they kept their size.
    digest: str  # Of the files.
    shown: PixelRange | None  # From black to white in deep images. None if it is their type's.

    @property
    def layout(self) -> dict[str, Any]:
        """The options that read further images alike."""
        options = {"image_size": self.side, "pixel_range": self.shown and str(self.shown)}
        return {name: value for name, value in options.items() if value}

    @property
    def notes(self) -> list[str]:
        if self.shown is None:
            return []
        low, high = self.shown
        return [f"Read {low:.6g} as black and {high:.6g} as white. --pixel-range changes that."]


def decode_images(
    file_of: Callable[[int], Encoded], count: int, name: str, options: ReadOptions
) -> Decoded:
    """Several threads call `file_of` with a row, and go on doing so if the images are streamed."""
    # Of odd metadata, and of sizes we check. Workers outlive any `catch_warnings` here.
    warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")
    warnings.filterwarnings("ignore", r"Image size \(\d+ pixels\) exceeds", module=r"PIL\.")
    workers, side = Workers(options.workers), options.image_size
    shapes, digest = _shapes_and_digest(file_of, count, workers)
    sizes, channels = shapes[:, :2], int(shapes[:, 2].max())
    if side is None and ((sizes != sizes[0]).any() or sizes.max() > MAX_KEPT_SIDE):
        side = min(DEFAULT_SIDE, int(np.median(sizes.min(axis=1))))
    height, width = (side, side) if side else sizes[0].tolist()
    shown = _range_shown(file_of, shapes[:, 3].astype(bool), name, options)

    def decode(rows: np.ndarray) -> np.ndarray:
        pixels = np.empty((len(rows), height, width, channels), np.uint8)
        for position, row in enumerate(rows.tolist()):
            with _opened(encoded := file_of(row)) as image:
                if side:  # A JPEG decodes several times faster at a fraction of its size.
                    image.draft(None, (2 * side, 2 * side))
                upright = _upright_and_opaque(image, encoded[1], shown)
                pixels[position] = fitted_pixels(upright, height, width, channels)
        return pixels

    shape = (count, height, width, channels)
    lazy = LazyArray(decode, shape, np.dtype(np.uint8), workers)
    if should_stream(math.prod(shape), options.stream):
        held = (min(count, STREAMED_AT_ONCE), height, width, channels)
        require_room(held, name, "Give a smaller --image-size.")
        return Decoded(lazy, side, digest, shown)
    require_room(shape, name, "Give --stream, a smaller --image-size, or fewer images.")
    return Decoded(lazy.loaded(), side, digest, shown)


def _range_shown(
    file_of: Callable[[int], Encoded], are_deep: np.ndarray, name: str, options: ReadOptions
) -> PixelRange | None:
    def sample(row: int) -> np.ndarray:
        with _opened(encoded := file_of(row)) as image:
            return sampled_values(
                np.atleast_3d(deep_images.deep_values(image, encoded[1]))[..., :3]
            )

    if not are_deep.any():
        warn_of_bytes(PixelRange.parse(options.pixel_range), name)
        return None
    rows = np.flatnonzero(are_deep)[sampled_rows(are_deep.sum())].tolist()
    return deep_images.chosen_range(map(sample, rows), all(are_deep), options.pixel_range, name)


def _shapes_and_digest(
    file_of: Callable[[int], Encoded], count: int, workers: Workers
) -> tuple[np.ndarray, str]:
    shapes, digests = np.empty((count, 4), int), np.empty(count, "V32")

    def look_at(start: int) -> None:
        for row in range(start, min(start + FILES_PER_TASK, count)):
            encoded = file_of(row)
            shapes[row], digests[row] = _shape(encoded), hashlib.sha256(encoded[1]).digest()

    workers.each(look_at, range(0, count, FILES_PER_TASK))
    return shapes, hashlib.sha256(digests.tobytes()).hexdigest()


def _shape(encoded: Encoded) -> tuple[int, int, int, bool]:
    """Height, width, channels, and whether a channel has more than 8 bits."""
    with _opened(encoded) as image:
        (width, height), is_deep = image.size, deep_images.is_deep(image)
        # A PNG is decoded to find its EXIF, unless that comes first. A TIFF's size is turned.
        has_exif = image.format != "TIFF" and "exif" in image.info
        if has_exif and image.getexif().get(ORIENTATION) in SIDEWAYS:
            width, height = height, width
        return height, width, 1 if image.mode.split(";")[0] in GREY_MODES else 3, is_deep


@contextmanager
def _opened(encoded: Encoded) -> Iterator["Image"]:
    from PIL import Image

    name, content = encoded
    Image.init()
    formats = [each for each in DECODERS if each in Image.OPEN]
    try:
        with Image.open(io.BytesIO(content), formats=formats) as image:
            if image.width * image.height > limits.MAX_IMAGE_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        raise InputError(
            f"{name} has more than the limit of {limits.MAX_IMAGE_PIXELS:,} pixels. Scale it down."
        ) from None
    except Image.UnidentifiedImageError:
        raise InputError(f"{name} is not an image, or is damaged. Remove or replace it.") from None
    except Exception as error:  # Each decoder has its own.
        raise InputError(f"{name} is a damaged image ({error}). Remove or replace it.") from None


def _upright_and_opaque(image: "Image", content: bytes, shown: PixelRange | None) -> "Image":
    from PIL import Image, ImageOps

    if deep_images.is_deep(image):
        values = deep_images.deep_values(image, content)
        image = Image.fromarray(deep_images.as_bytes(values, shown))
    ImageOps.exif_transpose(image, in_place=True)
    if not image.has_transparency_data:
        return image
    # As a viewer shows it. Hidden pixels hold any colour, often the black of the drawing itself.
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
