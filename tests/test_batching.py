from itertools import combinations

import chex
import jax
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from adareg.batching import PackedGraphs, Sequences
from adareg.batching.sequences import BUCKET_PRICE, buckets_for
from adareg.config import ReadOptions
from adareg.domains.graph_keys import graph_keys
from adareg.domains.graphs import GraphEncoder
from adareg.errors import InputError
from adareg.io.opening import open_source
from adareg.io.sources import GraphSet

# A path of three nodes, a lone node, and a pair.
GRAPHS = GraphSet(
    np.array([3, 1, 2]), np.array([2, 0, 1]), np.array([[0, 1], [1, 2], [1, 0]]), np.arange(6)
)


@pytest.mark.parametrize("seed", range(3))
def test_the_buckets_waste_no_more_than_any_others(seed):
    lengths = 4 * np.random.default_rng(seed).geometric(0.3, 10 ** (seed + 2))

    def cost(buckets):
        return np.take(buckets, np.searchsorted(buckets, lengths)).sum() + BUCKET_PRICE * len(
            buckets
        )

    *shorter, longest = np.unique(lengths)
    best = min(
        cost((*cuts, longest)) for count in range(4) for cuts in combinations(shorter, count)
    )
    assert cost(buckets_for(lengths)) == best


def test_trials_get_all_their_sequences_in_a_few_shapes():
    rng = np.random.default_rng(0)
    lengths = rng.geometric(0.08, 6400)
    sequences = Sequences.of({"tokens": np.arange(lengths.sum())}, lengths)
    trials = [rng.permutation(6400)[:4800].reshape(-1, 32) for _ in range(2)]
    batches, sizes = sequences.plan(trials)
    assert len(set(sizes)) == 4
    for planned, given in zip(batches, trials, strict=True):
        assert sorted(planned.ravel()) == sorted(given.ravel())
        assert (lengths[planned].max(axis=1) <= sizes).all()
        assert 32 * sizes.sum() < 1.7 * lengths[given].sum() < 0.3 * given.size * lengths.max()


def test_a_batch_of_sequences():
    sequences = Sequences.of({"tokens": np.arange(10, 16)}, np.array([2, 1, 3]))
    inputs = sequences.gather(np.array([2, 1]), 4).inputs
    assert_array_equal(inputs["tokens"] * inputs["present"], [[13, 14, 15, 0], [12, 0, 0, 0]])


def test_a_batch_of_graphs_on_the_host_and_in_a_compiled_step():
    graphs = PackedGraphs.of(np.arange(6.0), GRAPHS.edges, GRAPHS.node_counts, GRAPHS.edge_counts)
    units = np.array([2, 1, 0])
    inputs = graphs.gather(units, 7).inputs
    assert_array_equal(inputs["nodes"][:6], [4, 5, 3, 0, 1, 2])
    assert_array_equal(inputs["graph"], [0, 0, 1, 2, 2, 2, 3])
    assert_array_equal([inputs["senders"], inputs["receivers"]], [[1, 3, 4, 6, 6], [0, 4, 5, 6, 6]])
    compiled = jax.jit(PackedGraphs.gather, static_argnums=2)(graphs, units, 7).inputs
    chex.assert_trees_all_equal(jax.tree.map(np.asarray, compiled), inputs)


def test_the_largest_graph_of_dd_pads_no_other(shared_data):
    graphs = open_source(shared_data / "dgcnn" / "DD", ReadOptions()).graphs
    packed = GraphEncoder.fit(graphs, np.arange(1178)).transform(graphs, "DD")
    batches, sizes = packed.plan(
        [np.random.default_rng(0).permutation(1178)[:1152].reshape(-1, 32)]
    )
    nodes, edges = (
        each[batches[0]].sum(axis=1) for each in (graphs.node_counts, graphs.edge_counts)
    )
    assert graphs.node_counts[batches].max() == 5748
    assert (nodes < sizes).all() and (edges <= sizes * packed.edges_per_node).all()
    assert sizes.sum() < 1.15 * nodes.sum() and len(set(sizes)) <= 2


def test_evening_graph_batches_out_keeps_every_graph_and_keeps_them_random():
    counts = np.random.default_rng(0).geometric(0.05, 320)
    packed = PackedGraphs.of(np.zeros(counts.sum()), np.zeros((counts.sum(), 2)), counts, counts)
    drawn = [np.random.default_rng(seed).permutation(320).reshape(10, 32) for seed in (0, 1)]
    first, second = map(packed.grouped, drawn)
    assert_array_equal(np.sort(first, axis=None), np.arange(320))
    assert np.ptp(counts[first].sum(axis=1)) < np.ptp(counts[drawn[0]].sum(axis=1)) / 4
    assert max(len(set(a) & set(b)) for a in first for b in second) < 12


def test_node_features_know_only_the_training_graphs():
    encoder = GraphEncoder.fit(GRAPHS, np.array([1, 2]))
    assert_array_equal(encoder.transform(GRAPHS, "toy").nodes, np.eye(6)[:, 3:])
    bare = GraphSet(GRAPHS.node_counts, GRAPHS.edge_counts, GRAPHS.edges)
    with pytest.raises(InputError, match="bare has no node labels"):
        encoder.transform(bare, "bare")
    by_degree = GraphEncoder.fit(bare, np.arange(3)).transform(bare, "bare")
    assert_array_equal(by_degree.nodes.argmax(axis=1), [0, 1, 1, 0, 1, 0])


def test_repeated_graphs_are_found():
    pairs = GraphSet(
        np.full(3, 2), np.ones(3, int), np.array([[0, 1]] * 3), np.array([0, 1, 1, 1, 0, 1])
    )
    first, second, third = graph_keys(pairs, 3)
    assert first == third != second
