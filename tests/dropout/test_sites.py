import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import linen, nnx
from numpy.testing import assert_allclose, assert_array_equal

from adareg import InputError, dropout_sites, run_with_masks
from tests.networks import LinenNet, NNXNet

KEY = jax.random.key(0)
X = jax.random.normal(KEY, (8, 4))
FIRST, SECOND = np.arange(10) < 2, np.arange(6) % 2 == 0


def by_hand(layers):
    (w1, b1), (w2, b2), (w3, b3) = jax.tree.map(np.asarray, layers)
    hidden = np.tanh(np.asarray(X) @ w1 + b1) * ~FIRST / 0.8
    return (np.tanh(hidden @ w2 + b2) * ~SECOND / 0.5) @ w3 + b3


def test_an_nnx_model_runs_under_given_masks():
    model = NNXNet(nnx.Rngs(0))
    assert dropout_sites(model, X) == (("drop1", 10, 0.2), ("drop2", 6, 0.2))
    layers = [
        (each.kernel[...], each.bias[...]) for each in (model.first, model.second, model.head)
    ]
    outputs = run_with_masks({"drop1": FIRST, "drop2": SECOND}, model, X)
    assert_allclose(outputs, by_hand(layers), atol=1e-5)


def test_a_linen_model_runs_under_given_masks():
    model = LinenNet()
    variables = model.init(KEY, X, train=False)
    sites = dropout_sites(model.apply, variables, X, train=True)
    assert sites == (("Dropout_0", 10, 0.2), ("Dropout_1", 6, 0.2))
    layers = [(each["kernel"], each["bias"]) for each in variables["params"].values()]
    masks = {"Dropout_0": FIRST, "Dropout_1": SECOND}
    assert_allclose(
        run_with_masks(masks, model.apply, variables, X, True), by_hand(layers), atol=1e-5
    )


def test_a_masked_pass_leaves_batch_statistics_and_rng_streams_alone():
    model = NNXNet(nnx.Rngs(0), batch_norm=True)
    twin = nnx.clone(model)
    run_with_masks({"drop1": FIRST}, model, X + 5)
    assert_array_equal(model.norm.mean[...], 0)
    assert_array_equal(model(X), twin(X))


def test_a_unit_of_a_convolution_is_a_channel():
    rngs = nnx.Rngs(0)
    model = nnx.Sequential(nnx.Conv(1, 4, (3, 3), rngs=rngs), nnx.Dropout(0.5, rngs=rngs))
    images = jax.random.normal(KEY, (2, 5, 5, 1))
    outputs = run_with_masks({"layers/1": np.array([1, 0, 0, 1])}, model, images)
    assert_allclose(outputs, np.asarray(model.layers[0](images)) * [0, 2, 2, 0], atol=1e-6)


def test_a_layer_that_is_called_twice_is_two_sites():
    class Shared(nnx.Module):
        def __init__(self, rngs):
            self.drop, self.widen = nnx.Dropout(0.1, rngs=rngs), nnx.Linear(4, 7, rngs=rngs)

        def features(self, x):
            return self.drop(self.widen(self.drop(x)))

    assert dropout_sites(Shared(nnx.Rngs(0)).features, X) == (("drop", 4, 0.1), ("drop#2", 7, 0.1))


def test_dropout_inside_attention_is_reported():
    class Block(linen.Module):
        @linen.compact
        def __call__(self, x):
            x = linen.MultiHeadAttention(2, dropout_rate=0.1, name="attention")(
                x, deterministic=False
            )
            return linen.Dropout(0.1, deterministic=False)(x)

    variables = Block().init(KEY, X[None])
    with pytest.warns(UserWarning, match="attention"):
        assert len(dropout_sites(Block().apply, variables, X[None], rngs={"dropout": KEY})) == 1


def test_a_model_with_nothing_to_mask_is_an_error_that_says_why():
    with pytest.raises(InputError, match="no dropout layer"):
        dropout_sites(nnx.Linear(4, 3, rngs=nnx.Rngs(0)), X)
    with pytest.raises(InputError, match="rate 0"):
        dropout_sites(NNXNet(nnx.Rngs(0), rate=0.0), X)
    variables = LinenNet().init(KEY, X, False)
    with pytest.raises(InputError, match="switched off"):
        dropout_sites(LinenNet().apply, variables, X, False)
    with pytest.raises(InputError, match=r"model\.apply"):
        dropout_sites(LinenNet(), X)


def test_a_mask_that_fits_no_site_is_an_error():
    model = NNXNet(nnx.Rngs(0))
    with pytest.raises(InputError, match="never reached"):
        run_with_masks({"drop3": FIRST}, model, X)
    with pytest.raises(InputError, match=r"shape \(10,\)"):
        run_with_masks({"drop1": jnp.zeros(1)}, model, X)
