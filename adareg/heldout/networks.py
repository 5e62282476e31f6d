"""The auxiliary models: one for each fold, trained from the start or fine-tuned."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import optax

from adareg.errors import InputError
from adareg.heldout.last_layers import LastLayers
from adareg.methods import Flooding
from adareg.networks import Weights, predict
from adareg.splits import set_aside
from adareg.training import (
    Checkpoints,
    Deadline,
    Examples,
    Report,
    Result,
    Schedule,
    Trainer,
    Trial,
    hosts,
    train,
)

EARLY_STOPPING_PARTS = 10
# A fresh last layer needs more than the few small steps that suit a pretrained model.
LAST_LAYER_OPTIMISER = optax.adam(3e-3)
LAST_LAYER_EPOCHS = 25


def out_of_fold(
    trainer: Trainer,
    examples: Examples,
    folds: np.ndarray,
    groups: np.ndarray,
    schedule: Schedule,
    seed: int,
    *,
    learn_from: np.ndarray | None = None,
    start: Weights | None = None,
    retrain: str | None = None,
    checkpoints: Checkpoints | None = None,
    deadline: Deadline | None = None,
    title: str | None = None,
    summarised_by: Any = None,
    report: Report | None = None,
) -> np.ndarray:
    """The task's summary of the outputs for every example.

    A fold trains on the other folds' part of the rows `learn_from`, by default all, and stops early
    on a tenth of those. With `retrain`, it shares the layers before that one with a model that
    learnt from all the folds. The summary is that of the task `summarised_by`, if there is one.
    """
    every_row = np.arange(len(folds))
    plain = (Flooding.of(trainer.task, len(folds)),)  # Shares its program with the baseline.

    def trial(number: int, without: np.ndarray) -> Trial:
        rows = np.setdiff1d(every_row if learn_from is None else learn_from, without)
        if not len(rows):
            raise InputError("A fold has no rows left to train on. Give more rows or more groups.")
        strata = trainer.task.strata(examples.targets[rows])
        aside = set_aside(EARLY_STOPPING_PARTS, strata, groups[rows], seed)
        name = f"fold {number}" if number else "shared layers"
        return Trial(
            seed + number, rows[~aside], rows[aside], plain, report=report and partial(report, name)
        )

    scored = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    trials = [trial(1 + index, own) for index, own in enumerate(scored)]
    if retrain is not None:
        last_layers = LastLayers.of(trainer.network, examples.inputs, retrain)
        (base,) = train(
            trainer,
            examples,
            [trial(0, every_row[:0])],
            schedule,
            start=start,
            checkpoints=checkpoints and checkpoints.following("base"),
            deadline=deadline and deadline.share(1 / 2),
            title=title and "shared layers",
        )
        _require_finite(base, "the shared layers")
        examples = examples._replace(inputs=last_layers.inputs(base.variables, examples.inputs))
        trainer = replace(trainer, network=last_layers, augment=None)  # type: ignore[arg-type]
        if start and last_layers.is_one_layer:
            trainer = replace(trainer, optimiser=LAST_LAYER_OPTIMISER, pace=None)
            schedule = replace(schedule, epochs=max(schedule.epochs, LAST_LAYER_EPOCHS))
        start = None

    results = train(
        trainer,
        examples,
        trials,
        schedule,
        start=start,
        checkpoints=checkpoints,
        deadline=deadline,
        title=title,
    )

    def outputs_of(fold: int) -> np.ndarray:
        _require_finite(results[fold], f"fold {fold}")
        arguments = trainer.network, results[fold].variables, examples.inputs, scored[fold]
        return predict(*arguments, task=summarised_by or trainer.task, targets=examples.targets)

    outputs = hosts.shared_out(outputs_of, range(len(scored)))
    return np.concatenate(outputs)[np.argsort(np.concatenate(scored))]


def _require_finite(result: Result, name: str) -> None:
    if result.diverged:
        raise InputError(
            f"The loss of {name} turned NaN in epoch {len(result.history) + 1}. "
            "Lower the learning rate, and check the inputs for NaN and very large values."
        )
