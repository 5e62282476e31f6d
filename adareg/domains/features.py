"""Runs a frozen network over examples: once for each distinct one, unless the cache has it."""

from functools import cache
from typing import Any

import jax
import numpy as np

from adareg.batching import Batcher, Sequences, as_batcher
from adareg.batching.packing import PACK_LENGTH, Packs
from adareg.caching import features_folder
from adareg.domains.feature_cache import FeatureCache, content_keys
from adareg.networks import Weights, as_network, predict, variables_from

MIN_CACHED_ROWS = 32  # Fewer are computed about as quickly as the weights are hashed.
UNITS_PER_FILE = 4096  # An interruption loses no more than these.


def frozen_features(config: Any, weights: Weights, inputs: Any, title: str | None) -> np.ndarray:
    batcher, network, folder = as_batcher(inputs), as_network(config), features_folder()
    variables = cache(lambda: jax.device_put(variables_from(network, weights)))

    def computed(rows: np.ndarray, title: str | None) -> np.ndarray:
        return predict(network, variables(), _packed(batcher, rows), rows, title=title)

    # Processes that train together must agree to the last bit, whatever each has cached.
    if folder is None or batcher.num_rows < MIN_CACHED_ROWS or jax.process_count() > 1:
        return computed(np.arange(batcher.num_rows), title)

    kept = FeatureCache(folder, config, weights)
    keys, firsts, copies = np.unique(content_keys(batcher), return_index=True, return_inverse=True)
    parts = list(kept.find(keys))
    missing = np.setdiff1d(np.arange(len(keys)), np.concatenate([[], *(at for at, _ in parts)]))
    if len(missing):
        files = (
            np.unique(batcher.unit_of(firsts[missing]), return_inverse=True)[1] // UNITS_PER_FILE
        )
        for file in range(count := files.max() + 1):
            own = missing[files == file]
            shown = f"{title}, {file + 1} of {count}" if title and count > 1 else title
            parts.append((own, computed(firsts[own], shown)))
            kept.add(keys[own], parts[-1][1])
    features = np.empty((len(keys), parts[0][1].shape[1]), np.float32)
    while parts:
        at, found = parts.pop()
        features[at] = found
    return features[copies]


def _packed(batcher: Batcher, rows: np.ndarray) -> Batcher:
    """Texts, unless some are too long. A tagger's windows, which are a subclass, stay apart."""
    if type(batcher) is Sequences and len(rows) and batcher.lengths[rows].max() <= PACK_LENGTH:
        return Packs.of(batcher, rows)
    return batcher
