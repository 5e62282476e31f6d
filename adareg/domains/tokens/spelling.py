"""A token as bags of features: its spelling, its neighbours, and the pattern of capitals."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from adareg.noise.tagged import owners_and_positions
from adareg.tasks.tags.labels import Sentences

MOST_TERMS, MOST_OF_NEIGHBOURS = 30_000, 5_000
EDGE = "\n"  # Stands for the words beyond a sentence's ends.
CASINGS = (0.05, 0.3, 0.6)  # Shares of a sentence's words that start with a capital.


@dataclass(frozen=True)
class SpellingEncoder:
    """Stored models depend on how a word is described here."""

    column: str
    terms: list[str]  # Of the token itself.
    near: list[str]  # Of its neighbours.

    @classmethod
    def fit(cls, column: str, words: np.ndarray) -> Self:
        counts, own, near = Counter[str](words.tolist()), Counter[str](), Counter[str]()
        counts[EDGE] = len(words)
        for word, count in counts.items():
            own.update(dict.fromkeys(_own_terms(word), count))
            near.update(dict.fromkeys(_near_terms(word), count))
        # A term of one token could only help to memorise that token's tag.
        terms = [term for term, count in own.most_common(MOST_TERMS) if count > 1]
        return cls(
            column, terms, [t for t, count in near.most_common(MOST_OF_NEIGHBOURS) if count > 2]
        )

    @property
    def vocabulary_sizes(self) -> tuple[int, ...]:
        near = len(self.near) + 1
        return len(self.terms) + 1, near, near, near, near, 3**3 * (len(CASINGS) + 1) + 1

    def transform(self, sentences: Sentences) -> tuple[np.ndarray, ...]:
        codes, distinct = pd.factorize(sentences.words)
        words, (owners, positions) = [*distinct, EDGE], owners_and_positions(sentences.lengths)
        own, near = (
            _numbered(words, _own_terms, self.terms),
            _numbered(words, _near_terms, self.near),
        )

        def at(offset: int) -> np.ndarray:
            is_within = (positions + offset >= 0) & (positions + offset < sentences.lengths[owners])
            return np.where(is_within, np.roll(codes, -offset), -1)

        # A capital tells little in a headline, and its absence little in a text without any.
        cases = np.array([word[:1].isupper() + word[:1].isalpha() for word in words])
        capitals, letters = (np.bincount(owners, cases[codes] > least) for least in (1, 0))
        casing = np.searchsorted(CASINGS, capitals / np.maximum(letters, 1))[owners]
        pattern = 1 + 27 * casing + 9 * cases[at(-1)] + 3 * cases[codes] + cases[at(1)]
        return (
            own[codes],
            *(near[at(offset)] for offset in (-2, -1, 1, 2)),
            pattern[:, None].astype(np.int32),
        )


def _numbered(
    words: list[str], describe: Callable[[str], list[str]], terms: list[str]
) -> np.ndarray:
    numbers = {term: number for number, term in enumerate(terms, 1)}
    return np.array([[numbers.get(term, 0) for term in describe(word)] for word in words], np.int32)


def _own_terms(word: str) -> list[str]:
    lower = word.casefold()
    affixes = [each for n in (1, 2, 3, 4) for each in (f"{n}<{lower[:n]}", f"{n}>{lower[-n:]}")]
    return [f"={word}", f"~{lower}", f"#{_shape(word)}", f"n{min(len(word), 12)}", *affixes]


def _near_terms(word: str) -> list[str]:
    return [f"~{word.casefold()}", f"#{_shape(word)}", f">{word.casefold()[-3:]}"]


def _shape(word: str) -> str:
    """`Xxx` for London, and `X.dd` for A.380."""
    kinds = (
        "X" if c.isupper() else "x" if c.isalpha() else "d" if c.isdigit() else c for c in word
    )
    return re.sub(r"(?s)(.)\1+", r"\1\1", "".join(kinds))[:8]
