"""A trained network of which only the last layers learn again.

The whole model is still traced, but the first layer that learns gets stored features in place of
its input. The compiler then drops the frozen layers, so this works on any model.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import jax
import numpy as np

from adareg.batching import Batch, Batcher, as_batcher
from adareg.errors import InputError, listed
from adareg.networks import Network, Variables, named_weights, predict, with_weights
from adareg.networks.layers import rerouted, weights_in_order
from adareg.networks.precision import full_outputs
from adareg.networks.pure import PureNetwork

LAST = "last"
MAX_STORED_FEATURES = 2**30  # 4 GiB. Beyond it, each step runs the frozen layers forward.
STORED_TYPES = (np.float32, jax.numpy.bfloat16)  # Both as float32.


class LastLayerInputs(NamedTuple):
    original: Any
    frozen: dict[str, Any]  # Not in the trials' variables, so that all share one copy.
    features: Any  # None if they are not stored.


@dataclass(frozen=True, eq=False)
class LastLayers:
    network: Network
    shapes: Variables
    layer: str  # The first that learns.
    learning: frozenset[str]

    @classmethod
    def of(cls, network: Network, inputs: Any, layer: str) -> Self:
        """`layer` is a path in the model, or "last". It learns, as does all that runs after it."""
        if isinstance(network, PureNetwork):
            raise InputError(
                "`retrain` steps in at a Flax layer, and this model has none. Leave it out."
            )
        sample = as_batcher(inputs).sample().inputs
        shapes = jax.eval_shape(network.init, jax.random.key(0), sample)
        order, params = weights_in_order(network, shapes, sample), named_weights(shapes.params)
        layers = [name.rpartition("/")[0] for name in order if name in params]
        layer = layers[-1] if layer == LAST else layer.strip("/")
        # Linen puts the name of a collection before the paths of its batch statistics.
        own = [
            name
            for name in order
            if name.startswith(f"{layer}/")
            or (name not in params and name.partition("/")[2].startswith(f"{layer}/"))
        ]
        if not own:
            blocks = dict.fromkeys("/".join(each.split("/")[:2]) for each in layers if each)
            raise InputError(
                f"The model has no layer {layer!r} with weights to retrain. "
                f"Give last, or one of {listed([*blocks], 30)}."
            )
        last = cls(network, shapes, layer, frozenset(order[order.index(own[0]) :]))
        jax.eval_shape(last.features, shapes, sample)  # Refuses a layer that cannot be reached.
        return last

    @property
    def is_one_layer(self) -> bool:
        return all(name.rpartition("/")[0] == self.layer for name in self.learning)

    def inputs(self, trained: Variables, inputs: Any) -> Batcher:
        """The examples, with the frozen weights and, if there is one per row, their features."""
        batcher, trained = as_batcher(inputs), jax.device_put(trained)
        features = None
        if self._can_store(batcher):
            features = predict(_Front(self), trained, batcher)  # type: ignore[arg-type]
        frozen = {k: v for k, v in named_weights(trained).items() if k not in self.learning}
        return _WithFeatures(batcher, frozen, features)

    def features(self, variables: Variables, inputs: Any) -> Any:
        """The input of the first layer that learns."""
        seen: list[Any] = []

        def note(value: Any) -> Any:
            seen.append(value)
            return value

        rerouted(self.network.evaluation_call(variables, inputs), self.layer, note)
        try:
            (features,) = seen
            return jax.lax.stop_gradient(jax.tree.map(jax.numpy.copy, features))
        except (ValueError, jax.errors.UnexpectedTracerError):
            raise InputError(
                f"Cannot retrain from {self.layer!r}: it must be a module that is called once, "
                "outside any scan, with its input as first argument. Name a block around it."
            ) from None

    def init(self, key: jax.Array, inputs: LastLayerInputs) -> Variables:
        return self._learning_part(self.network.init(key, inputs.original))

    def training_pass(
        self, variables: Variables, inputs: LastLayerInputs, key: jax.Array
    ) -> tuple[Any, Any]:
        whole, features = self._assembled(variables, inputs)
        run = partial(rerouted, path=self.layer, change=lambda _: features)
        outputs, buffers = self.network.training_pass(whole, inputs.original, key, run)
        return outputs, self._learning_part(Variables({}, buffers)).buffers

    def evaluate(self, variables: Variables, inputs: LastLayerInputs) -> Any:
        whole, features = self._assembled(variables, inputs)
        call = self.network.evaluation_call(whole, inputs.original)
        return full_outputs(partial(rerouted, path=self.layer, change=lambda _: features), call)

    def _assembled(self, variables: Variables, inputs: LastLayerInputs) -> tuple[Variables, Any]:
        whole = with_weights(self.shapes, inputs.frozen | variables.params | variables.buffers)
        if inputs.features is None:
            return whole, self.features(whole, inputs.original)
        return whole, inputs.features

    def _learning_part(self, variables: Variables) -> Variables:
        named = map(named_weights, variables)
        return Variables(*({k: v for k, v in part.items() if k in self.learning} for part in named))

    def _can_store(self, batcher: Batcher) -> bool:
        """Not if the features are per token or node, and so change shape with the batch."""
        units = np.zeros((1, 3), np.int32)
        size = int(batcher.sizes(units)[0])
        trailing = set()
        for batch in (batcher.gather(units[0], size), batcher.gather(units[0], -(-size // 2))):
            features = jax.eval_shape(self.features, self.shapes, batch.inputs)
            shape, lead = getattr(features, "shape", ()), batch.rows.ndim
            if shape[:lead] != batch.rows.shape or features.dtype not in STORED_TYPES:
                return False
            trailing.add(shape[lead:])
        return (
            len(trailing) == 1 and np.prod([batcher.num_rows, *shape[lead:]]) <= MAX_STORED_FEATURES
        )


@dataclass(frozen=True)
class _Front:
    last: LastLayers

    def evaluate(self, variables: Variables, inputs: Any) -> jax.Array:
        return self.last.features(variables, inputs)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class _WithFeatures(Batcher):
    batcher: Batcher
    frozen: dict[str, Any]
    features: Any

    @property
    def num_rows(self) -> int:
        return self.batcher.num_rows

    def gather(self, units: Any, size: int) -> Batch:
        return self._extended(self.batcher.gather(units, size))

    def sample(self) -> Batch:
        return self._extended(self.batcher.sample())

    def units(self, rows: np.ndarray) -> np.ndarray:
        return self.batcher.units(rows)

    def grouped(self, batches: np.ndarray) -> np.ndarray:
        return self.batcher.grouped(batches)

    def sizes(self, batches: np.ndarray) -> np.ndarray:
        return self.batcher.sizes(batches)

    def _extended(self, batch: Batch) -> Batch:
        features = None if self.features is None else self.features[batch.rows]
        return batch._replace(inputs=LastLayerInputs(batch.inputs, self.frozen, features))
