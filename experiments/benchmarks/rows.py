"""How the time and memory of `adareg audit` grow with the rows, on tables like NYC's taxi trips."""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

from experiments.benchmarks.harness.commands import measured
from experiments.benchmarks.harness.taxi_trips import WRONG_SHARE, with_wrong_targets

SIZES = (60_000, 600_000)
# Cash tips are not recorded, so the tip would give the payment away.
PARTS = {
    "regression": ("--target", "tip_amount"),
    "classification": ("--target", "payment_type", "--ignore", "tip_amount"),
}


def main(*parts: str) -> None:
    for part in parts or ("regression",):
        print(f"\n{part}")
        audit_each_size(PARTS[part])


def audit_each_size(flags: tuple[str, ...]) -> None:
    costs = []
    print(f"{'rows':>8}{'CSV, MB':>9}{'inspect, s':>12}{'audit, s':>10}{'peak, GiB':>11}{'AP':>7}")
    # Tables are made and read in another process, because a child's peak counts from its parent's.
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as aside,
    ):
        for size in SIZES:
            data, run = Path(folder, f"{size}.csv"), Path(folder, f"{size}")
            wrong = aside.submit(write_trips, data, size, flags[1]).result()
            reading = measured("inspect", data)
            costs.append(cost := measured("audit", data, *flags, "--out", run))
            precision = aside.submit(average_precision, run, wrong).result()
            print(
                f"{size:>8,}{data.stat().st_size / 1e6:>9.0f}{reading.seconds:>12.1f}"
                f"{cost.seconds:>10.1f}{cost.peak_bytes / 2**30:>11.2f}{precision:>7.3f}",
                flush=True,
            )
    print(
        f"\n{SIZES[1] / SIZES[0]:g} times the rows take {costs[1].seconds / costs[0].seconds:.1f} "
        f"times as long. AP is the average precision for the {WRONG_SHARE:.0%} of wrong targets."
    )


def write_trips(path: Path, size: int, target: str) -> np.ndarray:
    """Marks the rows whose target it made wrong."""
    table, wrong = with_wrong_targets(size, target)
    table.to_csv(path, index=False)
    return wrong


def average_precision(run: Path, wrong: np.ndarray) -> float:
    from sklearn.metrics import average_precision_score

    scores = pd.read_csv(run / "rows.csv", usecols=["score"])["score"]
    return float(average_precision_score(wrong, scores))
