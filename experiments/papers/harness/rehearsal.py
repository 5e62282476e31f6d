"""Tries a set-up before hours are spent on it: a few steps on made-up data, and a resume."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from adareg.cli.allocator import release_freed_memory
from experiments.papers.harness import fitting
from experiments.papers.harness.design import GRID_NAMES, Case, Setup
from experiments.papers.harness.made_up import of_real_shape
from experiments.papers.harness.problems import Problem

EPOCHS, INTERRUPTED_EPOCH, BATCH_SIZE = 3, 2, 2
FOLDS, ROWS_PER_FOLD, SPARE_ROWS = 2, 4, 20
SETTING = 0.5  # It suits every grid. Grids change only numbers in the step.
TOLERANCE = 1e-3  # A GPU does not add in a fixed order.


class Interruption(Exception):
    """Stands for a job that is killed in the middle of training."""


class BadResumeError(Exception):
    """Training did not go on from its checkpoint as it would have without the interruption."""


@dataclass
class Interrupter:
    """For `on_epoch`. It stops each stage once, before that epoch's checkpoint is written."""

    stopped_at: dict[str, dict[str, Any]] = field(default_factory=dict)
    repeated: list[str] = field(default_factory=list)

    def __call__(self, figures: dict[str, Any]) -> None:
        stage = figures["stage"]
        if stage not in self.stopped_at:
            if figures["epoch"] == INTERRUPTED_EPOCH:
                self.stopped_at[stage] = figures
                raise Interruption
        elif stage not in self.repeated:
            if not _agree(before := self.stopped_at[stage], figures):
                raise BadResumeError(
                    f"Training was stopped at {before}, but went on with {figures}."
                )
            self.repeated.append(stage)


def rehearsal_of(setup: Setup) -> Case:
    """The set-up's last method, with its own model and optimiser."""
    method, training = setup.methods[-1], setup.training
    grids: dict[str, Any] = {name: (SETTING,) for name in GRID_NAMES if getattr(method, name)}
    method = replace(method, folds=method.folds and FOLDS, **grids)
    parts = min(training.accumulate, BATCH_SIZE)
    training = replace(training, epochs=EPOCHS, batch_size=BATCH_SIZE, accumulate=parts)
    has_classes = setup.data.kind in ("images", "text")
    rows = 2 * setup.data.classes * has_classes + SPARE_ROWS  # adareg wants classes to recur.
    data = of_real_shape(setup.data, training.max_length, rows, BATCH_SIZE)
    brief = replace(setup, data=data, training=training, methods=(method,), crowd_labels=None)
    brief = replace(brief, watched=min(setup.watched, rows))
    return Case(brief, method, noise=0.0, seed=0)  # Noise could take a class's few rows away.


def run(case: Case, scratch: Path) -> dict[str, Any]:
    """Each stage must repeat the epoch that it lost, and get the same figures."""
    own, interrupter = fitting.problem_of(case), Interrupter()
    options: dict[str, Any] = {"on_epoch": interrupter, "checkpoint_seconds": 0}
    if own.validation is not None:
        own, options["sample_weight"] = _with_few_rows(own, case)
    while True:
        release_freed_memory()  # As a new process would.
        try:
            fitting.run_on(own, case, scratch, **options)
        except Interruption:
            continue
        if not interrupter.repeated or interrupter.repeated != [*interrupter.stopped_at]:
            raise BadResumeError(
                f"Training did not reach epoch {INTERRUPTED_EPOCH}, or never went on."
            )
        return {"resumed": interrupter.stopped_at}


def _with_few_rows(own: Problem, case: Case) -> tuple[Problem, np.ndarray]:
    """The others get no weight. They only give the network an output for each class."""
    assert own.validation is not None
    training = own.training[: FOLDS * ROWS_PER_FOLD if case.method.folds else BATCH_SIZE]
    weights = np.zeros(len(own.drawn))
    weights[training] = weights[own.validation[:BATCH_SIZE]] = 1
    return own._replace(training=training), weights


def _agree(before: dict[str, Any], after: dict[str, Any]) -> bool:
    return all(
        math.isclose(value, after[name], rel_tol=TOLERANCE, abs_tol=1e-6)
        if isinstance(value, float)
        else value == after[name]
        for name, value in before.items()
    )
