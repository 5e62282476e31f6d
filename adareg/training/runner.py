"""Trials that train side by side, an epoch at a time."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from threading import Event

import numpy as np

from adareg.batching import as_batcher, take
from adareg.batching.residence import split_off_source
from adareg.networks.inference import Footprint
from adareg.threads import thread_pool
from adareg.training.deadline import Deadline
from adareg.training.placement import device_mesh, place, sharding
from adareg.training.stack import ModelStack
from adareg.training.step import Examples, Trainer, TrainState
from adareg.training.trials import Result, Schedule, Trial

VALIDATED_SHARE = 0.21  # Usually a fifth, and a little more where groups stay whole.


class TrialRunner:
    """Keeps the states in stacks, and the results up to date. The strategy must be resolved."""

    def __init__(
        self,
        trainer: Trainer,
        examples: Examples,
        trials: Sequence[Trial],
        states: dict[int, TrainState],
        results: list[Result],
        schedule: Schedule,
        cost: Footprint,
    ) -> None:
        self.trainer, self.trials, self.results = trainer, trials, results
        self.schedule, self.cost = schedule, cost
        self.batcher = batcher = as_batcher(examples.inputs)
        resident, self.source = split_off_source(batcher)
        self.examples = examples._replace(inputs=resident)
        self.by_units = [replace(trial, rows=batcher.units(trial.rows)) for trial in trials]
        self.part_size = -(-schedule.batch_size // trainer.accumulate)
        self.batch_size = self.part_size * trainer.accumulate
        self.steps = -(-max(len(trial.rows) for trial in self.by_units) // self.batch_size)
        num_units = len(batcher.units(np.arange(batcher.num_rows)))
        # From all rows, so that folds and the main model share a program.
        validated = math.ceil(VALIDATED_SHARE * num_units)
        self.evaluation_batch = math.ceil(validated / math.ceil(validated / cost.batch_size))
        self.is_one_shape = not batcher.sizes(np.zeros((1, 1), np.int32)).any()
        self.is_compiled = False
        self.stacks: list[tuple[ModelStack, list[int]]] = []
        self._arrange(states)

    @property
    def live(self) -> list[int]:
        return [index for index, result in enumerate(self.results) if not result.stopped]

    def states(self) -> dict[int, TrainState]:
        """Of the trials that have not stopped, on the host."""
        return {
            index: stack.state(slot)
            for stack, own in self.stacks
            for slot, index in enumerate(own)
            if not self.results[index].stopped
        }

    def run_epoch(self, epoch: int, deadline: Deadline, show: Callable[[str], None]) -> None:
        self._shed_stopped()
        batches, sizes = self._plan(epoch)
        stacks, threads, halt = self.stacks, self.cost.threads, Event()

        def run(turn: int) -> None:
            stack, own = stacks[turn]
            own_deadline = deadline.share(threads / (len(stacks) - turn))
            is_late = False

            def go_on(done: int) -> bool:
                nonlocal is_late
                show(f"step {done:,} of {self.steps:,}")
                is_late = done < self.steps and own_deadline.passed()
                return not (is_late or halt.is_set())

            # A heavy step gains nothing from a compiled loop, which no clock or signal can end.
            # On a CPU, a convolution is even ten times slower in one.
            if self.is_one_shape and self.cost.is_light and self.source is None:
                logs = stack.run_loop(list(batches[own]))
            else:
                logs = stack.run_steps(list(batches[own]), sizes, go_on, deadline.is_set)
            if not halt.is_set():
                self._record(stack, own, logs._asdict(), is_late)

        turns = list(range(len(stacks)))
        if not self.is_compiled or len(turns) == 1:
            run(turns.pop(0))  # Compiles for all.
            self.is_compiled = True
        with thread_pool(threads) as pool:
            try:
                list(pool.map(run, turns))
            finally:
                halt.set()  # Or an interruption would wait for every stack's whole epoch.

    def _plan(self, epoch: int) -> tuple[np.ndarray, np.ndarray]:
        """Each trial's `(steps, batch_size)` units, and what each step is padded to."""
        batches, sizes = self.batcher.plan(
            [trial.batches(epoch, self.steps, self.batch_size) for trial in self.by_units]
        )
        if self.is_one_shape:
            return batches, sizes
        if (count := self.trainer.accumulate) > 1:
            parts = [own[:, part::count] for own in batches for part in range(count)]
            sizes = np.max([self.batcher.sizes(part) for part in parts], axis=0)
        order = np.random.default_rng(epoch).permutation(self.steps)
        return batches[:, order], sizes[order]

    def _arrange(self, states: dict[int, TrainState]) -> None:
        """The layout depends only on who has stopped, so a resumed run rounds as the first did."""
        live, strategy = list(states), self.schedule.strategy
        groups = [[index] for index in live]
        if strategy != "in_turn":
            # Carrying a light trial that has stopped costs less than compiling without it.
            groups = [list(range(len(self.trials))) if self.cost.is_light else live]
        mesh = device_mesh(strategy, len(groups[0]), self.part_size)
        shared = place(self.examples, sharding(mesh))
        for own in groups:
            own_states = [states.get(index, states[live[0]]) for index in own]
            methods = [self.trials[index].methods for index in own]
            stack = ModelStack(self.trainer, own_states, methods, shared, mesh, self.source)
            self.stacks.append((stack, own))

    def _shed_stopped(self) -> None:
        live = set(self.live)
        self.stacks = [(stack, own) for stack, own in self.stacks if live & set(own)]
        if not self.cost.is_light and any(set(own) - live for _, own in self.stacks):
            states, self.stacks = self.states(), []
            self._arrange(states)

    def _record(
        self, stack: ModelStack, own: list[int], logs: dict[str, np.ndarray], is_late: bool
    ) -> None:
        validated, watched = self._validate(stack, own), self._watch(stack, own)
        for slot, index in enumerate(own):
            result = self.results[index]
            if result.stopped:
                continue
            own_logs = {name: float(values[slot]) for name, values in logs.items()}
            if result.record(own_logs | validated[slot] | watched[slot], self.schedule.patience):
                result.variables = stack.variables(slot)
            if is_late:
                result.cut_short("time")
            result.stopped |= len(result.history) == self.schedule.epochs
            if self.schedule.stops_on_plateau and result.is_on_plateau(self.schedule.patience):
                result.cut_short("plateau")

    def _watch(self, stack: ModelStack, own: list[int]) -> list[dict[str, float]]:
        rows = [np.array(self.trials[index].watched, int) for index in own]
        if not any(map(len, rows)):
            return [{} for _ in own]
        evaluated = stack.evaluate(self.batcher, rows, self.evaluation_batch)
        return [
            {f"row {row}": float(loss) for row, loss in zip(own_rows, losses, strict=True)}
            for own_rows, (_, losses) in zip(rows, evaluated, strict=True)
        ]

    def _validate(self, stack: ModelStack, own: list[int]) -> list[dict[str, float]]:
        rows = [self.trials[index].validation_rows for index in own]
        scores: list[dict[str, float]] = [{} for _ in own]
        if not any(map(len, rows)):
            return scores
        metric = self.trainer.task.metrics[self.schedule.metric] if self.schedule.metric else None
        evaluated = stack.evaluate(self.batcher, rows, self.evaluation_batch)
        for own_rows, score, (outputs, losses) in zip(rows, scores, evaluated, strict=True):
            if not len(own_rows):
                continue
            score["validation_loss"] = float(losses.mean(dtype=float))
            if metric and np.isfinite(outputs).all():
                known = take((self.examples.targets, self.examples.sample_weights), own_rows)
                value = metric.weighted(outputs, *known)
                score["validation_error"] = -value if metric.higher_is_better else value
        return scores
