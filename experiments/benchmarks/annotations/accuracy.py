"""Test accuracy with a hundred verified rows, against the plain ways of using them.

Every network is a whole default `fit`. The draws share one validation split, and so one compiled
step. The linear peers get the features that the noise model has, made with the test texts too.
"""

from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import adareg
from adareg.domains.tables.embedding import topics
from experiments.benchmarks.annotations.sets import DRAWN, load
from experiments.intervals import leads, show

SETS = ("hausa", "trec_weak")
DRAWS = 20
STRENGTHS = (1, 3, 10, 30, 100)


def main() -> None:
    results = {name: 100 * _tuned(pd.DataFrame(_draws(name))) for name in SETS}
    for name, scores in results.items():
        show(f"Test accuracy on {name}, %, over {DRAWS} draws", leads(scores, "verified"))
    show("Their mean", leads(pd.concat(results.values()).groupby(level=0).mean(), "verified"))


def _tuned(scores: pd.DataFrame) -> pd.DataFrame:
    """Generous: the test rows pick each linear peer's strength."""
    by_peer = scores.mean().groupby(lambda name: name.partition(" at ")[0], sort=False).idxmax()
    return scores[by_peer].set_axis(by_peer.index, axis=1)


def _draws(name: str) -> Iterator[dict[str, float]]:
    jax.clear_caches()
    inputs, given, true, test, _ = load(name)
    assert test
    validation, others = np.split(np.random.default_rng(0).permutation(len(true)), [len(true) // 5])
    texts = pd.concat([inputs, test[0]])["text"].tolist()
    features, test_features = np.split(topics(texts), [len(true)])
    for seed in range(DRAWS):
        drawn = np.random.default_rng(seed).choice(others, DRAWN, replace=False)
        swapped = np.where(np.isin(np.arange(len(true)), drawn), true, given)
        verified = pd.DataFrame({"row": drawn, "label": true[drawn]})
        options: dict[str, Any] = {
            "seed": seed,
            "baseline": False,
            "audit": False,
            "progress": False,
        }
        runs: dict[str, Any] = {
            "verified": adareg.fit(
                inputs, given, verified=verified, validation=validation, **options
            ),
            "swapped": adareg.fit(inputs, swapped, validation=validation, **options),
            "alone": adareg.fit(inputs.iloc[drawn], true[drawn], method="plain", **options),
        }
        scores = {k: np.mean(run.predict(test[0]) == test[1]) for k, run in runs.items()}
        for peer, rows in {"swapped": np.arange(len(true)), "alone": drawn}.items():
            for strength in STRENGTHS:
                model = LogisticRegression(C=strength).fit(features[rows], swapped[rows])
                scores[f"linear, {peer} at {strength}"] = model.score(test_features, test[1])
        print(f"{name}, draw {seed}", flush=True)
        yield scores
