"""Trains the chosen model again on every row, once the validation rows have done their work."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from adareg.networks import Variables, named_weights
from adareg.pipeline.job import Job
from adareg.pipeline.search import Search, Tried
from adareg.training import Checkpoints, Trial, train

FURTHER_SHARE = 0.2  # Of the epochs that a model has behind it.


class FinalModels(NamedTuple):
    chosen: Variables
    plain: Variables | None  # To compare on the test set, so it learnt from the same rows.
    are_refitted: bool


def final_models(
    job: Job, search: Search, checkpoints: Callable[[str], Checkpoints | None]
) -> FinalModels:
    plain = search.plain
    if not job.test or plain is search.chosen or (plain and plain.result.diverged):
        plain = None
    if job.refits and (chosen := _refit(job, search.chosen, checkpoints("refit"))):
        theirs = _refit(job, plain, checkpoints("refit_plain")) if plain else None
        if theirs or not plain:
            return FinalModels(chosen, theirs, True)
    return FinalModels(search.chosen.result.variables, plain and plain.result.variables, False)


def _refit(job: Job, tried: Tried, checkpoints: Checkpoints | None) -> Variables | None:
    """None if the time is up first, or if the loss turns NaN.

    A model starts again, for as many epochs as were best, unless it went on from the plain one.
    """
    data, methods = job.dataset.on_every_row(), tried.candidate.methods
    if job.deadline.passed():
        return None
    start, epochs = job.recipe.start, tried.result.best_epoch
    if tried.head_start:
        start = named_weights(tried.result.variables)
        epochs = math.ceil(FURTHER_SHARE * (tried.head_start + epochs))
    report = partial(job.monitor.stage("refit"), tried.candidate.label)
    (result,) = train(
        job.recipe.trainer,
        data.examples,
        [
            Trial(
                job.config.training.seed,
                data.training_rows,
                data.validation_rows,
                methods,
                report=report,
            )
        ],
        replace(job.recipe.schedule, epochs=epochs),
        start=start,
        checkpoints=checkpoints,
        deadline=job.deadline,
        title=f"{tried.candidate.name}, on every row" if job.config.run.progress else None,
    )
    return None if result.diverged or result.cut else result.variables
