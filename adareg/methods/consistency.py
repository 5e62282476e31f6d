"""Methods that make a network agree with itself under two dropout masks."""

from collections.abc import Sequence
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from flax import struct

from adareg import dropout
from adareg.batching import Batch
from adareg.config import MethodOptions
from adareg.losses import masked_mean, squared_consistency
from adareg.methods.base import Context, Method, Rerun

RAMP_STEPS = 500  # Early agreement on unlabelled rows would only entrench the first guesses.


class Consistency(Method):
    mu: float = 0.0
    task: Any = struct.field(pytree_node=False, default=None)
    ramp_steps: int = struct.field(pytree_node=False, default=0, kw_only=True)

    mus: ClassVar[tuple[float, ...]]
    needs_dropout = True

    def grid(self, context: Context) -> dict[str, tuple[float, ...]]:
        return {"mu": self.mus}

    def prepare(self, context: Context, **settings: float) -> Method:
        ramp_steps = 0 if context.unlabelled is None else RAMP_STEPS
        return self.replace(task=context.task, **{"ramp_steps": ramp_steps} | settings)

    def ramped(self, penalty: jax.Array, batch: Batch) -> jax.Array:
        return (
            penalty * jnp.minimum(batch.step / self.ramp_steps, 1) if self.ramp_steps else penalty
        )


class Fraternal(Consistency):
    """Fraternal Dropout (Zolna et al., 2018): the squared distance between two random passes."""

    mus = (0.01, 0.1)  # Squared distances between logits are far larger than KL.
    passes = 2

    def penalty(
        self, outputs: Sequence[jax.Array], batch: Batch, state: None, model: Rerun
    ) -> tuple[jax.Array, None]:
        distance = masked_mean(squared_consistency(outputs[0], outputs[1]), batch.where)
        return self.ramped(distance, batch), None


class RDrop(Consistency):
    """R-Drop (Liang et al., 2021): the symmetric divergence between two random passes."""

    mus = (0.6, 3.0)
    passes = 2

    def penalty(
        self, outputs: Sequence[jax.Array], batch: Batch, state: None, model: Rerun
    ) -> tuple[jax.Array, None]:
        a, b, *_ = outputs
        both_ways = self.task.divergence(a, b) + self.task.divergence(b, a)
        return self.ramped(masked_mean(both_ways / 2, batch.where), batch), None


class WordReg(Consistency):
    """WordReg (Xia et al., 2023): the divergence from a random pass to the worst-case one."""

    sigma: float = struct.field(pytree_node=False, default=MethodOptions.sigma)
    solver: str = struct.field(pytree_node=False, default=MethodOptions.solver)

    mus = (0.1, 0.6)

    def grid(self, context: Context) -> dict[str, tuple[float, ...]]:
        return {"mu": (1.0, 3.0) if self.solver == "per-example" else self.mus}

    def init(self, key: jax.Array, model: Rerun) -> dropout.WordRegState:
        call = model()
        return self._regulariser.init(key, call.func, *call.args, **call.keywords)

    def penalty(
        self, outputs: Sequence[jax.Array], batch: Batch, state: dropout.WordRegState, model: Rerun
    ) -> tuple[jax.Array, dropout.WordRegState]:
        call = model()
        divergence, state = self._regulariser.step(
            state, outputs[0], call.func, *call.args, where=batch.where, **call.keywords
        )
        return self.ramped(divergence, batch), state

    @property
    def _regulariser(self) -> dropout.WordReg:
        return dropout.wordreg(self.sigma, solver=self.solver, divergence=self.task.divergence)
