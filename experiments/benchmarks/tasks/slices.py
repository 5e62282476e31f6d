"""Whether an audit names a slice that was labelled badly, and none where errors fall evenly."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

import adareg
from experiments.datasets import FashionMNIST, RealNoise, load_houses

ROWS = 4000
USUAL_NOISE, SLICE_NOISE = 0.05, 0.35


def main() -> None:
    print(
        f"\nSlices found with no wrong labels, with 20% anywhere, and with {SLICE_NOISE:.0%} in one"
    )
    for name, inputs, true, planted, auxiliary in _problems():
        rng, classes = np.random.default_rng(0), true.max() + 1
        options: dict[str, Any] = {"auxiliary": auxiliary, "progress": False}
        options |= {"encoder": "none"} if name == "agnews" else {}
        for rates in (0, 0.2, np.where(planted, SLICE_NOISE, USUAL_NOISE)):
            shifts = rng.integers(1, classes, ROWS) * (rng.random(ROWS) < rates)
            run = adareg.audit(inputs, (true + shifts) % classes, **options)
            found = [each["where"] for each in run.metrics["audit"]["slices"]]
            overlap = f1_score(planted, run.rows["slice"].notna())
            print(
                name, found, f"F1 with the planted rows: {overlap:.2f}" * np.ndim(rates), flush=True
            )


def _problems() -> Iterator[tuple[str, Any, np.ndarray, Any, str]]:
    houses = load_houses().sample(ROWS, random_state=0)
    cities = pd.factorize(houses.pop("city"), sort=True)[0]
    yield (
        "houses",
        houses,
        cities,
        (houses["rooms"] >= 3) & (houses["furniture"] == "furnished"),
        "boosting",
    )
    news = RealNoise.load("agnews")
    texts = news.inputs[:ROWS]
    yield "agnews", texts, news.true[:ROWS], texts["text"].str.contains("Reuters"), "sparse"
    images, labels = FashionMNIST.load("train", ROWS)
    yield "fashion", images, labels, np.arange(ROWS) // 400 == 6, "ridge"
