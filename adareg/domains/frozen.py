"""A pretrained network that does not train, so that its features are computed only once."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from adareg.domains.arrays import ArrayEncoder
from adareg.domains.base import Domain, Intake
from adareg.domains.features import frozen_features
from adareg.io import Source
from adareg.models import config_from_json, config_to_json
from adareg.networks import as_network, variables_from
from adareg.tasks import Targets

PREFIX = "frozen/"  # Before the names of its weights, where they are stored.


@dataclass(frozen=True)
class Frozen(Domain):
    """Wraps another domain. Its own encoder standardises the features, for an MLP."""

    inner: Domain
    config: Any
    pretrained: dict[str, np.ndarray]

    name, is_dense = "frozen", True

    @classmethod
    def around(cls, inner: Domain, intake: Intake, rows: np.ndarray) -> tuple[Self, Any]:
        """Also returns the training data's inputs, which took a pass to fit."""
        pretrained: Any = intake.family.pretrained
        frozen = cls(None, inner, pretrained.config, pretrained.weights)
        features = frozen._features(intake.source, intake.config.run.progress)
        scaler = ArrayEncoder.fit(features, rows)
        return replace(frozen, encoder=scaler), scaler.transform(features, intake.source.name)

    def encode(self, source: Source, targets: Targets | None = None, progress: bool = False) -> Any:
        return self.encoder.transform(self._features(source, progress), source.name)

    def remarks(self, source: Source) -> list[str]:
        return self.inner.remarks(source)

    def encoder_features(self, inputs: Any) -> np.ndarray:
        centre, scale = np.array([self.encoder.centre, self.encoder.scale], np.float32)
        return centre + inputs["numbers"] / np.where(scale > 0, scale, 1)

    def to_json(self) -> dict[str, Any]:
        own = {"network": config_to_json(self.config), "scaler": asdict(self.encoder)}
        return self.inner.to_json() | {self.name: own}

    @classmethod
    def restore(cls, inner: Domain, own: Mapping[str, Any], weights: Mapping[str, Any]) -> Self:
        config = config_from_json(own["network"])
        pretrained = {k.removeprefix(PREFIX): v for k, v in weights.items() if k.startswith(PREFIX)}
        variables_from(as_network(config), pretrained)  # Fails now if they do not fit.
        return cls(ArrayEncoder(**own["scaler"]), inner, config, pretrained)

    @property
    def weights(self) -> dict[str, np.ndarray]:
        return {PREFIX + name: weight for name, weight in self.pretrained.items()}

    def _features(self, source: Source, progress: bool) -> np.ndarray:
        title = "frozen features" if progress else None
        parts = [part.encode(source) for part in self.inner.parts()]
        vectors = (frozen_features(self.config, self.pretrained, inputs, title) for inputs in parts)
        return np.hstack(self.compared(*vectors))

    @staticmethod
    def compared(first: Any, second: Any = None) -> list[Any]:
        """The features of one part, or of a pair."""
        return [first] if second is None else [first, second, abs(first - second), first * second]
