"""Images with more than 8 bits a channel, such as scans, and their way down to bytes."""

import io
import re
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from adareg.io.pixel_ranges import PixelRange, warn_of_bytes

if TYPE_CHECKING:
    from PIL.Image import Image

SIXTEEN_BITS = 65535
DEEP_COLOUR = re.compile(r"(RGB[AX]?;16)([BLN])")  # Among Pillow's raw modes.
OTHER_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}


def is_deep(image: "Image") -> bool:
    """Of an image that is not loaded yet."""
    return _is_deep_grey(image) or any(DEEP_COLOUR.fullmatch(_raw_mode(t)) for t in image.tile)  # type: ignore[attr-defined]


def deep_values(image: "Image", content: bytes) -> np.ndarray:
    """Upright, and with any alpha channel last."""
    from PIL import Image, ImageOps

    values = np.asarray(ImageOps.exif_transpose(image))
    if _is_deep_grey(image):
        return values
    # Pillow keeps the high bytes of colours. Told the other byte order, it keeps the low ones.
    with Image.open(io.BytesIO(content), formats=[str(image.format)]) as again:
        again.tile = list(map(_in_other_order, again.tile))
        return 256 * values.astype(np.uint16) + np.asarray(ImageOps.exif_transpose(again))


def as_bytes(values: np.ndarray, shown: PixelRange | None) -> np.ndarray:
    """Without a range, it is that of the type. Stored runs depend on those."""
    if values.ndim == 2:
        return (shown or _of_type(values)).as_bytes(values)
    pixels = (values >> 8).astype(np.uint8)
    if shown:
        pixels[..., :3] = shown.as_bytes(values[..., :3])
    return pixels


def chosen_range(
    samples: Iterable[np.ndarray], are_all_deep: bool, given: str | None, name: str
) -> PixelRange | None:
    """The one range for a set's deep images, from samples of their values. None is their type's."""
    values, shown = np.concatenate(list(samples)), PixelRange.parse(given)
    found = PixelRange.of_values(values)
    if given is None and found.width:
        shown = found.customary(*((1, 255) if values.dtype.kind == "f" else (SIXTEEN_BITS,)))
        shown = None if shown == (0, SIXTEEN_BITS) else shown
    (shown or _of_type(values)).check(found, name)
    if not are_all_deep:
        warn_of_bytes(shown, name)
    return shown


def _of_type(values: np.ndarray) -> PixelRange:
    if values.dtype.kind != "f":
        return PixelRange(0, SIXTEEN_BITS)
    return PixelRange(0, 1 if np.nan_to_num(values).max() <= 1 else 255)


def _is_deep_grey(image: "Image") -> bool:
    return image.mode.split(";")[0] in ("I", "F")


def _raw_mode(tile: Any) -> str:
    arguments = tile[3]
    return str(arguments[0] if isinstance(arguments, tuple) and arguments else arguments)


def _in_other_order(tile: Any) -> Any:
    mode = DEEP_COLOUR.sub(lambda match: match[1] + OTHER_ORDER[match[2]], _raw_mode(tile))
    arguments = (mode, *tile[3][1:]) if isinstance(tile[3], tuple) else mode
    return getattr(tile, "_make", tuple)((*tile[:3], arguments))
