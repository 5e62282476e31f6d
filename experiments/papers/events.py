"""AdaFlood, Table 1: flooding for event sequences."""

from dataclasses import replace

import pandas as pd

from experiments.papers.harness.catalogue import REDDIT, STACK_OVERFLOW, UBER
from experiments.papers.harness.design import (
    PLAIN,
    Design,
    Method,
    Setup,
    Training,
    flooding,
    steps,
)
from experiments.papers.harness.figures import differences
from experiments.papers.harness.optimisers import Optimiser
from experiments.papers.harness.smoke import shrunk
from experiments.papers.harness.tables import beside_paper, pooled
from experiments.papers.harness.writing import Report

RMSE = {
    "Uber, intensity-free": (75.83, 64.34, 67.07, 59.69),
    "Reddit, intensity-free": (0.25, 0.25, 0.23, 0.26),
    "Stack Overflow, intensity-free": (6.69, 4.12, 4.12, 3.26),
    "Uber, thp+": (71.01, 68.61, 68.61, 54.85),
    "Reddit, thp+": (0.28, 0.26, 0.25, 0.25),
    "Stack Overflow, thp+": (1.46, 1.39, 1.46, 1.38),
}
NLL = {
    "Uber, intensity-free": (3.86, 4.01, 3.97, 3.75),
    "Reddit, intensity-free": (1.28, 1.17, 1.11, 1.09),
    "Stack Overflow, intensity-free": (3.66, 3.46, 3.46, 3.45),
    "Uber, thp+": (3.73, 3.70, 3.70, 3.55),
    "Reddit, thp+": (0.82, 1.02, 0.92, 0.80),
    "Stack Overflow, thp+": (2.82, 2.79, 2.82, 2.77),
}
ACCURACY = {
    "Reddit, intensity-free": (55.26, 57.46, 56.59, 59.02),
    "Stack Overflow, intensity-free": (45.52, 45.76, 45.76, 45.67),
    "Reddit, thp+": (58.63, 58.05, 58.93, 61.34),
    "Stack Overflow, thp+": (46.24, 46.31, 46.24, 46.41),
}
MODELS = ("intensity-free", "thp+")
LEVELS = tuple(sorted({*steps(-50, 5, 5), *steps(-4, 4, 1)}))

TRAINING = Training("", Optimiser("adamw", 1e-3), 1000, 24, patience=50, max_length=3000)
METHODS = flooding(LEVELS, steps(0, 0.9, 0.1), folds=5, event_levels="paper")
PAPER = tuple(
    Setup(f"{data.name}, {model}", data, replace(TRAINING, model=model), METHODS, seeds=3)
    for model in MODELS
    for data in (UBER, REDDIT, STACK_OVERFLOW)
)
ASSUMPTIONS = (
    "Adam at 0.001 for up to 1,000 epochs with a patience of 50, batches of 24, and the model "
    "sizes of the authors' code.",
    "The paper has no rule for the levels of a density, so we take that of the authors' code.",
    "b is per event, on standardised log gaps. The paper does not give its scale.",
    "Stack Overflow's times are in days, and the others' as in their files. RMSE is per event, "
    "while the authors' code squares each sequence's summed error. So only differences compare.",
)

WITHIN_REACH = (
    PLAIN,
    Method("flood", "flood", b=(2.55, 2.6)),
    Method("iflood", "iflood", b=(0.0, 1.0)),
    replace(METHODS[-1], gamma=(0.0, 0.1)),
    Method("adaflood, unit-free", "adaflood", gamma=(0.1, 0.5, 0.9), folds=5),
)
GRU = replace(TRAINING, model=MODELS[0], patience=20)
CPU = (Setup(PAPER[2].name, STACK_OVERFLOW, GRU, WITHIN_REACH, seeds=3, searches_once=True),)
CUTS = (
    "Only the GRU, on Stack Overflow, with a patience of 20. The copy at hand has 3,142 of the "
    "5,307 training sequences, and the whole test set.",
    "The grids keep only the values near the losses, since a level that is never reached gives "
    "plain training exactly. The first seed searches them, and the others take its choice.",
    "Flood's levels are ours. The paper's are whole numbers, and the training loss ends near 2.57.",
    "The unit-free rule is adareg's default, and is not in the paper.",
    *ASSUMPTIONS,
)

BRIEF = Training("", Optimiser("adamw", 1e-2, decay="cosine"), 6, 24, hidden=(32,), max_length=64)
FEW = (
    PLAIN,
    Method("flood", "flood", b=(2.0, 2.6)),
    Method("iflood", "iflood", b=(0.0, 1.0)),  # Many single events lie far below the mean.
    Method("adaflood", "adaflood", gamma=(0.05, 0.2), folds=2, event_levels="paper"),
)
SMALL = tuple(
    Setup(f"Stack Overflow, {model}", STACK_OVERFLOW, replace(BRIEF, model=model), FEW, seeds=3)
    for model in MODELS
)
SUBSTITUTIONS = (
    "Stack Overflow alone, with all the sequences in the data folder. The copy at hand has 3,142 "
    "of the 5,307 training sequences, and the whole test set.",
    "One layer of 32 for six epochs, with histories cut at 64 events.",
    "Two values in each grid, and two auxiliaries.",
    *ASSUMPTIONS[1:],
)
SIZES = {
    "paper": Design(PAPER, ASSUMPTIONS),
    "cpu": Design(CPU, CUTS),
    "small": Design(SMALL, SUBSTITUTIONS),
    "smoke": shrunk(SMALL[0]),
}


def report(results: pd.DataFrame) -> Report:
    tables = {
        "Test RMSE": beside_paper(results, "rmse", RMSE, scale=1),
        "Test NLL": beside_paper(results, "nll", NLL, scale=1, digits=3),
        "NLL, all set-ups together": pooled(results, "nll", scale=1, digits=3),
    }
    if "accuracy" in results:
        tables["Test accuracy of the marks, %"] = beside_paper(results, "accuracy", ACCURACY)
    return Report(tables, {"nll": differences(results, "nll", "NLL", NLL, scale=1)})
