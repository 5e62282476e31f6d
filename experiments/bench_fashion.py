"""Paired runs of `adareg.fit` with default settings. Validation labels are noisy too."""

import time
import warnings

import numpy as np
from scipy import stats
from sklearn.metrics import average_precision_score

import adareg
from adareg.data.noise import flip_labels
from experiments import fashion_mnist

ROWS, NOISE, SEEDS = 12_800, 0.4, 5
METHODS = ("plain", "adaflood")
# Each recipe applies to both methods alike.
RECIPES: dict[str, dict[str, float]] = {"default": {}, "no averaging": {"averaging": 0.0}}


def main() -> None:
    warnings.simplefilter("ignore", adareg.DataWarning)
    (images, labels), test = fashion_mnist.load("train", ROWS), fashion_mnist.load("t10k")
    for recipe, settings in RECIPES.items():
        accuracies = np.zeros((SEEDS, len(METHODS)))
        for seed in range(SEEDS):
            noisy = flip_labels(labels, NOISE, 10, seed)
            for index, method in enumerate(METHODS):
                start, audit = time.perf_counter(), method != "plain"
                options = {"method": method, "audit": audit, "progress": False, **settings}
                run = adareg.fit(images, noisy, test=test, seed=seed, **options)  # type: ignore[arg-type]
                accuracies[seed, index] = 100 * run.metrics["test"]["accuracy"]
                line = f"{recipe}, seed {seed}, {method}: {accuracies[seed, index]:.2f}%"
                line += (
                    f", ECE {run.metrics['test']['ece']:.0%}, {time.perf_counter() - start:.0f} s"
                )
                if audit:
                    precision = average_precision_score(noisy != labels, run.rows["score"])
                    line += f"; {run.metrics['settings']}; estimated wrong"
                    line += f" {run.metrics['audit']['wrong_share']:.1%}, AP {precision:.3f}"
                print(line, flush=True)
        gains = accuracies[:, 1] - accuracies[:, 0]
        margin = stats.t.ppf(0.975, SEEDS - 1) * stats.sem(gains)
        means = ", ".join(f"{m} {a:.2f}%" for m, a in zip(METHODS, accuracies.mean(0), strict=True))
        print(f"{recipe}: {means}; gain {gains.mean():+.2f} ± {margin:.2f} points (95%)\n")
