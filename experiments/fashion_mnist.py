"""Fashion-MNIST (Xiao, Rasul and Vollgraf, 2017), from its four IDX files."""

import gzip
import os
from pathlib import Path

import numpy as np

from adareg.errors import InputError

FOLDER = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))


def load(split: str, count: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The first `count` images, as 0 to 255, and labels of the split "train" or "t10k"."""
    images = _read(f"{split}-images-idx3-ubyte.gz", header=16).reshape(-1, 28, 28)
    return images[:count], _read(f"{split}-labels-idx1-ubyte.gz", header=8)[:count].astype(int)


def _read(name: str, header: int) -> np.ndarray:
    if not (FOLDER / name).exists():
        raise InputError(
            f"{FOLDER / name} is missing. Install Debian's dataset-fashion-mnist, "
            "or set FASHION_MNIST to a folder with the four IDX files."
        )
    return np.frombuffer(gzip.decompress((FOLDER / name).read_bytes()), np.uint8, offset=header)
