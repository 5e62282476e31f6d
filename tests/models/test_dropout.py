import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx
from numpy.testing import assert_allclose, assert_array_equal

from adareg.models.dropout import Dropout


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize(
    ("settings", "options"),
    [
        *[({"rate": rate}, {}) for rate in (0.0, 0.3, 1.0)],
        ({"rate": 0.3, "deterministic": True}, {}),
        ({"rate": 0.3, "broadcast_dims": (0,)}, {}),
        ({"rate": 0.3}, {"deterministic": True}),
    ],
)
def test_outputs_and_gradients_are_those_of_flax_under_the_same_masks(
    settings, options, dtype, monkeypatch
):
    def results(kind):
        def twice(x):
            layer = kind(rngs=nnx.Rngs(0), **settings)
            return layer(layer(x, **options), **options)

        x = jnp.arange(1, 61, dtype=dtype).reshape(6, 10)
        outputs, transposed = jax.vjp(twice, x)
        return outputs, *transposed(x)

    found = results(Dropout)
    if settings == {"rate": 0.3} and not options:
        masks = iter(_masks(0.3, (6, 10), 2))
        monkeypatch.setattr(jax.random, "bernoulli", lambda *_, **__: next(masks))
    for ours, theirs in zip(found, results(nnx.Dropout), strict=True):
        assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("rate", [0.01, 0.2, 0.5, 0.9])
def test_entries_are_dropped_independently_at_the_rate(rate):
    masks = _masks(rate, (128, 256), 16)
    centred = (masks - (1 - rate)) / np.sqrt(rate * (1 - rate))
    assert abs(centred.mean()) < 4 / np.sqrt(masks.size)
    # At every shift along the draws, rows and units at once, the correlation is that of chance.
    correlations = np.fft.ifftn(np.abs(np.fft.fftn(centred)) ** 2).real.ravel()[1:] / masks.size
    assert np.abs(correlations).max() < 6 / np.sqrt(masks.size)
    assert_allclose(correlations.std(), 1 / np.sqrt(masks.size), rtol=0.06)


def _masks(rate, shape, count):
    layer = Dropout(rate, rngs=nnx.Rngs(0))
    return np.array([layer(jnp.ones(shape)) > 0 for _ in range(count)])
