"""Texts as a few numbers each, without labels or downloads: latent semantic analysis."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
from scipy import sparse

from adareg.domains.tables.vocabulary import split_words

TOPICS = 256
HALF_WEIGHT_AT = 48  # A few verified rows can pin down only the broad topics, which come first.
MAX_CHARACTERS = 1500
MAX_FITTED_TEXTS = 20_000
MAX_TERMS = 100_000


def topics(texts: Iterable[str | None]) -> np.ndarray:
    """Unit vectors, from the TF-IDF of words, pairs of words and runs of characters."""
    from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    cut = np.array([(text or "")[:MAX_CHARACTERS] for text in texts], object)
    fitted = np.random.default_rng(0).permutation(len(cut))[:MAX_FITTED_TEXTS]
    counting = {"alternate_sign": False, "norm": None, "dtype": np.float32, "token_pattern": None}
    blocks = []
    for analyzer in (_words_and_pairs, _runs_of_characters):
        counts = HashingVectorizer(analyzer=analyzer, **counting).transform(cut)
        seen = counts[fitted].getnnz(axis=0)
        common = np.argsort(-seen, kind="stable")[: np.clip(np.sum(seen > 1), 1, MAX_TERMS)]
        blocks.append(TfidfTransformer(sublinear_tf=True).fit_transform(counts[:, common]))
    terms = sparse.hstack(blocks, "csr")
    *_, axes = randomized_svd(terms[fitted], min(TOPICS, *terms.shape), n_iter=3, random_state=0)
    weights = (1 + 3 * np.arange(len(axes)) / HALF_WEIGHT_AT) ** -0.5
    return normalize(terms @ axes.T * weights).astype(np.float32)


def joined(blocks: Sequence[np.ndarray]) -> np.ndarray:
    """Side by side, with each block counting as much as the others in a distance."""
    return np.hstack([block / max(np.sqrt(block.var(axis=0).sum()), 1e-12) for block in blocks])


def _words_and_pairs(text: str) -> list[str]:
    words = split_words(text)
    return [*words, *map(" ".join, pairwise(words))]


def _runs_of_characters(text: str) -> list[str]:
    return [run for word in split_words(text) for run in _runs_in(word)]


@lru_cache(100_000)
def _runs_in(word: str) -> list[str]:
    word = f" {word} "
    return [word[at : at + size] for size in (3, 4, 5) for at in range(len(word) - size + 1)]
