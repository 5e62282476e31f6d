"""Robust losses, as a user would write them: each is an `adareg.Method`."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from flax import struct

from adareg import Method
from adareg.batching import Batch
from adareg.methods import Context
from adareg.methods.mixup import mixed
from adareg.models.forms import unfused

ELR_MOMENTUM = 0.7


class Mixup(Method):
    """The mixing that `auto` uses, on the given labels."""

    num_classes: int = struct.field(pytree_node=False)

    def batch(self, batch: Batch) -> Batch:
        targets = jax.nn.one_hot(batch.targets, self.num_classes)
        inputs, targets, weights = unfused(mixed, (batch.inputs, targets, batch.weights))
        return batch._replace(inputs=inputs, targets=targets, weights=weights)


class GCE(Method):
    """Generalised cross-entropy (Zhang and Sabuncu, 2018): `(1 - p**q) / q`."""

    q: float = 0.7

    def grid(self, context: Context) -> dict[str, Sequence[float]]:
        return {"q": (0.4, 0.7, 0.9)}

    def loss(self, losses: jax.Array, outputs: jax.Array, batch: Batch) -> jax.Array:
        if batch.targets.ndim == 2:  # Mixed labels share the loss, as they do the cross-entropy.
            by_class = -jnp.expm1(self.q * jax.nn.log_softmax(outputs)) / self.q
            return jnp.sum(batch.targets * by_class, axis=1)
        return -jnp.expm1(-self.q * losses) / self.q

    validation_loss = loss


class ELR(Method):
    """Early-learning regularisation (Liu et al., 2020). Its state is each row's mean prediction."""

    mu: float = 3.0
    shape: tuple[int, int] = struct.field(pytree_node=False, default=(0, 0))

    def grid(self, context: Context) -> dict[str, Sequence[float]]:
        return {"mu": (1.0, 3.0, 7.0)}

    def prepare(self, context: Context, **settings: float) -> Method:
        return self.replace(shape=(len(context.targets), context.num_outputs), **settings)

    def init(self, key: jax.Array, model: Any) -> jax.Array:
        return jnp.zeros(self.shape)

    def penalty(
        self, outputs: Sequence[jax.Array], batch: Batch, state: jax.Array, model: Any
    ) -> tuple[jax.Array, jax.Array]:
        chances = jax.nn.softmax(outputs[0])
        latest = jax.lax.stop_gradient(chances)
        remembered = ELR_MOMENTUM * state[batch.rows] + (1 - ELR_MOMENTUM) * latest
        agreement = jnp.sum(chances.clip(1e-4, 1 - 1e-4) * remembered, axis=1)
        return jnp.log1p(-agreement).mean(), state.at[batch.rows].set(remembered)
