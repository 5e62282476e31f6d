"""Texts as a few numbers each, without labels or downloads: latent semantic analysis."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse

from adareg.domains.tables.ngrams import UNITS, Ngrams, tf_idf

TOPICS = 256
HALF_WEIGHT_AT = 48  # A few verified rows can pin down only the broad topics, which come first.
MAX_CHARACTERS = 1500
MAX_FITTED_TEXTS = 20_000


def topics(texts: Iterable[str | None]) -> np.ndarray:
    """Unit vectors, from the TF-IDF of words, pairs of words and runs of characters."""
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    cut = np.array([(text or "")[:MAX_CHARACTERS] for text in texts], object)
    fitted = np.random.default_rng(0).permutation(len(cut))[:MAX_FITTED_TEXTS]
    codecs = [Ngrams.fit(cut[fitted], unit) for unit in UNITS]
    terms = sparse.hstack([tf_idf(codec.encode(cut), codec.size) for codec in codecs], "csr")
    *_, axes = randomized_svd(terms[fitted], min(TOPICS, *terms.shape), n_iter=3, random_state=0)
    weights = (1 + 3 * np.arange(len(axes)) / HALF_WEIGHT_AT) ** -0.5
    return normalize(terms @ axes.T * weights).astype(np.float32)


def joined(blocks: Sequence[np.ndarray]) -> np.ndarray:
    """Side by side, with each block counting as much as the others in a distance."""
    return np.hstack([block / max(np.sqrt(block.var(axis=0).sum()), 1e-12) for block in blocks])
