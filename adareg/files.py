"""Atomic writes, and fingerprints that tie stored results to their data."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yields a path to write, which replaces `path` only if the block succeeds."""
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with atomic_path(path) as draft:
        draft.write_bytes(content)


def write_json(path: Path, value: Any) -> None:
    """Writes strict JSON, which has no NaN."""
    text = json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False)
    write_bytes(path, f"{text}\n".encode())


def fingerprint(arrays: Iterable[ArrayLike]) -> str:
    """A digest of the values, shapes and order of numeric arrays, whatever their dtypes."""
    digest = hashlib.sha256()
    for array in map(np.asarray, arrays):
        digest.update(repr(array.shape).encode())
        flat = array.reshape(-1)
        for start in range(0, flat.size, 2**20):
            block = flat[start : start + 2**20].astype("<f8") + 0.0  # -0.0 becomes 0.0.
            block[np.isnan(block)] = np.nan  # NaN has many bit patterns.
            digest.update(block.tobytes())
    return digest.hexdigest()
