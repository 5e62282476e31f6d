"""All that is known of the labels, as one value."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from adareg.losses import is_concrete


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Votes:
    """An entry for each vote. One without a label is padding."""

    rows: Any
    annotators: Any  # Numbered from 0.
    labels: Any
    num_annotators: int = field(metadata={"static": True})

    @classmethod
    def from_matrix(cls, matrix: Any) -> Self:
        """From `(rows, annotators)`. Gaps are left out if they can be seen, as most may be gaps."""
        is_kept = has_label(matrix) if is_concrete(matrix) else np.ones(matrix.shape, bool)
        rows, annotators = np.nonzero(is_kept)
        return cls(rows, annotators, matrix[rows, annotators], matrix.shape[1])

    def by_annotator(self, values: Any) -> jax.Array:
        """Sums values that have an entry for each vote."""
        return jax.ops.segment_sum(values, self.annotators, self.num_annotators)

    def by_row(self, values: Any, count: int) -> jax.Array:
        return jax.ops.segment_sum(values, self.rows, count)


class Annotations(NamedTuple):
    """A label is a class from 0, with -1 for none, or a quantity, with NaN for none."""

    labels: Any  # `(N,)`, the ones to judge. Beside votes, they are no further evidence.
    verified: Any  # `(N,)` labels that are known to be true.
    picked: Any  # `(N,)`, true for verified rows that are known not to be a random draw.
    votes: Votes | None = None

    def mapped(self, convert: Callable[[Any], Any]) -> "Annotations":
        """With every array of labels passed through `convert`."""
        votes = self.votes and replace(self.votes, labels=convert(self.votes.labels))
        return Annotations(convert(self.labels), convert(self.verified), self.picked, votes)


def has_label(labels: Any) -> Any:
    return labels == labels if labels.dtype.kind == "f" else labels >= 0


def no_label(labels: Any) -> float:
    return np.nan if labels.dtype.kind == "f" else -1


def most_voted(matrix: Any, num_classes: int) -> Any:
    """Each row's commonest class, the first of any that tie, or its median quantity."""
    if matrix.dtype.kind == "f":
        return jnp.nanmedian(matrix, axis=1)
    votes = Votes.from_matrix(matrix)
    counts = votes.by_row(jax.nn.one_hot(votes.labels, num_classes), len(matrix))
    return jnp.where(counts.any(1), counts.argmax(1), -1)
