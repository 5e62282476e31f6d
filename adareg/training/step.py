"""The one train step.

Flooding rules differ only in traced levels, so all of them, plain training and every value of
gamma, b and mu share one compilation. Only the consistency rule changes the program.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from adareg.dropout import WordReg, WordRegState, wordreg
from adareg.losses import adaflood, flood, squared_consistency
from adareg.tasks import Task
from adareg.training.network import Network, Variables, take


class Examples(NamedTuple):
    """Arrays whose first axis is the example id."""

    inputs: Any  # A pytree.
    targets: Any
    weights: Any = None


class Hyperparameters(NamedTuple):
    levels: Any  # By example id. Minus infinity turns flooding off.
    batch_level: Any  # Flood's level for the batch mean.
    mu: Any  # The weight of the divergence.


class TrainState(NamedTuple):
    step: jax.Array
    key: jax.Array  # Never changes: each step folds its number in, so resuming is exact.
    variables: Variables
    optimiser_state: Any
    masks: WordRegState | None
    average: Any  # Of the recent parameters, if the trainer keeps one.

    @property
    def model(self) -> Variables:
        """What is validated and kept."""
        if self.average is None:
            return self.variables
        return self.variables._replace(params=self.average)


class Logs(NamedTuple):
    loss: Any
    flooded_loss: Any
    below_level: Any  # The share of examples.
    divergence: Any


@dataclass(frozen=True)
class Trainer:
    """All that is fixed when the step compiles."""

    task: Task
    network: Network
    optimiser: optax.GradientTransformation
    consistency: str | None = None  # "fraternal", "rdrop" or "wordreg".
    sigma: float = 0.3
    solver: str = "ascent"
    averaging: float = 0.0  # The model is an average over about this share of the latest steps.

    def init(self, key: jax.Array, inputs: Any) -> TrainState:
        weights_key, masks_key, step_key = jax.random.split(key, 3)
        variables = self.network.init(weights_key, inputs)
        masks = None
        if self.consistency == "wordreg":
            call = self.network.training_call(variables, inputs, step_key)
            masks = self._wordreg.init(masks_key, call.func, *call.args, **call.keywords)
        return TrainState(
            step=jnp.zeros((), jnp.int32),
            key=step_key,
            variables=variables,
            optimiser_state=self.optimiser.init(variables.params),
            masks=masks,
            average=variables.params if self.averaging else None,
        )

    def step(
        self, state: TrainState, hyper: Hyperparameters, examples: Examples, ids: jax.Array
    ) -> tuple[TrainState, Logs]:
        """Trains on the examples with these ids, which the caller has checked."""
        params = state.variables.params
        (objective, (buffers, masks, logs)), gradients = jax.value_and_grad(
            self._objective, has_aux=True
        )(params, state, hyper._replace(levels=hyper.levels[ids]), take(examples, ids))
        updates, optimiser_state = optax.with_extra_args_support(self.optimiser).update(
            gradients, state.optimiser_state, params, value=objective
        )
        params, average = optax.apply_updates(params, updates), state.average
        if self.averaging:
            weight = 1 / (1 + self.averaging * state.step)
            average = optax.incremental_update(params, average, weight)
        variables = Variables(params, buffers)
        return TrainState(
            state.step + 1, state.key, variables, optimiser_state, masks, average
        ), logs

    def _objective(
        self, params: Any, state: TrainState, hyper: Hyperparameters, batch: Examples
    ) -> tuple[jax.Array, tuple[Any, WordRegState | None, Logs]]:
        variables, masks = state.variables._replace(params=params), state.masks
        first_key, second_key = jax.random.split(jax.random.fold_in(state.key, state.step))
        outputs, buffers = self.network.training_pass(variables, batch.inputs, first_key)
        logs = self._task_losses(outputs, hyper, batch)

        if masks is not None:
            call = self.network.training_call(variables, batch.inputs, second_key)
            divergence, masks = self._wordreg.step(
                masks, outputs, call.func, *call.args, **call.keywords
            )
            logs = logs._replace(divergence=divergence)
        elif self.consistency is not None:
            second, _ = self.network.training_pass(variables, batch.inputs, second_key)
            second_logs = self._task_losses(second, hyper, batch)
            logs = jax.tree.map(lambda a, b: (a + b) / 2, logs, second_logs)
            logs = logs._replace(divergence=self._twin_divergence(outputs, second).mean())
        return logs.flooded_loss + hyper.mu * logs.divergence, (buffers, masks, logs)

    def _task_losses(self, outputs: jax.Array, hyper: Hyperparameters, batch: Examples) -> Logs:
        losses = self.task.loss(outputs, batch.targets)
        weights = 1.0 if batch.weights is None else batch.weights
        below = losses < jnp.maximum(hyper.levels, hyper.batch_level)
        return Logs(
            loss=jnp.mean(weights * losses),
            flooded_loss=flood(weights * adaflood(losses, hyper.levels), hyper.batch_level),
            below_level=below.mean(dtype=jnp.float32),
            divergence=jnp.zeros((), jnp.float32),
        )

    def _twin_divergence(self, a: jax.Array, b: jax.Array) -> jax.Array:
        if self.consistency == "fraternal":
            return squared_consistency(a, b)
        return (self.task.divergence(a, b) + self.task.divergence(b, a)) / 2

    @property
    def _wordreg(self) -> WordReg:
        return wordreg(self.sigma, solver=self.solver, divergence=self.task.divergence)
