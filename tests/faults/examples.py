"""Data with known faults."""

import numpy as np
import pandas as pd

from tests.examples import ANIMALS, animals


def sentences(count, seed=0):
    """Of ten words each, in a made-up language of 300."""
    rng = np.random.default_rng(seed)
    words = ["".join(rng.choice([*"abcdefghiklmnoprstu"], 5)) for _ in range(300)]
    return [" ".join(rng.choice(words, 10)) for _ in range(count)]


def faulty_animals():
    """A frame, test rows without labels, and held-out predictions.

    Row 3 repeats row 0, and row 7 nearly repeats row 6 with another label. Row 12 is an outlier.
    The first two test rows copy rows 20 and 21. Most labels from Basel are wrong.
    """
    frame, true = animals(noise=0)
    rng, codes = np.random.default_rng(1), np.searchsorted(ANIMALS, true)
    frame[["e", "f"]] = rng.normal(size=(240, 2)).round(3)
    frame["zoo"] = np.where(
        np.arange(240) < 30, "Bern", rng.choice(["Basel", "Chur", "Goldau"], 240)
    )
    is_wrong = (frame["zoo"] == "Basel") & (rng.random(240) < 0.6)
    frame["animal"] = ANIMALS[(codes + is_wrong * rng.integers(1, 3, 240)) % 3]
    numbers = [*"abcdef"]
    frame.loc[[3, 7], numbers] = frame.loc[[0, 6], numbers].to_numpy() + np.array([[0], [0.002]])
    frame.loc[12, ["a", "e"]] = 400, -90
    test = pd.concat(
        [frame[20:22], frame[100:103].assign(a=2.0, b=2.0, c=2.0, e=1.0, f=-1.0, d=[-2.0, 0, 2])]
    )
    return frame, test.drop(columns="animal"), 0.01 + 0.97 * np.eye(3)[codes]
