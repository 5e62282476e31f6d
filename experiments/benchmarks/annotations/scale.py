"""The time and memory of `adareg audit` on a million votes, given held-out predictions."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from experiments.benchmarks.harness.commands import measured

ROWS, VOTES_A_ROW, ANNOTATORS, CLASSES = 200_000, 5, 5000, 10


def main() -> None:
    rng = np.random.default_rng(0)
    true = rng.integers(CLASSES, size=ROWS)
    features = rng.normal(2 * np.eye(CLASSES)[true])
    rows = np.repeat(np.arange(ROWS), VOTES_A_ROW)
    who = (rng.integers(ANNOTATORS, size=ROWS)[rows] + np.arange(len(rows))) % ANNOTATORS
    knows = rng.random(len(rows)) < rng.uniform(0.3, 0.95, ANNOTATORS)[who]
    labels = np.where(knows, true[rows], rng.integers(CLASSES, size=len(rows)))
    votes = pd.DataFrame({"row": rows, "annotator": who, "label": labels})
    with tempfile.TemporaryDirectory() as name:
        data, ballots, logits, out = (
            Path(name, each) for each in ("x.csv", "v.csv", "z.npy", "run")
        )
        pd.DataFrame(features).add_prefix("x").round(3).to_csv(data, index=False)
        votes.to_csv(ballots, index=False)
        np.save(logits, 2 * features)
        cost = measured("audit", data, "--votes", ballots, "--heldout", logits, "--out", out)
        right = np.mean(pd.read_csv(out / "rows.csv")["consensus"] == true)
    print(
        f"\n{len(votes):,} votes on {ROWS:,} rows of {CLASSES} classes took {cost.seconds:.0f} s "
        f"and {cost.peak_bytes / 2**30:.2f} GiB. The consensus is {right:.1%} right."
    )
