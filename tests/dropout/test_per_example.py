import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx
from numpy.testing import assert_allclose

from adareg.dropout.per_example import hardened_pass

KEY = jax.random.key(0)


@pytest.mark.parametrize(("shape", "dropped"), [((6, 100), 2), ((6, 3, 20), 1), ((6, 1), 0)])
def test_each_example_loses_its_own_largest_units_of_those_that_dropout_left(shape, dropped):
    x = np.random.default_rng(0).uniform(1, 2, shape).astype(np.float32)
    dropout, width = nnx.Dropout(0.25, rngs=nnx.Rngs(0)), shape[-1]
    outputs = hardened_pass(KEY, lambda outputs: -outputs.sum(), dropout, x)

    lucky = jax.random.uniform(jax.random.fold_in(KEY, 1), shape) >= 0.25
    expected = np.array(x * lucky / 0.75) * width / (width - dropped)
    for example in expected:
        totals = example.reshape(-1, width).sum(axis=0)
        example[..., np.argsort(-totals)[:dropped]] = 0
    assert_allclose(outputs, expected, rtol=1e-5)


def test_the_gradient_is_that_of_a_pass_under_fixed_masks():
    x, dropout = jnp.arange(1.0, 201).reshape(2, 100), nnx.Dropout(0.1, rngs=nnx.Rngs(0))

    def run(x):
        return hardened_pass(KEY, lambda outputs: -outputs.sum(), dropout, x)

    assert_allclose(jax.grad(lambda x: run(x).sum())(x), run(x) / x, rtol=1e-5)
