"""A row's image as PNG. It is always encoded anew, so no file of the user's is ever served."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from adareg.io import Source
from adareg.io.pictures import Scale, image_scale

MAX_SIDE = 768


@dataclass(frozen=True)
class Images:
    source: Source
    scale: Scale

    @classmethod
    def of(cls, source: Source) -> Self | None:
        scale = None if source.array is None else image_scale(source.array)
        return None if scale is None else cls(source, scale)

    def png(self, row: int, side: int = MAX_SIDE) -> bytes:
        """From its file if that is at hand, since the run's own copy may be far smaller."""
        from PIL import Image, ImageOps

        assert self.source.array is not None
        table, image = self.source.table, None
        if table.layout["format"] == "images":
            path = Path(self.source.name.rsplit("@", 1)[0], table.cells["file"][row])
            if path.is_file():
                with Image.open(path) as file:
                    if file.mode in ("RGB", "L", "P", "CMYK"):  # Others need the reader's scaling.
                        file.draft("RGB", (side, side))
                        image = ImageOps.exif_transpose(file).convert("RGB")
        if image is None:
            (pixels,) = self.scale.applied(self.source.array[np.array([row])])
            image = Image.fromarray(np.uint8(255 * np.broadcast_to(pixels, (*pixels.shape[:2], 3))))
        image.thumbnail((side, side))
        image.save(buffer := io.BytesIO(), "png", compress_level=1)
        return buffer.getvalue()
