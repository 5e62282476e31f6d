"""AdaFlood, Figure 1: the spread of held-out losses, and the paths of three examples."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import adareg
from experiments.papers.harness import adaflood_recipes as recipes
from experiments.papers.harness.catalogue import CIFAR10, CIFAR100, FASHION
from experiments.papers.harness.design import Design, Method, Setup, Training
from experiments.papers.harness.figures import Figure, legend, panels, per_setup
from experiments.papers.harness.measures import heldout_losses, learning_paths
from experiments.papers.harness.problems import DataSet, Problem
from experiments.papers.harness.smoke import shrunk
from experiments.papers.harness.tables import interval
from experiments.papers.harness.writing import Report

EASY, WATCHED, LEVEL, NOISES = 0.5, 300, 0.03, (0.0, 0.2, 0.4)
FOLDS = Method("folds", None, folds=5)
FLOODING = (Method("iflood", "iflood", b=(LEVEL,)), Method("adaflood", "adaflood", (0.3,), folds=5))


def paths(run: adareg.Run, own: Problem) -> dict[str, Any]:
    """Of the watched training rows, which come first among `heldout_losses`."""
    watched = learning_paths(run)
    rows = own.training[own.training < len(watched)]
    wrong = (own.data.targets != own.true)[rows].tolist()
    return {"paths": [watched[row] for row in rows], "wrong": wrong} | heldout_losses(run, own)


def setups(
    easier: DataSet, harder: DataSet, of_easier: Training, of_paths: Training, of_harder: Training
) -> tuple[Setup, ...]:
    return (
        Setup("CIFAR-10", easier, of_easier, (FOLDS,), 3, NOISES, measure=heldout_losses),
        Setup("CIFAR-10", easier, of_paths, FLOODING, 3, (0.05,), WATCHED, paths),
        Setup("CIFAR-100", harder, of_harder, (FOLDS,), 3, NOISES, measure=heldout_losses),
    )


ASSUMPTIONS = (
    "Five auxiliaries from scratch, three seeds, noise of 20% and 40%, and for the paths gamma "
    "0.3.",
    "The paper picked its three examples by eye. Here 5% of the labels are made wrong. Of 300 "
    "rows, the easy and the hard one are the right ones with the lowest and the 95th percentile of "
    "the held-out loss, and the wrong one has the median among the wrong.",
)
RESNET = recipes.with_l2(recipes.RESNET18)
PAPER = setups(CIFAR10, CIFAR100, RESNET, RESNET, RESNET)
MLP = replace(recipes.SMALL_MLP, epochs=100, batch_size=64)
SMALL = setups(
    replace(FASHION, rows=2500),
    recipes.SMALL_CIFAR,
    of_easier=replace(MLP, patience=5),  # The folds keep their best epoch, which comes early.
    of_paths=MLP,
    of_harder=replace(recipes.SMALL_CNN, patience=3),
)
SUBSTITUTION = (
    "An MLP on 2,000 Fashion-MNIST images stands in for ResNet-18 on CIFAR-10, and a CNN of 8 and "
    "16 channels on 1,600 CIFAR-10 images for the harder CIFAR-100."
)
SIZES = {
    "paper": Design(PAPER, (*recipes.IMAGE_ASSUMPTIONS[:2], *ASSUMPTIONS)),
    "small": Design(SMALL, (SUBSTITUTION, *ASSUMPTIONS)),
    "smoke": shrunk(SMALL[0], replace(SMALL[1], noises=(0.2,))),
}


def report(results: pd.DataFrame) -> Report:
    folds = results[results["method"] == FOLDS.label]
    shares = folds.assign(
        share=[100 * np.mean(np.less_equal(e, EASY)) for e in folds["heldout_losses"]]
    )
    table = shares.groupby(["set-up", "data", "noise"], sort=False)["share"].agg(interval, 1)
    report = Report({f"Share of held-out losses up to {EASY}, %": table.reset_index()}, {})
    report.figures["spread"] = _spreads(folds)
    if "paths" in results:
        chosen = _examples(results.dropna(subset="paths"))
        last = chosen.assign(loss=[path[-1] for path in chosen["path"]])
        table = last.groupby(["method", "example"], sort=False)["loss"].agg(interval, 3)
        report.tables[f"Loss in the last epoch. iFlood's level is {LEVEL}"] = table.reset_index()
        report.figures["paths"] = _paths(chosen.query("seed == 0"))
    return report


def _spreads(folds: pd.DataFrame) -> Figure:
    figure, each_setup = per_setup(folds)
    for axes, own in each_setup:
        for noise, losses in own.groupby("noise")["heldout_losses"]:
            values, label = np.minimum(np.concatenate([*losses]), 6), f"{noise:.0%} wrong"
            axes.hist(
                values, 30, range=(0, 6), density=True, histtype="step", label=label, log=True
            )
        axes.set(xlabel="held-out loss, cut at 6", ylabel="density")
    legend(figure)
    return figure


def _examples(runs: pd.DataFrame) -> pd.DataFrame:
    lines = []
    for seed, own in runs.groupby("seed"):
        judge = own.dropna(subset="heldout_losses").iloc[0]
        wrong = np.array(judge["wrong"])
        order = np.argsort(judge["heldout_losses"][: len(wrong)])
        right, others = order[~wrong[order]], order[wrong[order]]
        rows = {"easy": right[0], "hard": right[len(right) * 95 // 100]}
        rows["wrong"] = others[len(others) // 2]
        lines += [
            {"seed": seed, "method": method, "example": name, "path": watched[row]}
            for method, watched in zip(own["method"], own["paths"], strict=True)
            for name, row in rows.items()
        ]
    return pd.DataFrame(lines)


def _paths(chosen: pd.DataFrame) -> Figure:
    figure, each_axes = panels(2, sharey=True)
    for axes, (method, own) in zip(each_axes, chosen.groupby("method", sort=False), strict=True):
        for name, path in zip(own["example"], own["path"], strict=True):
            axes.plot(np.arange(1, len(path) + 1), path, label=name)
        axes.set(title=str(method), xlabel="epoch", ylabel="training loss")
    legend(figure)
    return figure
