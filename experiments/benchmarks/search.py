"""What `auto` costs in plain runs. The benchmark `fashion` has the accuracy that it buys."""

import tempfile
from pathlib import Path

import numpy as np

from experiments.benchmarks.harness.commands import measured
from experiments.datasets import FashionMNIST

# Plain training makes no use of the folds, so it does not pay for them.
FLAGS = {"plain": ("--method", "plain", "--no-audit"), "auto": ()}
# The share of wrong labels, the seed, and whether earlier runs' compiled code is there.
TIMED = [(0.4, 0, False), (0.4, 0, True), (0.4, 1, True), (0.0, 0, True)]


def main() -> None:
    print(
        f"{'wrong':>6}{'seed':>6}{'cache':>7}{'plain, s':>10}{'auto, s':>9}{'ratio':>7}{'CPU':>6}"
    )
    with tempfile.TemporaryDirectory() as scratch:
        data, out = Path(scratch, "data.npz"), Path(scratch, "run")
        for share, seed, is_warm in TIMED:
            images, labels, _ = FashionMNIST.with_wrong_labels(share, seed)
            np.savez(data, x=images, y=labels)
            plain, auto = (
                measured(
                    *("fit", str(data), *flags, f"--seed={seed}", f"--out={out}", "--overwrite"),
                    cache=Path(scratch, method),
                )
                for method, flags in FLAGS.items()
            )
            print(
                f"{share:>6.0%}{seed:>6}{'warm' if is_warm else 'cold':>7}{plain.seconds:>10.1f}"
                f"{auto.seconds:>9.1f}{auto.seconds / plain.seconds:>7.2f}"
                f"{auto.cpu_seconds / plain.cpu_seconds:>6.2f}",
                flush=True,
            )
    print("The target is a ratio of at most 2.5, and of 3 in processor time (CPU).")
