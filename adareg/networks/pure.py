"""A model that is a pair of plain functions, as Equinox's and hand-written ones can be."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from adareg.networks.precision import full_outputs
from adareg.networks.variables import Variables


@dataclass(frozen=True)
class PureNetwork:
    """Arrays of floats are its parameters, and other arrays its buffers, each by its path."""

    make: Callable[[jax.Array, Any], Any]  # `(key, inputs)` to a pytree of weights.
    apply: Callable[[Any, Any, jax.Array | None], Any]  # `(weights, inputs, key)` to outputs.

    def init(self, key: jax.Array, inputs: Any) -> Variables:
        variables = Variables({}, {})
        for path, leaf in jax.tree.leaves_with_path(self.make(key, inputs)):
            if _is_array(leaf):
                learns = jnp.issubdtype(leaf.dtype, jnp.inexact)
                (variables.params if learns else variables.buffers)[_name(path)] = leaf
        return variables

    def training_call(self, variables: Variables, inputs: Any, key: Any) -> partial[Any]:
        return partial(self.apply, self._weights(variables, inputs), inputs, key)

    def evaluation_call(self, variables: Variables, inputs: Any) -> partial[Any]:
        return self.training_call(variables, inputs, None)

    def training_pass(
        self, variables: Variables, inputs: Any, key: jax.Array, run: Any = operator.call
    ) -> tuple[Any, Any]:
        return full_outputs(run, self.training_call(variables, inputs, key)), variables.buffers

    def evaluate(self, variables: Variables, inputs: Any) -> jax.Array:
        return full_outputs(operator.call, self.evaluation_call(variables, inputs))

    def _weights(self, variables: Variables, inputs: Any) -> Any:
        """The user's pytree, with its other leaves, such as activation functions, as they were."""
        arrays, made = variables.params | variables.buffers, []

        def make() -> None:
            made.append(self.make(jax.random.key(0), inputs))

        jax.eval_shape(make)
        return jax.tree.map_with_path(
            lambda path, leaf: arrays[_name(path)] if _is_array(leaf) else leaf, made[0]
        )


def _is_array(leaf: Any) -> bool:
    return isinstance(leaf, jax.Array | np.ndarray)


def _name(path: tuple[Any, ...]) -> str:
    return jax.tree_util.keystr(path, simple=True, separator="/") or "weights"
