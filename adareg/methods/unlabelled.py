"""Adds rows without a label to each batch, for the methods that can learn from them."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from adareg.batching import Batch, take
from adareg.methods.base import Context, Method
from adareg.methods.consistency import Consistency
from adareg.methods.emphasis import Emphasis
from adareg.methods.posterior import SoftTargets


class Unlabelled(Method):
    """Draws them at random, so an epoch stays one pass over the labelled rows."""

    rows: Any
    inputs: Any
    ratio: float = struct.field(pytree_node=False)  # To the labelled rows of a batch.
    have_targets: bool = struct.field(pytree_node=False)  # Otherwise only a penalty sees them.

    def batch(self, batch: Batch) -> Batch:
        size = len(batch.rows)
        count = round(self.ratio * size)
        drawn = jax.random.randint(jax.random.fold_in(batch.key, 1), (count,), 0, len(self.rows))
        weights = batch.weighted(
            jnp.full(size, 1 if self.have_targets else 1 + count / size, float)
        )
        own = batch.inputs, batch.rows, batch.targets, weights
        targets = jnp.zeros((count, *batch.targets.shape[1:]), batch.targets.dtype)
        added = *take((self.inputs, self.rows), drawn), targets, jnp.full(count, self.have_targets)
        order = np.random.default_rng(0).permutation(size + count)  # Mixup goes by the place.
        inputs, rows, targets, weights = jax.tree.map(
            lambda *parts: jnp.concatenate(parts)[order], own, added
        )
        return batch._replace(inputs=inputs, rows=rows, targets=targets, weights=weights)


def with_unlabelled(methods: tuple[Method, ...], context: Context) -> tuple[Method, ...]:
    """The posterior method has a target for every row, and a consistency rule needs none."""
    learners = [each for each in methods if isinstance(each, SoftTargets | Consistency)]
    others = [
        each for each in methods if not isinstance(each, SoftTargets | Consistency | Emphasis)
    ]
    if context.unlabelled is None or not learners or any(each.name != "plain" for each in others):
        return methods
    rows, inputs = context.unlabelled
    ratio = min(len(rows) / len(context.training_rows), 1)
    have_targets = any(isinstance(each, SoftTargets) for each in learners)
    if have_targets and context.task.weights(context.targets) is not None:
        return methods  # Their class, and so their weight, is not known.
    return Unlabelled(rows, inputs, ratio, have_targets), *methods
