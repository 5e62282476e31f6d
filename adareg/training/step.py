"""The one train step, for every task, model and method."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from adareg.batching import Batch, as_batcher, take
from adareg.errors import InputError
from adareg.losses import masked_mean
from adareg.methods import Method
from adareg.networks import Network, Variables, Weights, with_weights
from adareg.tasks import Task
from adareg.training.accumulation import mean_over_parts

Methods = tuple[Method, ...]
Carried = tuple[Any, tuple[Any, ...]]  # The buffers and the methods' states, which a pass updates.


class Examples(NamedTuple):
    """Arrays whose first axis is the example id."""

    inputs: Any  # A pytree of such arrays, or a `Batcher`.
    targets: Any
    weights: Any = None  # Of the losses: the class weights times the sample weights.
    sample_weights: Any = None  # Of the metrics, and of the other auxiliary models.

    def batch(self, units: Any, size: int) -> Batch:
        batch = as_batcher(self.inputs).gather(units, size)
        targets, weights = take((self.targets, self.weights), batch.rows)
        return batch._replace(targets=targets, weights=weights)


class TrainState(NamedTuple):
    step: jax.Array
    key: jax.Array  # Never changes: each step folds its number in, so resuming is exact.
    variables: Variables
    optimiser_state: Any
    method_states: tuple[Any, ...]
    average: Any  # Of the recent variables, if the trainer keeps one.

    @property
    def model(self) -> Variables:
        """What is validated and kept."""
        return self.variables if self.average is None else self.average


class Logs(NamedTuple):
    loss: Any  # The task's.
    flooded_loss: Any  # The methods'.
    below_level: Any  # The share of examples.
    divergence: Any  # The methods' penalties, before their weights.


class Pace(NamedTuple):
    """A factor on the optimiser's updates. It rises in a line from `rate / warm_up` to `rate`."""

    rate: Any
    warm_up: Any = 1  # In steps.

    def at(self, step: jax.Array) -> jax.Array:
        return self.rate * (1 - (1 - 1 / self.warm_up) * jnp.maximum(1 - step / self.warm_up, 0))


