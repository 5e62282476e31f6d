"""Small data sets whose truth is known."""

import numpy as np
import pandas as pd

from experiments.datasets import flip_labels

# Settings that keep a run quick, and let the tests share compiled steps.
QUICK = {
    "epochs": 8,
    "hidden": (16,),
    "learning_rate": 0.02,
    "batch_size": 32,
    "strategy": "in_turn",
}
QUICK_FLAGS = [f"--{name.replace('_', '-')}={np.ravel(value)[0]}" for name, value in QUICK.items()]
QUICK["progress"] = False
ANIMALS = np.array(["cat", "dog", "fox"])


def blobs(count=240, seed=0):
    """Three classes, far enough apart that a good model makes almost no mistake."""
    rng, labels = np.random.default_rng(seed), np.arange(count) % 3
    return (4 * np.eye(4)[labels] + rng.normal(size=(count, 4)) * 0.7).astype(np.float32), labels


def animals(count=240, noise=0.1, seed=0):
    """A data frame whose column `animal` has wrong labels, and the true ones."""
    x, labels = blobs(count, seed)
    frame = pd.DataFrame(x.astype(float).round(3), columns=["a", "b", "c", "d"])
    return frame.assign(animal=ANIMALS[flip_labels(labels, noise, 3, seed)]), ANIMALS[labels]


def ballots(true, seed=0):
    """A column for each annotator of the animals. The last one calls most foxes dogs."""
    rng, codes = np.random.default_rng(seed), np.searchsorted(ANIMALS, true)
    shares = {"careful": 0.05, "fair": 0.25, "guesser": 0.6}
    votes = {
        name: ANIMALS[flip_labels(codes, shares[name], 3, k)] for k, name in enumerate(shares, 1)
    }
    votes["rule_of_thumb"] = np.where((true == "fox") & (rng.random(len(true)) < 0.8), "dog", true)
    gaps = rng.random((len(true), 4)) < [0.15, 0.15, 0.15, 0]
    return pd.DataFrame(votes).mask(gaps)


def prices(count=240, seed=0):
    """A data frame whose every twentieth `price` is far off, and the true prices."""
    x, _ = blobs(count, seed)
    true = 50_000 + 1000 * (x[:, 0] - x[:, 1]).astype(float)
    given = true + np.random.default_rng(seed).normal(0, 200, count)
    given[::20] += 30_000
    frame = pd.DataFrame(x.astype(float).round(3), columns=["a", "b", "c", "d"])
    return frame.assign(price=given.round(2)), true


class RandomAccess:
    """A source as Grain defines one. It notes what is read, and raises any error that it holds."""

    def __init__(self, examples):
        self.examples, self.reads = examples, []

    def __len__(self):
        return len(self.examples)

    def __getitem__(self, row):
        self.reads.append(row)
        if isinstance(self.examples[row], Exception):
            raise self.examples[row]
        return self.examples[row]
