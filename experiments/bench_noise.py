"""`auto` against its peers, on several data sets, kinds of noise and seeds.

Finished cells are kept in runs/noise, so an interrupted benchmark goes on. Empty that folder after
a change to the code.
"""

import json
import warnings
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import average_precision_score

import adareg
from adareg.files import write_json
from experiments.noise.peers import Peers
from experiments.noise.problems import SETS, Problem, problem

PARTS = SETS
SEEDS = (0, 1, 2)
FOLDER = Path("runs/noise")


def main(*names: str) -> None:
    warnings.simplefilter("ignore")
    FOLDER.mkdir(parents=True, exist_ok=True)
    lines = []
    for name in names or SETS:
        for seed, noise in product(SEEDS, SETS[name][1]):
            path = FOLDER / f"{name}-{noise}-{seed}.json"
            if not path.exists():
                write_json(path, _cell(problem(name, noise, seed)))
                print(f"{name}, {noise}, seed {seed}", flush=True)
            cell = {"data": name, "noise": noise, "seed": seed}
            lines += [cell | line for line in json.loads(path.read_bytes())]
    report(pd.DataFrame(lines))


def report(results: pd.DataFrame) -> None:
    for metric, scale in {"accuracy": 100, "mse": 1}.items():
        if metric not in results:
            continue
        scores = scale * results.dropna(subset=metric).pivot(
            index=["data", "noise", "seed"], columns="contender", values=metric
        )
        _show(f"Test {metric}", scores.groupby(["data", "noise"]).mean())
        is_clean = scores.index.get_level_values("noise") == "none"
        for title, part in {
            "Without noise": scores[is_clean],
            "With noise": scores[~is_clean],
        }.items():
            gains = part.rsub(part["auto"], axis=0)
            margins = stats.t.ppf(0.975, len(gains) - 1) * gains.sem()
            summary = {"mean": part.mean(), "auto minus it": gains.mean(), "± (95%)": margins}
            _show(f"{title}, over {len(part)} paired runs", pd.DataFrame(summary))
    _show(
        "Average precision on the wrong targets",
        results.pivot_table("precision", "data", "contender"),
    )
    own = results[results["contender"] == "auto"]
    shown = [name for name in ("wrong", "estimated", "ece") if name in own]
    _show(
        "auto's estimate of the wrong share, and its ECE",
        own.groupby(["data", "noise"])[shown].mean(),
    )


def _cell(problem: Problem) -> list[dict[str, Any]]:
    peers = Peers(problem)
    assert peers.job.test
    rows = peers.data.training_rows

    def precision(suspicion: np.ndarray | None) -> dict[str, float]:
        if suspicion is None or not problem.wrong[rows].any():
            return {}
        return {"precision": float(average_precision_score(problem.wrong[rows], suspicion))}

    options = {"task": problem.task, "seed": problem.seed, "progress": False}
    run = adareg.fit(problem.inputs, problem.given, test=problem.test, **options)  # type: ignore[arg-type]
    shares = {"wrong": problem.wrong.mean(), "estimated": run.metrics["audit"]["wrong_share"]}
    scores = run.rows["score"].to_numpy()[rows]
    return [
        {"contender": "auto", **run.metrics["test"], **shares, **precision(scores)},
        *(
            {
                "contender": name,
                **peers.job.test.measure(fitted.test),
                **precision(fitted.suspicion),
            }
            for name, fitted in peers.run().items()
        ),
    ]


def _show(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n{table.round(3).to_string()}")
