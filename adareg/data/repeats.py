"""Finding rows that repeat."""

import hashlib
from collections.abc import Sequence

import numpy as np


def row_keys(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Integers that are equal for rows which are equal in every array."""
    flat = [np.ascontiguousarray(array).reshape(len(array), -1).view(np.uint8) for array in arrays]
    digests = b"".join(
        hashlib.sha256(b"".join(row)).digest()[:16] for row in zip(*flat, strict=True)
    )
    _, first, keys = np.unique(np.frombuffer(digests, "V16"), True, True)
    return first[keys]
