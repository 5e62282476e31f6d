from functools import partial

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx
from numpy.testing import assert_allclose, assert_array_equal

from adareg import InputError, kl_consistency, run_with_masks, squared_consistency, wordreg
from adareg.dropout.curvature import gauss_newton_product, per_layer_product
from tests.networks import LinenNet, NNXNet

KEY = jax.random.key(0)
X = jax.random.normal(KEY, (8, 4))
REFERENCE = jax.random.normal(jax.random.key(1), (8, 3))
each_solver = pytest.mark.parametrize("solver", ["ascent", "dual", "random"])


def one_step(regulariser, model, x, reference, where=None):
    """The divergence, its gradient in the weights, and the next masks."""
    graph, params, rest = nnx.split(model, nnx.Param, ...)
    state = regulariser.init(KEY, model, x)

    def loss(params):
        model = nnx.merge(graph, params, rest, copy=True)
        return regulariser.step(state, reference, model, x, where=where)

    (value, state), gradients = jax.jit(jax.value_and_grad(loss, has_aux=True))(params)
    return value, gradients, state.masks


@pytest.mark.parametrize("divergence", [kl_consistency, squared_consistency])
def test_hessian_products_agree_with_jax_hessian(divergence):
    model = NNXNet(nnx.Rngs(0), batch_norm=True)

    def outputs_under(masks):
        return run_with_masks({"drop1": masks[0][0], "drop2": masks[1][0]}, model, X)

    def mean_divergence(a, b):
        return divergence(a, b).mean()

    def of_flat_mask(mask):
        empty = outputs_under((jnp.zeros((1, 10)), jnp.zeros((1, 6))))
        return mean_divergence(empty, outputs_under((mask[None, :10], mask[None, 10:])))

    hessian = np.array(jax.jit(jax.hessian(of_flat_mask))(jnp.zeros(16)))
    vector = np.random.default_rng(0).normal(size=16).astype(np.float32)
    vectors = (jnp.array(vector[None, :10]), jnp.array(vector[None, 10:]))
    product = partial(gauss_newton_product, outputs_under, mean_divergence)
    assert_allclose(np.hstack(jax.jit(product)(vectors))[0], hessian @ vector, atol=1e-5)
    hessian[:10, 10:] = hessian[10:, :10] = 0
    by_layer = jax.jit(partial(per_layer_product, product))(vectors)
    assert_allclose(np.hstack(by_layer)[0], hessian @ vector, atol=1e-5)
    assert_allclose(hessian.sum(axis=1), 0, atol=1e-5)  # The dual solver relies on this.


@each_solver
def test_the_value_and_gradient_are_those_of_a_pass_under_the_mask(solver):
    model, regulariser = NNXNet(nnx.Rngs(0)), wordreg(solver=solver)
    value, gradients, next_masks = one_step(regulariser, model, X, REFERENCE)
    masks = next_masks if solver == "dual" else regulariser.init(KEY, model, X).masks
    expected = nnx.value_and_grad(
        lambda model: kl_consistency(REFERENCE, run_with_masks(masks, model, X)).mean()
    )(model)
    chex.assert_trees_all_close((value, gradients), expected, atol=1e-5)
    assert {name: mask.sum() for name, mask in next_masks.items()} == {"drop1": 3, "drop2": 1}


def test_the_gradient_also_flows_through_the_reference_pass():
    model, regulariser = NNXNet(nnx.Rngs(0)), wordreg()
    state = regulariser.init(KEY, model, X)
    masked = run_with_masks(state.masks, model, X)
    gradient = jax.grad(lambda outputs: regulariser.step(state, outputs, model, X)[0])(REFERENCE)
    expected = jax.grad(lambda outputs: kl_consistency(outputs, masked).mean())(REFERENCE)
    assert_allclose(gradient, expected, atol=1e-6)


@pytest.mark.parametrize("solver", ["ascent", "dual"])
def test_repeating_or_padding_the_batch_changes_nothing(solver):
    step = partial(one_step, wordreg(solver=solver), NNXNet(nnx.Rngs(0)))
    expected = step(X, REFERENCE)
    chex.assert_trees_all_close(
        step(jnp.tile(X, (2, 1)), jnp.tile(REFERENCE, (2, 1))), expected, atol=1e-5
    )
    padded = jnp.vstack([X, 9 * X]), jnp.vstack([REFERENCE, jnp.nan * REFERENCE])
    chex.assert_trees_all_close(step(*padded, where=jnp.arange(16) < 8), expected, atol=1e-5)


@pytest.mark.parametrize("solver", ["ascent", "dual"])
@pytest.mark.parametrize(("sigma", "dropped"), [(0.05, 0), (1.0, 10)])
def test_dropping_no_unit_or_every_unit_gives_no_nan(solver, sigma, dropped):
    value, gradients, masks = one_step(
        wordreg(sigma, solver=solver), NNXNet(nnx.Rngs(0)), X, REFERENCE
    )
    assert masks["drop1"].sum() == dropped
    chex.assert_tree_all_finite((value, gradients))


@each_solver
def test_a_linen_model_with_batch_norm_needs_only_its_usual_arguments(solver):
    model, regulariser = LinenNet(batch_norm=True), wordreg(solver=solver, sites="*_0")
    variables = model.init(KEY, X, train=False)
    usual = {"train": True, "rngs": {"dropout": KEY}, "mutable": ["batch_stats"]}
    state = regulariser.init(KEY, model.apply, variables, X, **usual)
    value, after = jax.jit(partial(regulariser.step, state, REFERENCE, model.apply, **usual))(
        variables, X
    )
    masks = (after if solver == "dual" else state).masks
    assert list(masks) == ["Dropout_0"]
    outputs = run_with_masks(masks, model.apply, variables, X, **usual)
    assert_allclose(value, kl_consistency(REFERENCE, outputs).mean(), rtol=1e-5)


def test_ascent_takes_the_top_of_the_true_gradient_even_when_mu_is_zero():
    model, regulariser = NNXNet(nnx.Rngs(0)), wordreg()
    state = regulariser.init(KEY, model, X)

    def loss(model):
        divergence, after = regulariser.step(state, REFERENCE, model, X)
        return 0.0 * divergence, after

    _, after = nnx.grad(loss, has_aux=True)(model)
    slopes = jax.grad(lambda m: kl_consistency(REFERENCE, run_with_masks(m, model, X)).mean())(
        state.masks
    )
    assert_array_equal(
        np.flatnonzero(after.masks["drop1"]), np.sort(np.argsort(slopes["drop1"])[-3:])
    )


def test_bad_settings_are_named():
    with pytest.raises(InputError, match="sigma"):
        wordreg(1.5)
    with pytest.raises(InputError, match="ascent, dual, random"):
        wordreg(solver="best")
    with pytest.raises(InputError, match="drop1, drop2"):
        wordreg(sites="encoder/*").init(KEY, NNXNet(nnx.Rngs(0)), X)