@partial(
    jax.tree_util.register_dataclass,
    data_fields=("pace", "averaging"),
    meta_fields=("task", "network", "optimiser", "augment", "accumulate"),
)
@dataclass(frozen=True)
class Trainer:
    """A pytree. Its numbers are traced, so trainers that differ only in them share a program."""

    task: Task
    network: Network
    optimiser: optax.GradientTransformation
    pace: Pace | None = None
    averaging: float | None = None  # The model is a mean over about this share of the last steps.
    augment: Callable[[jax.Array, Any], Any] | None = None  # Of a key and a batch's inputs.
    accumulate: int = 1  # A batch goes through the network in so many parts, to save memory.

    def __post_init__(self) -> None:
        if self.accumulate < 1:
            raise InputError(f"accumulate must be at least 1, but is {self.accumulate}.")

    def init(
        self, key: jax.Array, inputs: Any, methods: Methods = (), start: Weights | None = None
    ) -> TrainState:
        """`start` replaces some of the fresh weights, as with pretrained ones."""
        weights_key, methods_key, step_key = jax.random.split(key, 3)
        variables = with_weights(self.network.init(weights_key, inputs), start or {})
        rerun = partial(self._training_call, variables, inputs, step_key)
        return TrainState(
            step=jnp.zeros((), jnp.int32),
            key=step_key,
            variables=variables,
            optimiser_state=self.optimiser.init(variables.params),
            method_states=tuple(method.init(methods_key, rerun) for method in methods),
            average=None if self.averaging is None else variables,
        )

    def step(
        self, state: TrainState, methods: Methods, examples: Examples, units: Any, size: int = 0
    ) -> tuple[TrainState, Logs]:
        """Trains on these units, whose ids the caller has checked, padded to `size`."""
        params, key = state.variables.params, jax.random.fold_in(state.key, state.step)

        def differentiate(carried: Carried, key: jax.Array, units: Any) -> tuple[Carried, Any]:
            (objective, (carried, logs)), gradients = jax.value_and_grad(
                self._objective, has_aux=True
            )(params, carried, key, methods, examples.batch(units, size)._replace(step=state.step))
            return carried, (gradients, objective, logs)

        carried = state.variables.buffers, state.method_states
        (buffers, states), (gradients, objective, logs) = mean_over_parts(
            differentiate, self.accumulate, carried, key, units
        )
        updates, optimiser_state = optax.with_extra_args_support(self.optimiser).update(
            gradients, state.optimiser_state, params, value=objective
        )
        if self.pace is not None:
            updates = optax.tree.scale(self.pace.at(state.step), updates)
        variables, average = Variables(optax.apply_updates(params, updates), buffers), state.average
        if self.averaging is not None:
            average = _moved(average, variables, 1 / (1 + self.averaging * state.step))
        state = TrainState(state.step + 1, state.key, variables, optimiser_state, states, average)
        return state, logs

    def evaluate(
        self, variables: Variables, methods: Methods, batch: Batch
    ) -> tuple[jax.Array, jax.Array]:
        """The task's summary of the outputs without dropout, and each example's validation loss."""
        outputs = self.network.evaluate(variables, batch.inputs).astype(jnp.float32)
        losses = self.task.loss(outputs, batch.targets)
        for method in methods:
            losses = method.validation_loss(losses, outputs, batch)
        losses = losses.reshape(*batch.rows.shape, -1).mean(-1)  # Each label may have its own.
        return self.task.summarise(outputs, batch.targets), batch.weighted(losses)

    def _objective(
        self, params: Any, carried: Carried, key: jax.Array, methods: Methods, batch: Batch
    ) -> tuple[jax.Array, tuple[Carried, Logs]]:
        variables, count = Variables(params, carried[0]), max((1, *(m.passes for m in methods)))
        *keys, rerun_key = jax.random.split(key, count + 1)
        if self.augment:
            augment_key = jax.random.fold_in(key, count + 1)
            batch = batch._replace(inputs=self.augment(augment_key, batch.inputs))
        batch = batch._replace(key=jax.random.fold_in(key, count + 2))
        for method in methods:
            batch = method.batch(batch)

        passes = [self.network.training_pass(variables, batch.inputs, each) for each in keys]
        outputs, buffers = [each for each, _ in passes], passes[0][1]
        by_pass = jnp.stack([self._losses(methods, each, batch) for each in outputs])
        loss, objective, below = by_pass.mean(axis=0)
        logs = Logs(loss, objective, below, divergence=jnp.zeros((), jnp.float32))

        rerun, states = partial(self._training_call, variables, batch.inputs, rerun_key), []
        for method, state in zip(methods, carried[1], strict=True):
            penalty, state = _checked_penalty(method, method.penalty(outputs, batch, state, rerun))
            objective += method.mu * penalty
            logs = logs._replace(divergence=logs.divergence + penalty)
            states.append(state)
        # Otherwise a row would count for more in a batch of short sequences.
        objective, logs = jax.tree.map(lambda mean: batch.scale * mean, (objective, logs))
        return objective, ((buffers, tuple(states)), logs)

    def _losses(self, methods: Methods, outputs: jax.Array, batch: Batch) -> jax.Array:
        """The first three `Logs` of one pass."""
        losses = shaped = self.task.loss(outputs, batch.targets)
        is_below = jnp.zeros(losses.shape, bool)
        for method in methods:
            is_below |= method.is_below_level(shaped, batch)
            shaped = method.loss(shaped, outputs, batch)
            if jnp.shape(shaped) != losses.shape:
                raise InputError(
                    f"The loss of the method {method.name} has shape {jnp.shape(shaped)}. "
                    f"Return one loss per example, {losses.shape}, and leave the mean to adareg."
                )
        by_row = batch.weighted(losses), batch.weighted(shaped), is_below
        return jnp.stack([masked_mean(each, batch.where) for each in by_row])

    def _training_call(self, variables: Variables, inputs: Any, key: jax.Array) -> partial[Any]:
        return self.network.training_call(variables, inputs, key)  # Not every network has one.


def _checked_penalty(method: Method, returned: Any) -> tuple[jax.Array, Any]:
    if not isinstance(returned, tuple) or len(returned) != 2 or jnp.ndim(returned[0]):
        raise InputError(f"The penalty of {method.name} must return one number and the state.")
    return returned


def _moved(average: Variables, latest: Variables, weight: jax.Array) -> Variables:
    """Batch statistics are averaged too, so that they suit the averaged parameters."""

    def moved(old: jax.Array, new: jax.Array) -> jax.Array:
        if not jnp.issubdtype(new.dtype, jnp.floating):
            return new
        return (old + weight * (new - old)).astype(new.dtype)

    return jax.tree.map(moved, average, latest)
