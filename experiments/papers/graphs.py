"""WordReg, Table 3: graph classification on DGCNN's ten folds."""

from dataclasses import replace

import pandas as pd

from experiments.papers.harness.catalogue import graphs
from experiments.papers.harness.design import (
    PLAIN,
    Design,
    Method,
    Setup,
    Training,
    both_solvers,
    wordreg,
)
from experiments.papers.harness.figures import differences
from experiments.papers.harness.optimisers import Optimiser
from experiments.papers.harness.smoke import shrunk
from experiments.papers.harness.tables import beside_paper, by_model, pooled
from experiments.papers.harness.wordreg_recipes import RATE, SOLVER_ASSUMPTION
from experiments.papers.harness.writing import Report

PUBLISHED = {
    "MUTAG, gcn": (69.50, 71.89),
    "PROTEINS, gcn": (73.24, 74.76),
    "D&D, gcn": (72.05, 74.14),
    "MUTAG, gin": (81.39, 82.45),
    "PROTEINS, gin": (71.46, 72.95),
    "D&D, gin": (70.79, 72.21),
}


def setups(
    trainings: dict[str, Training], methods: tuple[Method, ...], seeds: int
) -> tuple[Setup, ...]:
    return tuple(
        Setup(
            f"{name}, {model}", graphs(name, fold), replace(training, model=model), methods, seeds
        )
        for model in ("gcn", "gin")
        for name, training in trainings.items()
        for fold in range(1, 11)
    )


TRAINING = Training("", Optimiser("adamw", 1e-3), 500, 32, 50, RATE, metric="nll")
MUS = 0.2, 0.4, 0.6
PAPER = setups(
    dict.fromkeys(("MUTAG", "PROTEINS", "D&D"), TRAINING), (PLAIN, wordreg(MUS, RATE)), seeds=10
)
ASSUMPTIONS = (
    "Three layers of 64 that are read out by sum and mean, Adam at 0.001, and batches of 32.",
    "A fifth of a fold's training graphs validates, and chooses mu from 0.2, 0.4 and 0.6.",
    "Both drop rates are 0.3. Intervals are over the folds, each as the mean of its runs.",
    SOLVER_ASSUMPTION,
)

METHODS = PLAIN, *both_solvers(MUS, RATE)
CPU = (
    *setups({"MUTAG": TRAINING}, METHODS, seeds=10),
    *setups({"PROTEINS": TRAINING}, METHODS, seeds=3),
)
CUTS = ("PROTEINS has three of the ten runs, and D&D is left out.", *ASSUMPTIONS)

BRIEF = replace(TRAINING, optimiser=Optimiser("adamw", 1e-2), hidden=(32, 32))
SMALL = setups(
    {
        "MUTAG": replace(BRIEF, epochs=150, patience=30),
        "PROTEINS": replace(BRIEF, epochs=40, patience=10),
        "D&D": replace(BRIEF, epochs=12, patience=5),
    },
    (PLAIN, wordreg((0.4,), RATE)),
    seeds=1,
)
SUBSTITUTIONS = (
    "All three sets and all ten folds, but one run in place of ten, so intervals are over the "
    "folds.",
    "Two layers of 32, with Adam at 0.01 for at most 150, 40 and 12 epochs, and mu 0.4.",
    SOLVER_ASSUMPTION,
)
SIZES = {
    "paper": Design(PAPER, ASSUMPTIONS),
    "cpu": Design(CPU, CUTS),
    "small": Design(SMALL, SUBSTITUTIONS),
    "smoke": shrunk(*SMALL[:2]),
}


def report(results: pd.DataFrame) -> Report:
    # A fold's runs share their test graphs, so they are not independent.
    runs = results.groupby(["set-up", "data", "noise", "fold", "method"], sort=False)
    folds = runs["accuracy"].mean().reset_index().assign(seed=0)
    tables = {
        "Test accuracy, %": beside_paper(folds, "accuracy", PUBLISHED),
        "All set-ups together": pooled(folds, "accuracy", units="folds"),
    }
    for model, own in by_model(folds).items():
        tables[f"All of {model}"] = pooled(own, "accuracy", units="folds")
    return Report(tables, {"accuracy": differences(folds, "accuracy", "accuracy", PUBLISHED)})
