"""Images: their encoder and their networks."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import jax
import numpy as np

from adareg.batching import Batch, Batcher, Rows, Streamed
from adareg.config import Config
from adareg.domains.arrays import Arrays, array_of
from adareg.domains.base import Intake
from adareg.domains.families import Defaults, Family
from adareg.errors import InputError
from adareg.io import Source
from adareg.io.pixel_ranges import PixelRange
from adareg.io.streaming import Array, LazyArray, mapped, value_range
from adareg.models import CNNConfig
from adareg.models.resnet import RESNETS
from adareg.models.vit import VITS
from adareg.tasks import Targets, Task

LARGEST_FOR_CIFAR_STEM = 64
FROM_SCRATCH = Defaults(1e-3, 100, 15, 128, augment=("crop",))
CHANNELS = (1, 3)
MIN_SIDE = 4


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Pixels(Rows):
    """Bytes stay bytes until they are in a batch, which takes a quarter of the memory."""

    def gather(self, units: Any, size: int) -> Batch:
        return Batch(_from_bytes(self.arrays[units]), units)


def _from_bytes(pixels: Any) -> Any:
    # The compiler turns a division into this product. So the host rounds as a device does.
    return pixels.astype(np.float32) * np.float32(1 / 255)


@dataclass(frozen=True)
class ImageEncoder:
    """Gives `(batch, height, width, channels)`, with the values from `low` to `high` as 0 to 1."""

    shape: list[int]
    low: float
    high: float
    clips: bool = False  # Training had strays beyond them, such as a marker of no data.

    @classmethod
    def fit(cls, array: Array, rows: np.ndarray, name: str, are_bytes: bool = False) -> Self:
        shape = list(mapped(array, partial(_channels_last, name=name)).shape[1:])
        if are_bytes:
            return cls(shape, 0.0, 255.0)
        usual = PixelRange.of_array(array, rows)
        return cls(shape, *usual.customary(1, 255), usual != value_range(array, rows))

    def transform(self, array: Array, name: str, are_bytes: bool) -> Batcher:
        """`are_bytes` says that the values go from 0 to 255, whatever training's did."""
        from adareg.io.formats.images import fitted

        images = mapped(array, partial(_channels_last, name=name))
        if not are_bytes and (images.dtype != np.uint8 or (self.low, self.high) != (0, 255)):
            images = mapped(images, self._scaled)
            if list(images.shape[1:]) == self.shape:
                return Streamed(images) if isinstance(images, LazyArray) else Rows(images)
            images = mapped(images, lambda x: np.round(255 * x.clip(0, 1)).astype(np.uint8))
        images = mapped(images, lambda pixels: fitted(pixels, *self.shape))
        if isinstance(images, LazyArray):
            return Streamed(images, finish=_from_bytes)
        return Pixels(images)

    def _scaled(self, images: np.ndarray) -> np.ndarray:
        scaled = np.nan_to_num((images.astype(np.float32) - self.low) / (self.high - self.low))
        return scaled.clip(0, 1) if self.clips else scaled

    def differences(self, array: Array, name: str) -> list[str]:
        """Signs that an array of new images is stored in another way than that of training."""
        advice, (height, width, _) = "Scale the images as in training.", self.shape
        found = PixelRange(self.low, self.high).misfit(PixelRange.of_array(array), name, advice)
        if height != width and _channels_last(array[np.zeros(1, int)], name).shape[1:3] == (
            width,
            height,
        ):
            found.append(
                f"{name} has images {width} high and {height} wide, but the model was trained on "
                "the reverse, so they are cropped. If their axes are swapped, swap them back."
            )
        return found


class Images(Arrays):
    name, encoder_type, is_dense = "images", ImageEncoder, False
    networks: ClassVar = {
        "cnn": Defaults(1e-3, 30, 5, None, largest_batch=128),
        **{name + stem: FROM_SCRATCH for name in RESNETS for stem in ("", "-cifar", "-imagenet")},
        **dict.fromkeys(VITS, FROM_SCRATCH._replace(learning_rate=1e-4)),
    }
    uses = ("augment", "image_size")
    content, suited = "images", "cnn, resnet18, mlp, or a pretrained model such as resnet18.a1_in1k"

    @classmethod
    def holds(cls, source: Source) -> bool:
        return source.are_images

    @classmethod
    def takes(cls, source: Source, family: Family) -> bool:
        if family.own is not None:
            return source.are_images
        sees = family.name in cls.networks or (family.pretrained and not family.reads_text)
        return source.array is not None and bool(sees)

    @classmethod
    def fit(cls, intake: Intake, task: Task, rows: np.ndarray) -> Self:
        source = intake.source
        return cls(ImageEncoder.fit(array_of(source), rows, source.name, source.are_images))

    def encode(self, source: Source, targets: Targets | None = None, progress: bool = False) -> Any:
        return self.encoder.transform(array_of(source), source.name, source.are_images)

    def remarks(self, source: Source) -> list[str]:
        return [] if source.are_images else self.encoder.differences(array_of(source), source.name)

    def network(self, family: Family, task: Task, config: Config) -> Any:
        (height, width, channels), side = self.encoder.shape, config.reading.image_size
        height, width = side or height, side or width
        if family.name == "cnn":
            cnn = CNNConfig(task.num_outputs, (height, width, channels))
            return replace(cnn, widths=config.model.hidden or cnn.widths)
        if config.model.hidden:
            raise InputError(f"The model {family.name} has no use for --hidden. Leave it out.")
        if vit := VITS.get(family.name):
            return replace(vit, num_outputs=task.num_outputs, image_size=side or vit.image_size)
        name, _, given = family.name.partition("-")
        is_small = max(height, width) <= LARGEST_FOR_CIFAR_STEM
        stem: Any = given or ("cifar" if is_small else "imagenet")
        return replace(RESNETS[name], num_outputs=task.num_outputs, stem=stem, image_size=side)


def _channels_last(array: np.ndarray, name: str) -> np.ndarray:
    images = array[..., None] if array.ndim == 3 else array
    if images.ndim == 4 and images.shape[3] not in CHANNELS:
        images = np.moveaxis(images, 1, 3)
    if images.ndim != 4 or images.shape[3] not in CHANNELS or min(images.shape[1:3]) < MIN_SIDE:
        raise InputError(
            f"{name}: this model takes images, but the examples have shape {array.shape[1:]}. "
            "Give (height, width), with 1 or 3 channels before or after if any, or use --model mlp."
        )
    return images
