"""The consensus of an audit with votes, against its peers. CROWDLAB gets the same predictions."""

from typing import Any

import jax
import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.metrics import average_precision_score

import adareg
from experiments.baselines.aggregation import aggregate
from experiments.benchmarks.annotations.sets import load
from experiments.intervals import leads, margin, show

SETS = ("music", "income", "trec_weak", "cifar")


def main() -> None:
    hits, others = zip(*map(_of_classes, SETS), strict=True)
    tables = {name: leads(100.0 * each, "adareg") for name, each in zip(SETS, hits, strict=True)}
    for name, table in tables.items():
        show(f"Accuracy of the consensus on {name}, %, paired by row", table)
    means = pd.concat(tables.values()).groupby(level=0, sort=False).mean()
    means["95%"] = np.sqrt(sum(table["95%"] ** 2 for table in tables.values())) / len(SETS)
    show("Their mean", means)
    show(
        "Confidence, annotators, and average precision on wrong votes, %",
        100 * pd.DataFrame(others, SETS),
        1,
    )
    _of_quantities()


def _of_classes(name: str) -> tuple[pd.DataFrame, dict[str, float]]:
    jax.clear_caches()
    inputs, _, true, _, votes = load(name)
    assert votes is not None
    run: Any = adareg.audit(inputs, votes=votes, progress=False)
    print(f"\n{name}: {run}", flush=True)
    peers = aggregate(votes, softmax(run.heldout.predictions.astype(float), axis=1))
    hits = {"adareg": run.rows["consensus"] == true} | {
        k: v.consensus == true for k, v in peers.items()
    }
    is_wrong = votes["label"].to_numpy() != true[votes["row"]]
    rankings = {"adareg": run.vote_scores["score"]} | {k: v.vote_scores for k, v in peers.items()}
    judged = run.annotators.set_index("annotator")
    accuracy = 1 - pd.Series(is_wrong).groupby(votes["annotator"].to_numpy()).mean()[judged.index]
    return pd.DataFrame(hits), {
        "accuracy": hits["adareg"].mean(),
        "confidence": run.rows["confidence"].mean(),
        "annotators covered": accuracy.between(
            judged["accuracy_low"], judged["accuracy_high"]
        ).mean(),
        **{k: average_precision_score(is_wrong, scores) for k, scores in rankings.items()},
    }


def _of_quantities() -> None:
    inputs, _, true, _, votes = load("movie_ratings")
    assert votes is not None
    run, by_row = adareg.audit(inputs, votes=votes, progress=False), votes.groupby("row")["label"]
    guesses = {"adareg": run.rows["consensus"], "mean": by_row.mean(), "median": by_row.median()}
    squares = pd.DataFrame(guesses).sub(true, axis=0) ** 2
    gains = squares.sub(squares["adareg"], axis=0)
    table = {
        "RMSE": squares.mean() ** 0.5,
        "MSE above adareg's": gains.mean(),
        "95%": margin(gains),
    }
    show("The consensus on movie_ratings, paired by row", pd.DataFrame(table), 4)
    is_right = squares["adareg"] ** 0.5 <= run.metrics["audit"]["tolerance"]
    print(f"It is {run.rows['confidence'].mean():.1%} sure, and {is_right.mean():.1%} right.")
