"""The share's interval without verified rows, on tables whose labels we flip."""

from collections.abc import Callable
from itertools import product
from typing import Any

import jax
import numpy as np
import pandas as pd

import adareg
from experiments.benchmarks.harness.noisy_problems import SETS as NOISE_SETS
from experiments.datasets import flip_labels, load_houses, load_taxi_trips, load_wines
from experiments.intervals import show

SHARES, SEEDS = (0.0, 0.05, 0.2), (0, 1, 2)
MAX_ROWS = 3000


def _column_of(frame: pd.DataFrame, column: str) -> tuple[pd.DataFrame, np.ndarray]:
    return frame.drop(columns=column), pd.factorize(frame[column], sort=True)[0]


def _taxi_rate() -> tuple[pd.DataFrame, np.ndarray]:
    """Whether a trip paid a surcharge for the hour, which the other amounts only hint at."""
    trips = load_taxi_trips()
    columns = ["trip_distance", "fare_amount", "tip_amount", "total_amount", "color"]
    return trips[columns], (trips["extra"] > 0).to_numpy(int)


def _wine_grade() -> tuple[pd.DataFrame, np.ndarray]:
    wines = load_wines().drop_duplicates()
    return _column_of(wines.assign(quality=wines["quality"].clip(5, 7)), "quality")


DEVELOPED_ON = ("cancer", "digits", "good_wine", "house_city")
TABLES: dict[str, Callable[[], Any]] = {
    **{name: NOISE_SETS[name][0] for name in (*DEVELOPED_ON, "taxi_payment")},
    "taxi_surcharge": _taxi_rate,
    "house_furniture": lambda: _column_of(load_houses().drop_duplicates(), "furniture"),
    "wine_grade": _wine_grade,
}


def main() -> None:
    lines = []
    for name, make in TABLES.items():
        jax.clear_caches()
        inputs, true, *_ = make()
        kept = np.random.default_rng(0).permutation(len(true)) < MAX_ROWS
        inputs, true = inputs[kept], true[kept]
        for share, seed in product(SHARES, SEEDS):
            given = flip_labels(true, share, true.max() + 1, seed)
            run = adareg.audit(inputs, given, seed=seed, progress=False)
            low, high = run.metrics["audit"]["wrong_share_interval"]
            lines.append(
                {
                    "data": name,
                    "flipped": share,
                    "estimate": run.metrics["audit"]["wrong_share"],
                    "low": low,
                    "high": high,
                    "covered": low <= np.mean(given != true) <= high,
                    "width": high - low,
                    "flagged": run.rows["flagged"].mean(),
                }
            )
    results = pd.DataFrame(lines).set_index(["data", "flipped"]) * 100.0
    show("Without verified rows, %", results.groupby(["data", "flipped"], sort=False).mean(), 1)
    is_new = ~results.index.isin(DEVELOPED_ON, "data")
    for title, part in {"All tables": results, "Those kept back": results[is_new]}.items():
        table = pd.concat([part.groupby("flipped").mean(), part.mean().to_frame("all").T])
        show(f"{title}, {len(part)} runs", table, 1)
