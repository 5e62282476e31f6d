"""Our results beside the paper's."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import pandas as pd

from experiments.intervals import margin

# For a set-up, or a set-up and a noise level: the paper's number for each method, in their order.
Published = Mapping[Any, Sequence[float]]
RUN = ["set-up", "data", "noise", "seed", "fold"]
VARIANT = ", "


def by_run(results: pd.DataFrame, metric: str) -> pd.DataFrame:
    """A row for each seed and split, or each of their examples, and a column for each method."""
    results, pair = results.dropna(subset=metric), RUN + ["example"] * ("example" in results)
    return results.pivot_table(metric, pair, "method", sort=False)[results["method"].unique()]


def by_example(results: pd.DataFrame) -> pd.DataFrame:
    """A row for each test example of each run that measured `right_answers`."""
    examples = results.explode("is_right")
    numbers = examples.groupby(level=0).cumcount()
    return examples.assign(example=numbers, score=examples["is_right"].astype(float))


def by_model(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For set-ups that are named as in "MUTAG, gin"."""
    models = results["set-up"].str.partition(", ")[2]
    return {model: results[models == model] for model in models.unique()}


def interval(values: pd.Series, digits: int = 2, sign: str = "") -> str:
    mean = f"{values.mean():{sign}z.{digits}f}"
    return f"{mean} ± {margin(values):.{digits}f}" if values.count() > 1 else mean


def published(number: float, digits: int = 2, sign: str = "") -> str:
    """Empty for NaN, which stands for a number that the paper does not give."""
    return "" if math.isnan(number) else f"{number:{sign}.{digits}f}"


def numbers_for(methods: Sequence[str], numbers: Sequence[float] | None) -> list[float]:
    """The paper has none for our variant of a method, which is labelled as in "wordreg, ascent"."""
    theirs = [each for each in methods if VARIANT not in each]
    by_method = dict(zip(theirs, numbers, strict=True)) if numbers else {}
    return [by_method.get(each, math.nan) for each in methods]


def beside_paper(
    results: pd.DataFrame, metric: str, paper: Published, scale: float = 100, digits: int = 2
) -> pd.DataFrame:
    """Each method's result, and its difference from the first method's."""
    lines, scores = [], scale * by_run(results, metric)
    for place, own in scores.groupby(["set-up", "data", "noise"], sort=False):
        own, (setup, data, noise) = own.dropna(axis=1, how="all"), place
        theirs = numbers_for([*own], paper.get((setup, noise)) or paper.get(setup))
        for index, (method, number) in enumerate(zip(own, theirs, strict=True)):
            their_change = published(number - theirs[0], digits, "+")
            change = interval(own[method] - own.iloc[:, 0], digits, "+")
            lines.append(
                {
                    "set-up": setup,
                    "our data": data,
                    "noise": f"{noise:g}",
                    "method": method,
                    "paper": published(number, digits),
                    "ours": interval(own[method], digits),
                    "paper's difference": their_change if index else "",
                    "our difference": change if index else "",
                }
            )
    table = pd.DataFrame(lines)
    return table.loc[:, ~table.isin(["", "0"]).all()]


def pooled(
    results: pd.DataFrame, metric: str, scale: float = 100, digits: int = 2, units: str = "runs"
) -> pd.DataFrame:
    """The last method and its variants against each of the others, over all of these runs."""
    scores = scale * by_run(results, metric)
    names = scores.columns.str.partition(VARIANT).get_level_values(0)
    pairs = product(scores.columns[names == names[-1]], scores.columns[names != names[-1]])
    differences = {f"{a} minus {b}": (scores[a] - scores[b]).dropna() for a, b in pairs}
    return pd.DataFrame(
        {"difference": name, "ours": interval(each, digits, "+"), units: len(each)}
        for name, each in differences.items()
    )


def overfitting(results: pd.DataFrame) -> pd.DataFrame:
    """Means over the first method's runs. If it does not overfit, there is nothing to mend."""
    first = results.groupby(["set-up", "data"], sort=False)["method"].transform("first")
    lines = []
    for _, run in results[results["method"] == first].iterrows():
        curves = next(each for each in run["curves"] if each["chosen"])
        validation = pd.Series(curves["validation_loss"])
        lines.append(
            {
                **run[["set-up", "noise"]],
                "epochs": len(validation),
                "epoch of the least validation loss": validation.argmin() + 1,
                "least validation loss": validation.min(),
                "last validation loss": validation.iloc[-1],
                "last training loss": curves["loss"][-1],
            }
        )
    means = pd.DataFrame(lines).groupby(["set-up", "noise"], sort=False).mean()
    return means.map("{:.3g}".format).reset_index()


def choices(results: pd.DataFrame) -> pd.DataFrame:
    """What the validation rows chose, and in how many runs. A grid's edge may be too near."""
    lines = [
        {**run[["set-up", "noise", "method"]], "chosen": f"{name} {value:g}"}
        for _, run in results.iterrows()
        for name, value in run["chosen"].items()
    ]
    if not lines:
        return pd.DataFrame()
    chosen = pd.DataFrame(lines).groupby(["set-up", "noise", "method"], sort=False)["chosen"]
    counts = chosen.agg(lambda own: ", ".join(f"{k} ({n})" for k, n in own.value_counts().items()))
    return counts.reset_index()
