"""WordReg, Figure 2: the grid of both drop rates, with a worst-case or a random second mask."""

from dataclasses import replace

import numpy as np
import pandas as pd

from experiments.papers.harness import wordreg_recipes as recipes
from experiments.papers.harness.catalogue import CIFAR100
from experiments.papers.harness.design import Design, Grid, Setup, Training, steps, wordreg
from experiments.papers.harness.figures import Figure, panels
from experiments.papers.harness.problems import DataSet
from experiments.papers.harness.smoke import shrunk
from experiments.papers.harness.tables import interval, published
from experiments.papers.harness.writing import Report

RATES, SOLVERS = steps(0.1, 0.5, 0.1), ("random", "dual")
# A row for each sigma, and a column for each sigma_0. Our copy of the paper lacks some cells.
TABLE = {
    "random": [
        (79.06, 78.81, 79.05, 78.96, 79.04),
        (78.81, 79.17, 79.10, 79.03, 79.12),
        (79.05, 79.10, 79.21, 79.13, 78.92),
        (78.96, 79.03, 79.13, 79.25, 78.82),
        (79.04, 79.12, 78.92, 78.82, 78.99),
    ],
    "dual": [
        (79.27, 78.96, 79.16, 79.29, 79.25),
        (79.26, None, 79.64, 79.53, 79.55),
        (79.52, 79.85, None, 79.62, None),
        (79.42, None, 79.72, 79.83, 79.51),
        (79.36, 79.35, 79.46, 79.42, 79.48),
    ],
}
PUBLISHED = {solver: np.array(rows, float) for solver, rows in TABLE.items()}


def setups(data: DataSet, training: Training, rates: Grid, seeds: int) -> tuple[Setup, ...]:
    methods = tuple(
        wordreg((0.6,), s, solver, f"{solver} {s}") for s in rates for solver in SOLVERS
    )
    return tuple(
        Setup(f"sigma_0 {rate}", data, replace(training, dropout=rate), methods, seeds)
        for rate in rates
    )


PAPER = setups(recipes.with_validation(CIFAR100), recipes.RESNET34, RATES, seeds=3)
CONTROL = "mu is 0.6. The control is WordReg's own loss, with a random mask in place of the worst."
SMALL = setups(recipes.SMALL_FASHION, recipes.SMALL_MLP, RATES[::2], seeds=4)
SIZES = {
    "paper": Design(PAPER, (*recipes.RESNET_ASSUMPTIONS, "Three seeds.", CONTROL)),
    "small": Design(SMALL, (recipes.MLP_SUBSTITUTION, "Three rates on each axis.", CONTROL)),
    "smoke": shrunk(*setups(recipes.SMALL_FASHION, recipes.SMALL_MLP, RATES[:1], seeds=2)),
}


def report(results: pd.DataFrame) -> Report:
    named, rate = results["method"].str.split(expand=True), results["set-up"].str.split().str[1]
    runs = results.assign(solver=named[0], sigma=named[1].astype(float), sigma_0=rate.astype(float))
    scores = 100 * runs.pivot_table("accuracy", ["sigma", "sigma_0", "seed"], "solver")
    tables = {"Test accuracy, %": _cells(scores), "Over the grid": _overall(scores)}
    return Report(tables, {"grid": _heat_maps(scores.groupby(["sigma", "sigma_0"]).mean())})


def _cells(scores: pd.DataFrame) -> pd.DataFrame:
    lines = []
    for (sigma, sigma_0), own in scores.groupby(["sigma", "sigma_0"]):
        line = {"sigma": sigma, "sigma_0": sigma_0}
        for solver in SOLVERS:
            theirs = PUBLISHED[solver][RATES.index(sigma), RATES.index(sigma_0)]
            line[f"paper, {solver}"] = published(theirs)
            line[f"ours, {solver}"] = interval(own[solver])
        lines.append(line | {"our difference": interval(own["dual"] - own["random"], sign="+")})
    return pd.DataFrame(lines)


def _overall(scores: pd.DataFrame) -> pd.DataFrame:
    equal, unequal = (scores.query(f"sigma {sign} sigma_0")["dual"] for sign in ("==", "!="))
    paper, diagonal = PUBLISHED["dual"], np.eye(len(RATES), dtype=bool)
    claims = {
        "worst-case minus random": (
            np.nanmean(paper - PUBLISHED["random"]),
            (scores["dual"] - scores["random"]).groupby("seed").mean(),
        ),
        "equal rates minus unequal ones": (
            np.nanmean(paper[diagonal]) - np.nanmean(paper[~diagonal]),
            equal.groupby("seed").mean() - unequal.groupby("seed").mean(),
        ),
    }
    return pd.DataFrame(
        {"difference": name, "paper": f"{theirs:+.2f}", "ours": interval(ours, sign="+")}
        for name, (theirs, ours) in claims.items()
    )


def _heat_maps(means: pd.DataFrame) -> Figure:
    figure, each_axes = panels(2)
    low, high = np.min(means.to_numpy()), np.max(means.to_numpy())
    for axes, solver in zip(each_axes, SOLVERS, strict=True):
        grid = means[solver].unstack()
        axes.imshow(grid, cmap="summer", vmin=low, vmax=high, aspect="auto")
        for (row, column), value in np.ndenumerate(grid):
            axes.text(column, row, f"{value:.2f}", ha="center", va="center")
        axes.set_xticks(range(grid.shape[1]), map(str, grid.columns))
        axes.set_yticks(range(len(grid)), map(str, grid.index))
        axes.set(title=f"accuracy, {solver} mask", xlabel="sigma_0 (random pass)", ylabel="sigma")
    return figure
