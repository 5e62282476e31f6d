import os

import chex
import jax
import numpy as np
import pytest
from flax import nnx
from numpy.testing import assert_allclose

from adareg.domains.graphs import GraphEncoder
from adareg.models import GraphNetworkConfig
from adareg.models.graphs import GCNLayer, GINLayer
from adareg.networks import as_network
from tests.inputs import rings_and_stars

RNG = np.random.default_rng(0)
NODES = RNG.normal(size=(9, 5)).astype(np.float32)
# Directed, with a repeated edge, a loop and a node on its own.
EDGES = np.c_[RNG.integers(0, 8, (2, 20)), [[1, 1, 3], [2, 2, 3]]]
GRAPH = {
    "senders": EDGES[0],
    "receivers": EDGES[1],
    "graph": np.zeros(9),
    "node_counts": np.array([9]),
}


@pytest.fixture(scope="module")
def peer():
    if not os.environ.get("ADAREG_REQUIRE_DATA"):
        pytest.importorskip("torch_geometric", reason="needs the peers: pip install '.[peers]'")
    import torch
    import torch_geometric.nn

    return torch, torch_geometric.nn


def randomised(layer):
    state = nnx.state(layer, nnx.Param)
    nnx.update(layer, jax.tree.map(lambda x: RNG.normal(size=x.shape).astype(np.float32), state))
    return layer


def compare(torch, ours, theirs, weights):
    tensors = {name: torch.tensor(np.array(value[...]).T) for name, value in weights.items()}
    assert not theirs.load_state_dict(tensors, strict=False).unexpected_keys
    expected = theirs(torch.tensor(NODES), torch.tensor(EDGES)).detach()
    assert_allclose(ours(jax.numpy.asarray(NODES), GRAPH), expected, atol=1e-5)


def test_the_gcn_layer_is_pytorch_geometrics(peer):
    torch, geometric = peer
    ours = randomised(GCNLayer(5, 4, nnx.Rngs(0)))
    weights = {"lin.weight": ours.linear.kernel, "bias": ours.bias}
    compare(torch, ours, geometric.GCNConv(5, 4), weights)


def test_the_gin_layer_is_pytorch_geometrics(peer):
    torch, geometric = peer
    ours, nn = randomised(GINLayer(5, 4, nnx.Rngs(0))), torch.nn
    inner = nn.Sequential(
        nn.Linear(5, 4, bias=False), nn.BatchNorm1d(4), nn.ReLU(), nn.Linear(4, 4)
    )
    weights = {
        "nn.0.weight": ours.first.kernel,
        "nn.1.weight": ours.norm.scale,
        "nn.1.bias": ours.norm.bias,
        "nn.3.weight": ours.second.kernel,
        "nn.3.bias": ours.second.bias,
    }
    compare(torch, ours, geometric.GINConv(inner), weights)


@pytest.mark.parametrize("convolution", ["gcn", "gin"])
def test_padding_changes_no_output_gradient_or_batch_statistic(convolution):
    graphs, _ = rings_and_stars(6)
    packed = GraphEncoder.fit(graphs, np.arange(6)).transform(graphs, "toy")
    network = as_network(GraphNetworkConfig(convolution, 2, 3, (4, 4), dropout=0.0))
    variables = network.init(jax.random.key(0), None)

    @jax.jit
    def results(inputs):
        def loss(params):
            outputs = network.training_pass(
                variables._replace(params=params), inputs, jax.random.key(0)
            )
            return outputs[0].sum(), outputs

        return jax.grad(loss, has_aux=True)(variables.params)

    tight, loose = (results(packed.gather(np.array([4, 1, 2]), size).inputs) for size in (24, 300))
    chex.assert_trees_all_close(tight, loose, atol=1e-4)
