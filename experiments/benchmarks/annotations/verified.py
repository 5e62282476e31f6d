"""The share's interval and the ranking, with a hundred rows verified at random or as suspects.

A set's held-out predictions are made once, from its labels as given, and serve every draw.
"""

from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
import pandas as pd
from scipy.stats import binomtest
from sklearn.metrics import average_precision_score

import adareg
from experiments.benchmarks.annotations.sets import DRAWN, load
from experiments.intervals import margin, show
from experiments.jobs import job_for

SETS = ("music", "income", "hausa", "trec_weak", "movie_ratings", "agnews", "cifar")
DRAWS = 100
DRAWS_WITH_SUSPECTS = 20


def main() -> None:
    results = pd.DataFrame([line | {"data": name} for name in SETS for line in _draws(name)])
    for kind, part in results.groupby("verified", sort=False):
        by_set = 100 * part.drop(columns="verified").groupby("data", sort=False).mean()
        by_set["gain 95%"] = 100 * part.groupby("data")["gain"].agg(margin)
        by_set.loc["mean"] = by_set.mean()
        by_draw = part.groupby(part.groupby("data").cumcount())["gain"].mean()
        by_set.loc["mean", "gain 95%"] = 100 * margin(by_draw)
        show(f"Verified: {kind}. Average precision is on the other rows. In %", by_set, 1)


def _draws(name: str) -> Iterator[dict[str, Any]]:
    jax.clear_caches()
    inputs, given, true, *_ = load(name)
    heldout = adareg.audit(inputs, given, progress=False).heldout.predictions  # type: ignore[union-attr]
    data = job_for(inputs, given).dataset
    features = data.domain.embedding(data.source, data.examples.inputs)
    before = jax.device_get(adareg.estimate_noise(heldout, given))
    wrong = np.abs(given - true) > (before.tolerance or 0)
    suspects = np.argsort(-before.score)[:DRAWN]

    def measure(kind: str, *parts: np.ndarray) -> dict[str, Any]:
        is_known = np.isin(np.arange(len(true)), np.concatenate(parts))
        verified = np.where(is_known, true, np.nan if true.dtype == float else -1)
        after = adareg.estimate_noise(heldout, given, verified=verified, features=features)
        low, high = np.asarray(after.share_interval)
        plain = binomtest(wrong[parts[0]].sum(), DRAWN).proportion_ci(method="wilson")
        old, new = (
            average_precision_score(wrong[~is_known], np.asarray(each.score)[~is_known])
            for each in (before, after)
        )
        return {
            "verified": kind,
            "wrong": wrong.mean(),
            "estimate": float(after.share),
            "low": low,
            "covered": low <= wrong.mean() <= high,
            "width": high - low,
            "binomial": plain.high - plain.low,
            "before": old,
            "after": new,
            "gain": new - old,
        }

    for seed in range(DRAWS):
        drawn = np.random.default_rng(seed).choice(len(true), DRAWN, replace=False)
        yield measure(f"{DRAWN} random rows", drawn)
        if seed < DRAWS_WITH_SUSPECTS:
            yield measure(f"those and the {DRAWN} top suspects, unmarked", drawn, suspects)
    yield measure(f"only the {DRAWN} top suspects", suspects)
