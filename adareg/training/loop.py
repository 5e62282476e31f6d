"""Trains a population, an epoch at a time, with early stopping."""

import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import jax
import numpy as np

from adareg.data.batching import Batcher, as_batcher
from adareg.errors import InputError
from adareg.training.checkpoints import Checkpoints
from adareg.training.cohort import Cohort, member_mesh, place_shared, resolve_strategy
from adareg.training.inference import footprint
from adareg.training.members import Member, Outcome
from adareg.training.progress import progress_bar
from adareg.training.step import Examples, Trainer, TrainState
from adareg.training.weights import Weights

MAX_THREADS = 4  # Each holds a batch's activations in memory.
MAX_STATE_BYTES = 2 * 2**30  # Of the members that train at one time.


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
    start: Weights | None = None,
    checkpoints: Checkpoints | None = None,
    title: str | None = None,
) -> list[Outcome]:
    """Trains every member. The strategy changes the speed, and the result only by rounding.

    `start` has weights that all begin with. With `checkpoints`, goes on from the last one. With a
    `title`, shows a progress bar.
    """
    sample = as_batcher(examples.inputs).sample().inputs
    state = _init.eval_shape(trainer, members[0].key(), sample, start)
    state_bytes = sum(4 * math.prod(leaf.shape) for leaf in jax.tree.leaves(state))
    size = max(MAX_STATE_BYTES // state_bytes, 1)
    outcomes: list[Outcome] = []
    for first in range(0, len(members), size):
        own = members[first : first + size]
        outcomes += _train_together(
            trainer,
            examples,
            own,
            [_init(trainer, member.key(), sample, start) for member in own],
            schedule,
            checkpoints and checkpoints.following(first),
            f"{title}, from {first + 1}" if title and first else title,
        )
    return outcomes


def _train_together(
    trainer: Trainer,
    examples: Examples,
    members: Sequence[Member],
    states: list[TrainState],
    schedule: Schedule,
    checkpoints: Checkpoints | None,
    title: str | None,
) -> list[Outcome]:
    outcomes = [Outcome(jax.device_get(state.variables)) for state in states]
    if checkpoints:
        states[:], outcomes = checkpoints.restore(states, outcomes)
    if all(outcome.stopped for outcome in outcomes):
        return outcomes

    batcher = as_batcher(examples.inputs)
    cost = footprint(trainer.network, states[0].variables, batcher)
    is_one_shape = not batcher.sizes(np.zeros((1, 1), np.int32)).any()
    compile_loop = is_one_shape and cost.suits_compiled_loop
    cohorts = _cohorts(trainer, examples, members, states, schedule.strategy, compile_loop)
    states.clear()  # The cohorts hold copies.
    by_units = [replace(member, rows=batcher.units(member.rows)) for member in members]
    steps = -(-max(len(member.rows) for member in by_units) // schedule.batch_size)
    num_units = len(batcher.units(np.arange(batcher.num_rows)))
    evaluation_batch = min(cost.batch_size, 1 << (num_units // 4).bit_length())

    def run_epoch(cohort: Cohort, own: slice) -> None:
        def on_step(done: int) -> None:
            show(epoch, f"step {done:,} of {steps:,}")

        logs = cohort.run_epoch(list(batches[own]), sizes, on_step)._asdict()
        scores = _validate(
            cohort, members[own], batcher, examples.targets, schedule.metric, evaluation_batch
        )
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
            batches, sizes = batcher.plan(
                [member.batches(epoch, steps, schedule.batch_size) for member in by_units]
            )
            if not is_one_shape:
                order = np.random.default_rng(epoch).permutation(steps)
                batches, sizes = batches[:, order], sizes[order]
            active = [(c, own) for c, own in cohorts if not all(o.stopped for o in outcomes[own])]
            if epoch == first_epoch:
                run_epoch(*active.pop())  # Compiles for all.
            for job in [pool.submit(run_epoch, *cohort) for cohort in active]:
                job.result()
            finished = all(outcome.stopped for outcome in outcomes)
            show(epoch + 1, _status(outcomes), epoch + 1 if finished else None)
            if checkpoints and (finished or checkpoints.due()):
                live = [] if finished else [cohort for cohort, _ in cohorts]
                checkpoints.save(epoch, [c.state(i) for c in live for i in range(c.size)], outcomes)
            if finished:
                break
    return outcomes


@partial(jax.jit, static_argnums=0)
def _init(trainer: Trainer, key: jax.Array, sample: Any, start: Weights | None) -> TrainState:
    return trainer.init(key, sample, start)


def _cohorts(
    trainer: Trainer,
    examples: Examples,
    members: Sequence[Member],
    states: Sequence[TrainState],
    strategy: str,
    compile_loop: bool,
) -> list[tuple[Cohort, slice]]:
    strategy = resolve_strategy(strategy)
    mesh = member_mesh(strategy, len(members))
    hyper = [member.hyperparameters(len(examples.targets)) for member in members]
    shared = place_shared(examples, mesh)
    size = 1 if strategy == "in_turn" else len(members)
    spans = [slice(start, start + size) for start in range(0, len(members), size)]
    return [
        (Cohort(trainer, states[own], hyper[own], shared, mesh, compile_loop), own) for own in spans
    ]


def _validate(
    cohort: Cohort,
    members: Sequence[Member],
    batcher: Batcher,
    targets: np.ndarray,
    metric_name: str | None,
    batch_size: int,
) -> list[dict[str, float]]:
    rows = [member.validation_rows for member in members]
    scores: list[dict[str, float]] = [{} for _ in members]
    if not any(map(len, rows)):
        return scores
    metric = cohort.trainer.task.metrics[metric_name] if metric_name else None
    results = cohort.evaluate(batcher, rows, batch_size)
    for own, score, (outputs, losses) in zip(rows, scores, results, strict=True):
        if not len(own):
            continue
        score["validation_loss"] = float(losses.mean(dtype=float))
        if metric and np.isfinite(outputs).all():
            value = metric.measure(outputs, targets[own])
            score["validation_error"] = -value if metric.higher_is_better else value
    return scores


def _status(outcomes: Sequence[Outcome]) -> str:
    leader = min(outcomes, key=Outcome.rank)
    return "diverged" if leader.diverged else f"loss {leader.history[-1]['loss']:.3g}"
