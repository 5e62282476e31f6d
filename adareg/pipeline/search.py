"""Trains the candidates round by round, and chooses among them on the validation rows."""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np

from adareg.errors import InputError
from adareg.methods import Context
from adareg.methods.emphasis import Emphasis
from adareg.methods.rounds import Candidate, Round, candidates
from adareg.methods.unlabelled import Unlabelled, with_unlabelled
from adareg.models import MLPConfig
from adareg.networks import Variables, named_weights
from adareg.pipeline.evaluation import Split
from adareg.pipeline.harm import did_harm
from adareg.pipeline.job import Job
from adareg.pipeline.validation import MIN_CHOOSING_ROWS
from adareg.training import Checkpoints, Deadline, Result, Schedule, Trial, train

MIN_ROWS_TO_GO_ON = 5000  # With fewer it saved little time, and cost half a point of accuracy.
MIN_FURTHER_STEPS = 1600


class Tried(NamedTuple):
    candidate: Candidate
    result: Result
    validated: np.ndarray  # Its outputs on the validation rows that judge.
    head_start: int = 0  # The epochs behind the plain model that it went on from, if it did.


class Search(NamedTuple):
    tried: list[Tried]
    chosen: Tried
    plain: Tried | None
    sharpness: float  # The factor that calibrates the chosen model's outputs.
    by_loss: bool  # The validation loss chose, and not the metric.
    judges: np.ndarray  # The validation rows that chose.
    set_aside: Tried | None  # What `auto` would have chosen, had it not done harm.


def run_search(
    job: Job, context: Context, checkpoints: Callable[[str], Checkpoints | None]
) -> Search:
    tried: list[Tried] = []
    rivals: list[Tried] = []
    plain, best, by_loss = None, Candidate(), _chooses_by_loss(job)
    judges = _judges(job, context)
    for index, current in enumerate(job.rounds):
        grid = list(candidates(current, context, job.config.methods, best))
        grid = grid if current.is_plain else [_completed(each, context) for each in grid]
        schedule = job.recipe.schedule
        schedule = replace(schedule, metric=None) if by_loss and current.competes else schedule
        deadline = job.deadline.share(_time_share(job.rounds[index:]))
        folder = checkpoints(f"round{index}")
        origin = plain.result if plain and _goes_on_from(plain.result, job) else None
        new = _train(job, current.name, grid, judges, schedule, origin, folder, deadline)
        tried, rivals = tried + new, rivals + new * current.competes
        if current.is_plain:
            plain, losses = new[0], (logs["validation_loss"] for logs in new[0].result.history)
            context = replace(context, plain_loss=min(losses, default=1.0))
        elif not current.extends_best:
            best = _best(rivals).candidate

    chosen = _best(rivals)
    methods = chosen.candidate.methods
    sharpness = math.prod(each.calibrating_factor(chosen.validated, judges) for each in methods)
    if job.config.methods.method == "auto" and plain and not plain.result.diverged:
        outputs = sharpness * chosen.validated, plain.validated
        validation, verified = Split.validation(job.dataset, judges), job.dataset.verified
        # Where only some are verified, the other labels hold the mistakes that it has unlearnt.
        can_judge = verified[judges].all() or not job.dataset.labelling.maybe_random.any()
        metric = job.recipe.metric
        if can_judge and did_harm(validation, methods, *outputs, metric, verified[judges].all()):
            return Search(tried, plain, plain, 1.0, False, judges, chosen)
    return Search(tried, chosen, plain, sharpness, by_loss, judges, None)


def _judges(job: Job, context: Context) -> np.ndarray:
    """The verified validation rows, if they are many and stand for the rest. Otherwise all."""
    rows, is_drawn = job.dataset.validation_rows, job.dataset.maybe_random
    owners = job.dataset.targets.spread(np.arange(len(job.dataset.labels.values)))

    def count(marked: np.ndarray) -> int:
        return len(np.unique(owners[rows[marked[rows]]]))

    if count(is_drawn) >= MIN_CHOOSING_ROWS and context.estimate:
        sampled = context.noise.sampled
        is_drawn = is_drawn & (True if sampled is None else np.asarray(sampled)[owners])
    is_enough = count(is_drawn) >= MIN_CHOOSING_ROWS and not job.dataset.domain.is_sequential
    return rows[is_drawn[rows]] if is_enough else rows


