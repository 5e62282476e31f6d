"""WordReg against R-Drop on clean labels, many or few. Each is tuned, and then gets fresh seeds."""

import warnings
from typing import Any

import jax
import numpy as np
import pandas as pd

from experiments.benchmarks.harness.clean_problems import CLEAN_PROBLEMS, CleanProblem
from experiments.intervals import leads, show

PARTS = CLEAN_PROBLEMS
TUNING_SEEDS, FRESH_SEEDS = (0, 1), range(2, 8)
GRIDS: dict[str, list[dict[str, Any]]] = {
    "rdrop": [{"mu": mu} for mu in (0.3, 1.0, 3.0, 10.0)],
    "wordreg": [
        {"solver": "ascent", "sigma": 0.2, "mu": 0.1},
        {"solver": "ascent", "sigma": 0.2, "mu": 0.6},
        {"solver": "dual", "sigma": 0.2, "mu": 0.6},
    ],
}
FEW_LABELS_GRIDS = GRIDS | {
    "wordreg": [
        {"solver": "per-example", "sigma": 0.2, "mu": 1.0},
        {"solver": "per-example", "sigma": 0.2, "mu": 3.0},
        {"solver": "per-example", "sigma": 0.4, "mu": 1.0},
        {"solver": "ascent", "sigma": 0.2, "mu": 0.6},
    ]
}


def main(*names: str) -> None:
    warnings.simplefilter("ignore")
    for name in names or CLEAN_PROBLEMS:
        jax.clear_caches()
        print(f"\n{name}")
        problem = CLEAN_PROBLEMS[name]()
        chosen = {method: _tuned(problem, method) for method in GRIDS}
        chosen["plain"] = {}
        results = pd.DataFrame(
            {"method": method, "seed": seed} | problem.measure(seed, tuning=False, **settings)
            for method, settings in chosen.items()
            for seed in FRESH_SEEDS
        )
        for metric in ("accuracy", "nll"):
            scores = results.pivot(index="seed", columns="method", values=metric)
            show(f"{name}: {metric} on fresh seeds", leads(scores, "wordreg"), decimals=3)


def _tuned(problem: CleanProblem, method: str) -> dict[str, Any]:
    def accuracy(settings: dict[str, Any]) -> float:
        runs = [problem.measure(seed, tuning=True, **settings) for seed in TUNING_SEEDS]
        mean = float(np.mean([run["accuracy"] for run in runs]))
        print(f"{settings}: {mean:.2f}", flush=True)
        return mean

    grid = (FEW_LABELS_GRIDS if problem.unlabelled else GRIDS)[method]
    return max(({"consistency": method} | each for each in grid), key=accuracy)
