"""NNX and Linen models as pure functions of their variables."""

import inspect
import operator
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Protocol

import jax
import jax.numpy as jnp
from flax import linen, nnx

from adareg.config.groups import LAYERS, PRECISIONS
from adareg.errors import InputError
from adareg.models.forms import HasForms, target_device
from adareg.networks.precision import full_outputs, lower_linen, lower_nnx
from adareg.networks.pure import PureNetwork
from adareg.networks.variables import Variables

# Arguments that switch a model to training, with the value that does so.
TRAINING_FLAGS = {"train": True, "training": True, "is_training": True, "deterministic": False}

AnyModel = linen.Module | Callable[[nnx.Rngs], nnx.Module] | tuple[Callable[..., Any], ...]


class Network(Protocol):
    """Networks are hashable, so that equal networks share compiled code."""

    def init(self, key: jax.Array, inputs: Any) -> Variables: ...

    def training_call(self, variables: Variables, inputs: Any, key: jax.Array) -> partial[Any]:
        """The model and the arguments of a training pass, for WordReg to run under its masks."""

    def evaluation_call(self, variables: Variables, inputs: Any) -> partial[Any]: ...

    def training_pass(
        self, variables: Variables, inputs: Any, key: jax.Array, run: Any = operator.call
    ) -> tuple[Any, Any]:
        """The outputs under random dropout, and the updated buffers. `run` makes the call."""

    def evaluate(self, variables: Variables, inputs: Any) -> jax.Array:
        """The outputs without dropout."""


def as_network(
    model: AnyModel,
    *,
    precision: str = "float32",
    layers: str = "auto",
) -> Network:
    """Neither option changes the variables, so they serve a network with any other options.

    Args:
        model: A Linen module, a function that builds an NNX model, or a pair `(init, apply)`.
        precision: Of matrix products. Variables and outputs are float32 either way.
        layers: The form of the built-in models' convolution, pooling and attention: XLA's
            `"native"` ones, or `"matmul"`, which `"auto"` picks on a CPU.
    """
    precision, layers = PRECISIONS("--precision", precision), LAYERS("--layers", layers)
    if isinstance(model, linen.Module):
        return LinenNetwork(model, precision)
    if isinstance(model, tuple) and len(model) == 2 and all(map(callable, model)):
        if precision != "float32":
            raise InputError("`precision` acts on Flax's layers. Cast inside your own `apply`.")
        return PureNetwork(*model)
    is_linen_class = isinstance(model, type) and issubclass(model, linen.Module)
    if is_linen_class or isinstance(model, nnx.Module) or not callable(model):
        raise InputError(
            "Each fold starts from fresh weights, so pass a function that builds your NNX model, "
            "such as `lambda rngs: Model(rngs=rngs)`, an instance of a Linen module, or for any "
            "other model the functions `(init(key, inputs), apply(weights, inputs, key))`."
        )
    return NNXNetwork(model, precision, layers)