def _completed(candidate: Candidate, context: Context) -> Candidate:
    """With the verified rows' weights and the unlabelled rows, which serve many methods."""
    methods = tuple(m for m in candidate.methods if not isinstance(m, Emphasis | Unlabelled))
    if context.verified is not None:
        methods = Emphasis.on(context.verified, context.training_rows), *methods
    return candidate._replace(methods=with_unlabelled(methods, context))


def _chooses_by_loss(job: Job) -> bool:
    """A method's own loss cannot be compared with another's, and yields to the user's wishes."""
    methods = [each.methods for each in job.rounds if each.competes]
    is_told = job.config.methods.metric or job.config.columns.class_weight
    return not is_told and len(methods) == 1 and any(each.chosen_by_loss for each in methods[0])


def _goes_on_from(plain: Result, job: Job) -> bool:
    """Whether the candidates start from its weights, which has been measured only for the MLP."""
    is_quick = job.config.methods.method == "auto" and job.config.training.search == "quick"
    pays = len(job.dataset.training_rows) >= MIN_ROWS_TO_GO_ON and not plain.diverged
    return is_quick and pays and isinstance(job.recipe.architecture, MLPConfig)


def _further_epochs(origin: Result, schedule: Schedule, rows: int) -> int:
    """Against soft targets the loss creeps down for ever, but the accuracy does not."""
    fewest = math.ceil(MIN_FURTHER_STEPS * schedule.batch_size / rows)
    return min(max(origin.best_epoch, 2 * schedule.patience, fewest), schedule.epochs)


def _time_share(rounds: list[Round]) -> float:
    """Of the time that is left, for the first of these. Plain training is a single model."""
    sizes = [1 / 3 if each.is_plain else len(each.alternatives) for each in rounds]
    return max(sizes[0] / sum(sizes), 1 / 10)


def _train(
    job: Job,
    name: str,
    grid: list[Candidate],
    judges: np.ndarray,
    schedule: Schedule,
    origin: Result | None,
    checkpoints: Checkpoints | None,
    deadline: Deadline,
) -> list[Tried]:
    data, trainer, options = job.dataset, job.recipe.trainer, job.config.training
    rows, is_quick = (data.training_rows, judges), options.search == "quick"
    start, head_start = job.recipe.start, 0
    if origin:
        start, head_start = named_weights(origin.variables), origin.best_epoch
        epochs = _further_epochs(origin, schedule, len(data.training_rows))
        schedule = replace(schedule, epochs=epochs)
    trials = [
        # Each method has its own bracket, so that its best candidate is seen to the end.
        Trial(
            options.seed,
            *rows,
            each.methods,
            each.name if is_quick else None,
            (*data.targets.examples_in(np.array(options.watch, int)).tolist(),),
            partial(job.monitor.stage("search"), each.label),
        )
        for each in grid
    ]
    results: list[Result] = []
    # Only trials with one program train together. A grid over a static field has several.
    for index, (_, alike) in enumerate(itertools.groupby(trials, _program)):
        own, part = list(alike), f"part{index}" if index else 0
        results += train(
            trainer,
            data.examples,
            own,
            schedule,
            start=start,
            checkpoints=checkpoints and checkpoints.following(part),
            deadline=deadline.share(len(own) / (len(trials) - len(results))),
            title=f"{name} ({len(own)})" if job.config.run.progress else None,
        )
    validation = Split.validation(data, judges)
    validated = [validation.outputs(trainer.network, each.variables) for each in results]
    for result in sorted(results, key=Result.rank)[1:]:
        result.variables = Variables(None, None)  # It cannot win, and may be large.
    return [Tried(*each, head_start) for each in zip(grid, results, validated, strict=True)]


def _program(trial: Trial) -> Any:
    leaves, structure = jax.tree.flatten(trial.methods)
    return structure, [(leaf.shape, leaf.dtype) for leaf in leaves]


def _best(tried: list[Tried]) -> Tried:
    best = min(tried, key=lambda each: each.result.rank())
    if best.result.diverged:
        raise InputError("The loss of every candidate turned NaN. Lower --learning-rate or --mu.")
    return best
