"""Graphs, as node features and edges."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from adareg.batching import PackedGraphs
from adareg.config import Config
from adareg.domains.arrays import ArrayEncoder
from adareg.domains.base import Domain, Intake, mismatch
from adareg.domains.families import Defaults, Family
from adareg.domains.graph_keys import graph_keys
from adareg.errors import InputError, listed
from adareg.io import Source
from adareg.io.sources import GraphSet
from adareg.models import GraphNetworkConfig
from adareg.tasks import Targets, Task

MAX_NODE_LABELS = 256  # The most frequent ones.
MAX_DEGREE = 64
MOST_UNKNOWN = 1 / 4  # Of the nodes. More suggests that their labels are numbered otherwise.


@dataclass(frozen=True)
class GraphEncoder:
    """A node's features are its label, one-hot, and its standardised attributes.

    Where nodes have neither, their degrees serve as labels.
    """

    labels: list[int]
    by_degree: bool
    attributes: ArrayEncoder | None
    mean_nodes: float
    are_undirected: bool | None = None

    def __post_init__(self) -> None:
        if isinstance(self.attributes, dict):  # From JSON.
            object.__setattr__(self, "attributes", ArrayEncoder(**self.attributes))

    @classmethod
    def fit(cls, graphs: GraphSet, rows: np.ndarray) -> Self:
        is_training = np.isin(np.arange(len(graphs.node_counts)), rows)
        nodes = np.flatnonzero(np.repeat(is_training, graphs.node_counts))
        values = graphs.node_attributes
        by_degree = graphs.node_labels is None and values is None
        labels = _degrees(graphs) if by_degree else graphs.node_labels
        known = []
        if labels is not None:
            distinct, counts = np.unique(labels[nodes], return_counts=True)
            known = sorted(distinct[np.argsort(-counts, kind="stable")[:MAX_NODE_LABELS]].tolist())
        attributes = None if values is None else ArrayEncoder.fit(values, nodes)
        # Rounded, so that other splits of the same graphs share the compiled network.
        mean_nodes = 2.0 ** round(np.log2(len(nodes) / len(rows)))
        return cls(known, by_degree, attributes, mean_nodes, graphs.are_undirected)

    @property
    def width(self) -> int:
        return len(self.labels) + (self.attributes.width if self.attributes else 0)

    def transform(self, graphs: GraphSet, name: str) -> PackedGraphs:
        parts = []
        if self.labels:
            labels = _degrees(graphs) if self.by_degree else graphs.node_labels
            parts.append(_required(labels, "labels", name)[:, None] == np.array(self.labels))
        if self.attributes:
            values = _required(graphs.node_attributes, "attributes", name)
            parts.append(self.attributes.transform(values, name)["numbers"])
        nodes = np.concatenate(parts, axis=1, dtype=np.float32)
        return PackedGraphs.of(nodes, graphs.edges, graphs.node_counts, graphs.edge_counts)

    def differences(self, graphs: GraphSet, name: str) -> list[str]:
        """Signs that new graphs are written in another way than those of training."""
        found = []
        if self.are_undirected and not graphs.are_undirected:
            found.append(
                f"{name} lists some edges in one direction, but the model was trained with both. "
                "Add the reverse of each edge."
            )
        if graphs.node_labels is not None and 0 < len(self.labels) < MAX_NODE_LABELS:
            unknown = graphs.node_labels[~np.isin(graphs.node_labels, self.labels)]
            if not self.by_degree and len(unknown) > MOST_UNKNOWN * len(graphs.node_labels):
                found.append(
                    f"{name} has node labels that training lacks, in {len(unknown):,} nodes: "
                    f"{listed(list(map(str, np.unique(unknown))))}. Number them as in training."
                )
        if self.attributes and graphs.node_attributes is not None:
            found += self.attributes.differences(graphs.node_attributes, f"{name}, node attributes")
        return found


class Graphs(Domain):
    name, encoder_type = "graphs", GraphEncoder
    networks = dict.fromkeys(("gin", "gcn"), Defaults(3e-3, 200, 50, 32))
    content, suited = "graphs", "gin or gcn"

    @classmethod
    def holds(cls, source: Source) -> bool:
        return source.graphs is not None

    @classmethod
    def keys(cls, intake: Intake) -> np.ndarray:
        layers = intake.config.model.hidden or GraphNetworkConfig.hidden
        return graph_keys(_graphs_of(intake.source), len(layers))

    @classmethod
    def fit(cls, intake: Intake, task: Task, rows: np.ndarray) -> Self:
        return cls(GraphEncoder.fit(_graphs_of(intake.source), rows))

    def encode(self, source: Source, targets: Targets | None = None, progress: bool = False) -> Any:
        return self.encoder.transform(_graphs_of(source), source.name)

    def remarks(self, source: Source) -> list[str]:
        return self.encoder.differences(_graphs_of(source), source.name)

    def notes(self, intake: Intake) -> list[str]:
        note = (
            "Some edges are listed in one direction, so messages pass only that way. "
            "If the graphs are undirected, add the reverse of each edge."
        )
        return [] if self.encoder.are_undirected else [note]

    def network(self, family: Family, task: Task, config: Config) -> GraphNetworkConfig:
        usual = GraphNetworkConfig(family.name, self.encoder.width, task.num_outputs)
        hidden = config.model.hidden or usual.hidden
        return replace(usual, hidden=hidden, mean_nodes=self.encoder.mean_nodes)


def _graphs_of(source: Source) -> GraphSet:
    if source.graphs is None:
        raise mismatch(source, "graphs", "Give a TU data set or DGCNN text.")
    return source.graphs


def _degrees(graphs: GraphSet) -> np.ndarray:
    degrees = np.bincount(graphs.edges_among_all[:, 1], minlength=graphs.node_counts.sum())
    return np.minimum(degrees, MAX_DEGREE)


def _required(values: np.ndarray | None, what: str, name: str) -> np.ndarray:
    if values is None:
        raise InputError(
            f"{name} has no node {what}, but the model was trained with them. Add their file."
        )
    return values
