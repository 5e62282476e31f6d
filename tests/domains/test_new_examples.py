"""Arrays and graphs to test or predict are checked against those of training."""

import re
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from adareg.domains.arrays import ArrayEncoder, Arrays
from adareg.domains.graphs import GraphEncoder, Graphs
from adareg.io import Source, table_from_frame
from tests.inputs import rings_and_stars

pytestmark = pytest.mark.filterwarnings("error")

SHARES, OTHERS = np.random.default_rng(0).random((2, 60, 64))
ROWS, TABLE = np.arange(60), table_from_frame(np.zeros((60, 1)), "new")


@pytest.mark.parametrize(
    ("trained", "given", "cause"),
    [
        (SHARES, 255 * OTHERS, "lie far outside"),
        (255 * SHARES, OTHERS, "vary far less"),
        (SHARES[:, :3] - 0.5, OTHERS[:, :3] + 273, "lie far outside"),
    ],
)
def test_arrays_on_another_scale(trained, given, cause):
    domain = Arrays(ArrayEncoder.fit(trained, ROWS))
    for alike in trained[::-1], trained[:1], trained[[0] * 60]:
        assert not domain.remarks(Source(TABLE, alike))
    (remark,) = domain.remarks(Source(TABLE, given))
    assert re.match(f"new: the values, from .* {cause}", remark)


def test_many_columns_in_one_narrow_range_are_stretched():
    numbers = ArrayEncoder.fit(200 + 10 * SHARES, ROWS).transform(200 + 10 * SHARES, "x")["numbers"]
    assert_allclose(numbers, SHARES, atol=1e-3)


def test_the_largest_floats_stay_apart():
    x = np.where(ROWS % 2, 1.7e308, -1.7e308)[:, None]
    assert (np.sign(ArrayEncoder.fit(x, ROWS).transform(x, "x")["numbers"]) == np.sign(x)).all()


def one_direction(graphs):
    is_kept = graphs.edges[:, 0] < graphs.edges[:, 1]
    return {"edges": graphs.edges[is_kept], "edge_counts": graphs.edge_counts // 2}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda graphs: {"node_labels": graphs.node_labels + 1}, "labels that training lacks.*'2'"),
        (lambda graphs: {"node_attributes": 1e3 * graphs.node_attributes}, "attributes.*outside"),
        (one_direction, "some edges in one direction"),
    ],
)
def test_graphs_that_are_written_otherwise(change, cause):
    graphs, _ = rings_and_stars()
    graphs = replace(graphs, node_attributes=np.resize(SHARES, (len(graphs.node_labels), 2)))
    domain = Graphs(GraphEncoder.fit(graphs, ROWS))
    (remark,) = domain.remarks(Source(TABLE, graphs=replace(graphs, **change(graphs))))
    assert re.search(cause, remark) and not domain.remarks(Source(TABLE, graphs=graphs))
