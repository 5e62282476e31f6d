"""A frozen network's outputs on disk, found again by the content of each example."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd

from adareg import models
from adareg.batching import Batcher
from adareg.batching.residence import host_batches
from adareg.errors import InputError
from adareg.files import read_arrays, write_arrays
from adareg.networks import Weights

MAX_BYTES = 2 * 2**30
LEAST_BYTES = 2**20  # A file counts as at least this large, which bounds their number.
KIND, VERSION = "adareg features", 1
UNITS_AT_ONCE = 64


class FeatureCache:
    """One network's files in a folder that all share. A file never changes, so needs no lock."""

    def __init__(self, folder: Path, config: Any, weights: Weights) -> None:
        self.folder, self.prefix = folder, _network_digest(config, weights)

    def find(self, keys: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The places in `keys` that each file knows, and their features."""
        from safetensors import SafetensorError, safe_open

        for path in sorted(self.folder.glob(f"{self.prefix}-*")):
            # A file that is damaged, or that another process has just removed, is only a miss.
            with suppress(OSError, SafetensorError, InputError):
                with safe_open(path, "numpy") as file:
                    own = pd.Index(file.get_tensor("keys"))
                if own.isin(keys).any():
                    features = read_arrays(path, KIND, VERSION)[0]["features"]
                    path.touch()
                    places = own.get_indexer(pd.Index(keys))
                    yield np.flatnonzero(places >= 0), features[places[places >= 0]]

    def add(self, keys: np.ndarray, features: np.ndarray) -> None:
        """`keys` are distinct. A full disk must not stop a run that could do without."""
        with suppress(OSError):
            path = self.folder / f"{self.prefix}-{uuid.uuid4().hex}.safetensors"
            write_arrays(path, {"keys": keys, "features": features}, KIND, VERSION)
            self._drop_least_recently_used()

    def _drop_least_recently_used(self) -> None:
        total = 0
        for entry in sorted(os.scandir(self.folder), key=lambda each: -each.stat().st_mtime_ns):
            total += max(entry.stat().st_size, LEAST_BYTES)
            if total > MAX_BYTES:
                Path(entry).unlink(missing_ok=True)


def content_keys(batcher: Batcher) -> np.ndarray:
    """For each row, 64 bits that depend on what the network sees, and on the row's place in it."""
    keys, units = np.zeros(batcher.num_rows, np.uint64), batcher.units(np.arange(batcher.num_rows))
    batches = np.resize(units, (-(-len(units) // UNITS_AT_ONCE), UNITS_AT_ONCE)).astype(np.int32)
    with closing(host_batches(batcher, batches, batcher.sizes(batches))) as gathered:
        for batch in gathered:
            leaves = jax.tree.leaves(batch.inputs)
            present = batch.inputs.get("present") if isinstance(batch.inputs, dict) else None
            for slot, rows in enumerate(batch.rows):
                own = [
                    leaf[slot] if present is None else leaf[slot, present[slot]] for leaf in leaves
                ]
                places = np.arange(1) if batch.where is None else np.flatnonzero(batch.where[slot])
                keys[np.ravel(rows)[places]] = _key(own) + places.astype(np.uint64)
    return keys


def _key(arrays: list[np.ndarray]) -> np.uint64:
    digest = hashlib.sha256(repr([each.shape for each in arrays]).encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return np.uint64(int.from_bytes(digest.digest()[:8]))


def _network_digest(config: Any, weights: Weights) -> str:
    """It covers the layers' code too, so that no release reads what another computed wrongly."""
    rounding = jax.default_backend(), jax.config.values["jax_default_matmul_precision"]
    digest = hashlib.sha256(repr((config, rounding)).encode())
    for path in sorted(Path(models.__file__).parent.glob("*.py")):
        digest.update(path.read_bytes())
    for name in sorted(weights):
        digest.update(np.ascontiguousarray(weights[name]).data)
    return digest.hexdigest()[:32]
