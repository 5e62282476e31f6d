import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from adareg import InputError, LevelTable, adaflood, classification_levels, regression_levels

LOGITS = jnp.log(jnp.array([[0.2, 0.8], [0.2, 0.8]]))
LABELS = jnp.array([0, 1])


def test_values_worked_out_on_paper():
    assert_allclose(classification_levels(LOGITS, LABELS, 0.5), -np.log([0.6, 0.9]), rtol=1e-5)
    assert_allclose(classification_levels(LOGITS, LABELS, 0.0), -np.log([0.2, 0.8]), rtol=1e-5)
    assert_allclose(regression_levels(jnp.array([5.0, 0.0]), jnp.array([1.0, 2.0]), 0.5), [4, 1])


def test_gamma_one_gives_levels_of_exactly_zero():
    assert_array_equal(classification_levels(LOGITS, LABELS, 1.0), [0, 0])
    assert_array_equal(regression_levels(jnp.array([5.0]), jnp.array([1.0]), 1.0), [0])


@given(
    arrays(np.float32, (2, 3, 4), elements=st.floats(-20, 20, width=32)),
    arrays(np.int32, (2, 3), elements=st.integers(0, 3)),
    st.floats(0.001, 1),
)
def test_levels_of_sequences_follow_the_papers_formula(logits, labels, gamma):
    held_out = np.take_along_axis(softmax(logits.astype(float), -1), labels[..., None], -1)[..., 0]
    expected = -np.log((1 - gamma) * held_out + gamma)
    assert_allclose(jax.jit(classification_levels)(logits, labels, gamma), expected, atol=1e-5)


@pytest.mark.parametrize("dtype", [jnp.float32, jnp.bfloat16])
def test_a_hopeless_held_out_logit_gives_finite_levels_and_gradients(dtype):
    held_out = jnp.array([[-1e4, 0.0]], dtype)

    def loss(logits, held_out, gamma):
        levels = classification_levels(held_out, jnp.array([0]), gamma)
        return adaflood(-jax.nn.log_softmax(logits)[:, 0], levels).mean()

    value, gradients = jax.value_and_grad(loss, (0, 1, 2))(jnp.zeros((1, 2), dtype), held_out, 0.0)
    assert_allclose(value, 2e4, rtol=0.01)
    assert [np.asarray(g, float).tolist() for g in gradients] == [[[0.5, -0.5]], [[0, 0]], 0]


def test_padding_may_hold_nan_and_any_label():
    logits, where = LOGITS.at[1].set(jnp.nan), jnp.array([True, False])
    levels = classification_levels(logits, jnp.array([0, -100]), 0.5, where=where)
    assert_allclose(levels, [-np.log(0.6), 0], rtol=1e-5)


@pytest.mark.parametrize("label", [-1, 2])
def test_an_unknown_label_is_never_read_as_another_class(label):
    with pytest.raises(InputError, match=f"label {label}"):
        classification_levels(LOGITS, jnp.array([0, label]), 0.5)
    assert np.isnan(jax.jit(classification_levels)(LOGITS, jnp.array([0, label]), 0.5)[1])


def test_bad_arguments_are_named():
    with pytest.raises(InputError, match="gamma"):
        classification_levels(LOGITS, LABELS, 1.5)
    with pytest.raises(InputError, match="shape"):
        classification_levels(LOGITS, LABELS[:, None], 0.5)
    with pytest.raises(InputError, match="shapes"):
        regression_levels(jnp.ones((2, 1)), jnp.ones(2), 0.5)


def test_levels_are_found_by_id_inside_jit():
    table = LevelTable.create(np.array([70, 5, 9]), np.array([0.5, 2.0, 3.0]))
    assert_array_equal(jax.jit(lambda t, ids: t[ids])(table, jnp.array([9, 70])), [3.0, 0.5])


@pytest.mark.parametrize("unknown", [-1, 6, 71, 2**32 + 5])
def test_an_id_without_a_level_is_an_error(unknown):
    table = LevelTable.create(np.array([70, 5]), np.array([0.5, 2.0]))
    with pytest.raises(InputError, match=f"id {unknown} has no"):
        table[np.array([5, unknown])]


def test_an_id_without_a_level_is_an_error_inside_jit_too():
    table = LevelTable.create(np.array([70, 5]), np.array([0.5, 2.0]))
    with pytest.raises(Exception, match="id 71 has no"):
        jax.jit(lambda ids: table[ids])(jnp.array([5, 71])).block_until_ready()


def test_repeated_ids_are_refused():
    with pytest.raises(InputError, match="repeated"):
        LevelTable.create(np.array([5, 5]), np.zeros(2))
