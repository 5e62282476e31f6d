"""Orbax checkpoints of a set of trials, from which training goes on exactly.

The item `arrays` holds two pytrees, with trials along the first axis because Orbax pays for each
array: `states` of those that have not stopped, and the best `variables` of all. Random keys are
stored as their data. The item `records` has the rest of each result, as JSON, and `checksums` has
one for each of the other two.
"""

import gc
import logging
import shutil
import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import jax
import numpy as np

from adareg.errors import DataWarning
from adareg.files import crc, json_checksum
from adareg.networks import Variables
from adareg.training import hosts
from adareg.training.placement import as_numbers, as_type_of, is_key
from adareg.training.step import TrainState
from adareg.training.trials import Result

States = dict[int, TrainState]  # Of the trials that have not stopped.


class Checkpoints:
    """Keeps the latest one in a folder. Orbax deletes the one before only once it is complete.

    Of several processes only the first reads and writes it, so they need no shared disk.
    """

    def __init__(self, folder: Path, every_seconds: float) -> None:
        self.folder, self.every_seconds = folder.absolute(), every_seconds
        self.last_saved = time.monotonic()

    def following(self, part: int | str) -> "Checkpoints":
        """For a later part of the same stage. Part 0 is this one."""
        if not part:
            return self
        return Checkpoints(self.folder.with_name(f"{self.folder.name}.{part}"), self.every_seconds)

    def due(self) -> bool:
        return hosts.on_writer(lambda: time.monotonic() - self.last_saved >= self.every_seconds)

    def num_trials(self) -> int:
        """In the latest checkpoint, or 0 if there is none."""
        return len(hosts.on_writer(self._read_records))

    def save(self, epoch: int, states: States, results: Sequence[Result]) -> None:
        hosts.on_writer(lambda: self._write(epoch, states, results))
        self.last_saved = time.monotonic()

    def restore(self, like: TrainState, variables: Variables) -> tuple[States, list[Result]] | None:
        """What was saved last, if anything. The arguments give only shapes and types."""
        records = hosts.on_writer(self._read_records)
        if not records:
            return None
        like, variables = jax.tree.map(_blank, (like, variables))
        live = [index for index, record in enumerate(records) if not record["stopped"]]
        blanks = _groups(dict.fromkeys(live, like), [Result(variables)] * len(records))
        leaves = hosts.on_writer(lambda: self._read_leaves(_stacked(blanks)))
        if not leaves:
            return None
        saved = {name: _unstacked(leaves.get(name, []), own) for name, own in blanks.items()}
        return dict(zip(live, saved["states"], strict=True)), [
            Result(**record | {"variables": own})
            for record, own in zip(records, saved["variables"], strict=True)
        ]

    def _write(self, epoch: int, states: States, results: Sequence[Result]) -> None:
        from orbax.checkpoint import args  # Slow to import, and only runs with a folder need it.

        arrays = _stacked(_groups(states, results))
        records = [vars(result) | {"variables": None} for result in results]
        content = args.Composite(
            arrays=args.StandardSave(arrays),
            records=args.JsonSave(records),
            checksums=args.JsonSave(
                {"arrays": _of_arrays(arrays), "records": json_checksum(records)}
            ),
        )
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            with self._manager() as manager:
                manager.save(epoch, args=content)
        except ValueError as error:  # How TensorStore reports a full disk.
            raise OSError(f"Cannot write a checkpoint in {self.folder}: {error}") from error

    def _read_records(self) -> list[dict[str, Any]]:
        if not self.folder.exists():
            return []
        from orbax.checkpoint import args

        return self._read("records", args.JsonRestore(), json_checksum) or []

    def _read_leaves(self, like: dict[str, Any]) -> dict[str, list[np.ndarray]]:
        """Only leaves go to the other processes, because not every pytree can be pickled."""
        from orbax.checkpoint import args

        arrays = self._read("arrays", args.StandardRestore(like), _of_arrays) or {}
        return {name: jax.tree.leaves(tree) for name, tree in arrays.items()}

    def _read(self, item: str, how: Any, checksum: Callable[[Any], Any]) -> Any:
        """None if there is no checkpoint, or a damaged one, which is then deleted."""
        from orbax.checkpoint import args

        log = logging.getLogger("asyncio")  # It would print a traceback for each array that failed.
        was_disabled, log.disabled = log.disabled, True
        try:
            try:
                with self._manager() as manager:
                    if manager.latest_step() is None:
                        return None
                    wanted = args.Composite(**{item: how}, checksums=args.JsonRestore())
                    saved = manager.restore(None, args=wanted)
                if checksum(saved[item]) == saved.checksums[item]:
                    return saved[item]
            except (MemoryError, PermissionError):
                raise
            except Exception:  # Orbax and TensorStore have no error type for damage.
                pass
            gc.collect()  # Failed tasks speak up as they are collected.
        finally:
            log.disabled = was_disabled
        message = f"The checkpoint in {self.folder} is damaged, so that stage starts again."
        warnings.warn(message, DataWarning, stacklevel=2)
        shutil.rmtree(self.folder)
        return None

    def _manager(self) -> Any:
        from orbax.checkpoint import CheckpointManager, CheckpointManagerOptions
        from orbax.checkpoint.options import MultiprocessingOptions

        options = CheckpointManagerOptions(
            max_to_keep=1,
            create=False,
            enable_async_checkpointing=False,
            cleanup_tmp_directories=True,
            multiprocessing_options=MultiprocessingOptions(active_processes={hosts.WRITER}),
        )
        return CheckpointManager(self.folder, options=options)


class _Unchanging(np.ndarray):
    """Orbax copies arrays in case they change while it writes, but training waits for it."""

    def __deepcopy__(self, memo: Any) -> Self:
        return self


def _blank(leaf: Any) -> Any:
    """Of its shape and type, but without its memory."""
    if is_key(leaf):
        return jax.numpy.zeros(leaf.shape, leaf.dtype)
    return np.broadcast_to(np.zeros((), leaf.dtype), leaf.shape)


def _of_arrays(arrays: Any) -> int:
    return crc(map(np.asarray, jax.tree.leaves(arrays)))


def _groups(states: States, results: Sequence[Result]) -> dict[str, list[Any]]:
    return {
        "states": [states[index] for index in sorted(states)],
        "variables": [result.variables for result in results],
    }


def _stacked(groups: dict[str, list[Any]]) -> dict[str, Any]:
    def stacked(*leaves: Any) -> np.ndarray | None:
        if not leaves[0].size:  # Orbax refuses arrays without elements.
            return None
        # A large model trains alone, and each copy of its state would take gigabytes.
        arrays = list(map(as_numbers, leaves))
        return (np.stack(arrays) if len(arrays) > 1 else arrays[0][None]).view(_Unchanging)

    return {name: jax.tree.map(stacked, *trees) for name, trees in groups.items() if trees}


def _unstacked(leaves: list[np.ndarray], like: list[Any]) -> list[Any]:
    def trial(row: int, tree: Any) -> Any:
        rows = (leaf[row, ...] for leaf in leaves)
        return jax.tree.map(lambda old: as_type_of(old, next(rows)) if old.size else old, tree)

    return [trial(row, tree) for row, tree in enumerate(like)]
