import jax
import numpy as np
from flax import nnx
from numpy.testing import assert_allclose

from adareg.models.linear import MIN_OUTPUTS, Linear


def test_both_modes_of_differentiation_give_what_the_products_do_on_paper():
    rng = np.random.default_rng(0)
    x, dx = rng.standard_normal((2, 5, 3), np.float32)
    kernel, dkernel = rng.standard_normal((2, 3, MIN_OUTPUTS), np.float32)
    cotangent = rng.standard_normal((5, MIN_OUTPUTS), np.float32)

    def layer(x, kernel):
        linear = Linear(3, MIN_OUTPUTS, use_bias=False, rngs=nnx.Rngs(0))
        linear.kernel = nnx.Param(kernel)
        return linear(x)

    found = *jax.jvp(layer, (x, kernel), (dx, dkernel)), *jax.vjp(layer, x, kernel)[1](cotangent)
    wanted = x @ kernel, dx @ kernel + x @ dkernel, cotangent @ kernel.T, x.T @ cotangent
    for ours, theirs in zip(found, wanted, strict=True):
        assert_allclose(ours, theirs, atol=1e-4)
