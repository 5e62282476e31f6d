"""WordReg, Table 2: fine-tuning on GLUE.

The score is the Pearson correlation for STS-B, Matthews's for CoLA, and otherwise the accuracy.
"""

from dataclasses import replace

import pandas as pd

from experiments.papers.harness import wordreg_recipes as recipes
from experiments.papers.harness.catalogue import GLUE
from experiments.papers.harness.design import PLAIN, Design, Setup, both_solvers, wordreg
from experiments.papers.harness.figures import differences
from experiments.papers.harness.measures import right_answers
from experiments.papers.harness.smoke import shrunk
from experiments.papers.harness.tables import beside_paper, by_example, by_model, pooled
from experiments.papers.harness.writing import Report

# Plain and WordReg, with the tasks in the order of `GLUE`.
TABLE = {
    "BERT-base": (
        (83.8, 85.3, 90.8, 91.0, 68.2, 92.4, 89.3, 62.3),
        (85.7, 87.8, 92.6, 91.9, 71.7, 93.5, 90.1, 63.2),
    ),
    "RoBERTa-large": (
        (90.2, 90.9, 94.7, 92.2, 86.6, 96.4, 92.4, 68.0),
        (91.0, 91.9, 95.8, 92.9, 89.0, 97.4, 92.7, 70.7),
    ),
}
PUBLISHED = {
    f"{task}, {model}": pair
    for model, rows in TABLE.items()
    for task, *pair in zip(GLUE, *rows, strict=True)
}

METHODS = PLAIN, wordreg((0.2, 0.4, 0.6), recipes.TEXT_RATE)
PAPER = tuple(
    Setup(f"{data.name}, {model}", data, training, METHODS, seeds=5)
    for model, training in zip(TABLE, (recipes.BERT, recipes.ROBERTA), strict=True)
    for data in recipes.GLUE_TASKS
)
# It has learnt to compare two texts. all-MiniLM-L6-v2 has not, and stays near chance on RTE.
PAIR_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
MINILM = replace(recipes.BERT, model=PAIR_ENCODER, optimiser=replace(recipes.TUNING, rate=1e-4))
CPU = tuple(
    Setup(
        f"{task}, BERT-base",
        recipes.with_validation(GLUE[task]),
        MINILM,
        (PLAIN, *both_solvers((0.6,), recipes.TEXT_RATE)),
        seeds=1,
        measure=right_answers,
    )
    for task in ("RTE", "MRPC")
)
CUTS = (
    f"{PAIR_ENCODER}, which has six layers of 384, stands in for BERT-base. RTE and MRPC are "
    "whole. The other tasks and RoBERTa are left out.",
    "One of the five runs, so the intervals are over the dev examples. mu is 0.6, the best in the "
    "paper's Table 4.",
    "AdamW with linear decay for 3 epochs at 1e-4, with batches of 32 and 128 tokens. A tenth of "
    "the training rows chooses the epoch.",
    *recipes.GLUE_ASSUMPTIONS[2:],
)
SMALL = tuple(
    Setup(
        f"{task}, BERT-base",
        recipes.with_validation(GLUE[task], recipes.SMALL_TEXT_ROWS),
        recipes.TINY_BERT,
        (PLAIN, wordreg((0.4,), recipes.TEXT_RATE)),
        seeds=3,
    )
    for task in ("MRPC", "RTE", "SST-2", "STS-B")
)
SUBSTITUTIONS = (
    recipes.TEXT_SUBSTITUTION,
    "mu is 0.4, with three seeds. MNLI, QNLI, QQP and RoBERTa are left out.",
    "So is CoLA, on which this model learns only the commoner class.",
    recipes.SOLVER_ASSUMPTION,
)
SIZES = {
    "paper": Design(PAPER, recipes.GLUE_ASSUMPTIONS),
    "cpu": Design(CPU, CUTS),
    "small": Design(SMALL, SUBSTITUTIONS),
    "smoke": shrunk(SMALL[3]),
}


def report(results: pd.DataFrame) -> Report:
    units = "runs"
    if "is_right" in results and results["seed"].nunique() == 1:
        results, units = by_example(results), "examples"
    scores = beside_paper(results, "score", PUBLISHED, digits=1)
    tables = {f"Score on the dev set, %, with intervals over the {units}": scores}
    for model, own in by_model(results).items():
        tables[f"All tasks together, for {model}"] = pooled(own, "score", units=units)
    return Report(tables, {"score": differences(results, "score", "score", PUBLISHED)})
