"""Free text as two bags of n-grams: words with their pairs, and runs of characters.

Runs need no word breaks, so they serve scripts without spaces, and they survive inflections and
typing errors. Stored models depend on how a text is cut up here.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy import sparse

from adareg.domains.tables.vocabulary import distinct_labels, split_words

UNITS = ("words", "characters")
RUN_LENGTHS = (2, 3, 4, 5)
MOST_TERMS = 50_000
MOST_TERMS_PER_CELL = 768
MAX_FITTED_TEXTS = 50_000
TEXTS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Ngrams:
    """The distinct known terms of each cell, padded with 0. A long text keeps its rarest."""

    unit: str
    terms: list[str]  # The commonest first.
    length: int

    @classmethod
    def fit(cls, texts: np.ndarray, unit: str) -> Self:
        sample = np.random.default_rng(0).permutation(len(texts))[:MAX_FITTED_TEXTS]
        counts, terms = count_terms([text for text in texts[sample] if text], unit)
        seen = counts.getnnz(axis=0)
        # A term of one row could only help to memorise that row's label.
        kept = np.argsort(-seen, kind="stable")[: min(np.sum(seen > 1), MOST_TERMS)]
        usual = np.quantile(np.r_[counts[:, kept].getnnz(axis=1), 1], 0.99)
        return cls(unit, terms[kept].tolist(), int(np.clip(np.ceil(usual), 1, MOST_TERMS_PER_CELL)))

    @property
    def width(self) -> int:
        return 0

    @property
    def size(self) -> int:
        return len(self.terms) + 1

    def encode(self, texts: np.ndarray) -> np.ndarray:
        codes, distinct = distinct_labels(texts)
        tokens = np.zeros((len(distinct), self.length), np.int32)
        for start in range(0, len(distinct), TEXTS_AT_ONCE):
            counts, _ = count_terms(distinct[start : start + TEXTS_AT_ONCE], self.unit, self.terms)
            counts.sort_indices()
            rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
            places = counts.indptr[rows + 1] - 1 - np.arange(counts.nnz)
            fits = places < self.length
            tokens[start + rows[fits], places[fits]] = counts.indices[fits] + 1
        return tokens[codes]


def count_terms(
    texts: Sequence[str], unit: str, terms: Sequence[str] | None = None
) -> tuple[sparse.csr_matrix, np.ndarray]:
    """A count for each text and term, and the terms. By default, those are all that occur."""
    if unit == "words":
        return _counts(texts, _words_and_pairs, terms)
    # Each distinct stretch between spaces is cut up once.
    by_chunk, chunks = _counts(texts, _chunks, None)
    runs, found = _counts(chunks.tolist(), _runs_in, terms)
    return by_chunk @ runs, found


def tf_idf(tokens: np.ndarray, size: int) -> sparse.csr_matrix:
    """A bag's `(rows, length)` tokens as sparse unit vectors, in which rare ones weigh more."""
    from sklearn.feature_extraction.text import TfidfTransformer

    present = tokens > 0
    parts = np.ones(present.sum(), np.float32), tokens[present], np.r_[0, present.sum(1).cumsum()]
    return TfidfTransformer().fit_transform(sparse.csr_matrix(parts, (len(tokens), size)))


def _counts(texts: Sequence[str], cut: Any, terms: Sequence[str] | None) -> tuple[Any, np.ndarray]:
    from sklearn.feature_extraction.text import CountVectorizer

    if not (any(map(cut, texts)) if terms is None else terms):  # scikit-learn would refuse.
        return sparse.csr_matrix((len(texts), 0), dtype=np.float32), np.array([], object)
    counter = CountVectorizer(analyzer=cut, vocabulary=terms, lowercase=False, dtype=np.float32)
    return counter.fit_transform(texts), counter.get_feature_names_out()


def _words_and_pairs(text: str) -> list[str]:
    words = split_words(text)
    return [*words, *map(" ".join, pairwise(["^", *words] if words else []))]


def _chunks(text: str) -> list[str]:
    return unicodedata.normalize("NFKC", text).casefold().split()


def _runs_in(chunk: str) -> list[str]:
    chunk = f" {chunk} "
    return [chunk[at : at + size] for size in RUN_LENGTHS for at in range(len(chunk) - size + 1)]
