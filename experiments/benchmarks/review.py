"""A reviewer who knows the gold labels checks a fifth of the rows, in our order and in fixed ones.

Each set is audited once. The reviews of it differ in their random draws.
"""

import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd
from scipy.special import softmax

import adareg
from adareg.pipeline.labelling.answers import ANSWERS
from experiments.baselines.learners import Classical
from experiments.benchmarks.annotations.sets import load
from experiments.datasets import RealNoise
from experiments.intervals import margin, show
from experiments.jobs import job_for

SETS = ("music", "income", "hausa", "trec_weak", "movie_ratings", "agnews", "cifar")
PARTS = (*SETS, "speed")
BUDGET = 0.2
REVIEWS, REVIEWS_OF_LARGE_SETS, LARGE = 20, 5, 3000
AT_ONCE = 20  # Answers between two rankings. The page ranks after each.
SPEED_ROWS, SPEED_ANSWERS = 100_000, 2000


def main(*parts: str) -> None:
    parts = parts or PARTS
    lines = [line | {"data": name} for name in parts if name in SETS for line in _of_set(name)]
    if lines:
        summarise(pd.DataFrame(lines))
    if "speed" in parts:
        _speed()


def summarise(results: pd.DataFrame) -> None:
    by_set = results.groupby("data", sort=False).mean()
    by_set.insert(5, "±", results.groupby("data")["ours"].agg(margin))
    by_set.loc["all"] = by_set.sum()
    by_set.loc["all", ["±", "width"]] = np.nan
    by_set.loc["all", "covered"] = results["covered"].mean()
    by_set["covered"] *= 100
    show("Wrong labels found, and the interval for those that are left", by_set, 1)
    gain = by_set["ours"]["all"] / by_set["cleanlab"]["all"] - 1
    print(f"The review finds {gain:.0%} more than cleanlab's best ranking of each set.")


def reviews(run: Any, data: RealNoise, count: int) -> Iterator[dict[str, Any]]:
    wrong, budget = wrong_labels(run, data), round(BUDGET * len(data.true))
    truths = np.where(wrong, data.true, data.given)
    fixed = wrong[np.argsort(-run.rows["score"].to_numpy(), kind="stable")[:budget]].sum()
    for seed in range(count):
        (run.folder / ANSWERS).unlink(missing_ok=True)
        review = adareg.Review(run, data.inputs, data.given, seed=seed)
        for done in range(0, budget, AT_ONCE):
            rows = review.next_rows(min(AT_ONCE, budget - done))["row"]
            review.answer(dict(zip(rows, truths[rows], strict=True)))
        progress = review.progress
        (low, high), left = progress.left_interval or (np.nan,) * 2, wrong.sum() - progress.found
        yield {
            "fixed": fixed,
            "ours": progress.found,
            "left": left,
            "estimate": progress.left,
            "width": high - low,
            "covered": low <= left <= high,
        }


def wrong_labels(run: Any, data: RealNoise) -> np.ndarray:
    """A quantity is wrong if it is further off than the noise model's tolerance."""
    if run.classes is not None:
        return data.given != data.true
    noise = adareg.estimate_noise(run.heldout.predictions, data.given)
    return np.abs(data.given - data.true) > np.asarray(noise.tolerance)


def by_cleanlab(run: Any, data: RealNoise) -> dict[str, int]:
    """Its best score, by the gold labels, on our held-out predictions or a linear model's."""
    from cleanlab import rank
    from cleanlab.regression import rank as of_quantities

    job = job_for(data.inputs, data.given, (data.inputs[:10], data.given[:10]))
    outputs = run.heldout.predictions, job.dataset.task.to_stored(Classical.linear(job).held_out())
    if run.classes is None:
        scores = [
            of_quantities.get_label_quality_scores(data.given, 1.0 * each) for each in outputs
        ]
    else:
        scores = [
            rank.get_label_quality_scores(data.given, softmax(each.astype(float), 1), method=name)
            for each in outputs
            for name in ("self_confidence", "normalized_margin")
        ]
    wrong, budget = wrong_labels(run, data), round(BUDGET * len(data.true))
    found = max(wrong[each.argsort(kind="stable")[:budget]].sum() for each in scores)
    return {"wrong": wrong.sum(), "budget": budget, "cleanlab": found}


def _of_set(name: str) -> list[dict[str, Any]]:
    jax.clear_caches()
    data = load(name)
    with tempfile.TemporaryDirectory() as folder:
        run = adareg.audit(data.inputs, data.given, out=folder, progress=False)
        peer = by_cleanlab(run, data)
        count = REVIEWS if len(data.true) < LARGE else REVIEWS_OF_LARGE_SETS
        return [peer | each for each in reviews(run, data, count)]


def _speed() -> None:
    """Through the server's own handlers, while it ranks again after each answer."""
    from adareg.review.server import app_for

    rng = np.random.default_rng(0)
    true, centres = rng.integers(10, size=SPEED_ROWS), rng.normal(size=(10, 256)) / 4
    inputs = (centres[true] + rng.normal(size=(SPEED_ROWS, 256))).astype(np.float32)
    given = np.where(rng.random(SPEED_ROWS) < 0.2, rng.integers(10, size=SPEED_ROWS), true)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        adareg.audit(inputs, given, heldout=inputs @ centres.T - 5, out=folder, progress=False)
        start = time.perf_counter()
        review = adareg.Review(Path(folder), inputs, given)
        client = app_for(review._session).test_client()
        print(f"\n{SPEED_ROWS:,} rows of 256 numbers open in {time.perf_counter() - start:.1f} s.")
        rows = review.next_rows(SPEED_ANSWERS)["row"]
        review.answer(dict(zip(rows, true[rows], strict=True)))
        start = time.perf_counter()
        review.next_rows(1)
        print(
            f"After {SPEED_ANSWERS:,} answers, a ranking takes {time.perf_counter() - start:.2f} s."
        )

        reply: Any = client.post("/api/next", json={"tab": "a"}).json
        seconds = []
        for _ in range(100):
            row, start = reply["row"]["row"], time.perf_counter()
            answers = [[row, "change", str(true[row])]]
            reply = client.post("/api/answer", json={"tab": "a", "answers": answers}).json
            seconds.append(time.perf_counter() - start)
            time.sleep(0.1)
        median, most, longest = 1e3 * np.quantile(seconds, [0.5, 0.95, 1])
        print(f"From an answer to the next row, in ms: {median:.0f} at the median,", end=" ")
        print(f"{most:.0f} at the 95th percentile, and at most {longest:.0f}.")
