from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from adareg.masks import SOLVERS, Layers, Problem, dual
from adareg.masks.gradients import value_and_stopped_grad

LAYERS = (Layers(count=2, width=12, dropped=4), Layers(1, 5, 0), Layers(1, 3, 3))


@partial(jax.jit, static_argnums=0)
def solve(name, hessians, key):
    def product(vectors):
        pairs = zip(hessians, vectors, strict=True)
        return tuple(jnp.einsum("lij,...lj->...li", h, v) for h, v in pairs)

    def divergence(masks):
        return sum(jnp.vdot(m, hm) for m, hm in zip(masks, product(masks), strict=True))

    def step(state, _):
        _, state = SOLVERS[name].step(state, Problem(divergence, product), LAYERS)
        return state, state.masks

    return jax.lax.scan(step, SOLVERS[name].init(key, LAYERS), length=30)


def random_hessians(seed, scale):
    rng = np.random.default_rng(seed)
    factors = [rng.normal(size=(each.count, each.width, 4)) for each in LAYERS]
    centred = [factor - factor.mean(axis=1, keepdims=True) for factor in factors]
    return [jnp.asarray(scale * factor @ factor.swapaxes(1, 2)) for factor in centred]


@pytest.mark.parametrize("name", SOLVERS)
@settings(max_examples=25)
@given(st.integers(0, 2**16), st.sampled_from([0.0, 1e-12, 1.0, 1e12, np.nan]))
def test_every_step_drops_exactly_the_count_and_keeps_a_finite_state(name, seed, scale):
    state, masks = solve(name, random_hessians(seed, scale), jax.random.key(seed))
    for group, layers in zip(masks, LAYERS, strict=True):
        assert np.isin(group, [0, 1]).all()
        assert_array_equal(group.sum(-1), layers.dropped)
    if name == "dual":
        assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(state))


def test_ascent_never_lowers_a_convex_divergence():
    hessians = random_hessians(0, 1.0)
    masks = solve("ascent", hessians, jax.random.key(0))[1][0]
    values = np.einsum("sli,lij,slj->sl", masks, hessians[0], masks)
    assert (np.diff(values, axis=0) >= -1e-4).all()


def test_the_dual_solver_ignores_the_scale_of_the_hessian():
    small, large = (
        solve("dual", random_hessians(1, s), jax.random.key(0))[1] for s in (2.0**-30, 2.0**30)
    )
    assert_array_equal(small[0], large[0])


def test_the_random_solver_draws_a_new_mask_for_each_layer_and_step():
    masks = solve("random", random_hessians(0, 1.0), jax.random.key(0))[1][0]
    assert len(np.unique(masks.reshape(-1, 12), axis=0)) > 50


def test_a_dual_step_agrees_with_the_dense_matrix_and_the_gradient_of_the_dual():
    rng, width, count = np.random.default_rng(0), 6, 2
    factor = rng.normal(size=(width, width))
    hessian = jnp.asarray(factor @ factor.T / 10)
    start = dual.init(jax.random.key(0), width)._replace(
        unit_multipliers=jnp.asarray(rng.normal(size=width + 1)), count_multiplier=jnp.array(0.3)
    )

    def matrix(unit_multipliers, count_multiplier):
        border = hessian.sum(1)[:, None] + count_multiplier / 2
        return jnp.block([[hessian, border], [border.T, jnp.zeros((1, 1))]]) + jnp.diag(
            unit_multipliers
        )

    def objective(unit_multipliers, count_multiplier):
        top = jnp.linalg.eigvalsh(matrix(unit_multipliers, count_multiplier))[-1]
        return (width + 1) * top - unit_multipliers.sum() - count_multiplier * (2 * count - width)

    def step(state):
        return dual.step(state, hessian @ state.vector[:-1], hessian.sum(1), count)

    vector = jax.lax.fori_loop(
        0, 500, lambda _, v: step(start._replace(vector=v)).vector, start.vector
    )
    assert_allclose(abs(vector @ np.linalg.eigh(matrix(*start[1:]))[1][:, -1]), 1, rtol=1e-4)
    moved, gradients = step(start._replace(vector=vector)), jax.grad(objective, (0, 1))(*start[1:])
    assert_allclose((start[1] - moved[1]) / dual.UNIT_STEP, gradients[0], atol=1e-3)
    assert_allclose((start[2] - moved[2]) * width / dual.COUNT_STEP, gradients[1], atol=1e-3)


@pytest.mark.parametrize("mu", [0.0, 0.7])
def test_the_shared_backward_pass_gives_both_gradients_whatever_mu(mu):
    def function(weights, mask):
        return jnp.sum(jnp.sin(weights * mask))

    def loss(weights):
        value, mask_gradient = value_and_stopped_grad(partial(function, weights), mask)
        return mu * value, mask_gradient

    weights, mask = jnp.array([1.0, 2.0]), jnp.array([0.3, 0.9])
    weight_gradient, mask_gradient = jax.jit(jax.grad(loss, has_aux=True))(weights)
    assert_allclose(weight_gradient, mu * mask * np.cos(weights * mask), rtol=1e-5)
    assert_allclose(mask_gradient, weights * np.cos(weights * mask), rtol=1e-5)
