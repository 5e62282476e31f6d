"""Flood (Ishida et al., 2020), iFlood (Xie et al., 2022) and AdaFlood (Bae et al., 2024).

They differ only in their levels. So all of them, and plain training, prepare to one `Flooding`, and
share one compiled step.
"""

from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from adareg.batching import Batch
from adareg.errors import InputError
from adareg.losses import masked_mean
from adareg.methods.base import Context, Method
from adareg.tasks import Task

OFF = -np.inf
GAMMAS = (0.02, 0.1, 0.25, 0.5)
LEVEL_SHARES = (0.3, 0.6, 0.9)  # Of plain training's validation loss, since b is in its units.


class Flooding(Method):
    """Reflects each loss that is below its row's level, and a batch whose mean is below its own."""

    task: Task = struct.field(pytree_node=False)
    levels: Any
    batch_level: Any

    row_fields = ("levels",)

    @classmethod
    def of(cls, task: Task, count: int, levels: Any = OFF, batch_level: float = OFF) -> Self:
        """For `count` rows. Without levels, it is plain training."""
        levels = np.asarray(levels, np.float32)
        if levels.shape[:1] not in {(), (count,)}:
            raise InputError(f"{count} examples need as many levels, not {levels.shape}.")
        levels = np.broadcast_to(levels, (count, *levels.shape[1:]))
        for example, *_ in np.argwhere(np.isnan(levels))[:1]:
            raise InputError(f"The example {example} has no flood level.")
        return cls(task, levels, batch_level)

    def loss(self, losses: jax.Array, outputs: jax.Array, batch: Batch) -> jax.Array:
        flooded = self._by_row(losses, batch)
        is_below = masked_mean(batch.weighted(flooded), batch.where) < self.batch_level
        return jnp.where(is_below, 2 * self.batch_level - flooded, flooded)

    def is_below_level(self, losses: jax.Array, batch: Batch) -> jax.Array:
        return (self._by_row(losses, batch) != losses) | (losses < self.batch_level)

    def _by_row(self, losses: jax.Array, batch: Batch) -> jax.Array:
        return self.task.flooded(losses, self.levels[batch.rows], batch.where)


class Plain(Method):
    def prepare(self, context: Context, **settings: float) -> Method:
        return Flooding.of(context.task, len(context.targets))


class _OneLevel(Method):
    b: float = 0.0

    needs_plain = True

    def grid(self, context: Context) -> dict[str, list[float]]:
        loss = context.plain_loss  # That of a density can be negative.
        return {"b": [float(f"{loss - (1 - share) * abs(loss):.2g}") for share in LEVEL_SHARES]}


class Flood(_OneLevel):
    def prepare(self, context: Context, **settings: float) -> Method:
        return Flooding.of(context.task, len(context.targets), batch_level=settings["b"])


class IFlood(_OneLevel):
    def prepare(self, context: Context, **settings: float) -> Method:
        return Flooding.of(context.task, len(context.targets), settings["b"])


class AdaFlood(Method):
    gamma: float = 0.0

    needs_heldout = True

    def grid(self, context: Context) -> dict[str, tuple[float, ...]]:
        return {"gamma": GAMMAS}

    def prepare(self, context: Context, **settings: float) -> Method:
        levels: Any = context.task.levels(context.heldout, context.targets, settings["gamma"])
        if context.verified is not None:
            levels = np.where(context.verified, OFF, np.transpose(levels)).T
        return Flooding.of(context.task, len(context.targets), levels)
