import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx
from numpy.testing import assert_allclose

from adareg import InputError, run_with_masks, wordreg
from adareg.masks import SOLVERS, Layers, Problem
from tests.networks import NNXNet

KEY = jax.random.key(0)
X = jax.random.normal(KEY, (8, 4))


def test_each_example_drops_its_own_worst_kept_units_on_top_of_random_ones():
    harm, seen = jax.random.normal(KEY, (500, 1, 200)), []

    def divergence(masks):
        seen.append(masks[0])
        return jnp.sum(masks[0] * harm)

    solver, layers = SOLVERS["per-example"], (Layers(1, 200, 40),)
    _, state = solver.step(solver.init(KEY, layers), Problem(divergence, None, 500), layers)
    masks, order = np.asarray(seen[-1][:, 0]), np.argsort(-harm[:, 0], axis=1)
    assert np.take_along_axis(masks, order[:, :2], axis=1).all()
    assert (masks.sum(1) == 40).all() and len(np.unique(masks, axis=0)) > 490
    assert np.take_along_axis(masks, order[:, 20:], axis=1).mean() == pytest.approx(0.19, abs=0.01)
    solver.step(state, Problem(divergence, None, 500), layers)
    assert np.mean(seen[-1][:, 0] != masks) > 0.2


@pytest.mark.parametrize("shape", [(8, 4), (8, 8, 4)])
def test_a_mask_for_each_example_is_like_running_each_alone(shape):
    model, x = NNXNet(nnx.Rngs(0)), jax.random.normal(KEY, shape)
    masks = {"drop1": np.eye(8, 10) + np.eye(8, 10, 2), "drop2": np.eye(8, 6)}
    alone = [run_with_masks({k: v[i] for k, v in masks.items()}, model, x[i]) for i in range(8)]
    assert_allclose(run_with_masks(masks, model, x), np.stack(alone), atol=1e-6)


def test_only_the_masked_pass_gets_a_gradient():
    model, regulariser = NNXNet(nnx.Rngs(0)), wordreg(solver="per-example")
    state = regulariser.init(KEY, model, X[:1])
    graph, params, rest = nnx.split(model, nnx.Param, ...)

    def penalty(params, reference):
        return regulariser.step(state, reference, nnx.merge(graph, params, rest, copy=True), X)[0]

    by_weights, by_reference = jax.jit(jax.grad(penalty, (0, 1)))(params, X[:, :3])
    assert by_weights["first"]["kernel"][...].any() and not by_reference.any()


def test_a_site_whose_rows_are_not_the_examples_is_refused_by_name():
    with pytest.raises(InputError, match="'drop1' has 8 rows, not one for each of 3 examples"):
        run_with_masks({"drop1": np.zeros((3, 10))}, NNXNet(nnx.Rngs(0)), X)
