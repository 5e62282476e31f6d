"""The interface between stored examples and a network's batches.

A row is what has a target and a flood level. A unit is what a batch holds a fixed number of. They
are the same, unless a unit is a sequence with a row for each of its positions.
"""

from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np


class Batch(NamedTuple):
    inputs: Any
    rows: Any  # The row that each of the network's outputs belongs to.
    where: Any = None  # False for outputs that are padding.
    scale: Any = 1.0  # Its number of rows, over that of an average batch.
    targets: Any = None
    weights: Any = None  # Of the examples.
    step: Any = None
    key: Any = None  # For a method's own random draws.

    def weighted(self, losses: jax.Array) -> jax.Array:
        """An example may have several losses, as it has with several labels."""
        if self.weights is None:
            return losses
        return jnp.expand_dims(self.weights, range(self.weights.ndim, losses.ndim)) * losses


class Batcher(ABC):
    """A pytree. Batches are planned on the host, and gathered there or inside a compiled step."""

    streams: ClassVar[bool] = False  # Then it stays on the host, and only its batches move.

    @property
    @abstractmethod
    def num_rows(self) -> int: ...

    @abstractmethod
    def gather(self, units: Any, size: int) -> Batch:
        """`size` is static, and at least what `sizes` gives for these units."""

    def stream(self, batches: np.ndarray, sizes: np.ndarray) -> Generator[Batch, None, None]:
        """Gathers `(steps, batch_size)` units on the host, in order. It may read ahead."""
        yield from map(self.gather, batches, sizes.tolist())

    def units(self, rows: np.ndarray) -> np.ndarray:
        """The units that hold these rows."""
        return rows

    def unit_of(self, rows: np.ndarray) -> np.ndarray:
        return rows

    def grouped(self, batches: np.ndarray) -> np.ndarray:
        """May exchange units between the `(steps, batch_size)` batches, to save padding."""
        return batches

    def sizes(self, batches: np.ndarray) -> np.ndarray:
        """What each batch is padded to, from a short list. 0 where examples have one shape."""
        return np.zeros(len(batches), int)

    def sample(self) -> Batch:
        """A batch of one unit, from which to learn shapes."""
        units = np.zeros((1, 1), np.int32)
        return self.gather(units[0], int(self.sizes(units)[0]))

    def plan(self, trials: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Lines up several trials' batches from small to large, so that each step has one size."""
        batches = [self.grouped(own) for own in trials]
        batches = [own[np.argsort(self.sizes(own), kind="stable")] for own in batches]
        return np.stack(batches), np.max([self.sizes(own) for own in batches], axis=0)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Rows(Batcher):
    """A pytree of arrays whose first axis is the row."""

    arrays: Any

    @property
    def num_rows(self) -> int:
        return len(jax.tree.leaves(self.arrays)[0])

    def gather(self, units: Any, size: int) -> Batch:
        return Batch(take(self.arrays, units), units)


def as_batcher(inputs: Any) -> Batcher:
    return inputs if isinstance(inputs, Batcher) else Rows(inputs)


def take(arrays: Any, rows: np.ndarray | jax.Array) -> Any:
    return jax.tree.map(lambda array: array[rows], arrays)


def namespace(units: Any) -> Any:
    return np if isinstance(units, np.ndarray) else jnp


def starts_of(lengths: np.ndarray) -> np.ndarray:
    return (np.cumsum(lengths) - lengths).astype(np.int32)
