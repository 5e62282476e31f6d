"""AdaFlood, Figures 3, 8 and 10: flooding against the level of noise."""

from dataclasses import replace

import pandas as pd

from experiments.papers.harness import adaflood_recipes as recipes
from experiments.papers.harness.catalogue import (
    CIFAR10,
    FASHION,
    GLUE,
    HOUSES,
    OPENML_HOUSES,
    OPENML_WINE,
    WINE,
)
from experiments.papers.harness.design import Design, Setup, flooding, steps
from experiments.papers.harness.figures import against_noise
from experiments.papers.harness.smoke import shrunk
from experiments.papers.harness.tables import beside_paper, pooled
from experiments.papers.harness.wordreg_recipes import BERT
from experiments.papers.harness.writing import Report

TEXT_METHODS = flooding(recipes.LEVELS, recipes.GAMMAS, folds=10, retrain="last")
RESNET = recipes.with_l2(recipes.RESNET18)
PAPER = (
    *(
        Setup(f"{name}, {model}", data, training, recipes.TABLE_METHODS, 5, steps(0, 3, 0.5))
        for name, data in {"Wine Quality": OPENML_WINE, "Brazilian Houses": OPENML_HOUSES}.items()
        for model, training in recipes.TABLE_MODELS.items()
    ),
    Setup("CIFAR-10", CIFAR10, RESNET, recipes.IMAGE_METHODS, 3, steps(0, 0.6, 0.1)),
    Setup("SST-2", GLUE["SST-2"], BERT, TEXT_METHODS, 7, steps(0, 0.4, 0.1)),
)
ASSUMPTIONS = (
    *recipes.TABLE_ASSUMPTIONS,
    *recipes.IMAGE_ASSUMPTIONS,
    "The paper's text names only some noise levels. Ours go to 60% for CIFAR-10, with L2, and to "
    "40% for SST-2. Validation labels are clean.",
    "SST-2 fine-tunes BERT-base for three epochs, with ten auxiliaries that retrain its last "
    "layer.",
)

MLP, CENTRED = recipes.TABLE_MODELS["MLP"], ", centred"
BIASED = tuple(
    Setup(f"{data.name}, MLP", data, MLP, recipes.TABLE_METHODS, 5, (1.5, 3.0), searches_once=True)
    for data in (WINE, HOUSES)
)
CPU = (
    *BIASED,
    *(replace(s, name=s.name + CENTRED, centres_noise=True) for s in BIASED),
)
OWN_TABLES = (
    "The wine and houses tables are whole. As in the benchmark's version, the houses' target is "
    "the logarithm of the total, and their features are the eight other numbers without the floor."
)
CUTS = (
    "Only the tables, with the MLP, and two of the seven levels of noise.",
    "The centred set-ups take the errors' mean away, which is another reading of the paper.",
    "At each level, the first seed searches the whole grids, and the other four take its choice.",
    OWN_TABLES,
    *recipes.TABLE_ASSUMPTIONS,
)

FEW = recipes.SMALL_NOISY_METHODS
BAG = replace(recipes.SMALL_MLP, epochs=10, hidden=(32,))
SMALL = (
    *(
        Setup(f"{data.name}, {model}", data, training, FEW, 3, (0, 1.5, 3))
        for data in (WINE, HOUSES)
        for model, training in recipes.SMALL_TABLE_MODELS.items()
    ),
    Setup("CIFAR-10", replace(FASHION, rows=2500), recipes.SMALL_MLP, FEW, 3, (0, 0.3, 0.6)),
    Setup("SST-2", replace(GLUE["SST-2"], rows=10_000), BAG, FEW, 3, (0, 0.2, 0.4)),
)
SUBSTITUTIONS = (
    OWN_TABLES,
    *recipes.TABLE_SUBSTITUTIONS,
    "An MLP on 2,500 Fashion-MNIST images stands in for ResNet-18 on CIFAR-10, and a bag of words "
    "on 10,000 phrases for BERT.",
    "Three noise levels and three seeds.",
)
SIZES = {
    "paper": Design(PAPER, ASSUMPTIONS),
    "cpu": Design(CPU, CUTS),
    "small": Design(SMALL, SUBSTITUTIONS),
    "smoke": shrunk(SMALL[1], SMALL[4]),
}


def report(results: pd.DataFrame) -> Report:
    """The paper gives these results only as curves."""
    report, noisy = Report({}, {}), results.query("noise > 0")
    if "mse" in results:
        report.tables["Test MSE"] = beside_paper(results, "mse", {}, scale=1, digits=3)
        for is_centred, own in noisy.groupby(noisy["set-up"].str.endswith(CENTRED)):
            title = f"MSE, all runs with {'centred' if is_centred else 'biased'} noise"
            report.tables[title] = pooled(own, "mse", scale=1, digits=3)
        for metric, label in {"mse": "MSE", "mae": "MAE", "r2": "R²"}.items():
            report.figures[metric] = against_noise(results, metric, f"test {label}")
    if "accuracy" in results:
        report.tables["Test accuracy, %"] = beside_paper(results, "accuracy", {})
        report.tables["Accuracy, all noisy runs"] = pooled(noisy, "accuracy")
        report.figures["gain"] = against_noise(
            results, "accuracy", "accuracy minus plain", 100, True
        )
        report.figures["accuracy"] = against_noise(results, "accuracy", "test accuracy, %", 100)
    return report
