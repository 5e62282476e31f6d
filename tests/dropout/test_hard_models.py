"""Models whose dropout is easy to miss, to count twice or to disturb."""

import subprocess
import sys
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import linen, nnx
from numpy.testing import assert_allclose, assert_array_equal

from adareg import (
    InputError,
    dropout_sites,
    kl_consistency,
    maskable_dropout,
    run_with_masks,
    wordreg,
)
from tests.transformations import inside
from tests.transformations.around import on_shards
from tests.transformations.subjects import BATCH, KEY, MASKS, WEIGHTS, plain

X = BATCH["x"]


def names(call):
    return [site.name for site in dropout_sites(call.func, *call.args, **call.keywords)]


@pytest.mark.parametrize("is_called_first", [False, True])
def test_a_jitted_linen_module_keeps_its_own_dropout(is_called_first):
    block, variables = linen.jit(inside.LinenBlock)(), {"params": {"kernel": WEIGHTS[0]}}
    call = partial(block.apply, variables, X, rngs={"dropout": KEY})
    if is_called_first:
        call()
    state = wordreg().init(KEY, call.func, *call.args, **call.keywords)
    assert len(state.sites) == 1
    for mask in MASKS[:2]:
        masked, _ = run_with_masks({"Dropout_0": mask}, call.func, *call.args, **call.keywords)
        assert_allclose(masked, np.tanh(X @ WEIGHTS[0]) * (1 - mask) * 8 / 5, atol=1e-5)
    assert 0.03 < np.mean(call()[0] == 0) < 0.2
    assert "dropout_site" not in str(jax.make_jaxpr(call)())


@pytest.mark.parametrize(
    ("model", "path"), [(inside.linen_scan, "Dropout_0"), (inside.nnx_scan, "dropout")]
)
def test_scanned_layers_have_a_site_each_and_a_name_for_all(model, path):
    call = model(WEIGHTS, X)
    assert names(call) == [f"{path}@0", f"{path}@1", f"{path}@2"]
    assert len(wordreg(sites=path).init(KEY, call.func, *call.args).sites) == 3
    shared = run_with_masks({path: MASKS[0]}, call.func, *call.args)
    assert_allclose(shared, plain(WEIGHTS, X, MASKS[[0, 0, 0]]), atol=1e-5)


def test_the_other_layers_of_a_scan_keep_their_random_dropout():
    call = inside.by_scan(WEIGHTS, X)
    hidden = np.tanh(inside.layer(X, WEIGHTS[0]) @ WEIGHTS[1]) * (1 - MASKS[1]) * 8 / 5
    outputs = run_with_masks({"dropout@1": MASKS[1]}, call.func, *call.args)
    assert_allclose(outputs, inside.layer(hidden, WEIGHTS[2]), atol=1e-5)


@pytest.mark.parametrize("loop", ["scan", "while"])
def test_a_recurrent_network_has_one_site_at_any_length(loop):
    def cell(state, x):
        return inside.layer(state + x @ WEIGHTS[1], WEIGHTS[0])

    def network(xs):
        if loop == "scan":
            return jax.lax.scan(lambda state, x: (cell(state, x), None), 0 * xs[0], xs)[0]
        return jax.lax.fori_loop(0, jnp.array(len(xs)), lambda t, s: cell(s, xs[t]), 0 * xs[0])

    assert names(partial(network, jnp.array(X))) == names(partial(network, jnp.ones((3, 8))))
    state = np.zeros(8)
    for x in X[:5]:
        state = np.tanh((state + x @ WEIGHTS[1]) @ WEIGHTS[0]) * (1 - MASKS[0]) * 8 / 5
    outputs = run_with_masks({"dropout": MASKS[0]}, network, jnp.array(X[:5]))
    assert_allclose(outputs, state, atol=1e-4)


@pytest.mark.parametrize("is_causal", [False, True])
def test_dropout_on_attention_probabilities_is_left_out_with_a_note(is_causal):
    class Attention(linen.Module):
        @linen.compact
        def __call__(self, x):
            seen = jnp.tri(x.shape[1], dtype=bool)[None] if is_causal else None
            weights = jax.nn.softmax(x @ x.swapaxes(1, 2), where=seen).astype(jnp.bfloat16)
            x = linen.Dropout(0.1, deterministic=False, name="on_weights")(weights) @ x
            return linen.Dropout(0.1, deterministic=False, name="on_units")(x)

    call, regulariser = partial(Attention().apply, {}, rngs={"dropout": KEY}), wordreg()
    with pytest.warns(UserWarning, match="on_weights does not drop units"):
        state = regulariser.init(KEY, call, X[None, :5])
    assert [site.name for site in state.sites] == ["on_units"]
    assert jax.jit(lambda x: regulariser.step(state, call(x), call, x)[0])(X[None]) > 0


def test_a_layer_without_a_mask_or_a_key_is_named():
    variables = {"params": {"kernel": WEIGHTS[0]}}
    with pytest.raises(InputError, match="'Dropout_0' has no mask, and cannot draw"):
        run_with_masks({}, inside.LinenBlock().apply, variables, X)


def test_streams_that_are_passed_in_are_left_alone():
    model, rngs = nnx.Dropout(0.5), nnx.Rngs(dropout=0)
    assert_array_equal(run_with_masks({"": np.zeros(8)}, model, X, rngs=rngs), X)
    assert rngs.dropout.count[...] == 0


