import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import cKDTree

from adareg.faults import neighbours


def test_few_rows_get_their_exact_neighbours_and_never_themselves():
    points = np.random.default_rng(0).normal(size=(200, 5))
    points[1:7] = points[0]  # More copies than neighbours, so a row may not find itself.
    found = neighbours.nearest(points, 3)
    assert_allclose(found.distances, cKDTree(points).query(points, 4)[0][:, 1:], atol=1e-6)
    assert_allclose(
        np.linalg.norm(points[found.rows] - points[:, None], axis=2), found.distances, atol=1e-6
    )
    assert (found.rows != np.arange(200)[:, None]).all()


@pytest.mark.parametrize("count", [3, 40])
def test_a_pool_far_from_the_origin_is_searched_exactly_in_float32(count):
    points = 1000 + np.random.default_rng(0).normal(size=(2500, 6)).astype(np.float32)
    rows, pool = np.arange(500, 2500), np.arange(500)
    distances, nearest = cKDTree(points[pool]).query(points[rows], count)
    found = neighbours.among(points, rows, pool, count)
    assert_allclose(found.distances, distances, atol=1e-4)
    assert np.mean(found.rows == nearest) > 0.999


@pytest.mark.parametrize("is_lopsided", [False, True])
def test_many_rows_find_their_copies_without_comparing_every_pair(monkeypatch, is_lopsided):
    rng, pairs, search = np.random.default_rng(0), [], neighbours._search
    points = rng.normal(size=(12_000, 32)).astype(np.float32)
    points[:200] = points[-200:] + 0.2 * rng.normal(size=(200, 32))
    points[200:6000] *= 0.5 if is_lopsided else 1  # A dense middle is close to every row.

    def counted(pool, queries, count):
        pairs.append(len(pool) * len(queries))
        return search(pool, queries, count)

    monkeypatch.setattr(neighbours, "_search", counted)
    found = neighbours.nearest(points, 5)
    assert np.mean(found.rows[:200, 0] == np.arange(11_800, 12_000)) > 0.95
    assert sum(pairs) < len(points) ** 2 / 5
    assert_array_equal(neighbours.nearest(points, 5).rows, found.rows)
