"""One type for the data, whichever format it came in."""

from dataclasses import dataclass, field, replace
from typing import Any

import jax
import numpy as np
from scipy import sparse

from adareg.io.streaming import Array
from adareg.io.tables import Table

# The columns of a table of events, unless the user names others.
SEQUENCE, TIME, MARK = "sequence", "time", "mark"
TOKENS, TAGS = "tokens", "tags"  # Those of tagged sentences, in a format without names.


@dataclass(frozen=True)
class GraphSet:
    """Nodes and edges are listed graph after graph."""

    node_counts: np.ndarray  # (graphs,), each at least 1.
    edge_counts: np.ndarray  # (graphs,)
    edges: np.ndarray  # (edges, 2): sender and receiver, counted from 0 within their graph.
    node_labels: np.ndarray | None = None  # (nodes,) integers.
    node_attributes: np.ndarray | None = None  # (nodes, width) floats.

    @property
    def edges_among_all(self) -> np.ndarray:
        """With the nodes counted through all the graphs."""
        firsts = np.cumsum(self.node_counts) - self.node_counts
        return self.edges + np.repeat(firsts, self.edge_counts)[:, None]

    @property
    def are_undirected(self) -> bool:
        """Whether each edge is listed in both directions."""
        (senders, receivers), count = self.edges_among_all.T, self.node_counts.sum()
        return bool(np.isin(receivers * count + senders, senders * count + receivers).all())


@dataclass(frozen=True)
class Source:
    """The table has a row for each example. It holds the features, unless another field does."""

    table: Table
    array: Array | None = None
    graphs: GraphSet | None = None
    # A dict of arrays. Its vectors are the table's columns too.
    tree: dict[str, Any] | None = field(default=None, kw_only=True)
    matrix: sparse.csr_array | None = field(default=None, kw_only=True)

    # What the format itself says. The user's settings come first.
    are_images: bool = False  # The array is uint8, of shape (rows, height, width, 1 or 3).
    digest: str | None = None  # Of image files, whose pixels depend on the decoder and the size.
    target: str | None = None
    task: str | None = None  # A name in `TASKS`.
    metric: str | None = None
    texts: tuple[str, ...] = ()  # A sentence or a pair, which are then the only features.

    @property
    def arrays(self) -> list[Array]:
        """What identifies the features that the table does not hold."""
        if self.digest is not None:
            return [np.frombuffer(self.digest.encode(), np.uint8)]
        if self.graphs is not None:
            return [array for array in vars(self.graphs).values() if array is not None]
        if (matrix := self.matrix) is not None:
            return [np.array(matrix.shape), matrix.indptr, matrix.indices, matrix.data]
        if self.tree is not None:
            return jax.tree.leaves({k: v for k, v in self.tree.items() if k not in self.table})
        return [] if self.array is None else [self.array]

    def for_target(self, target: str | None) -> "Source":
        """What a format says of its task holds only for its own target, or any column of marks."""
        if self.task == "events":
            is_other_task = target in (SEQUENCE, TIME)
        else:
            is_other_task = target not in (None, self.target) and self.task != "tags"
        return replace(self, task=None, metric=None) if is_other_task else self

    @property
    def name(self) -> str:
        return self.table.name
