"""Encodes categories and free text."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from adareg.io.tables.spelling import comparable
from adareg.tasks.spellings import as_known

MOST_ONE_HOT = 32
MOST_TOKENS = 30_000
# Stored models depend on this pattern. Scripts without spaces get a token for each character.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"(?:[^\W{UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])+|[^\s\"]")


def by_frequency(counts: Counter[str], least: int) -> list[str]:
    common = [token for token, count in counts.items() if count >= least]
    return sorted(common, key=lambda token: (-counts[token], token))[:MOST_TOKENS]


def distinct_labels(labels: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Codes into a list of labels, in which the empty label stands for a missing one."""
    codes, distinct = pd.factorize(labels)
    return codes % (len(distinct) + 1), [*map(comparable, distinct), ""]


@dataclass(frozen=True)
class Categories:
    """One-hot if there are few, and otherwise one token a row."""

    labels: list[str]
    one_hot: bool
    rare: list[str]  # Seen once: a token of their own could only help to memorise a label.

    @classmethod
    def fit(cls, labels: np.ndarray) -> Self:
        codes, distinct = distinct_labels(labels)
        counts: Counter[str] = Counter()
        for label, count in zip(distinct, np.bincount(codes).tolist(), strict=False):
            counts[label] += count
        if len(counts) <= MOST_ONE_HOT:
            return cls(sorted(counts), True, [])
        common = by_frequency(counts, 2)
        return cls(common, False, sorted(counts.keys() - set(common))[:MOST_TOKENS])

    @property
    def width(self) -> int:
        return len(self.labels) if self.one_hot else 0

    @property
    def size(self) -> int:
        return len(self.labels) + 1

    def encode(self, labels: np.ndarray) -> np.ndarray:
        codes, distinct = self._respelled(labels)
        ids = {label: i for i, label in enumerate(self.labels, 1)}
        tokens = np.array([ids.get(label, 0) for label in distinct], np.int32)[codes]
        if self.one_hot:
            return np.eye(self.size, dtype=np.float32)[:, 1:][tokens]
        return tokens[:, None]

    def unseen(self, labels: np.ndarray) -> tuple[list[str], int]:
        """The new labels, and how many rows have one."""
        codes, distinct = self._respelled(labels)
        known = {"", *self.labels, *self.rare}
        is_new = np.array([label not in known for label in distinct])
        return [distinct[i] for i in np.flatnonzero(is_new)], int(is_new[codes].sum())

    def _respelled(self, labels: np.ndarray) -> tuple[np.ndarray, list[str]]:
        codes, distinct = distinct_labels(labels)
        known = filter(None, [*self.labels, *self.rare])
        return codes, as_known(np.array(distinct, object), known).tolist()


def split_words(text: str) -> list[str]:
    return WORD.findall(unicodedata.normalize("NFKC", text).casefold())


@dataclass(frozen=True)
class Words:
    """How models of format 1 read text: the known words of each cell in order, padded with 0."""

    words: list[str]
    length: int

    @property
    def width(self) -> int:
        return 0

    @property
    def size(self) -> int:
        return len(self.words) + 1

    def encode(self, texts: np.ndarray) -> np.ndarray:
        codes, distinct = distinct_labels(texts)
        ids = {word: i for i, word in enumerate(self.words, 1)}
        tokens = np.zeros((len(distinct), self.length), np.int32)
        for row, text in zip(tokens, distinct, strict=True):
            known = [ids[word] for word in split_words(text) if word in ids][: self.length]
            row[: len(known)] = known
        return tokens[codes]
