"""One network of each kind with examples for it, to time or to compare between devices."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from adareg.batching import Sequences, Timelines, as_batcher
from adareg.config import ReadOptions
from adareg.domains.graphs import GraphEncoder
from adareg.errors import InputError
from adareg.io.opening import open_source
from adareg.io.sources import GraphSet
from adareg.models import BertConfig, CNNConfig, GraphNetworkConfig, MLPConfig, THPConfig
from adareg.models.resnet import RESNETS
from adareg.tasks import Classification, Events, Task
from adareg.tasks.events.timeline import Timeline
from adareg.training import Examples, Trial
from experiments.datasets import public_data

UNIT_TIMELINE = Timeline(None, "time", "mark", 1024, False, None, 0.01, 100.0, 1.0, 0.0, 1.0)


class Workload(NamedTuple):
    """An epoch over its examples. Their values are random where only their shapes affect time."""

    title: str
    config: Any
    task: Task
    examples: Examples
    batch_size: int
    peer: str = ""  # A class in `experiments.baselines.pytorch`.
    variants: tuple[str, ...] = ()  # Ways to write the peer, of which the fastest counts.
    target: float = 1.0

    def plan(self) -> list[tuple[np.ndarray, int]]:
        """Each step's units and padded size."""
        batcher = as_batcher(self.examples.inputs)
        units = batcher.units(np.arange(batcher.num_rows))
        steps = -(-len(units) // self.batch_size)
        batches, sizes = batcher.plan([Trial(0, units, units).batches(0, steps, self.batch_size)])
        return list(zip(batches[0], sizes.tolist(), strict=True))


def mlp() -> Workload:
    inputs = {"numbers": np.random.default_rng(0).standard_normal((256, 11), np.float32)}
    examples = Examples(inputs | {"tokens": ()}, _labels(256, 7))
    config = MLPConfig(11, 7, (128, 128), frequencies=8)
    return Workload("MLP on a table", config, Classification(7), examples, 128)


def cnn() -> Workload:
    config = CNNConfig(10, (28, 28, 1))
    return _of_images("CNN on 28x28 grey images", config, (1024, 28, 28, 1), "images.CNN")


def resnet() -> Workload:
    config = replace(RESNETS["resnet18"], num_outputs=10, stem="cifar")
    return _of_images("ResNet-18 on 32x32 images", config, (128, 32, 32, 3), "images.ResNet")


def gin() -> Workload:
    try:
        name, graphs = "PROTEINS", open_source(public_data("tu/PROTEINS.zip"), ReadOptions()).graphs
    except (InputError, ModuleNotFoundError):
        name, graphs = "random graphs of the size of PROTEINS", _random_graphs(1113, 39)
    assert graphs is not None
    count = len(graphs.node_counts)
    encoder = GraphEncoder.fit(graphs, np.arange(count))
    config = GraphNetworkConfig("gin", encoder.width, 2, mean_nodes=encoder.mean_nodes)
    examples = Examples(encoder.transform(graphs, name), _labels(count, 2))
    variants = ("edge list", "sparse matrix")
    return Workload(
        f"GIN on {name}", config, Classification(2), examples, 32, "graphs.GIN", variants, 2.0
    )


def thp() -> Workload:
    rng, task = np.random.default_rng(0), Events(22, UNIT_TIMELINE)
    lengths = rng.integers(41, 101, 8 * 24)
    owners = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    steps = np.concatenate([np.arange(length, dtype=np.float32) for length in lengths])
    gaps, marks = rng.standard_normal(len(steps), np.float32), _labels(len(steps), 22)
    values = {"gaps": gaps, "is_first": steps == 0, "elapsed": steps, "marks": marks + 1}
    inputs = Timelines.of(values, lengths, np.arange(len(steps), dtype=np.int32), owners)
    examples = Examples(inputs, np.roll(np.stack([gaps, marks], axis=1, dtype=np.float32), -1, 0))
    config = THPConfig(22, task.num_outputs)
    return Workload("THP+ on 41 to 100 events", config, task, examples, 24, "events.THP")


def minilm() -> Workload:
    lengths = np.random.default_rng(0).integers(8, 33, 2 * 32)
    tokens = _labels(lengths.sum(), 30522)
    inputs = Sequences.of({"tokens": tokens, "segments": 0 * tokens}, lengths)
    config = BertConfig(2, width=384, depth=6, hidden_width=1536, pooling="mean")
    examples = Examples(inputs, _labels(len(lengths), 2))
    title = "MiniLM-L6 on 8 to 32 tokens"
    return Workload(title, config, Classification(2), examples, 32, "text.Bert")


WORKLOADS: dict[str, Callable[[], Workload]] = {
    each.__name__: each for each in (mlp, gin, cnn, thp, minilm, resnet)
}


def _of_images(title: str, config: Any, shape: tuple[int, ...], peer: str) -> Workload:
    examples = Examples(np.random.default_rng(0).random(shape, np.float32), _labels(shape[0], 10))
    layouts = ("channels last", "contiguous")
    return Workload(title, config, Classification(10), examples, 128, peer, layouts)


def _random_graphs(count: int, mean_nodes: int) -> GraphSet:
    rng = np.random.default_rng(0)
    nodes = 4 + rng.geometric(1 / (mean_nodes - 4), count)
    edges = rng.integers(0, nodes.repeat(4 * nodes)[:, None], (4 * nodes.sum(), 2))
    return GraphSet(nodes, 4 * nodes, edges, _labels(nodes.sum(), 3))


def _labels(count: int, classes: int) -> np.ndarray:
    return np.random.default_rng(0).integers(classes, size=count, dtype=np.int32)
