"""A linear layer whose kernel's gradient is quick on a CPU."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx

from adareg.models.forms import target_device, unfused

MIN_OUTPUTS = 256  # With fewer, the transposition costs more than it saves.


def _product(inputs: jax.Array, kernel: jax.Array, axes: Any, **options: Any) -> jax.Array:
    """The kernel's gradient is `inputs.T @ cotangent`. XLA's fast kernels take no transposed left
    side, so this makes the transposed copy, and writes the tangent in terms of it.
    """
    options.pop("out_sharding", None)
    usual: Any = partial(jax.lax.dot_general, dimension_numbers=axes, **options)
    if target_device().platform != "cpu" or inputs.ndim != 2 or kernel.shape[1] < MIN_OUTPUTS:
        return usual(inputs, kernel)
    product = jax.custom_jvp(lambda inputs, kernel: usual(inputs, kernel))
    product.defjvps(
        lambda change, _, inputs, kernel: usual(change, kernel),
        lambda change, _, inputs, kernel: jax.lax.dot_general(
            unfused(jnp.transpose, inputs), change, (([0], [0]), ([], [])), **options
        ),
    )
    return product(inputs, kernel)


Linear = partial(nnx.Linear, dot_general=_product)
