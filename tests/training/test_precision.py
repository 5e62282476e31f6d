from dataclasses import replace

import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import linen, nnx

from adareg.errors import InputError
from adareg.heldout.last_layers import LastLayers
from adareg.jaxprs import equations
from adareg.methods import METHODS
from adareg.networks import as_network
from adareg.tasks import Classification
from adareg.training import Examples, Trainer
from tests.built_in import BUILT_IN, KEY, random_variables, training_results
from tests.examples import blobs
from tests.networks import LinenNet, NNXNet

X, Y = blobs(16)
OWN = {
    "nnx": (lambda rngs: NNXNet(rngs, batch_norm=True), X),
    "linen": (LinenNet(batch_norm=True), X),
}


def full_products(function, *arguments):
    """The shapes of the operands of each product in float32, and the results' types."""
    traced = jax.make_jaxpr(function)(*arguments)
    products = [
        [operand.aval for operand in each.invars]
        for each in equations(traced.jaxpr)
        if each.primitive.name in ("dot_general", "conv_general_dilated")
    ]
    full = [pair for pair in products if any(each.dtype != jnp.bfloat16 for each in pair)]
    assert len(full) < len(products)
    return [a.shape + b.shape for a, b in full], {each.dtype for each in traced.out_avals}


@pytest.mark.parametrize(
    ("name", "layers"), [*((name, "matmul") for name in BUILT_IN), ("resnet", "native")]
)
def test_only_heads_and_event_times_multiply_in_float32(name, layers):
    config, inputs = BUILT_IN[name]
    network = as_network(config, precision="bfloat16", layers=layers)
    variables = jax.eval_shape(network.init, KEY, inputs)
    shapes, types = full_products(training_results(network), variables, inputs)
    assert types == {np.dtype("float32")}
    assert sum(config.num_outputs in shape for shape in shapes) == 3  # The head, and its gradients.
    assert len(shapes) == 3 + 2 * (name in ("thp+", "intensity-free"))


@pytest.mark.parametrize("name", ["thp+", "gin", "linen"])
def test_outputs_stay_near_those_in_float32(name):
    model, inputs = (BUILT_IN | OWN)[name]
    networks = as_network(model, precision="bfloat16"), as_network(model)
    run = jax.jit(lambda v: [each.training_pass(v, inputs, KEY) for each in networks])
    half, full = run(random_variables(networks[1], inputs))
    chex.assert_trees_all_close(half, full, atol=0.03, rtol=0.02)
    assert not np.array_equal(half[0], full[0])


@pytest.mark.parametrize(
    ("name", "consistency", "solver"),
    [("nnx", "wordreg", "dual"), ("linen", "wordreg", "ascent"), ("nnx", "rdrop", "ascent")],
)
def test_own_models_train_in_bfloat16_with_a_float32_state(name, consistency, solver):
    network = as_network(OWN[name][0], precision="bfloat16")
    trainer = Trainer(Classification(3), network, optax.sgd(0.1))
    settings = {"solver": solver} if consistency == "wordreg" else {}
    methods = (METHODS[consistency](1.0, trainer.task, **settings),)
    state = jax.eval_shape(trainer.init, KEY, X, methods)
    step = jax.jit(trainer.step)
    arguments = state, methods, Examples(X, Y), np.arange(16)
    shapes, types = full_products(step, *arguments)
    assert not [shape for shape in shapes if 16 in shape]  # The dual's own products have no batch.
    assert np.dtype(jnp.bfloat16) not in types


def test_last_layers_store_features_that_were_computed_in_bfloat16():
    network = as_network(NNXNet, precision="bfloat16")
    last, base = LastLayers.of(network, X, "last"), random_variables(network, X)
    inputs = last.inputs(base, X).gather(np.arange(16), 0).inputs
    assert inputs.features.shape == (16, 6)
    outputs = jax.jit(last.evaluate)(last._learning_part(base), inputs)
    assert outputs.dtype == np.float32
    chex.assert_trees_all_close(outputs, jax.jit(network.evaluate)(base, X), atol=0.01)


class Recurrent(nnx.Module):
    def __init__(self, rngs, dtype=None):
        self.layer = nnx.Linear(4, 4, dtype=dtype, rngs=rngs)

    def __call__(self, x):
        return jax.lax.fori_loop(0, 2, lambda _, state: self.layer(state), x)


def test_a_layer_keeps_the_type_that_its_author_gave_it():
    def outputs(build):
        network = as_network(build, precision="bfloat16")
        return jax.eval_shape(lambda: network.evaluate(network.init(KEY, X), X))

    with pytest.raises(InputError, match=r"dtype=jnp\.float32"):
        outputs(Recurrent)
    assert outputs(lambda rngs: Recurrent(rngs, jnp.float32)).shape == X.shape


def test_networks_are_equal_when_their_arguments_are():
    unhashable = linen.Sequential([linen.Dense(2)])
    for build in (lambda: replace(BUILT_IN["cnn"][0]), LinenNet, lambda: unhashable):
        networks = [as_network(build(), precision=p) for p in ("float32", "bfloat16") * 2]
        assert len(set(networks)) == 2
    jax.eval_shape(lambda: networks[1].evaluate(networks[1].init(KEY, X), X))
    assert unhashable.layers[0].dtype is None
