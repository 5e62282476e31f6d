"""Rows of a sparse matrix. A batch lists their entries end to end, so a long row pads no other."""

from dataclasses import dataclass
from typing import Any, Self

import jax
import numpy as np
from scipy import sparse

from adareg.batching.base import Batch, Batcher, namespace

HEADROOM = 1.25  # Of the usual size over the mean batch, at least.


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class SparseRows(Batcher):
    """A batch has `rows`, `columns` and `values`, with 0 as padding, and each row's `counts`."""

    columns: Any
    values: Any
    bounds: Any  # Where each row starts, and where the last one ends, at an entry of padding.

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> Self:
        columns, values = np.append(matrix.indices, 0), np.append(matrix.data, 0)
        return cls(columns.astype(np.int32), values.astype(np.float32), matrix.indptr.astype("i4"))

    def matrix(self, width: int) -> sparse.csr_matrix:
        parts = self.values[:-1], self.columns[:-1], self.bounds
        return sparse.csr_matrix(parts, (self.num_rows, width))

    @property
    def num_rows(self) -> int:
        return len(self.bounds) - 1

    def sizes(self, batches: np.ndarray) -> np.ndarray:
        """Powers of two, so that most batches, and similar data sets, share one compiled step."""
        counts = np.diff(self.bounds)
        usual = HEADROOM * batches.shape[1] * counts.mean() + 1
        return 2 ** np.ceil(np.log2(np.maximum(counts[batches].sum(axis=1), usual))).astype(int)

    def gather(self, units: Any, size: int) -> Batch:
        xp = namespace(units)
        counts = self.bounds[units + 1] - self.bounds[units]
        slots, ends = xp.arange(size), xp.cumsum(counts)
        owners = xp.minimum(xp.searchsorted(ends, slots, side="right"), len(units) - 1)
        stored = slots + (self.bounds[units + 1] - ends)[owners]
        stored = xp.where(slots < ends[-1], stored, len(self.values) - 1)
        entries = {"rows": owners, "columns": self.columns[stored], "values": self.values[stored]}
        return Batch(entries | {"counts": counts}, units)
