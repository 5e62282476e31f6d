"""How the time of the checks for duplicates, outliers and slices grows with the rows."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from adareg.pipeline.auditing import AuditedRows
from adareg.pipeline.auditing.faults import with_faults
from experiments.benchmarks.harness import planting
from experiments.benchmarks.harness.fault_problems import column_of
from experiments.benchmarks.harness.planting import Planted, plant
from experiments.benchmarks.harness.taxi_trips import trips
from experiments.datasets import FashionMNIST
from experiments.intervals import show
from experiments.jobs import job_for

SIZES = (20_000, 200_000)


def main() -> None:
    lines = {}
    for kind, make in {"table": _trips, "texts": _spliced_texts, "images": _blends}.items():
        small, large = (_timed(make, size) for size in SIZES)
        lines[kind] = {
            **{f"{name}, {SIZES[0]:,}": value for name, value in small.items()},
            **{f"{name}, {SIZES[1]:,}": value for name, value in large.items()},
            "times as long": large["seconds"] / small["seconds"],
        }
    show(
        "Processor time, and the rows called duplicates. The target is 15 times.",
        pd.DataFrame(lines),
        1,
    )


def _timed(make: Callable[[int], tuple[Any, Planted]], size: int) -> dict[str, float]:
    inputs, planted = make(round(size / (1 + planting.COPIED + planting.STRANGE)))
    is_table = isinstance(inputs, pd.DataFrame)
    options = {"encoder": "none"} if is_table else {"model": "cnn"}
    job = job_for(inputs, np.arange(len(inputs)) % 2, **options)
    scored: Any = pd.DataFrame({"score": np.random.default_rng(0).beta(0.1, 1, len(inputs))})
    start = time.process_time()
    rows = with_faults(job, AuditedRows(scored, {}, scored, {}, scored, [])).table
    seconds = time.process_time() - start
    flags = 100 * rows["duplicate_group"].notna()
    is_other = ~planted.is_duplicate & ~planted.is_outlier
    return {
        "seconds": seconds,
        "% of copies": flags[planted.is_duplicate].mean(),
        "% of others": flags[is_other].mean(),
    }


def _trips(count: int) -> tuple[Any, Planted]:
    frame = trips(count, np.random.default_rng(0))
    planted = plant(frame.to_dict("records"), *planting.table_changes(frame))
    return pd.DataFrame(planted.examples), planted


def _spliced_texts(count: int) -> tuple[Any, Planted]:
    """The first five words of each of three comments."""
    starts = column_of("goemotions/train.tsv.gz", 0).str.split().str[:5].str.join(" ").to_numpy()
    texts = [*map(" ".join, np.random.default_rng(0).choice(starts, (count, 3)))]
    planted = plant(texts, planting.TEXT_COPIES, planting.TEXT_OUTLIERS)
    return pd.DataFrame({"text": planted.examples}), planted


def _blends(count: int) -> tuple[Any, Planted]:
    """The top of one image above the bottom of another."""
    images, _ = FashionMNIST.load("train")
    tops, bottoms = np.random.default_rng(0).integers(len(images), size=(2, count))
    blends = np.concatenate([images[tops, :14], images[bottoms, 14:]], axis=1)
    planted = plant([*blends], planting.IMAGE_COPIES, planting.IMAGE_OUTLIERS)
    return np.stack(planted.examples), planted
