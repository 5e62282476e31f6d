"""Temperature scaling for the true class, from labels that may be wrong."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from adareg.losses import forward_loss, posterior_loss, require_same_shape
from adareg.noise.compiling import as_array, call_compiled, padded

SHARPNESS_PRECISION = 10.0  # Of the prior on its logarithm. A few rows must not move it far.


def fit_sharpness(logits: ArrayLike, likelihood: ArrayLike, are_targets: bool = False) -> jax.Array:
    """The factor on `(N, C)` logits under which, after the noise, the given labels are likeliest.

    `likelihood` is `NoiseEstimate.likelihood` for the same rows. No clean label is needed.
    With `are_targets`, it is their `posterior`, to which the cross-entropy is then least.
    """
    logits, likelihood = as_array(logits, float), as_array(likelihood, float)
    require_same_shape(logits=logits, likelihood=likelihood)
    arrays = padded((logits, 0), (likelihood, 1))
    return call_compiled(likeliest_sharpness, *arrays, are_targets=are_targets)


def likeliest_sharpness(logits: jax.Array, likelihood: jax.Array, are_targets: bool) -> jax.Array:
    def cost(logarithm: jax.Array) -> jax.Array:
        loss = posterior_loss if are_targets else forward_loss
        # The floor keeps one confident mistake from deciding.
        losses = loss(jnp.exp(logarithm) * logits, likelihood + 1e-12)
        return SHARPNESS_PRECISION * logarithm**2 / 2 + losses.sum()

    def bisect(step: int, logarithm: jax.Array) -> jax.Array:
        return logarithm - 0.5**step * jnp.sign(jax.grad(cost)(logarithm))

    return jnp.exp(jax.lax.fori_loop(0, 20, bisect, jnp.zeros((), logits.dtype)))
