"""Members that advance in one compiled call: alone, under `vmap`, or across devices."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from adareg.data.batching import Batcher
from adareg.errors import InputError
from adareg.training.inference import sweep
from adareg.training.network import Variables
from adareg.training.step import Examples, Hyperparameters, Logs, Trainer, TrainState

STRATEGIES = ("auto", "in_turn", "vmap", "shard_map")
MEMBERS = PartitionSpec("members")


def resolve_strategy(strategy: str) -> str:
    if strategy not in STRATEGIES:
        raise InputError(f"There is no strategy {strategy!r}. Choose from {', '.join(STRATEGIES)}.")
    if strategy != "auto":
        return strategy
    if jax.local_device_count() > 1:
        return "shard_map"
    # On a CPU vmap is no faster, and cannot skip members that have stopped.
    return "in_turn" if jax.default_backend() == "cpu" else "vmap"


def member_mesh(strategy: str, num_members: int) -> Mesh | None:
    if strategy != "shard_map":
        return None
    return Mesh(np.array(jax.local_devices()[:num_members]), ("members",))


def place_shared(arrays: Any, mesh: Mesh | None) -> Any:
    return jax.device_put(arrays, mesh and NamedSharding(mesh, PartitionSpec()))


class Cohort:
    """Holds its members' states stacked along a first axis."""

    def __init__(
        self,
        trainer: Trainer,
        states: Sequence[TrainState],
        hyperparameters: Sequence[Hyperparameters],
        examples: Examples,
        mesh: Mesh | None,
        compile_loop: bool,
    ) -> None:
        self.trainer, self.examples, self.mesh = trainer, examples, mesh
        self.compile_loop = compile_loop
        self.size = len(states)
        self.states = self._place(_stack(self._padded(states)))
        self.hyperparameters = self._place(_stack(self._padded(hyperparameters)))

    def run_epoch(
        self,
        batches: Sequence[np.ndarray],
        sizes: np.ndarray | None = None,
        on_step: Callable[[int], None] = lambda done: None,
    ) -> Logs:
        """Takes each member's `(steps, batch_size)` ids, and returns its mean logs.

        A compiled loop needs batches of one shape, and does not call `on_step`.
        """
        ids = np.stack(self._padded(batches))
        _, steps, batch_size = ids.shape
        if not self.compile_loop:
            logs = []
            for step in range(steps):
                logs.append(self._advance(ids[:, step], None, 0 if sizes is None else sizes[step]))
                on_step(step + 1)
            return Logs(*np.mean(jax.device_get(logs), axis=0))
        # Room for an epoch over all examples, so that folds and the main model share a program.
        room = max(steps, -(-len(self.examples.targets) // batch_size))
        ids = np.pad(ids, ((0, 0), (0, room - steps), (0, 0)))
        return jax.device_get(self._advance(ids, np.int32(steps)))

    def evaluate(
        self, batcher: Batcher, rows: Sequence[np.ndarray], batch_size: int
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each member's digests and losses on its own rows, without dropout."""

        def run(units: np.ndarray, size: int) -> Any:
            units = np.stack(self._padded(list(units)))
            return _evaluate(self.trainer, self.mesh, size, self.states.model, self.examples, units)

        return [(each[:, :-1], each[:, -1]) for each in sweep(run, batcher, rows, batch_size)]

    def variables(self, member: int) -> Variables:
        """A copy on the host, which outlives the donated state."""
        return jax.tree.map(lambda array: np.array(array)[member].copy(), self.states.model)

    def state(self, member: int) -> TrainState:
        return jax.tree.map(lambda array: array[member], self.states)

    def _advance(self, ids: np.ndarray, steps: np.int32 | None, size: int = 0) -> Logs:
        arguments = self.states, self.hyperparameters, self.examples, ids, steps
        self.states, logs = advance(self.trainer, self.mesh, *arguments, int(size))
        return logs

    def _padded(self, items: Sequence[Any]) -> list[Any]:
        """Repeats the last member until every device has as many."""
        spare = -self.size % self.mesh.size if self.mesh else 0
        return [*items, *[items[-1]] * spare]

    def _place(self, stacked: Any) -> Any:
        return jax.device_put(stacked, self.mesh and NamedSharding(self.mesh, MEMBERS))


@partial(jax.jit, static_argnums=(0, 1, 7), donate_argnums=2)
def advance(
    trainer: Trainer,
    mesh: Mesh | None,
    states: TrainState,
    hyperparameters: Hyperparameters,
    examples: Examples,
    ids: jax.Array,
    steps: jax.Array | None,
    size: int = 0,
) -> tuple[TrainState, Logs]:
    """Runs the first `steps` batches of each member, or its only batch if `steps` is None."""

    def run(own: Any, shared: Any) -> tuple[TrainState, Logs]:
        (state, hyper, ids), (examples, steps) = own, shared
        if steps is None:
            return trainer.step(state, hyper, examples, ids, size)

        def body(index: jax.Array, carry: tuple[TrainState, Logs]) -> tuple[TrainState, Logs]:
            state, logs = trainer.step(carry[0], hyper, examples, ids[index])
            return state, jax.tree.map(lambda mean, new: mean + new / steps, carry[1], logs)

        return jax.lax.fori_loop(0, steps, body, (state, Logs(*jnp.zeros(4, jnp.float32))))

    return _each_member(run, mesh)((states, hyperparameters, ids), (examples, steps))


@partial(jax.jit, static_argnums=(0, 1, 2))
def _evaluate(
    trainer: Trainer,
    mesh: Mesh | None,
    size: int,
    variables: Variables,
    examples: Examples,
    ids: jax.Array,
) -> tuple[jax.Array, jax.Array, jax.Array | None]:
    """A row's results are its digest, and then its loss."""

    def run(own: Any, examples: Examples) -> tuple[jax.Array, jax.Array, jax.Array | None]:
        batch, targets, weights = examples.batch(own[1], size)
        outputs = trainer.network.evaluate(own[0], batch.inputs).astype(jnp.float32)
        if examples.beliefs is None:
            losses = trainer.task.loss(outputs, targets)
        else:
            losses = trainer.task.noisy_loss(
                outputs, targets, examples.beliefs.evidence[batch.rows]
            )
        losses *= 1.0 if weights is None else weights
        digests = trainer.task.digest(outputs, targets).reshape(*losses.shape, -1)
        return jnp.concatenate([digests, losses[..., None]], axis=-1), batch.rows, batch.where

    return _each_member(run, mesh)((variables, ids), examples)


def _each_member(run: Callable[[Any, Any], Any], mesh: Mesh | None) -> Callable[[Any, Any], Any]:
    """Maps `run(own, shared)` over the first axis of `own`."""

    def local(own: Any, shared: Any) -> Any:
        if len(jax.tree.leaves(own)[0]) > 1:
            return jax.vmap(run, (0, None))(own, shared)
        # Batched kernels are slower, even for a batch of one.
        results = run(jax.tree.map(lambda array: array[0], own), shared)
        return jax.tree.map(lambda array: array[None], results)

    if mesh is None:
        return local
    # Unlike jit on sharded inputs, shard_map adds no communication between devices.
    return jax.shard_map(
        local, mesh=mesh, in_specs=(MEMBERS, PartitionSpec()), out_specs=MEMBERS, check_vma=False
    )


@jax.jit
def _stack(trees: list[Any]) -> Any:
    return jax.tree.map(lambda *arrays: jnp.stack(arrays), *trees)
