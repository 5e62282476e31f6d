"""Regression: squared error on standardised targets, summed over an example's outputs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.typing import ArrayLike

from adareg.config import Config
from adareg.errors import InputError
from adareg.losses import as_float, regression_levels, squared_consistency
from adareg.losses.arguments import checked_gamma
from adareg.noise import NoiseEstimate, estimate_noise
from adareg.noise.skew import shape_of
from adareg.programs import BoundedJit
from adareg.tasks.base import Audit, Metric, Predictions, Targets, Task, skill_warnings
from adareg.tasks.labels import Labels
from adareg.tasks.metrics import OF_QUANTITIES

BOUND = 1e8  # Keeps squared errors, and Adam's squares of their gradients, within float32.


@dataclass(frozen=True)
class Regression(Task):
    num_outputs: int = 1
    huber_beyond: float | None = None  # Larger errors count linearly, so outliers pull less.
    centre: float = field(default=0.0, compare=False)
    spread: float = field(default=1.0, compare=False)
    is_skewed: bool = field(default=False, compare=False)  # See `adareg.noise.skew`.

    name = "regression"
    redundant_methods = ("fraternal",)  # Under squared error, it is R-Drop.
    takes_votes = takes_weights = True
    estimator_type = "regressor"

    @classmethod
    def fit(cls, labels: Labels, rows: np.ndarray, config: Config) -> Self:
        """The mean and deviation, with wild values pulled in so that they cannot set the scale."""
        if config.columns.class_weight:
            raise InputError("This is regression. Leave out --class-weight, or check --task.")
        values = labels.values[rows]
        is_skewed = bool(shape_of(values, np.ones(len(values), bool), np).is_skewed)
        low, high = np.quantile(values, [0.1, 0.9])
        if is_skewed:  # The same reach, on a logarithmic scale.
            median, high = np.quantile(values[values > 0], [0.5, 0.9])
            values = values.clip(0, high * max(high / median, 1.5) ** 3)
        elif high > low:
            values = values.clip(low - 3 * (high - low), high + 3 * (high - low))
        centre, spread = float(values.mean()), float(values.std()) or 1.0
        return cls(centre=centre, spread=spread, is_skewed=is_skewed)

    def encode(self, labels: Labels) -> Targets:
        def scaled(values: np.ndarray) -> np.ndarray:
            return self.from_stored(values)[:, 0]

        encoded = np.nan_to_num(scaled(labels.values))
        annotations = labels.annotations and labels.annotations.mapped(scaled)
        return Targets(encoded, labels.values, labels.rows, annotations=annotations)

    def decode(self, summaries: np.ndarray) -> Predictions:
        return Predictions(self.to_stored(summaries))

    def loss(self, outputs: jax.Array, targets: jax.Array) -> jax.Array:
        if outputs.size != targets.size:
            raise InputError(
                f"The model returns shape {outputs.shape} for targets of shape {targets.shape}. "
                "Give it one output for each target, or give integer labels to classify."
            )
        errors = _flat(outputs) - _flat(targets)
        if self.huber_beyond is None:
            return jnp.square(errors).sum(-1)
        return 2 * optax.huber_loss(errors, delta=self.huber_beyond).sum(-1)

    def divergence(self, a: jax.Array, b: jax.Array) -> jax.Array:
        return squared_consistency(_flat(a), _flat(b))

    @property
    def metrics(self) -> dict[str, Metric]:
        return OF_QUANTITIES

    def measure(
        self, summaries: np.ndarray, exact: np.ndarray, metric: str, weights: Any = None
    ) -> float:
        return super().measure(self.to_stored(summaries), exact, metric, weights)

    def for_folds(self) -> Self:
        return replace(self, huber_beyond=self.wild_error)

    @property
    def wild_error(self) -> float:
        return 4.0 if self.is_skewed else 1.0

    def to_stored(self, summaries: np.ndarray) -> np.ndarray:
        return summaries.reshape(-1).astype(float) * self.spread + self.centre

    def from_stored(self, stored: np.ndarray) -> np.ndarray:
        standardised = (stored.reshape(-1, 1) - self.centre) / self.spread
        return standardised.clip(-BOUND, BOUND).astype(np.float32)

    def in_units(self, errors: np.ndarray) -> np.ndarray:
        return errors * self.spread

    def levels(self, heldout: ArrayLike, targets: ArrayLike, gamma: float) -> jax.Array:
        return _levels(heldout, targets, checked_gamma(gamma))

    def estimate_noise(self, heldout: np.ndarray, targets: Targets) -> NoiseEstimate:
        given = np.where(np.isnan(targets.exact), np.nan, targets.encoded)
        heldout, given = heldout - self._zero, given - self._zero
        noise = estimate_noise(heldout, given, model="outliers", where=targets.is_training)
        return self._centred(noise)

    def estimate_from_annotations(
        self, heldout: np.ndarray, targets: Targets, features: np.ndarray | None
    ) -> NoiseEstimate:
        known = targets.annotations and targets.annotations.mapped(lambda own: own - self._zero)
        targets = targets._replace(annotations=known)
        noise = super().estimate_from_annotations(heldout - self._zero, targets, features)
        return self._centred(noise)

    @property
    def _zero(self) -> np.float32:
        """The noise model knows a skewed quantity by its floor, which centring has moved."""
        return self.from_stored(np.zeros(1))[0, 0] if self.is_skewed else np.float32(0)

    def _centred(self, noise: NoiseEstimate) -> NoiseEstimate:
        prior, posterior = (
            np.asarray(each) + self._zero for each in (noise.prior, noise.posterior)
        )
        return noise._replace(prior=prior, posterior=posterior)

    def audit(
        self,
        heldout: np.ndarray,
        noise: NoiseEstimate,
        labels: Labels,
        targets: Targets,
        flagged: np.ndarray,
    ) -> Audit:
        predicted, given = self.to_stored(heldout), targets.exact[targets.rows]
        errors = np.abs(predicted[targets.rows] - given)
        skill = 1 - np.median(errors) / (np.mean(np.abs(given - np.median(given))) or 1)
        digits = 4 - int(np.floor(np.log10(self.spread)))
        consensus = self.to_stored(np.asarray(noise.posterior)).round(digits)
        return Audit(
            given=targets.exact,
            suggested=predicted.round(digits) if noise.annotators is None else consensus,
            consensus=consensus,
            difficulty=errors,
            difficulty_name="Size of the held-out error",
            warnings=skill_warnings(skill, noise),
            predicted_values=predicted[targets.rows],
        )

    def to_json(self) -> dict[str, Any]:
        return {"target": {"task": self.name, "centre": self.centre, "spread": self.spread}}

    @classmethod
    def from_json(cls, description: Mapping[str, Any]) -> Self:
        return cls(centre=description["target"]["centre"], spread=description["target"]["spread"])


@BoundedJit
def _levels(heldout: ArrayLike, targets: ArrayLike, gamma: ArrayLike) -> jax.Array:
    return regression_levels(_flat(heldout), _flat(targets), gamma).sum(-1)


def _flat(values: ArrayLike) -> jax.Array:
    array = as_float(values)
    return array.reshape(len(array), -1)
