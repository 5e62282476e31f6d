"""The kinds of figure that several experiments draw."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from experiments.intervals import margin
from experiments.papers.harness.tables import Published, by_run, numbers_for

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
else:  # A machine that only trains may lack matplotlib.
    Axes = Figure = Any


def panels(count: int, across: int = 3, **shared: Any) -> tuple[Figure, list[Axes]]:
    from matplotlib.figure import Figure

    columns = min(count, across)
    rows = math.ceil(count / columns)
    figure = Figure((max(3.9 * columns, 5), 3.1 * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for spare in axes[count:]:
        spare.remove()
    for each in axes[:count]:
        each.spines[["top", "right"]].set_visible(False)
    return figure, axes[:count]


def legend(figure: Figure) -> None:
    """Of the first panel, above them all, where it hides nothing."""
    entries = figure.axes[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside upper center", ncols=4, frameon=False)


def per_setup(results: pd.DataFrame, across: int = 3) -> tuple[Figure, Iterator[tuple[Axes, Any]]]:
    """A titled panel for each set-up, with its results."""
    groups = results.groupby(["set-up", "data"], sort=False)
    figure, axes = panels(groups.ngroups, across)
    for each, ((setup, data), _) in zip(axes, groups, strict=True):
        each.set_title(f"{setup}" if str(data) in str(setup) else f"{data}\nfor {setup}", size=10)
    return figure, zip(axes, (own for _, own in groups), strict=True)


def differences(
    results: pd.DataFrame, metric: str, label: str, paper: Published, scale: float = 100
) -> Figure:
    """Each method's difference from the first, with its interval, and the paper's as a cross."""
    figure, each_setup = per_setup(results, across=2 if results["set-up"].nunique() == 4 else 3)
    for axes, own in each_setup:
        scores = scale * by_run(own, metric)
        changes, first = scores.sub(scores.iloc[:, 0], axis=0).iloc[:, 1:], scores.columns[0]
        places = np.arange(changes.shape[1])
        axes.axhline(0, color="grey", linewidth=0.8)
        axes.errorbar(places, changes.mean(), margin(changes), fmt="o", capsize=4, label="ours")
        if theirs := paper.get(own["set-up"].iloc[0]):
            numbers = np.array(numbers_for([*scores], theirs), float)
            axes.plot(places + 0.12, numbers[1:] - numbers[0], "x", color="black", label="paper")
        axes.set_xticks(places, changes.columns)
        axes.set(xlim=(-0.5, len(places) - 0.5), ylabel=f"{label} minus {first}")
    legend(figure)
    return figure


def against_noise(
    results: pd.DataFrame, metric: str, label: str, scale: float = 1, relative: bool = False
) -> Figure:
    """A line for each method. `relative` takes the first method's result away."""
    figure, each_setup = per_setup(results.dropna(subset=metric), across=2)
    for axes, own in each_setup:
        scores = scale * by_run(own, metric)
        levels = (scores.sub(scores.iloc[:, 0], axis=0) if relative else scores).groupby("noise")
        means, margins = levels.mean(), levels.agg(margin)
        for index, method in enumerate(means):
            apart = 0.015 * index * np.ptp(means.index)  # So that the bars do not hide each other.
            axes.errorbar(
                means.index + apart, means[method], margins[method], fmt="o-", label=method
            )
        is_class = "accuracy" in own and own["accuracy"].notna().all()
        axes.set_xticks(means.index)
        axes.set(
            xlabel="share of wrong labels" if is_class else "skewness of the noise", ylabel=label
        )
    legend(figure)
    return figure


def learning_curves(results: pd.DataFrame) -> Figure:
    """The validation loss of each method's chosen candidate, in its first run."""
    figure, each_setup = per_setup(results)
    for axes, own in each_setup:
        for method, curves in own.groupby("method", sort=False)["curves"].first().items():
            losses = next(each for each in curves if each["chosen"])["validation_loss"]
            axes.plot(np.arange(1, len(losses) + 1), losses, label=method)
        axes.set(xlabel="epoch", ylabel="validation loss")
    legend(figure)
    return figure
