"""The sets with real noise and gold labels."""

import numpy as np
import pandas as pd

from experiments.benchmarks.harness.noisy_problems import cifar
from experiments.datasets import CifarN, RealNoise

DRAWN = 100  # Rows verified at random.


def load(name: str) -> RealNoise:
    """CIFAR-10N is a frozen ResNet's features, with the first of each image's three votes."""
    if name != "cifar":
        return RealNoise.load(name)
    features, true, _ = cifar()
    lines = [
        pd.DataFrame({"row": np.arange(len(true)), "annotator": each, "label": CifarN.labels(each)})
        for each in ("random_label1", "random_label2", "random_label3")
    ]
    return RealNoise(features, lines[0]["label"].to_numpy(), true, None, pd.concat(lines))
