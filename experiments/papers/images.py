"""AdaFlood, Table 2: flooding for image classification, with and without L2."""

from dataclasses import replace

import pandas as pd

from experiments.papers.harness import adaflood_recipes as recipes
from experiments.papers.harness.catalogue import (
    CIFAR10,
    CIFAR100,
    CIFAR_SAMPLE,
    SVHN,
    cifar10n_worst,
)
from experiments.papers.harness.design import Design, Method, Setup, Training
from experiments.papers.harness.figures import differences
from experiments.papers.harness.measures import reliability_bins
from experiments.papers.harness.problems import DataSet
from experiments.papers.harness.smoke import shrunk
from experiments.papers.harness.tables import beside_paper, pooled
from experiments.papers.harness.writing import Report

PUBLISHED = {
    "SVHN": (95.65, 95.63, 95.63, 95.72),
    "SVHN, L2": (96.07, 96.13, 96.05, 96.16),
    "CIFAR-10": (87.80, 87.57, 87.96, 88.38),
    "CIFAR-10, L2": (90.35, 90.09, 90.57, 90.82),
    "CIFAR-100": (56.59, 55.88, 56.32, 57.25),
    "CIFAR-100, L2": (61.49, 60.96, 61.63, 62.31),
}


def setups(
    sets: dict[str, DataSet], training: Training, methods: tuple[Method, ...]
) -> tuple[Setup, ...]:
    """They measure what `calibration` needs too, which can then use their runs."""
    return tuple(
        Setup(name + suffix, data, each, methods, seeds=3, measure=reliability_bins)
        for name, data in sets.items()
        for suffix, each in {"": training, ", L2": recipes.with_l2(training)}.items()
    )


PAPER = setups(
    {each.name: each for each in (SVHN, CIFAR10, CIFAR100)}, recipes.RESNET18, recipes.IMAGE_METHODS
)
CLEAN = Setup(
    "CIFAR-10, L2",
    CIFAR_SAMPLE,
    recipes.CPU_CNN,
    recipes.CPU_IMAGE_METHODS,
    seeds=5,
    measure=reliability_bins,
    searches_once=True,
)
CPU = CLEAN, replace(CLEAN, name="CIFAR-10N, L2", crowd_labels=cifar10n_worst)
SMALL = setups(
    {"CIFAR-10": recipes.SMALL_FASHION, "CIFAR-100": recipes.SMALL_CIFAR},
    recipes.SMALL_CNN,
    recipes.SMALL_IMAGE_METHODS,
)
SIZES = {
    "paper": Design(PAPER, recipes.IMAGE_ASSUMPTIONS),
    "cpu": Design(CPU, recipes.IMAGE_CUTS),
    "small": Design(SMALL, (*recipes.IMAGE_SUBSTITUTIONS, "SVHN is left out.")),
    "smoke": shrunk(SMALL[1]),
}


def report(results: pd.DataFrame) -> Report:
    tables = {
        "Test accuracy, %": beside_paper(results, "accuracy", PUBLISHED),
        "All set-ups together": pooled(results, "accuracy"),
    }
    return Report(tables, {"accuracy": differences(results, "accuracy", "accuracy", PUBLISHED)})
