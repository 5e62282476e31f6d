from itertools import combinations

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from adareg import InputError, worst_case_mask
from adareg.masks import num_dropped

KEY = jax.random.key(0)


def random_problem(rng, width):
    factor = rng.normal(size=(width, rng.integers(1, 2 * width)))
    return factor @ factor.T


def brute_force(hessian, count):
    subsets = np.array(list(combinations(range(len(hessian)), count)))
    return sum(hessian[a, b] for a in subsets.T for b in subsets.T).max()


@pytest.mark.parametrize("width", [8, 14, 20])
@pytest.mark.parametrize("scale", [1e-30, 1.0, 1e30])
def test_reaches_the_brute_force_optimum_at_any_scale(width, scale):
    rng, ratios = np.random.default_rng(width), []
    for _ in range(12):
        hessian, count = random_problem(rng, width), int(rng.integers(1, width))
        mask = np.asarray(worst_case_mask(jnp.asarray(hessian * scale), count, KEY))
        assert mask.sum() == count
        ratios.append(mask @ hessian @ mask / brute_force(hessian, count))
    assert np.mean(ratios) >= 0.995


@given(st.integers(0, 8), st.integers(0, 2**16), st.sampled_from([0.0, 1e-300, 1.0, 1e300]))
def test_drops_exactly_the_count(count, seed, scale):
    hessian = scale * random_problem(np.random.default_rng(seed), 8)
    mask = worst_case_mask(hessian, count, jax.random.key(seed))
    assert sorted(mask.tolist()) == [0] * (8 - count) + [1] * count


def test_works_under_jit_and_vmap():
    hessians = jnp.stack([jnp.diag(jnp.array(d)) for d in ([1.0, 5, 3], [4.0, 1, 2])])
    masks = jax.jit(jax.vmap(worst_case_mask, (0, 0, None)))(hessians, jnp.array([2, 1]), KEY)
    assert_array_equal(masks, [[0, 1, 1], [1, 0, 0]])


@pytest.mark.parametrize(
    ("sigma", "width", "count"), [(0.29, 100, 29), (0.3, 256, 76), (0.05, 10, 0), (1.0, 7, 7)]
)
def test_the_count_is_the_floor_as_on_paper(sigma, width, count):
    assert num_dropped(sigma, width) == count


@pytest.mark.parametrize(
    ("hessian", "count", "cause"),
    [(np.eye(3), 4, "from 0 to 3"), (np.ones((2, 3)), 1, "square"), (np.eye(2) * np.nan, 1, "NaN")],
)
def test_bad_problems_are_named(hessian, count, cause):
    with pytest.raises(InputError, match=cause):
        worst_case_mask(hessian, count, KEY)
