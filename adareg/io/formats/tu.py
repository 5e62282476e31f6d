"""The TU collection's format for graphs (Morris et al., 2020)."""

from typing import Any

import numpy as np

from adareg.errors import InputError, listed
from adareg.io.formats.files import Files
from adareg.io.formats.number_lines import NumberLines, is_whole, parse_lines
from adareg.io.formats.request import Request
from adareg.io.sources import GraphSet, Source

MEMBER = r"(.+)_(A|graph_indicator|(?:graph|node|edge)_(?:labels|attributes))\.txt"


def set_names(files: Files) -> list[str]:
    """A name such as plan_a.txt says little, so a set needs a second file or a telling name."""
    offered = {match[1] for match in files.matching(MEMBER, files.offered).values()}
    if not offered:
        return []
    members = files.matching(MEMBER).values()
    return sorted(offered & {match[1] for match in members if match[2].lower() != "a"})


def read(request: Request) -> Source:
    request.require_whole()
    files, names = request.files, set_names(request.files)
    if not names:
        raise request.lacks("files NAME_A.txt and NAME_graph_indicator.txt")
    if len(names) > 1:
        raise InputError(f"{files.path} holds the sets {listed(names)}. Name one's _A.txt file.")

    def member(kind: str, count: int | None = None, what: str = "") -> NumberLines | None:
        if (name := files.find(f"{names[0]}_{kind}.txt")) is None:
            return None
        text = files.text(name, request.options.encoding)
        # A spreadsheet that separates by semicolons writes decimal commas.
        marks = str.maketrans(';,"', " . " if ";" in text else "   ")
        lines = parse_lines(text.translate(marks), files.shown(name))
        if count is not None and len(lines) != count:
            raise InputError(
                f"{lines.name} has {len(lines):,} lines, but the graph indicator lists "
                f"{count:,} {what}. Give a line for each."
            )
        return lines

    indicator, adjacency = member("graph_indicator"), member("A")
    if indicator is None or adjacency is None:
        absent = f"{names[0]}_{'A' if adjacency is None else 'graph_indicator'}.txt"
        raise InputError(f"{files.path}: {absent} is missing. Put it beside the other files.")
    graph_of, node_counts = _graph_of_each_node(indicator)
    order = np.argsort(graph_of, kind="stable")
    edge_counts, edges = _edges(adjacency, graph_of, order, node_counts)

    labels = member("node_labels", len(order), "nodes")
    attributes = member("node_attributes", len(order), "nodes")
    node_labels = None if labels is None else labels.integers()[order]
    notes = []
    if node_labels is not None and node_labels.shape[1] > 1:
        notes.append("The nodes have several labels each, of which only the first is used.")
    graphs = GraphSet(
        node_counts,
        edge_counts,
        edges,
        None if node_labels is None else node_labels[:, 0],
        None if attributes is None else attributes.matrix()[order].astype(np.float32),
    )
    count = len(node_counts)
    columns, task = _targets(
        member("graph_labels", count, "graphs"), member("graph_attributes", count, "graphs")
    )
    kinds = {"graph": "id"} | ({"label": "category"} if task == "classification" else {})
    table = request.table("tu", {"graph": np.arange(1, count + 1), **columns}, count, kinds, notes)
    return Source(table, graphs=graphs, target="label" if "label" in columns else None, task=task)


def _graph_of_each_node(indicator: NumberLines) -> tuple[np.ndarray, np.ndarray]:
    graph_of = indicator.integers(1)[:, 0] - 1
    if not len(graph_of):
        raise InputError(f"{indicator.name} is empty. Give each node's graph, one on a line.")
    indicator.refuse(graph_of < 0, "graphs are numbered from 1. Renumber them.")
    numbers, counts = np.unique(graph_of, return_counts=True)
    if (skipped := numbers != np.arange(len(numbers))).any():
        raise indicator.error(
            int((graph_of == numbers[skipped][0]).argmax()),
            f"graph {skipped.argmax() + 1} has no nodes. Number the graphs from 1, without gaps.",
        )
    return graph_of, counts


def _edges(
    adjacency: NumberLines, graph_of: np.ndarray, order: np.ndarray, node_counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    ends = adjacency.integers(2) - 1
    adjacency.refuse(
        ((ends < 0) | (ends >= len(graph_of))).any(axis=1),
        f"nodes are numbered from 1 to {len(graph_of):,}. Mend that edge.",
    )
    graphs = graph_of[ends]
    adjacency.refuse(graphs[:, 0] != graphs[:, 1], "the edge joins two graphs. Mend that edge.")
    within_graph = np.argsort(order) - (np.cumsum(node_counts) - node_counts)[graph_of]
    edges = within_graph[ends[np.argsort(graphs[:, 0], kind="stable")]]
    return np.bincount(graphs[:, 0], minlength=len(node_counts)), edges.astype(np.int32)


def _targets(
    labels: NumberLines | None, attributes: NumberLines | None
) -> tuple[dict[str, Any], str | None]:
    columns: dict[str, Any] = {}
    task = None if attributes is None else "regression"
    if labels is not None:
        values = labels.matrix()
        task = "classification" if is_whole(values).all() else "regression"
        columns = _named(values.astype(np.int64) if task == "classification" else values, "label")
    if attributes is not None:
        values = attributes.matrix()
        columns |= _named(values, "attribute" if columns or values.shape[1] > 1 else "label")
    return columns, task


def _named(matrix: np.ndarray, stem: str) -> dict[str, np.ndarray]:
    if matrix.shape[1] == 1:
        return {stem: matrix[:, 0]}
    return {f"{stem}_{number}": column for number, column in enumerate(matrix.T, 1)}
