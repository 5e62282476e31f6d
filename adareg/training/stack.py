"""Trials that advance in one compiled call: alone, under `vmap`, or across devices."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, PartitionSpec

from adareg.batching import Batcher
from adareg.networks import Variables
from adareg.networks.inference import sweep
from adareg.programs import BoundedJit
from adareg.training.feeding import units_by_step
from adareg.training.placement import (
    BATCH,
    TRIALS,
    fetch,
    fetch_trial,
    place,
    place_trials,
    sharding,
)
from adareg.training.step import Examples, Logs, Methods, Trainer, TrainState


class ModelStack:
    """Holds its trials' states stacked along a first axis.

    `examples` are on the devices already. Their inputs come from `source`, if there is one.
    """

    def __init__(
        self,
        trainer: Trainer,
        states: Sequence[TrainState],
        methods: Sequence[Methods],
        examples: Examples,
        mesh: Mesh | None = None,
        source: Batcher | None = None,
    ) -> None:
        self.examples, self.mesh, self.source, self.size = examples, mesh, source, len(states)
        self.trainer = place(trainer, sharding(mesh))
        self.states = place_trials(self._padded(states), mesh)
        self.methods = place_trials(self._padded(methods), mesh)

    def run_loop(self, batches: Sequence[np.ndarray]) -> Logs:
        """Trains on each trial's `(steps, batch_size)` ids in one call. Returns the mean logs."""
        ids = np.stack(self._padded(batches))
        _, steps, batch_size = ids.shape
        # Room for an epoch over all examples, so that folds and the main model share a program.
        room = max(steps, -(-len(self.examples.targets) // batch_size))
        ids = np.pad(ids, ((0, 0), (0, room - steps), (0, 0)))
        units = place(ids, sharding(self.mesh, TRIALS, None, BATCH))
        totals = self._advance(self._no_logs(), units, np.int32(steps), 0)
        return Logs(*fetch(totals).T / steps)

    def run_steps(
        self,
        batches: Sequence[np.ndarray],
        sizes: np.ndarray,
        go_on: Callable[[int], bool] = lambda done: True,
        is_timed: bool = False,
    ) -> Logs:
        """The same with a call for each step, after which `go_on` can end the epoch."""
        totals, done = self._no_logs(), 0
        with closing(self._units(np.stack(self._padded(batches)))) as steps:
            for done, (units, size) in enumerate(zip(steps, sizes.tolist(), strict=True), 1):
                before, totals = totals, self._advance(totals, units, None, size)
                # A clock or a reader must stay one step ahead, no more.
                if is_timed or self.source:
                    before.block_until_ready()
                if not go_on(done):
                    break
        return Logs(*fetch(totals).T / done)

    def evaluate(
        self, batcher: Batcher, rows: Sequence[np.ndarray], batch_size: int
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each trial's summaries and losses on its own rows, without dropout."""

        def run(ids: np.ndarray, sizes: np.ndarray) -> Generator[Any, None, None]:
            arguments = self.trainer, self.states.model, self.methods, self.examples
            with closing(self._units(np.stack(self._padded(list(ids))))) as steps:
                for units, size in zip(steps, sizes.tolist(), strict=True):
                    yield fetch(_evaluate(self.mesh, size, *arguments, units))

        batch_size += -batch_size % (self.mesh.shape[BATCH] if self.mesh else 1)
        return [(each[:, :-1], each[:, -1]) for each in sweep(run, batcher, rows, batch_size)]

    def variables(self, trial: int) -> Variables:
        return jax.tree.map(lambda leaf: leaf.copy(), fetch_trial(self.states.model, trial))

    def state(self, trial: int) -> TrainState:
        """No copy, since it is three times the size of the model. Drop it before the next step."""
        return fetch_trial(self.states, trial)

    def _units(self, ids: np.ndarray) -> Generator[Any, None, None]:
        return units_by_step(self.source, ids, self.mesh)

    def _no_logs(self) -> jax.Array:
        zeros = np.zeros(len(Logs._fields), np.float32)
        return place_trials(self._padded([zeros] * self.size), self.mesh)

    def _advance(self, totals: jax.Array, units: Any, steps: np.int32 | None, size: int) -> Any:
        arguments = self.states, totals, self.methods, self.examples, units, steps
        self.states, totals = advance(self.mesh, size, self.trainer, *arguments)
        return totals

    def _padded(self, items: Sequence[Any]) -> list[Any]:
        """Repeats the last trial until every device has as many."""
        spare = -self.size % self.mesh.shape[TRIALS] if self.mesh else 0
        return [*items, *[items[-1]] * spare]


@partial(BoundedJit, static=2, donate_argnums=3)
def advance(
    mesh: Mesh | None,
    size: int,
    trainer: Trainer,
    states: TrainState,
    totals: jax.Array,
    methods: Methods,
    examples: Examples,
    units: Any,
    steps: jax.Array | None,
) -> tuple[TrainState, jax.Array]:
    """Runs the first `steps` batches of each trial, or its only batch if `steps` is None.

    The logs are added to `totals`, so that the host need not look at them until the epoch ends.
    """

    def run(own: Any, shared: Any) -> Any:
        (carry, methods, units), (trainer, examples, steps) = own, shared

        def step(carry: Any, batch: Any) -> Any:
            state, logs = trainer.step(carry[0], methods, examples, batch, size)
            return state, carry[1] + jnp.stack(logs)

        if steps is None:
            return step(carry, units)
        return jax.lax.fori_loop(0, steps, lambda index, carry: step(carry, units[index]), carry)

    return _each_trial(run, mesh, ((states, totals), methods, units), (trainer, examples, steps))


@partial(BoundedJit, static=2)
def _evaluate(
    mesh: Mesh | None,
    size: int,
    trainer: Trainer,
    variables: Variables,
    methods: Methods,
    examples: Examples,
    units: Any,
) -> tuple[jax.Array, jax.Array, jax.Array | None]:
    """A row's results are its summary, and then its loss."""

    def run(own: Any, examples: Examples) -> tuple[jax.Array, jax.Array, jax.Array | None]:
        batch = examples.batch(own[2], size)
        summaries, losses = trainer.evaluate(own[0], own[1], batch)
        results = [summaries.reshape(*losses.shape, -1), losses[..., None]]
        return jnp.concatenate(results, axis=-1), batch.rows, batch.where

    return _each_trial(run, mesh, (variables, methods, units), examples)


def _each_trial(run: Callable[[Any, Any], Any], mesh: Mesh | None, own: Any, shared: Any) -> Any:
    """Maps `run(own, shared)` over the first axis of `own`."""

    def local(own: Any, shared: Any) -> Any:
        if len(jax.tree.leaves(own)[0]) > 1:
            return jax.vmap(run, (0, None))(own, shared)
        # Batched kernels are slower, even for a batch of one.
        results = run(jax.tree.map(lambda array: array[0], own), shared)
        return jax.tree.map(lambda array: array[None], results)

    if mesh is None:
        return local(own, shared)
    # Trials are mapped by hand, which adds no communication. The compiler splits their batches,
    # so batch statistics, Flood's mean and WordReg's masks are still those of the whole batch.
    results = jax.shard_map(
        local,
        mesh=mesh,
        in_specs=(PartitionSpec(TRIALS), PartitionSpec()),
        out_specs=PartitionSpec(TRIALS),
        axis_names={TRIALS} if mesh.shape[BATCH] > 1 else {TRIALS, BATCH},
        check_vma=False,
    )(own, shared)
    return jax.lax.with_sharding_constraint(results, sharding(mesh, TRIALS))
