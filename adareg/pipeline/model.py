"""A trained model, which goes from raw rows to the user's own labels or units."""

from dataclasses import dataclass
from typing import Any, Self

import jax
import numpy as np
from flax import linen

from adareg.batching import as_batcher
from adareg.domains import Domain, domain_from_json
from adareg.errors import InputError
from adareg.io import Source
from adareg.models import CONFIGS, config_from_json, config_to_json
from adareg.networks import Network, Variables, as_network, predict, variables_from
from adareg.pipeline.old_pickles import upgraded
from adareg.tasks import TASKS, Predictions, Task

OWN = {"name": "own"}  # Code is never stored, so the user gives their model again to `load`.


@dataclass(frozen=True)
class Model:
    task: Task
    domain: Domain
    architecture: Any  # Or the user's own model, which is None if they have not given it again.
    weights: dict[str, np.ndarray]
    sharpness: float = 1.0  # Multiplies the outputs.

    def predict(self, source: Source) -> Predictions:
        inputs = self.domain.encode(source)
        summaries = predict(*self.restored(inputs), inputs, task=self.task)
        return self.task.decode_rows(self.sharpness * summaries, source.table)

    def remarks(self, source: Source) -> list[str]:
        return self.task.remarks(source.table) + self.domain.remarks(source)

    def own(self) -> Any:
        if self._is_built_in:
            raise InputError("This run trained a built-in model, not your own. Use `predict`.")
        sample = self.domain.encoder.sample()
        network, variables = self.restored(sample)
        call = network.evaluation_call(jax.device_put(variables), sample)
        return call.args[0] if isinstance(self.architecture, linen.Module | tuple) else call.func

    def restored(self, inputs: Any) -> tuple[Network, Variables]:
        if self.architecture is None:
            raise InputError(
                "This run trained your own model, whose code is not stored. "
                "In Python, give it again: `adareg.load(folder, model=...)`."
            )
        network = as_network(self.architecture)
        try:
            variables = variables_from(network, self.weights, as_batcher(inputs).sample().inputs)
        except ValueError as error:
            raise InputError(
                f"The run's weights do not fit this model: {error}. Give the one that was trained."
            ) from None
        return network, variables

    def all_weights(self) -> dict[str, np.ndarray]:
        return self.weights | self.domain.weights

    def to_json(self) -> dict[str, Any]:
        network = config_to_json(self.architecture) if self._is_built_in else OWN
        return {
            "network": network,
            **self.task.to_json(),
            "sharpness": self.sharpness,
            **self.domain.to_json(),
        }

    @classmethod
    def from_json(
        cls, description: dict[str, Any], weights: dict[str, np.ndarray], own: Any
    ) -> Self:
        task = TASKS[description["target"]["task"]].from_json(description)
        domain, architecture = domain_from_json(description, task, weights), own
        weights = {name: weights[name] for name in weights.keys() - domain.weights.keys()}
        if description["network"] != OWN:
            architecture = config_from_json(description["network"])
            variables_from(as_network(architecture), weights)  # Fails now if they do not fit.
        return cls(task, domain, architecture, weights, float(description.get("sharpness", 1.0)))

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the stored format, so it outlives changes to tasks and domains."""
        own = None if self._is_built_in else self.architecture
        return {"description": self.to_json(), "weights": self.all_weights(), "own": own}

    def __setstate__(self, state: dict[str, Any]) -> None:
        stored = state if "description" in state else upgraded(state)
        vars(self).update(vars(self.from_json(**stored)))

    @property
    def _is_built_in(self) -> bool:
        return type(self.architecture) in CONFIGS.values()
