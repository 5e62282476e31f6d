import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from scipy.stats import entropy

from adareg import InputError, kl_consistency, masked_mean, squared_consistency

A, B = jnp.log(jnp.array([[0.5, 0.5]])), jnp.log(jnp.array([[0.9, 0.1]]))
sequences = arrays(np.float32, (2, 3, 4), elements=st.floats(-10, 10, width=32))


def test_values_worked_out_on_paper():
    assert_allclose(kl_consistency(A, B), [np.log(5 / 3)], rtol=1e-5)
    assert_allclose(kl_consistency(A, B, symmetric=True), [0.2 * np.log(9)], rtol=1e-5)
    assert_array_equal(squared_consistency(jnp.array([[1.0, 2.0]]), jnp.array([[3.0, 5.0]])), [13])
    assert_array_equal(squared_consistency(jnp.array([1.0, 2.0]), jnp.array([3.0, 5.0])), [4, 9])


@given(sequences, sequences)
def test_kl_agrees_with_scipy(a, b):
    expected = entropy(softmax(a.astype(float), -1), softmax(b.astype(float), -1), axis=-1)
    assert_allclose(jax.vmap(kl_consistency)(a, b), expected, atol=2e-5)


@pytest.mark.parametrize("divergence", [kl_consistency, squared_consistency])
def test_nan_in_the_padding_changes_neither_value_nor_gradient(divergence):
    def loss(a, b, where):
        return masked_mean(divergence(a, b, where=where), where)

    value, gradients = jax.value_and_grad(loss, (0, 1))(A, B, None)
    padded = [jnp.pad(each, ((0, 1), (0, 0)), constant_values=jnp.nan) for each in (A, B)]
    padded_value, padded_gradients = jax.value_and_grad(loss, (0, 1))(*padded, jnp.array([1, 0]))
    assert_allclose(padded_value, value)
    for gradient, padded_gradient in zip(gradients, padded_gradients, strict=True):
        assert np.abs(gradient).min() > 0
        assert_allclose(padded_gradient, np.pad(gradient, ((0, 1), (0, 0))), rtol=1e-6)


def test_a_class_ruled_out_in_both_passes_adds_nothing():
    a, b = (jnp.pad(each, ((0, 0), (0, 1)), constant_values=-jnp.inf) for each in (A, B))
    value, gradient = jax.value_and_grad(lambda a: kl_consistency(a, b).sum())(a)
    assert_allclose(value, np.log(5 / 3), rtol=1e-5)
    assert np.isfinite(gradient).all()


def test_bfloat16_logits_give_a_float32_divergence():
    divergence = kl_consistency(A.astype(jnp.bfloat16), B.astype(jnp.bfloat16))
    assert divergence.dtype == jnp.float32
    assert_allclose(divergence, [np.log(5 / 3)], rtol=0.02)


def test_unequal_shapes_are_refused():
    with pytest.raises(InputError, match="shapes"):
        squared_consistency(jnp.ones(3), jnp.ones((3, 1)))
