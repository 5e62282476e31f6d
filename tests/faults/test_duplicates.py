import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.ndimage import gaussian_filter

from adareg import faults
from adareg.config import ReadOptions
from adareg.io import Source
from adareg.io.opening import open_source
from adareg.io.sources import GraphSet
from tests.faults.examples import sentences


def groups_in(*parts):
    sources = [
        part if isinstance(part, Source) else open_source(part, ReadOptions(), None)
        for part in parts
    ]
    columns = sources[0].table.names if isinstance(parts[0], pd.DataFrame) else ()
    groups = faults.find_duplicates(faults.views_of(sources, columns)).groups
    members = pd.Series(range(len(groups))).groupby(groups).agg(tuple)
    assert all(first == rows[0] for first, rows in members.items())
    return {rows for rows in members if len(rows) > 1}


def test_a_text_is_found_through_case_typos_and_additions_but_not_when_half_differs():
    texts = sentences(200)
    texts += [texts[0].upper() + "!", "x" + texts[1][1:], f"RT: {texts[2]}", texts[2]]
    texts += [texts[3][:30] + texts[4][30:], None, None, "🙂", "🙃", "?", "..."]
    assert groups_in(pd.DataFrame({"text": texts})) == {(0, 200), (1, 201), (2, 202, 203)}


def test_texts_without_spaces_are_compared_too():
    rng = np.random.default_rng(0)
    texts = ["".join(map(chr, rng.integers(0x4E00, 0x4F00, 30))) for _ in range(100)]
    assert groups_in(pd.DataFrame({"text": [*texts, texts[7][:-2]]})) == {(7, 100)}


def test_more_copies_of_a_template_than_neighbours_are_one_group():
    texts = sentences(200)
    texts += [f"{' '.join(sentences(20, seed=1))} {number}" for number in range(30)]
    assert groups_in(pd.DataFrame({"text": texts})) == {tuple(range(200, 230))}


def test_a_row_is_found_when_rounded_or_with_one_cell_changed_or_emptied():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.lognormal(size=(300, 9))).add_prefix("x")
    frame["town"] = [f"town {number}" for number in rng.integers(50, size=300)]
    copies = [frame[:1].round(2), frame[1:2].assign(x3=1e3), frame[2:3].assign(x0=np.nan)]
    assert groups_in(frame, pd.concat(copies)) == {(0, 300), (1, 301), (2, 302)}


def test_rows_that_take_few_values_repeat_by_chance():
    answers = np.random.default_rng(0).integers(1, 5, size=(500, 4))
    assert not groups_in(answers) and not groups_in(pd.DataFrame(answers).add_prefix("q"))


@pytest.mark.parametrize("width", [2, 3, 8, 100])
def test_chance_makes_few_pairs_where_rows_are_dense_or_have_categories(width):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(1500, width)) * rng.choice([0.2, 1], (1500, 1))
    frame = pd.DataFrame(points[:, :3]).add_prefix("x")
    frame[[*"abcd"]] = rng.choice([*"pqrstu"], (1500, 4), p=[0.6, 0.2, 0.1, 0.05, 0.03, 0.02])
    in_array, in_frame = (sum(map(len, groups_in(each))) / 1500 for each in (points, frame))
    assert in_array < 0.005 and in_frame < 0.02


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_long_vectors_are_found_with_a_little_noise(form):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(200, 700)) * (rng.random((200, 700)) < 0.1)
    assert groups_in(form(vectors), form(vectors[5:6] * rng.normal(1, 0.1, 700))) == {(5, 200)}


def test_a_column_of_vectors_is_compared_by_distance():
    vectors = np.random.default_rng(0).normal(size=(200, 24))
    assert groups_in(pd.DataFrame({"embedding": [*vectors, vectors[5] + 0.05]})) == {(5, 200)}


def test_an_image_is_found_when_dimmed_mirrored_or_enlarged():
    images = gaussian_filter(np.random.default_rng(0).normal(size=(150, 16, 16, 3)), (0, 1, 1, 0))
    images = (128 + 200 * images).clip(0, 255).astype(np.uint8)
    copies = np.stack([images[0] // 2, images[1, :, ::-1], images[2]])
    large = copies.repeat(3, axis=1).repeat(3, axis=2)
    assert groups_in(images, large) == {(0, 150), (1, 151), (2, 152)}


def test_a_graph_is_found_whatever_the_order_of_its_nodes():
    rng = np.random.default_rng(0)
    edges, labels = rng.integers(12, size=(61, 20, 2)), rng.integers(3, size=(61, 12))
    order = rng.permutation(12)
    edges[60], labels[60, order] = order[edges[4]][::-1], labels[4]
    graphs = GraphSet(np.full(61, 12), np.full(61, 20), edges.reshape(-1, 2), labels.ravel())
    table = open_source(pd.DataFrame({"label": range(61)}), ReadOptions()).table
    assert groups_in(Source(table, graphs=graphs)) == {(4, 60)}
