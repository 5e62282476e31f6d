"""The default method: train on what the noise model believes. docs/posterior.md explains it."""

from typing import Any

import jax
import numpy as np
from flax import struct

from adareg.batching import Batch
from adareg.methods.base import Context, Method
from adareg.methods.mixup import mixed
from adareg.models.forms import unfused
from adareg.noise import NoiseEstimate
from adareg.programs import BoundedJit
from adareg.tasks import Task

_targets = BoundedJit(NoiseEstimate.targets)


class Posterior(Method):
    gamma: float = 1.0

    needs_heldout = True
    chosen_by_loss = True  # Accuracy on wrong labels is a far noisier guide.

    def grid(self, context: Context) -> dict[str, tuple[float, ...]]:
        return {"gamma": (0.5, 1.0)}

    def prepare(self, context: Context, **settings: float) -> Method:
        noise, mixes = context.noise, context.can_mix and context.task.gains_from_mixup
        # Validation rows are judged by their labels' likelihood, if a label tells of the truth
        # only through the noise model. Mistakes that follow the features leave just the posterior.
        is_soft = bool(np.any(noise.sampled)) or noise.deviation is not None
        judges = np.asarray(noise.posterior if is_soft else noise.likelihood)
        targets = np.asarray(_targets(noise, settings["gamma"]))
        return SoftTargets(context.task, mixes, targets, judges, is_soft)


class SoftTargets(Method):
    """Trains on a target for each row, and validates by what is believed of the true ones."""

    task: Task = struct.field(pytree_node=False)
    mixes: bool = struct.field(pytree_node=False)
    targets: Any
    judges: Any  # Each row's likelihood, or with `is_soft`, its posterior.
    is_soft: bool = struct.field(pytree_node=False, default=False)

    allows_for_noise = True
    row_fields = ("targets", "judges")

    def batch(self, batch: Batch) -> Batch:
        inputs, targets, weights = batch.inputs, self.targets[batch.rows], batch.weights
        if self.mixes:
            # Fused with the batch's gather, the mixing is not vectorised on a CPU.
            inputs, targets, weights = unfused(mixed, (inputs, targets, weights))
        return batch._replace(inputs=inputs, targets=targets, weights=weights)

    def validation_loss(self, losses: jax.Array, outputs: jax.Array, batch: Batch) -> jax.Array:
        if self.is_soft:
            return self.task.loss(outputs, self.judges[batch.rows])
        return self.task.forward_loss(outputs, batch.targets, self.judges[batch.rows])

    def calibrating_factor(self, outputs: np.ndarray, rows: np.ndarray) -> float:
        return self.task.sharpness(outputs, self.judges[rows], self.is_soft)
