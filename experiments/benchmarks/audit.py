"""Times `adareg audit` from the shell against a script around cleanlab, with its best model."""

import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from experiments import baselines
from experiments.benchmarks.harness.commands import Cost, cost_of, measured
from experiments.benchmarks.harness.taxi_trips import with_wrong_targets
from experiments.datasets import RealNoise, flip_labels, load_houses, load_wines

SCRIPT = Path(baselines.__file__).with_name("cleanlab_script.py")
ROWS, MANY_ROWS, WRONG_SHARE = 5000, 500_000, 0.2
FOR_TABLES, FOR_TEXTS = ("boosting", "linear"), ("minilm", "tf_idf")

Labelled = tuple[pd.DataFrame, np.ndarray]  # With a column `label`, and which labels are wrong.


class Part(NamedTuple):
    load: Callable[[], Labelled]
    models: tuple[str, ...]
    target: str = "at most 1.2 when warm, and 2 when cold"


def _houses() -> Labelled:
    houses = load_houses().drop_duplicates().sample(ROWS, random_state=0)
    return _flipped(houses, houses.pop("city"))


def _wines() -> Labelled:
    wines = load_wines().drop_duplicates().sample(ROWS, random_state=0)
    return _flipped(wines, wines.pop("quality") >= 7)


def _news() -> Labelled:
    texts, given, true, *_ = RealNoise.load("agnews")
    return texts.assign(label=given)[:ROWS], (given != true)[:ROWS]


def _trips() -> Labelled:
    table, wrong = with_wrong_targets(MANY_ROWS, "payment_type")
    return table.drop(columns="tip_amount").rename(columns={"payment_type": "label"}), wrong


def _flipped(inputs: pd.DataFrame, labels: pd.Series) -> Labelled:
    true, classes = pd.factorize(labels, sort=True)
    given = flip_labels(true, WRONG_SHARE, len(classes), 0)
    return inputs.assign(label=classes[given]), given != true


PARTS = {
    "houses": Part(_houses, FOR_TABLES),
    "wines": Part(_wines, FOR_TABLES),
    "news": Part(_news, FOR_TEXTS),
    "trips": Part(_trips, FOR_TABLES, "below 1"),
}


def main(*parts: str) -> None:
    for name in parts or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            _compare(name, PARTS[name], Path(scratch))


def _compare(name: str, part: Part, scratch: Path) -> None:
    data, run, cache = scratch / "data.csv", scratch / "run", scratch / "cache"
    table, wrong = part.load()
    table.to_csv(data, index=False)

    def line(cost: Cost, scores: Path) -> dict[str, float]:
        precision = average_precision_score(wrong, pd.read_csv(scores)["score"])
        return {"seconds": cost.seconds, "CPU": cost.cpu_seconds, "AP": 100 * precision}

    def ours(*flags: str) -> dict[str, float]:
        cost = measured("audit", data, *flags, "--out", run, "--overwrite", cache=cache)
        return line(cost, run / "rows.csv")

    def theirs(model: str) -> dict[str, float]:
        out = scratch / "scores.csv"
        return line(cost_of([sys.executable, SCRIPT, data, "label", model, out]), out)

    lines = {"adareg, cold": ours()}
    peers = {f"cleanlab, {model}": theirs(model) for model in part.models}
    shutil.rmtree(cache / "features")  # Only the compiled code is warm.
    lines["adareg, warm"] = ours()
    if part.models is FOR_TEXTS:
        lines["adareg, features cached"] = ours()
    else:  # Like cleanlab's script, this looks only for wrong labels.
        lines["adareg, warm, --no-faults"] = ours("--no-faults")
    best = max(peers, key=lambda peer: peers[peer]["AP"])
    results = pd.DataFrame(lines | peers).T
    results["ratio"] = results["seconds"] / peers[best]["seconds"]
    print(f"\n{name}: {len(table):,} rows of {table['label'].nunique()} classes")
    print(results.round(2), f"The target for the ratio is {part.target}.", sep="\n", flush=True)
