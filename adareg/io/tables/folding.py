"""Labels that differ only in letter case, spaces or the width of their characters."""

import unicodedata
from collections import Counter, defaultdict

import numpy as np
import pandas as pd

MOST_PAIRS_OF_LETTERS = 3  # With more, the labels are an alphabet, in which a is not A.
TRUTHS = dict.fromkeys(("true", "yes", "t", "y", "1"), True)
TRUTHS |= dict.fromkeys(("false", "no", "f", "n", "0"), False)


def folded(label: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split())


def alike_labels(labels: np.ndarray) -> list[list[str]]:
    """Each set of spellings of one label. The first is the commonest without stray spaces."""
    counts, by_form = Counter[str](labels[~pd.isna(labels)]), defaultdict(list)
    for label in counts:
        by_form[folded(label)].append(label)
    alike = {form: spellings for form, spellings in by_form.items() if len(spellings) > 1}
    if sum(len(form) == 1 for form in alike) > MOST_PAIRS_OF_LETTERS:
        return []
    return [
        sorted(spellings, key=lambda x: (x != " ".join(x.split()), -counts[x], x))
        for spellings in alike.values()
    ]


def in_one_spelling(labels: np.ndarray) -> np.ndarray:
    usual = {other: first for first, *others in alike_labels(labels) for other in others}
    return np.array([usual.get(label, label) for label in labels], object) if usual else labels
