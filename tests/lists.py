"""Small data with several labels a row, and tagged sentences, with known mistakes."""

import numpy as np
import pandas as pd

from experiments.benchmarks.tasks.mistakes import with_wrong_entities, with_wrong_labels

TOPICS = np.array(["art", "law", "<b>sport</b>", "war"])
NAMES = {"PER": ["Ann", "Bo Li", "Cy Young", "<i>Di</i>"], "LOC": ["Rome", "New York", "Oslo"]}
FORMS = [
    "PER went to LOC .",
    "we met PER today",
    "in LOC it rains on PER",
    "it rains",
    "LOC is far",
]


def topics(count=400):
    """The features, and the true and given sets as matrices. A fifth of the labels is missed."""
    x = np.random.default_rng(0).normal(size=(count, 4)).round(3)
    true = x > 0.4
    return pd.DataFrame(x, columns=[*"abcd"]), true, with_wrong_labels(true, 0.2, 0.05, 0, 0)


def as_lists(matrix):
    return [TOPICS[row].tolist() for row in matrix]


def tagged(count=300):
    """A frame with `tokens` and the given `tags`, and the true tags."""
    rng, tokens, true = np.random.default_rng(0), [], []
    for index in range(count):
        words, tags = [f"n{index}"], ["O"]
        for word in rng.choice(FORMS).split():
            own = rng.choice(NAMES[word]).split() if word in NAMES else [str(word)]
            words += own
            tags += [f"B-{word}", f"I-{word}"][: len(own)] if word in NAMES else ["O"]
        tokens.append(words)
        true.append(tags)
    given = with_wrong_entities(true, 0.1, 0.05, 0.05, 0)
    return pd.DataFrame({"tokens": tokens, "tags": given}), true


def chances_of(true):
    """Held-out predictions for each token, so that an audit trains nothing."""
    tags = np.array([tag for each in true for tag in each])
    return 0.02 + 0.9 * (tags[:, None] == ["O", "B-LOC", "I-LOC", "B-PER", "I-PER"])
