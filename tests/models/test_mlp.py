import jax.numpy as jnp
from flax import nnx
from numpy.testing import assert_allclose

from adareg.models.mlp import TokenBag


def test_a_bag_ignores_padding_and_order():
    bag = TokenBag(5, 3, nnx.Rngs(0))
    table = bag.embed.embedding[...]
    expected = (table[1] + table[4]) / 2**0.5
    assert_allclose(
        bag(jnp.array([[1, 4, 0], [0, 4, 1], [0, 0, 0]])),
        [expected, expected, 0 * expected],
        atol=1e-8,
    )
