"""AdaFlood, Figures 4 and 9: ECE with 10 bins, and reliability diagrams."""

import pandas as pd

from experiments.papers import images
from experiments.papers.harness import adaflood_recipes as recipes
from experiments.papers.harness.design import Design, Setup
from experiments.papers.harness.figures import Figure, panels
from experiments.papers.harness.smoke import shrunk
from experiments.papers.harness.tables import beside_paper, interval, pooled
from experiments.papers.harness.writing import Report

BINS = ["bin_counts", "bin_confidence", "bin_accuracy"]


def _with_l2(setups: tuple[Setup, ...]) -> tuple[Setup, ...]:
    return tuple(each for each in setups if each.name in ("CIFAR-10, L2", "CIFAR-100, L2"))


SIZES = {
    "paper": Design(_with_l2(images.PAPER), recipes.IMAGE_ASSUMPTIONS),
    "cpu": Design(images.CPU, recipes.IMAGE_CUTS),
    "small": Design(_with_l2(images.SMALL), recipes.IMAGE_SUBSTITUTIONS),
    "smoke": shrunk(_with_l2(images.SMALL)[0]),
}


def report(results: pd.DataFrame) -> Report:
    tables = {
        "Test ECE, %. The paper gives it only in its figures": beside_paper(results, "ece", {}),
        "All set-ups together": pooled(results, "ece"),
    }
    return Report(tables, {"reliability": _diagrams(results)})


def _diagrams(results: pd.DataFrame) -> Figure:
    groups = results.groupby(["set-up", "data", "method"], sort=False)
    figure, each_axes = panels(groups.ngroups, across=4)
    for axes, ((setup, data, method), own) in zip(each_axes, groups, strict=True):
        bins = own[BINS].explode(BINS).astype(float)
        centres = ((10 * bins["bin_confidence"]).clip(upper=9.99) // 1 + 0.5) / 10
        accuracies = bins["bin_accuracy"].groupby(centres.to_numpy())
        axes.bar(accuracies.mean().index, accuracies.mean(), 0.09, yerr=accuracies.sem().fillna(0))
        axes.plot([0, 1], [0, 1], ":", color="red")
        ece = interval(100 * own["ece"], 1)
        axes.set_title(f"{data}\nfor {setup}\n{method}, ECE {ece}%", size=10)
        axes.set(
            xlabel="confidence", ylabel="accuracy, with standard error", xlim=(0, 1), ylim=(0, 1)
        )
    return figure