@dataclass(frozen=True)
class NNXNetwork:
    build: Callable[[nnx.Rngs], nnx.Module]
    precision: str
    layers: str

    def init(self, key: jax.Array, inputs: Any) -> Variables:
        return self._variables(self.build(nnx.Rngs(key)))

    def training_call(self, variables: Variables, inputs: Any, key: jax.Array) -> partial[Any]:
        return self._call(variables, inputs, key, training=True, needs_forward_mode=True)

    def evaluation_call(self, variables: Variables, inputs: Any) -> partial[Any]:
        return self._call(variables, inputs, jax.random.key(0), training=False)

    def training_pass(
        self, variables: Variables, inputs: Any, key: jax.Array, run: Any = operator.call
    ) -> tuple[Any, Any]:
        call = self._call(variables, inputs, key, training=True)
        return full_outputs(run, call), self._variables(call.func).buffers

    def evaluate(self, variables: Variables, inputs: Any) -> jax.Array:
        return full_outputs(operator.call, self.evaluation_call(variables, inputs))

    @cached_property
    def _blueprint(self) -> tuple[Any, Any]:
        model = nnx.eval_shape(lambda: self.build(nnx.Rngs(0)))
        if self.precision == "bfloat16":
            lower_nnx(model)
        graph, streams, *_ = nnx.split(model, nnx.RngState, ...)
        return graph, streams

    @staticmethod
    def _variables(model: Any) -> Variables:
        states: Any = nnx.state(model, nnx.Param, nnx.RngState, ...)
        return Variables(states[0], states[2])

    def _call(
        self,
        variables: Variables,
        inputs: Any,
        key: jax.Array,
        training: bool,
        needs_forward_mode: bool = False,
    ) -> partial[Any]:
        graph, streams = self._blueprint
        model = nnx.merge(graph, *variables, _rekeyed(streams, key), copy=True)
        model.train() if training else model.eval()
        is_cpu = target_device().platform == "cpu"
        native = self.layers == "native" or (self.layers == "auto" and not is_cpu)
        for _, layer in nnx.iter_graph(model):
            if isinstance(layer, HasForms):
                layer.native, layer.needs_forward_mode = native, needs_forward_mode
        return partial(model, inputs, **_mode_arguments(model, training))


@dataclass(frozen=True, eq=False)
class LinenNetwork:
    module: linen.Module
    precision: str

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LinenNetwork) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def init(self, key: jax.Array, inputs: Any) -> Variables:
        buffers = dict(self.module.init(key, inputs, **_mode_arguments(self.module, True)))
        return Variables(buffers.pop("params"), buffers)

    def training_call(self, variables: Variables, inputs: Any, key: jax.Array) -> partial[Any]:
        return partial(
            self._apply,
            {"params": variables.params, **variables.buffers},
            inputs,
            rngs={"params": key},  # Dropout and all other streams fall back on it.
            mutable=list(variables.buffers),
            **_mode_arguments(self.module, True),
        )

    def evaluation_call(self, variables: Variables, inputs: Any) -> partial[Any]:
        collections = {"params": variables.params, **variables.buffers}
        mode = _mode_arguments(self.module, False)
        return partial(self._apply, collections, inputs, **mode)

    def training_pass(
        self, variables: Variables, inputs: Any, key: jax.Array, run: Any = operator.call
    ) -> tuple[Any, Any]:
        outputs, buffers = full_outputs(run, self.training_call(variables, inputs, key))
        return outputs, dict(buffers)

    def evaluate(self, variables: Variables, inputs: Any) -> Any:
        return full_outputs(operator.call, self.evaluation_call(variables, inputs))

    @property
    def _identity(self) -> Hashable:
        try:
            hash(self.module)
        except TypeError:  # A field holds a list or an array.
            return id(self.module), self.precision
        return self.module, self.precision

    def _apply(self, *args: Any, **kwargs: Any) -> Any:
        if self.precision == "float32":
            return self.module.apply(*args, **kwargs)
        with linen.intercept_methods(lower_linen):
            return self.module.apply(*args, **kwargs)


def is_key(leaf: Any) -> bool:
    return jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def _rekeyed(streams: Any, key: jax.Array) -> Any:
    """RNG streams come from the step's key, so they are not part of the state."""
    leaves, structure = jax.tree.flatten(streams)
    return jax.tree.unflatten(
        structure,
        (
            jax.random.split(jax.random.fold_in(key, index), leaf.shape)
            if is_key(leaf)
            else jnp.zeros(leaf.shape, leaf.dtype)
            for index, leaf in enumerate(leaves)
        ),
    )


def _mode_arguments(model: Any, training: bool) -> dict[str, Any]:
    accepted = inspect.signature(type(model).__call__).parameters
    return {name: value == training for name, value in TRAINING_FLAGS.items() if name in accepted}
