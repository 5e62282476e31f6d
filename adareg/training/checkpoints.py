"""Orbax checkpoints of a population, from which training goes on exactly."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from adareg.training.members import Outcome
from adareg.training.network import is_key
from adareg.training.step import TrainState


class Checkpoints:
    """Keeps the latest one in a folder. Orbax deletes the one before only once it is complete."""

    def __init__(self, folder: Path, every_seconds: float) -> None:
        self.folder, self.every_seconds = folder.absolute(), every_seconds
        self.last_saved = time.monotonic()

    def following(self, part: int | str) -> "Checkpoints":
        """For a later part of the same stage. Part 0 is this one."""
        if not part:
            return self
        return Checkpoints(self.folder.with_name(f"{self.folder.name}.{part}"), self.every_seconds)

    def due(self) -> bool:
        return time.monotonic() - self.last_saved >= self.every_seconds

    def save(self, epoch: int, states: Sequence[TrainState], outcomes: Sequence[Outcome]) -> None:
        """`states` is empty once every member has stopped."""
        from orbax.checkpoint import args  # Slow to import, and only runs with a folder need it.

        leaves = jax.tree.leaves((states, [outcome.variables for outcome in outcomes]))
        arrays = {"packed": _packed(leaves)}
        records = [vars(outcome) | {"variables": None} for outcome in outcomes]
        content = args.Composite(arrays=args.StandardSave(arrays), records=args.JsonSave(records))
        try:
            with self._manager() as manager:
                manager.save(epoch, args=content)
        except ValueError as error:  # How TensorStore reports a full disk.
            raise OSError(f"Cannot write a checkpoint in {self.folder}: {error}") from error
        self.last_saved = time.monotonic()

    def restore(
        self, states: list[TrainState], outcomes: list[Outcome]
    ) -> tuple[list[TrainState], list[Outcome]]:
        """What was saved last, or the given first states and outcomes if nothing was."""
        if not self.folder.exists():
            return states, outcomes
        from orbax.checkpoint import args

        with self._manager() as manager:
            epoch = manager.latest_step()
            if epoch is None:
                return states, outcomes
            records = manager.restore(
                epoch, args=args.Composite(records=args.JsonRestore())
            ).records
            if all(record["stopped"] for record in records):
                states = []
            leaves, structure = jax.tree.flatten((states, [old.variables for old in outcomes]))
            request = args.Composite(arrays=args.StandardRestore({"packed": _packed(leaves)}))
            packed = manager.restore(epoch, args=request).arrays["packed"]
        states, variables = jax.tree.unflatten(structure, _unpacked(packed, leaves))
        return states, [
            Outcome(**record | {"variables": own})
            for record, own in zip(records, variables, strict=True)
        ]

    def _manager(self) -> Any:
        from orbax.checkpoint import CheckpointManager, CheckpointManagerOptions

        options = CheckpointManagerOptions(
            max_to_keep=1, enable_async_checkpointing=False, cleanup_tmp_directories=True
        )
        return CheckpointManager(self.folder, options=options)


def _to_numpy(leaf: Any) -> np.ndarray:
    return np.asarray(jax.random.key_data(leaf) if is_key(leaf) else leaf)


def _packed(leaves: Sequence[Any]) -> np.ndarray:
    """One array, because Orbax pays for each, and a population has hundreds of small ones."""
    return np.concatenate([np.frombuffer(_to_numpy(leaf).tobytes(), np.uint8) for leaf in leaves])


def _unpacked(packed: np.ndarray, like: Sequence[Any]) -> Iterator[Any]:
    start = 0
    for leaf in like:
        plain = _to_numpy(leaf)
        array: Any = np.frombuffer(packed[start : start + plain.nbytes].tobytes(), plain.dtype)
        array, start = array.reshape(plain.shape), start + plain.nbytes
        if is_key(leaf):
            array = jax.random.wrap_key_data(array, impl=jax.random.key_impl(leaf))
        yield array
