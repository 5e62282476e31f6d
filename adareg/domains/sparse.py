"""Examples that come as a sparse matrix, such as TF-IDF or one-hot codes. It stays sparse."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import norm

from adareg.batching.sparse import SparseRows
from adareg.config import Config
from adareg.domains.arrays import BOUND, LARGEST, array_of, as_computed
from adareg.domains.base import Domain, Intake
from adareg.domains.families import SMALL, Family
from adareg.errors import InputError
from adareg.io import Source
from adareg.io.pixel_ranges import sampled_rows
from adareg.io.streaming import blocks
from adareg.models.sparse import SparseMLPConfig
from adareg.tasks import Targets, Task

MIN_ROWS = 2  # A column that one row fills could only help to memorise that row's label.
MOSTLY_FILLED = 0.9  # Such a column is centred too, which adds few entries.
WIDTH, NARROWEST, MAX_FIRST_WEIGHTS = 128, 16, 2**21
USUAL_LENGTHS, ROWS_FOR_LENGTH = (0.05, 3.0), 20  # Of the median row that is not empty.
COMPONENTS = 128  # Of the embedding.


@dataclass(frozen=True)
class SparseEncoder:
    """Keeps some columns, as `(value - centre) * scale`, up to `bound` in size.

    The scales make the result independent of each column's unit, weigh rare columns more, as
    inverse document frequencies do, and give a typical row the length 1.
    """

    num_columns: int
    columns: list[int]
    scale: list[float]
    centred: list[int]  # Positions in `columns`. The others have the centre 0.
    centre: list[float]
    bound: float

    @classmethod
    def fit(cls, matrix: sparse.csr_array, rows: np.ndarray, name: str) -> Self:
        own = matrix[rows].astype(float)
        known = np.flatnonzero(~np.isnan(own.data))
        used, owners, counts = np.unique(own.indices[known], False, True, True)
        if not (kept := counts >= MIN_ROWS).any():
            raise InputError(
                f"{name} has no column that is filled in {MIN_ROWS} of its training rows, so there "
                "is nothing to learn. Give features that examples share."
            )
        values, is_full = (
            own.data[known].clip(-LARGEST, LARGEST),
            counts >= MOSTLY_FILLED * len(rows),
        )
        centre = np.where(is_full, np.bincount(owners, values) / counts, 0)
        entries = np.where(is_full, len(rows), counts)
        squares = np.bincount(owners, np.square(values - centre[owners]))
        size = np.sqrt((squares + (entries - counts) * np.square(centre)) / entries)
        weight = np.where(kept & (size > 1e-12 * np.abs(centre)), 1 + np.log(len(rows) / counts), 0)
        weight /= np.sqrt(np.sum(np.square(weight) * entries) / len(rows)) or 1
        scale = weight / np.where(size > 0, size, 1)
        full = np.flatnonzero(is_full[kept]).tolist(), centre[kept & is_full].tolist()
        bound = BOUND * float(weight.max())
        return cls(matrix.shape[1], used[kept].tolist(), scale[kept].tolist(), *full, bound)

    @property
    def width(self) -> int:
        return len(self.columns)

    def transform(self, matrix: sparse.csr_array, name: str) -> SparseRows:
        if matrix.shape[1] != self.num_columns:
            raise InputError(
                f"{name} has {matrix.shape[1]:,} columns, but the model was trained on "
                f"{self.num_columns:,}. Use `transform` of the vectoriser that made those."
            )
        count, columns = matrix.shape[0], np.tile(np.array(self.centred, int), matrix.shape[0])
        bounds = np.arange(count + 1) * len(self.centred)
        centres = sparse.csr_array(
            (np.tile(self.centre, count), columns, bounds), (count, self.width)
        )
        kept = matrix[:, self.columns].astype(float) - centres
        with np.errstate(over="ignore"):
            kept.data *= np.array(self.scale)[kept.indices]
        kept.data = np.nan_to_num(kept.data).clip(-self.bound, self.bound)
        return SparseRows.of(kept)

    def differences(self, matrix: sparse.csr_array, name: str) -> list[str]:
        """A sign that new rows are on another scale, as counts are beside TF-IDF."""
        sample = self.transform(matrix[sampled_rows(matrix.shape[0])], name)
        lengths = norm(sample.matrix(self.width), axis=1)
        (least, most), lengths = USUAL_LENGTHS, lengths[lengths > 0]
        if len(lengths) < ROWS_FOR_LENGTH or least < np.median(lengths) < most:
            return []
        return [
            f"{name} has far {'larger' if np.median(lengths) > 1 else 'smaller'} values than the "
            "model was trained on. Make them as in training, with the same vectoriser."
        ]


class SparseMatrices(Domain):
    name, encoder_type = "sparse", SparseEncoder
    networks: ClassVar = {"mlp": SMALL}
    content, suited = "a sparse matrix", "mlp, or your own model"

    @classmethod
    def holds(cls, source: Source) -> bool:
        return source.matrix is not None

    @classmethod
    def keys(cls, intake: Intake) -> np.ndarray:
        """Rows that differ only in columns which no other row fills are the same to the model."""
        matrix = _matrix_of(intake.source)
        _, owners, counts = np.unique(matrix.indices, False, True, True)
        of_values = pd.util.hash_array(as_computed(matrix.data))
        entries = pd.util.hash_array(of_values + owners.astype(np.uint64))
        totals = np.cumsum(np.insert(entries * (counts >= MIN_ROWS)[owners], 0, 0))
        return pd.factorize(np.diff(totals[matrix.indptr]))[0]

    @classmethod
    def fit(cls, intake: Intake, task: Task, rows: np.ndarray) -> Self:
        return cls(SparseEncoder.fit(_matrix_of(intake.source), rows, intake.source.name))

    def encode(self, source: Source, targets: Targets | None = None, progress: bool = False) -> Any:
        return self.encoder.transform(_matrix_of(source), source.name)

    def remarks(self, source: Source) -> list[str]:
        return self.encoder.differences(_matrix_of(source), source.name)

    def network(self, family: Family, task: Task, config: Config) -> SparseMLPConfig:
        """Each step updates every weight, so many columns get a narrower first layer."""
        columns = self.encoder.width
        first = int(np.clip(2 ** np.floor(np.log2(MAX_FIRST_WEIGHTS / columns)), NARROWEST, WIDTH))
        return SparseMLPConfig(columns, task.num_outputs, config.model.hidden or (first, WIDTH))

    @property
    def has_tokens(self) -> bool:
        return True

    def sparse_features(self, inputs: SparseRows) -> sparse.csr_matrix:
        return inputs.matrix(self.encoder.width)

    def embedding(self, source: Source, inputs: SparseRows) -> np.ndarray:
        from sklearn.utils.extmath import randomized_svd

        rows = self.sparse_features(inputs)
        *_, axes = randomized_svd(rows, min(COMPONENTS, *rows.shape), n_iter=3, random_state=0)
        return rows @ axes.T


def _matrix_of(source: Source) -> sparse.csr_array:
    if source.matrix is not None:
        return source.matrix
    parts = (block.reshape(len(block), -1).astype(float) for block in blocks(array_of(source)))
    return sparse.vstack([sparse.csr_array(part) for part in parts], "csr")
