"""Texts by their runs of characters, which survive typos, cuts and additions."""

import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from adareg.domains.tables.vocabulary import split_words
from adareg.faults.neighbours import sample
from adareg.faults.views.base import Views, sketched

RUN_LENGTH = 4
MAX_CHARACTERS = 5000
TEXTS_AT_ONCE = 5000
FITTED_TEXTS = 3000


def text_views(texts: np.ndarray) -> Views:
    """Each text's wording as a unit vector; and its style, which is its rarity and its length.

    Another language, markup and gibberish all consist of runs that few other texts have.
    """
    from sklearn.preprocessing import normalize

    fitted = sample(len(texts), FITTED_TEXTS)
    seen = _runs(texts[fitted]).getnnz(axis=0)
    rarities = np.log(len(fitted) / np.c_[seen + 1, np.maximum(seen, 1)])  # The second: of its own.
    wordings, sums, counts = [], [], []
    for start in range(0, len(texts), TEXTS_AT_ONCE):
        runs = _runs(texts[start : start + TEXTS_AT_ONCE])
        wordings.append(sketched(normalize(runs)))
        sums.append(runs @ rarities)
        counts.append(runs.getnnz(axis=1))
    total, count = np.concatenate(sums), np.concatenate(counts)
    total[fitted, 0] = total[fitted, 1]
    style = np.c_[total[:, 0] / np.maximum(count, 1), np.log1p(count) / 2]
    return Views([np.concatenate(wordings)], [style.astype(np.float32)], ~pd.isna(texts))


def _runs(texts: np.ndarray) -> Any:
    from sklearn.feature_extraction.text import HashingVectorizer

    options = {"alternate_sign": False, "norm": None, "binary": True, "dtype": np.float32}
    hasher = HashingVectorizer(analyzer=_runs_in, n_features=2**18, **options)
    return hasher.transform([text or "" for text in texts])


def _runs_in(text: str) -> list[str]:
    """Without letter case, and without punctuation unless that is all there is."""
    tokens = split_words(text[:MAX_CHARACTERS])
    words = [token for token in tokens if unicodedata.category(token[0])[0] != "P"] or tokens
    spaced = f"  {' '.join(words)} "
    return [spaced[at : at + RUN_LENGTH] for at in range(len(spaced) - RUN_LENGTH + 1)]
