"""Made-up examples of each kind, to try an experiment's code without its data."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from adareg.config import ReadOptions
from adareg.io.sources import MARK, SEQUENCE, TIME, GraphSet, Source
from adareg.io.tables import table_from_frame
from experiments.papers.harness.catalogue import Photos
from experiments.papers.harness.problems import DataSet, Part, Parts

ROWS, MAX_CLASSES = 60, 10
WORDS = np.array(["good", "bad", "film", "the", "a", "is", "not", "very", "plot", "and"])
STREAMED_SIDE = 224  # The real sets of such images do not fit in memory.


class Extent(NamedTuple):
    """What `DataSet.shape` does not say about an example."""

    length: int = 6  # The words of a text, the events of a sequence, or the nodes of a graph.
    node_labels: int = 4
    edges: int = 6  # Each direction counts.


# The longest sequence of each set of events, and the mean graph of each set of graphs.
REAL_EXTENTS = {
    "Uber": Extent(2977),
    "Reddit": Extent(736),
    "Stack Overflow": Extent(736),
    "MUTAG": Extent(18, 7, 40),
    "PROTEINS": Extent(39, 3, 146),
    "D&D": Extent(284, 82, 1431),
}


@dataclass(frozen=True)
class Drawings:
    """Images that are drawn when they are read, and are brighter for some labels."""

    shape: tuple[int, ...]
    labels: np.ndarray
    seed: int

    def read(self, rows: Any) -> np.ndarray:
        return np.stack([self._image(row) for row in rows])

    def _image(self, row: int) -> np.ndarray:
        pixels = np.random.default_rng([self.seed, row]).integers(0, 100, self.shape, np.uint8)
        return pixels + np.uint8(15 * (self.labels[row] % MAX_CLASSES))


def stand_in(data: DataSet) -> DataSet:
    """With few classes, and short examples."""
    if data.kind == "points":  # They are made up already.
        return data
    data = replace(data, name=f"made-up {data.name}", classes=min(data.classes, MAX_CLASSES))
    return replace(data, load=partial(_parts, data, Extent(), ROWS, ROWS), rows=None)


def of_real_shape(data: DataSet, tokens: int | None, rows: int, test_rows: int) -> DataSet:
    """With every class, and texts of at least so many `tokens`. Sets of one shape get one name."""
    if data.kind == "points":
        return data
    extent = REAL_EXTENTS.get(data.name, Extent(tokens) if tokens else Extent())
    load = partial(_parts, data, extent, rows, test_rows)
    return replace(data, name=f"made-up {data.kind}, {extent}", load=load, rows=None, fold=0)


def _parts(data: DataSet, extent: Extent, rows: int, test_rows: int) -> Parts:
    return _part(data, extent, rows, seed=0), _part(data, extent, test_rows, seed=1)


def _part(data: DataSet, extent: Extent, rows: int, seed: int) -> Part:
    rng, labels = np.random.default_rng(seed), np.arange(rows) % max(data.classes, 2)
    targets = labels if data.classes else labels + rng.normal(size=rows)
    match data.kind:
        case "images":
            drawings, every_row = Drawings(data.shape, labels, seed), np.arange(rows)
            streams = data.shape[0] >= STREAMED_SIDE
            return Part(
                Photos(drawings, every_row) if streams else drawings.read(every_row), targets
            )
        case "table":
            return Part(rng.normal(size=(rows, *data.shape)) + labels[:, None], targets)
        case "text":
            return Part(_texts(labels, data.shape[0], extent.length, rng), targets)
        case "graphs":
            return Part(_graphs(labels, extent, rng))
        case _:
            return Part(_events(rows, extent.length, data.classes, rng))


def _texts(labels: np.ndarray, columns: int, words: int, rng: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(
        {
            f"text {column}": [" ".join([WORDS[k], *rng.choice(WORDS, words)]) for k in labels]
            for column in range(columns)
        }
    )


def _graphs(labels: np.ndarray, extent: Extent, rng: np.random.Generator) -> Source:
    nodes, edges = (np.full(len(labels), count) for count in (extent.length, extent.edges))
    ends = rng.integers(0, extent.length, (edges.sum(), 2))
    node_labels = labels.repeat(nodes) + rng.integers(0, extent.node_labels - 1, nodes.sum())
    graphs = GraphSet(nodes, edges, ends, node_labels)
    table = table_from_frame(pd.DataFrame({"label": labels}), "graphs", ReadOptions())
    return Source(table, graphs=graphs, target="label", task="classification")


def _events(sequences: int, length: int, marks: int, rng: np.random.Generator) -> pd.DataFrame:
    times = rng.exponential(size=(sequences, length)).cumsum(axis=1).ravel()
    frame = pd.DataFrame({SEQUENCE: np.arange(sequences).repeat(length), TIME: times})
    return frame.assign(**{MARK: rng.integers(0, marks, len(frame))}) if marks else frame
