"""Sequences in which only some positions have a row, such as the first piece of each word."""

from dataclasses import dataclass
from typing import Any

import jax

from adareg.batching.base import Batch
from adareg.batching.sequences import Timelines


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Windows(Timelines):
    """The other positions have the row -1."""

    def gather(self, units: Any, size: int) -> Batch:
        batch = super().gather(units, size)
        where = batch.where & (batch.rows >= 0)
        scale = where.sum() / len(units) * (len(self.lengths) / len(self.owners))
        return batch._replace(rows=batch.rows * where, where=where, scale=scale)
