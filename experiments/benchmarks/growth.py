"""How the time and memory of `adareg audit` grow with the rows, with votes and with tags."""

import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

from adareg.io.formats import conll
from experiments.benchmarks.harness.commands import measured
from experiments.datasets import load_wnut

VOTES_A_ROW, ROWS_AN_ANNOTATOR, CLASSES = 5, 40, 10
SWAPPED_WORDS = 0.3

Arguments = list[str | Path]


def _votes(folder: Path, count: int) -> Arguments:
    rng, annotators = np.random.default_rng(0), count // ROWS_AN_ANNOTATOR
    true, rows = rng.integers(CLASSES, size=count), np.repeat(np.arange(count), VOTES_A_ROW)
    who = (rng.integers(annotators, size=count)[rows] + np.arange(len(rows))) % annotators
    knows = rng.random(len(rows)) < rng.uniform(0.3, 0.95, annotators)[who]
    labels = np.where(knows, true[rows], rng.integers(CLASSES, size=len(rows)))
    data, votes = folder / "data.csv", folder / "votes.csv"
    features = pd.DataFrame(rng.normal(2 * np.eye(CLASSES)[true])).add_prefix("x")
    features.round(3).to_csv(data, index=False)
    pd.DataFrame({"row": rows, "annotator": who, "label": labels}).to_csv(votes, index=False)
    return [data, "--votes", votes]


def _tags(folder: Path, count: int) -> Arguments:
    """WNUT's sentences, with some words swapped for others of their tag, so that none repeats."""
    rng, data = np.random.default_rng(0), folder / "data.conll"
    sentences = load_wnut("wnut17train.conll").sample(count, replace=True, random_state=0)
    words = sentences.reset_index(drop=True).explode(["tokens", "tags"])
    others = words.groupby("tags")["tokens"].transform(rng.permutation)
    words["tokens"] = np.where(rng.random(len(words)) < SWAPPED_WORDS, others, words["tokens"])
    conll.write(data, words.groupby(level=0).agg(list))
    return [data, "--encoder", "none"]


PARTS: dict[str, tuple[Callable[[Path, int], Arguments], int]] = {
    "votes": (_votes, 20_000),
    "tags": (_tags, 1000),
}


def main(*parts: str) -> None:
    print(f"{'':<8}{'rows':>8}{'audit, s':>10}{'peak, GiB':>11}")
    # Files are made in another process, because a child's peak counts from its parent's.
    with ProcessPoolExecutor(1, get_context("spawn")) as aside:
        for name in parts or PARTS:
            (write, fewest), costs = PARTS[name], []
            for count in (fewest, 10 * fewest):
                with tempfile.TemporaryDirectory() as scratch:
                    folder = Path(scratch)
                    arguments = aside.submit(write, folder, count).result()
                    cost = measured("audit", *arguments, "--out", folder / "run", cache=folder)
                costs.append(cost)
                print(f"{name:<8}{count:>8,}{cost.seconds:>10.1f}{cost.peak_bytes / 2**30:>11.2f}")
            seconds, _, memory = np.divide(costs[1], costs[0])
            print(f"{seconds:.1f} times the time and {memory:.1f} times the memory.", flush=True)
