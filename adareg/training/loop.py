"""Trains trials until each stops: by its patience, by halving, or because time is up."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import jax

from adareg.batching import as_batcher
from adareg.models.forms import multiplies_bfloat16
from adareg.networks import Weights
from adareg.networks.inference import footprint
from adareg.programs import BoundedJit
from adareg.progress import progress_bar
from adareg.training.checkpoints import Checkpoints
from adareg.training.deadline import Deadline
from adareg.training.halving import hopeless, is_rung
from adareg.training.padding import with_spare_rows
from adareg.training.placement import ACROSS_DEVICES, resolve_strategy
from adareg.training.runner import TrialRunner
from adareg.training.step import Examples, Trainer, TrainState
from adareg.training.trials import Result, Schedule, Trial

MAX_STATE_BYTES = 2 * 2**30  # Of the trials that one device trains at a time.

Entry = tuple[Trial, Result]

_init = BoundedJit(Trainer.init)


def train(
    trainer: Trainer,
    examples: Examples,
    trials: Sequence[Trial],
    schedule: Schedule,
    *,
    start: Weights | None = None,
    checkpoints: Checkpoints | None = None,
    deadline: Deadline | None = None,
    title: str | None = None,
) -> list[Result]:
    """Trains every trial. The strategy changes the speed, and the result only by rounding.

    `start` has weights that all begin with. With `checkpoints`, goes on from the last one. With a
    `title`, shows a progress bar. Trials that do not fit in memory together train in chunks.
    """
    for trial in trials:
        trial.check_ids(len(examples.targets))
    examples, trials = with_spare_rows(examples, trials)
    batcher, deadline = as_batcher(examples.inputs), deadline or Deadline()
    sample = batcher.sample().inputs
    arguments = trainer, trials[0].key(), sample, trials[0].methods, start
    shapes = _init.jitted_for(*arguments).eval_shape(*arguments)
    cost = footprint(trainer.network, shapes.variables, batcher)
    schedule = replace(schedule, strategy=resolve_strategy(schedule.strategy, cost.is_light))
    finished: list[Result] = []

    def first_states(own: Sequence[Trial]) -> tuple[dict[int, TrainState], list[Result]]:
        states = {
            index: jax.device_get(_init(trainer, trial.key(), sample, trial.methods, start))
            for index, trial in enumerate(own)
        }
        return states, [Result(state.variables) for state in states.values()]

    def train_chunk(own: Sequence[Trial], saved: Checkpoints | None) -> list[Result]:
        states, results = (saved and saved.restore(shapes, shapes.variables)) or first_states(own)
        if states:
            runner = TrialRunner(trainer, examples, own, states, results, schedule, cost)
            del states
            _run(
                runner,
                list(zip(trials, finished + results, strict=False)),
                saved,
                deadline.share(len(own) / (len(trials) - len(finished))),
                f"{title}, from {len(finished) + 1}" if title and finished else title,
            )
        return results

    size = _chunk_size(shapes, schedule.strategy)
    while (first := len(finished)) < len(trials):
        saved = checkpoints and checkpoints.following(first)
        own = trials[first : first + ((saved and saved.num_trials()) or size)]
        try:
            finished += train_chunk(own, saved)
        except (
            jax.errors.JaxRuntimeError,
            ValueError,
        ) as error:
            # A call that has compiled before raises the latter.
            if "RESOURCE_EXHAUSTED" not in str(error):
                raise
            # Other processes may not have failed, and a checkpoint fixes its chunk.
            if len(own) == 1 or jax.process_count() > 1 or (saved and saved.num_trials()):
                halved = ", --precision bfloat16," * multiplies_bfloat16()
                raise MemoryError(
                    "The device ran out of memory. "
                    f"Give --accumulate 4 or more{halved} or a smaller --batch-size."
                ) from error
            size = math.ceil(len(own) / 2)
    if any(result.cut == "time" for result in finished):
        deadline.has_cut.set()
    return finished


def _run(
    runner: TrialRunner,
    entries: list[Entry],
    checkpoints: Checkpoints | None,
    deadline: Deadline,
    title: str | None,
) -> None:
    """`entries` has the runner's trials, and those of earlier chunks as their rivals."""
    results, schedule = runner.results, runner.schedule
    epoch = max(len(result.history) for result in results)
    with progress_bar(title, schedule.epochs) as show:
        while runner.live:
            runner.run_epoch(epoch, deadline, partial(show, epoch))
            epoch += 1
            for trial, result in zip(runner.trials, results, strict=True):
                if trial.report and len(result.history) == epoch:
                    trial.report(epoch, dict(result.history[-1]))
            if is_rung(epoch, schedule.patience):
                _halve(entries, epoch, schedule.patience)
            if deadline.passed():
                for index in runner.live:
                    results[index].cut_short("time")
            show(epoch, _status(results), None if runner.live else epoch)
            if checkpoints and checkpoints.due():
                checkpoints.save(epoch - 1, runner.states(), results)


def _halve(entries: list[Entry], epoch: int, patience: int) -> None:
    for bracket in {trial.bracket for trial, _ in entries} - {None}:
        rivals = [result for trial, result in entries if trial.bracket == bracket]
        for result in hopeless(rivals, epoch, patience):
            result.cut_short("halving")


def _chunk_size(state: TrainState, strategy: str) -> int:
    state_bytes = sum(4 * math.prod(leaf.shape) for leaf in jax.tree.leaves(state))
    devices = jax.device_count() if strategy in ACROSS_DEVICES else 1
    return devices * max(MAX_STATE_BYTES // state_bytes, 1)


def _status(results: Sequence[Result]) -> str:
    leader = min(results, key=Result.rank)
    return "diverged" if leader.diverged else f"loss {leader.history[-1]['loss']:.3g}"
