"""Trains a population, an epoch at a time, with early stopping."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import numpy as np

from adareg.errors import InputError
from adareg.tasks import Metric
from adareg.training.checkpoints import Checkpoints
from adareg.training.cohort import Cohort, member_mesh, place_shared, resolve_strategy
from adareg.training.members import Member, Outcome
from adareg.training.network import Network, take
from adareg.training.progress import progress_bar
from adareg.training.step import Examples, Trainer, TrainState

MAX_THREADS = 4  # Each holds a batch's activations in memory.


@dataclass(frozen=True)
class Schedule:
    epochs: int = 100
    batch_size: int = 128
    patience: int = 10
    metric: str | None = None  # Chooses the best epoch. By default, the validation loss does.
    strategy: str = "auto"

    def __post_init__(self) -> None:
        for name in ("epochs", "batch_size", "patience"):
            if getattr(self, name) < 1:
                raise InputError(f"{name} must be at least 1, but is {getattr(self, name)}.")


def train(
    trainer: Trainer,
    examples: Examples,
    members: Sequence[Member],
    schedule: Schedule,
    *,
    checkpoints: Checkpoints | None = None,
    title: str | None = None,
) -> list[Outcome]:
    """Trains every member. The strategy changes the speed, and the result only by rounding.

    With `checkpoints`, goes on from the last one. With a `title`, shows a progress bar.
    """
    sample = take(examples.inputs, np.arange(1))
    states = [_init(trainer, member.key(), sample) for member in members]
    outcomes = [Outcome(jax.device_get(state.variables)) for state in states]
    if checkpoints:
        states, outcomes = checkpoints.restore(states, outcomes)
    if all(outcome.stopped for outcome in outcomes):
        return outcomes

    cohorts = _cohorts(trainer, examples, members, states, schedule.strategy)
    del states
    steps = -(-max(len(member.rows) for member in members) // schedule.batch_size)
    metric = trainer.task.metrics[schedule.metric] if schedule.metric else None

    def run_epoch(epoch: int, cohort: Cohort, own: slice) -> None:
        batches = [member.batches(epoch, steps, schedule.batch_size) for member in members[own]]
        logs = cohort.run_epoch(batches)._asdict()
        scores = _validate(cohort, members[own], examples.targets, metric)
        for index, outcome in enumerate(outcomes[own]):
            if outcome.stopped:
                continue
            own_logs = {name: float(values[index]) for name, values in logs.items()}
            if outcome.record(own_logs | scores[index], schedule.patience):
                outcome.variables = cohort.variables(index)
            outcome.stopped |= epoch + 1 == schedule.epochs

    first_epoch = max(len(outcome.history) for outcome in outcomes)
    # A small model keeps one core busy, so cohorts share the others out.
    threads = min(os.cpu_count() or 1, MAX_THREADS)
    with progress_bar(title, schedule.epochs) as show, ThreadPoolExecutor(threads) as pool:
        for epoch in range(first_epoch, schedule.epochs):
            active = [(c, own) for c, own in cohorts if not all(o.stopped for o in outcomes[own])]
            if epoch == first_epoch:
                run_epoch(epoch, *active.pop())  # Compiles for all.
            for job in [pool.submit(run_epoch, epoch, *cohort) for cohort in active]:
                job.result()
            show(outcomes)
            finished = all(outcome.stopped for outcome in outcomes)
            if checkpoints and (finished or checkpoints.due()):
                live = [] if finished else [cohort for cohort, _ in cohorts]
                checkpoints.save(epoch, [c.state(i) for c in live for i in range(c.size)], outcomes)
            if finished:
                break
    return outcomes


@partial(jax.jit, static_argnums=0)
def _init(trainer: Trainer, key: jax.Array, sample: Any) -> TrainState:
    return trainer.init(key, sample)


def _cohorts(
    trainer: Trainer,
    examples: Examples,
    members: Sequence[Member],
    states: Sequence[TrainState],
    strategy: str,
) -> list[tuple[Cohort, slice]]:
    strategy = resolve_strategy(strategy)
    mesh = member_mesh(strategy, len(members))
    hyper = [member.hyperparameters(len(examples.targets)) for member in members]
    # On a CPU, a convolution is about ten times slower inside a compiled loop.
    compile_loop = jax.default_backend() != "cpu" or not _convolves(
        trainer.network, states[0], take(examples.inputs, np.arange(1))
    )
    shared = place_shared(examples, mesh)
    size = 1 if strategy == "in_turn" else len(members)
    spans = [slice(start, start + size) for start in range(0, len(members), size)]
    return [
        (Cohort(trainer, states[own], hyper[own], shared, mesh, compile_loop), own) for own in spans
    ]


def _convolves(network: Network, state: TrainState, sample: Any) -> bool:
    return "conv_general_dilated" in str(jax.make_jaxpr(network.evaluate)(state.variables, sample))


def _validate(
    cohort: Cohort, members: Sequence[Member], targets: np.ndarray, metric: Metric | None
) -> list[dict[str, float]]:
    rows = [member.validation_rows for member in members]
    scores: list[dict[str, float]] = [{} for _ in members]
    if not any(map(len, rows)):
        return scores
    for own, score, (outputs, losses) in zip(rows, scores, cohort.evaluate(rows), strict=True):
        if not len(own):
            continue
        score["validation_loss"] = float(losses.mean(dtype=float))
        if metric and np.isfinite(outputs).all():
            value = metric.measure(outputs, targets[own])
            score["validation_error"] = -value if metric.higher_is_better else value
    return scores
