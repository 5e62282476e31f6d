import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from adareg import InputError, adaflood, classification_levels, flood, iflood, masked_mean

LOSSES = jnp.array([0.2, 1.0])
vectors = arrays(np.float32, 6, elements=st.floats(0, 64, width=32, allow_subnormal=False))

RULES = {
    "flood": lambda losses, levels, where=None: flood(losses, 0.7, where=where),
    "iflood": lambda losses, levels, where=None: masked_mean(
        iflood(losses, 0.7, where=where), where
    ),
    "adaflood": lambda losses, levels, where=None: masked_mean(
        adaflood(losses, levels, where=where), where
    ),
}


def test_values_worked_out_on_paper():
    assert_allclose(flood(LOSSES, 0.5), 0.6, rtol=1e-6)
    assert_allclose(flood(LOSSES, 0.7), 0.8, rtol=1e-6)
    assert_allclose(iflood(LOSSES, 0.5), [0.8, 1.0], rtol=1e-6)
    assert_allclose(adaflood(LOSSES, jnp.array([0.1, 1.5])), [0.2, 2.0], rtol=1e-6)


def test_descends_above_the_level_and_ascends_below_it():
    gradients = jax.grad(lambda a, b: adaflood(a, b).sum(), (0, 1))(LOSSES, jnp.array([0.1, 1.5]))
    assert_array_equal(gradients[0], [1, -1])
    assert_array_equal(gradients[1], [0, 0])
    assert_array_equal(jax.grad(flood)(LOSSES, 0.7), [-0.5, -0.5])


def test_minus_infinity_turns_flooding_off():
    assert_array_equal(iflood(LOSSES, -jnp.inf), LOSSES)
    assert_array_equal(jax.grad(flood)(LOSSES, -jnp.inf), [0.5, 0.5])


def test_a_column_of_levels_is_an_error_not_a_broadcast():
    with pytest.raises(InputError, match=r"\(2,\) and levels \(2, 1\)"):
        adaflood(LOSSES, LOSSES[:, None])
    for rule in (flood, iflood):
        with pytest.raises(InputError, match="one number"):
            rule(LOSSES, LOSSES)
    with pytest.raises(InputError, match="where"):
        flood(LOSSES, 0.5, where=jnp.ones((2, 1), bool))


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_nan_in_the_padding_changes_neither_value_nor_gradient(rule):
    levels, where = jnp.array([0.5, 0.5]), jnp.array([True, True, False])
    value, gradient = jax.value_and_grad(rule)(LOSSES, levels)
    padded = jax.jit(jax.value_and_grad(rule))(
        jnp.append(LOSSES, jnp.nan), jnp.append(levels, jnp.nan), where
    )
    assert_allclose(padded[0], value, rtol=1e-6)
    assert_allclose(padded[1], jnp.append(gradient, 0), rtol=1e-6)


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
@given(vectors, vectors)
def test_repeating_the_batch_or_shaping_it_as_sequences_changes_nothing(rule, losses, levels):
    twice = rule(np.stack([losses, losses]), np.stack([levels, levels]))
    assert_allclose(twice, rule(losses, levels), rtol=1e-5)


@given(vectors, vectors)
def test_adaflood_is_the_papers_formula(losses, levels):
    expected = np.abs(losses.astype(float) - levels) + levels
    assert_allclose(adaflood(losses, levels), expected, rtol=1e-6, atol=1e-12)


@given(vectors, st.floats(0, 64))
def test_iflood_is_at_least_flood_which_is_at_least_the_level(losses, level):
    assert iflood(losses, level).mean() + 1e-4 >= flood(losses, level) >= level - 1e-4


def test_a_grid_of_levels_under_vmap():
    assert_allclose(
        jax.vmap(flood, (None, 0))(LOSSES, jnp.array([0.5, 0.7])), [0.6, 0.8], rtol=1e-6
    )


def test_bfloat16_losses_are_flooded_in_float32():
    flooded = iflood(jnp.array([1.0], jnp.bfloat16), 1.001)
    assert flooded.dtype == jnp.float32
    assert_allclose(flooded, [1.002], rtol=1e-6)


def test_proposition_1():
    """With the optimal model's losses as levels, AdaFlood prefers it to an interpolator."""
    rng = np.random.default_rng(0)
    optimal = jnp.asarray(rng.normal(size=(200, 3)), jnp.float32)
    labels = jax.random.categorical(jax.random.key(0), optimal)
    levels = classification_levels(optimal, labels, 0.0)

    def losses(logits):
        return optax.softmax_cross_entropy_with_integer_labels(logits, labels)

    def objective(logits):
        return adaflood(losses(logits), levels).mean()

    interpolator, bayes = 100 * jax.nn.one_hot(labels, 3), losses(optimal).mean()
    assert losses(interpolator).mean() == 0
    assert_allclose(objective(interpolator), 2 * bayes, rtol=1e-5)
    assert_allclose(objective(optimal), bayes, rtol=1e-5)

    def descend(logits, rate):
        return logits - rate * jax.grad(objective)(logits), None

    minimiser, _ = jax.lax.scan(descend, jnp.zeros((200, 3)), jnp.geomspace(400, 0.1, 2000))
    assert_allclose(losses(minimiser).mean(), bayes, rtol=1e-3)
