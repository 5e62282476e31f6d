"""Rows that are the same to the model get one group, which no split divides."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import sparse

from adareg.domains.graph_keys import graph_keys
from adareg.io.sources import GraphSet
from adareg.pipeline.job import read_job
from tests.checkpoints import tiny_bert

COUNT = 12
RANDOM = np.random.default_rng(0)
NUMBERS = RANDOM.normal(size=(COUNT, 3))
IMAGES = RANDOM.integers(0, 256, (COUNT, 6, 6), np.uint8)


def assert_halves_pair_up(data, target=np.arange(2 * COUNT) % 2, **options):  # noqa: B008
    groups = read_job("audit", data, target=target, progress=False, **options).dataset.groups
    assert groups[:COUNT].tolist() == groups[COUNT:].tolist() and len(set(groups)) == COUNT


@pytest.mark.parametrize(
    ("endings", "max_length"), [((".", " ."), 12), ((" good", " bad"), 8), ((" 😀", " 😎"), 12)]
)
def test_texts_with_the_same_tokens(tmp_path, endings, max_length):
    pytest.importorskip("tokenizers")
    stems = [" ".join(np.take(["a", "the"], list(map(int, f"{n:06b}")))) for n in range(COUNT)]
    frame = pd.DataFrame({"t": [stem + ending for ending in endings for stem in stems]})
    assert_halves_pair_up(frame, model=tiny_bert(tmp_path), text="t", max_length=max_length)


@pytest.mark.parametrize(
    "halves",
    [
        (NUMBERS, NUMBERS.astype(np.float32)),
        (np.c_[NUMBERS, np.zeros(COUNT)], np.c_[NUMBERS, -np.zeros(COUNT)]),
        (np.c_[NUMBERS, np.full(COUNT, np.nan)], np.c_[NUMBERS, np.full(COUNT, -np.nan)]),
    ],
)
@pytest.mark.parametrize("form", ["held", "streamed", "sparse"])
def test_numbers_with_other_bytes(halves, form):
    x = np.concatenate(halves)
    data = sparse.coo_array(x) if form == "sparse" else x
    assert_halves_pair_up(data, stream=form == "streamed", workers=0)


def test_a_dict_of_arrays():
    assert_halves_pair_up({"x": np.r_[NUMBERS, NUMBERS.astype(np.float32)]})


def test_sparse_rows_that_differ_only_in_terms_of_their_own():
    assert_halves_pair_up(sparse.hstack([np.r_[NUMBERS, NUMBERS], sparse.eye_array(2 * COUNT)]))


@pytest.mark.parametrize(
    ("suffix", "change"),
    [
        ("bmp", lambda x: np.dstack([x] * 3)),
        ("tif", lambda x: 257 * x.astype(np.uint16)),
        ("png", lambda x: np.pad(x, ((0, 0), (2, 2)))),  # The margins are cropped off.
    ],
)
def test_images_that_decode_alike(tmp_path, suffix, change):
    for name, images, ending in ("a", IMAGES, "png"), ("b", map(change, IMAGES), suffix):
        (tmp_path / name).mkdir()
        for index, image in enumerate(images):
            Image.fromarray(image).save(tmp_path / name / f"{index:02}.{ending}")
    assert_halves_pair_up(tmp_path, None)


def graph_set(graphs):
    labels, edges = zip(*graphs, strict=True)
    counts = (np.array(list(map(len, each))) for each in (labels, edges))
    return GraphSet(*counts, np.concatenate(edges), np.concatenate(labels))


def test_graphs_in_another_order_of_nodes_and_edges():
    graphs = [(RANDOM.integers(0, 2, 7), np.argwhere(RANDOM.random((7, 7)) < 0.3)) for _ in IMAGES]
    orders = [RANDOM.permutation(7) for _ in graphs]
    graphs += [
        (labels[order], RANDOM.permutation(order.argsort()[edges]))
        for (labels, edges), order in zip(graphs, orders, strict=True)
    ]
    assert graph_keys(graph_set(graphs), 3).tolist() == [*range(COUNT)] * 2


def test_graphs_are_told_apart_as_far_as_messages_reach():
    def paths(*lengths):
        ends = np.cumsum(lengths) - 1
        edges = np.array([(n, n + 1) for n in range(ends[-1]) if n not in ends])
        return np.zeros(ends[-1] + 1, int), np.r_[edges, edges[:, ::-1]]

    graphs = graph_set([paths(3, 5), paths(4, 4)])  # Their nodes have the same degrees.
    assert [graph_keys(graphs, rounds).tolist() for rounds in (1, 2)] == [[0, 0], [0, 1]]
