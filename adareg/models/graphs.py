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

from adareg.models.dropout import Dropout
from adareg.models.forms import HasForms, layer_list, unfused
from adareg.models.normalisation import BatchNorm

Graphs = dict[str, Any]
# The batcher makes the indices. Checking them would cost a pass over the messages.
IN_BOUNDS: dict[str, Any] = {"mode": "promise_in_bounds", "wrap_negative_indices": False}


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
        counts = (graphs["senders"] != graphs["receivers"]).astype(jnp.float32)[:, None]
        scale = jax.lax.rsqrt(1 + _sums(counts, graphs["receivers"], nodes.shape[0]))
        nodes = scale * self.linear(nodes)
        heard = _sums(counts * _sent(nodes, graphs), graphs["receivers"], nodes.shape[0])
        return scale * (nodes + heard) + self.bias[None]


class GINLayer(HasForms):
    """Passes the sum over a node and its neighbours through a small perceptron."""

    def __init__(self, inputs: int, outputs: int, rngs: nnx.Rngs) -> None:
        self.first = nnx.Linear(inputs, outputs, use_bias=False, rngs=rngs)
        self.norm = BatchNorm(outputs, rngs)
        self.second = nnx.Linear(outputs, outputs, rngs=rngs)

    def __call__(self, nodes: jax.Array, graphs: Graphs) -> jax.Array:
        is_real = graphs["graph"] < graphs["node_counts"].shape[0]

        def summed(nodes: jax.Array) -> jax.Array:
            return nodes.at[graphs["receivers"]].add(_sent(nodes, graphs), **IN_BOUNDS)

        # As zeros, padding nodes add nothing to the batch statistics.
        nodes = jnp.where(is_real[:, None], nodes, 0.0).astype(jnp.float32)
        # Fused with the gather, the layer before would run again for every edge.
        nodes = summed(nodes) if self.native else unfused(summed, nodes)
        return self.second(nnx.relu(self.norm(self.first(nodes), is_real.sum())))


class GraphNetwork(nnx.Module):
    """Reads each layer out by its sum and its mean over the nodes."""

    def __init__(self, config: GraphNetworkConfig, rngs: nnx.Rngs) -> None:
        layer = {"gcn": GCNLayer, "gin": GINLayer}[config.convolution]
        widths = (config.num_inputs, *config.hidden)
        self.mean_nodes = config.mean_nodes
        self.blocks = layer_list(layer(a, b, rngs) for a, b in pairwise(widths))
        self.dropouts = layer_list(Dropout(config.dropout, rngs=rngs) for _ in config.hidden)
        self.head = nnx.Linear(
            2 * sum(config.hidden), config.num_outputs, dtype=jnp.float32, rngs=rngs
        )

    def __call__(self, graphs: Graphs) -> jax.Array:
        nodes, counts, sums = graphs["nodes"], graphs["node_counts"], []
        for block, dropout in zip(self.blocks, self.dropouts, strict=True):
            # Nodes are summed in float32, since a bfloat16 sum stops growing at 256 terms.
            nodes = dropout(nnx.relu(block(nodes, graphs))).astype(jnp.float32)
            sums.append(_sums(nodes, graphs["graph"], counts.shape[0] + 1)[:-1])
        total = jnp.concatenate(sums, axis=1)
        readout = jnp.concatenate([total / self.mean_nodes, total / counts[:, None]], axis=1)
        return self.head(readout)


def _sent(nodes: jax.Array, graphs: Graphs) -> jax.Array:
    return jnp.asarray(nodes).at[graphs["senders"]].get(**IN_BOUNDS)


def _sums(rows: jax.Array, ids: jax.Array, count: int) -> jax.Array:
    return jnp.zeros((count, rows.shape[1]), jnp.float32).at[ids].add(rows, **IN_BOUNDS)