def test_the_gradient_of_remat_inside_a_model_is_refused():
    slope = jax.grad(lambda x: jax.checkpoint(inside.layer)(x, WEIGHTS[0]).sum())
    with pytest.raises(InputError, match="gradient of `remat`"):
        dropout_sites(lambda x: slope(inside.layer(x, WEIGHTS[0])), X)


@pytest.mark.parametrize("solver", ["ascent", "dual", "per-example"])
def test_outputs_may_hold_a_scalar_and_integers_beside_padded_logits(solver):
    def model(x):
        logits = inside.layer(x, WEIGHTS[0])
        return {"aux": logits.mean(), "best": logits.argmax(-1), "logits": logits}

    def divergence(a, b):
        return kl_consistency(a["logits"], b["logits"])

    @partial(jax.jit, static_argnums=(0, 1))
    def step(model, divergence):
        regulariser = wordreg(solver=solver, divergence=divergence)
        state = regulariser.init(KEY, model, X)
        return regulariser.step(state, model(X), model, X, where=BATCH["where"])[0]

    alone = step(lambda x: model(x)["logits"], kl_consistency)
    assert_allclose(step(model, divergence), alone, rtol=1e-5)


def test_a_loss_scale_keeps_the_gradient_exact_on_131072_rows_of_float16():
    x, call = np.tile(X, (8192, 1)), partial(inside.in_turn, inside.layer)
    regulariser = wordreg()
    state = regulariser.init(KEY, call, WEIGHTS, X)

    @partial(jax.jit, static_argnums=(1, 2))
    @partial(jax.grad, has_aux=True)
    def gradient(weights, dtype, scale, x):
        weights, x = weights.astype(dtype), x.astype(dtype)
        value, after = regulariser.step(state, x, call, weights, x)
        return scale * value, after.solver.masks

    exact, masks = gradient(WEIGHTS, jnp.float32, 1.0, X)
    half, half_masks = gradient(WEIGHTS, jnp.float16, 2.0**15, x)
    assert np.linalg.norm(half / 2**15 - exact) < 3e-3 * np.linalg.norm(exact)
    assert_array_equal(half_masks, masks)


def test_batch_statistics_across_devices_get_each_devices_own_cotangent():
    def model(weights, x):
        return inside.layer(x - jax.lax.pmean(x @ weights[1], "d"), weights[0])

    def gradient(solver, x, share):
        regulariser = wordreg(solver=solver)
        state = wordreg().init(KEY, model, WEIGHTS, x)
        state = type(state)(state.solver._replace(carry=KEY), state.sites)
        return jax.grad(lambda w: share * regulariser.step(state, x, model, w, x)[0])(WEIGHTS)

    ours, under_the_same_masks = (
        jax.jit(jax.vmap(partial(gradient, solver), axis_name="d"))(
            X.reshape(2, 8, 8), jnp.array([1.0, 5.0])
        )
        for solver in ("ascent", "random")
    )
    assert_allclose(ours, under_the_same_masks, atol=1e-5)


def test_shard_map_needs_the_axis_only_for_a_mask_for_each_example():
    def masks(solver, weights, x):
        regulariser, call = wordreg(solver=solver), partial(inside.in_turn, inside.layer)
        state = regulariser.init(KEY, call, weights, x)
        return regulariser.step(state, x, call, weights, x)[1].masks["dropout"]

    sharded = jax.jit(on_shards(partial(masks, "ascent")))(WEIGHTS, X)
    assert_array_equal(sharded, jax.jit(partial(masks, "ascent"))(WEIGHTS, X))
    with pytest.raises(InputError, match="axis_name"):
        jax.eval_shape(on_shards(partial(masks, "per-example")), WEIGHTS, X)


def test_maskable_dropout_is_ordinary_dropout():
    outputs = np.asarray(maskable_dropout(jnp.ones(10_000), 0.2, KEY))
    assert set(outputs) == {0, 1.25} and np.mean(outputs == 0) == pytest.approx(0.2, abs=0.02)
    assert_array_equal(maskable_dropout(X, 0.2, None), X)
    with pytest.raises(InputError, match="switched off"):
        dropout_sites(maskable_dropout, X, 0.2, None)
    with pytest.raises(InputError, match="rate"):
        maskable_dropout(X, 20, KEY)


def test_wordreg_on_a_plain_function_needs_only_jax():
    program = """
import sys
sys.modules.update(dict.fromkeys(["flax", "optax", "pandas", "sklearn"]))
import adareg, jax
key, x = jax.random.key(0), jax.numpy.eye(10)
print(adareg.wordreg().init(key, adareg.maskable_dropout, x, 0.1, key).masks["dropout"].sum())
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "3.0\n"


def test_the_reference_may_be_only_a_part_of_the_outputs():
    def model(x):
        return inside.layer(x, WEIGHTS[0]), "a remark"

    regulariser = wordreg(divergence=lambda logits, outputs: kl_consistency(logits, outputs[0]))
    state = regulariser.init(KEY, model, X)
    masked, remark = run_with_masks(state.masks, model, X)
    value = jax.jit(lambda x: regulariser.step(state, x, model, x)[0])(X)
    assert remark == "a remark"
    assert_allclose(value, kl_consistency(X, masked).mean(), rtol=1e-5)
