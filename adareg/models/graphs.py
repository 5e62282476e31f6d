"""Graph classifiers: GCN (Kipf and Welling, 2017) and GIN (Xu et al., 2019).

They take one disconnected graph: `nodes`, the `graph` of each node, `senders`, `receivers` and
`node_counts`. Padding nodes belong to one graph beyond the last, and no real node hears from them.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx

Graphs = dict[str, Any]


@dataclass(frozen=True)
class GraphNetworkConfig:
    convolution: str  # "gcn" or "gin".
    num_inputs: int
    num_outputs: int
    hidden: tuple[int, ...] = (64, 64, 64)
    dropout: float = 0.2
    mean_nodes: float = 1.0  # Sums over nodes are divided by it, to keep them near 1.

    def __call__(self, rngs: nnx.Rngs) -> "GraphNetwork":
        return GraphNetwork(self, rngs)


class GCNLayer(nnx.Module):
    """Averages over a node and its neighbours, weighted by the roots of both ends' degrees."""

    def __init__(self, inputs: int, outputs: int, rngs: nnx.Rngs) -> None:
        self.linear = nnx.Linear(inputs, outputs, use_bias=False, rngs=rngs)
        self.bias = nnx.Param(jnp.zeros(outputs))

    def __call__(self, nodes: jax.Array, graphs: Graphs) -> jax.Array:
        # Every node gets exactly one loop, so the data's own loops do not count.
        counts = (graphs["senders"] != graphs["receivers"]).astype(nodes.dtype)[:, None]
        scale = jax.lax.rsqrt(1 + jax.ops.segment_sum(counts, graphs["receivers"], len(nodes)))
        nodes = scale * self.linear(nodes)
        heard = jax.ops.segment_sum(
            counts * nodes[graphs["senders"]], graphs["receivers"], len(nodes)
        )
        return scale * (nodes + heard) + self.bias[None]


class GINLayer(nnx.Module):
    """Passes the sum over a node and its neighbours through a small perceptron."""

    def __init__(self, inputs: int, outputs: int, rngs: nnx.Rngs) -> None:
        self.first = nnx.Linear(inputs, outputs, use_bias=False, rngs=rngs)
        self.norm = nnx.BatchNorm(outputs, momentum=0.9, rngs=rngs)
        self.second = nnx.Linear(outputs, outputs, rngs=rngs)

    def __call__(self, nodes: jax.Array, graphs: Graphs) -> jax.Array:
        nodes += jax.ops.segment_sum(nodes[graphs["senders"]], graphs["receivers"], len(nodes))
        is_real = graphs["graph"] < len(graphs["node_counts"])
        # The padding edges all end at one node, whose sum would grow from layer to layer.
        nodes = jnp.where(is_real[:, None], nodes, 0.0)
        return self.second(nnx.relu(self.norm(self.first(nodes), mask=is_real[:, None])))


class GraphNetwork(nnx.Module):
    """Reads each layer out by its sum and its mean over the nodes."""

    def __init__(self, config: GraphNetworkConfig, rngs: nnx.Rngs) -> None:
        layer = {"gcn": GCNLayer, "gin": GINLayer}[config.convolution]
        widths = (config.num_inputs, *config.hidden)
        self.mean_nodes = config.mean_nodes
        self.blocks = nnx.List(layer(a, b, rngs) for a, b in pairwise(widths))
        self.dropouts = nnx.List(nnx.Dropout(config.dropout, rngs=rngs) for _ in config.hidden)
        self.head = nnx.Linear(2 * sum(config.hidden), config.num_outputs, rngs=rngs)

    def __call__(self, graphs: Graphs) -> jax.Array:
        nodes, counts, sums = graphs["nodes"], graphs["node_counts"], []
        for block, dropout in zip(self.blocks, self.dropouts, strict=True):
            nodes = dropout(nnx.relu(block(nodes, graphs)))
            sums.append(
                jax.ops.segment_sum(nodes, graphs["graph"], len(counts), indices_are_sorted=True)
            )
        total = jnp.concatenate(sums, axis=1)
        readout = jnp.concatenate([total / self.mean_nodes, total / counts[:, None]], axis=1)
        return self.head(readout)
