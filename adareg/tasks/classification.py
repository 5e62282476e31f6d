"""Classification: logits, integer labels and cross-entropy."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import jax
import numpy as np
import optax
from jax.typing import ArrayLike
from scipy.special import softmax

from adareg.config import Config
from adareg.errors import InputError, listed
from adareg.losses import (
    as_float,
    classification_levels,
    forward_loss,
    kl_consistency,
    posterior_loss,
)
from adareg.losses.arguments import checked_gamma
from adareg.noise import NoiseEstimate, estimate_noise, fit_sharpness
from adareg.noise.arguments import check_size
from adareg.programs import BoundedJit
from adareg.tasks import metrics
from adareg.tasks.base import Audit, Metric, Predictions, Targets, Task
from adareg.tasks.class_audit import audit_classes
from adareg.tasks.classes import Classes, ClassLabels
from adareg.tasks.imbalance import class_warnings, class_weights
from adareg.tasks.labels import Labels

_levels = BoundedJit(classification_levels)


@dataclass(frozen=True)
class Classification(Task):
    num_outputs: int
    class_weights: tuple[float, ...] = field(default=(), compare=False)
    classes: Classes = field(default_factory=lambda: Classes([], "integer"), compare=False)

    name = "classification"
    label_type = ClassLabels
    takes_votes = takes_weights = gains_from_mixup = True
    estimator_type = "classifier"
    assumption = "mistakes depend only on the true class, and not on what an example looks like"

    @classmethod
    def fit(cls, labels: Any, rows: np.ndarray, config: Config) -> Self:
        classes, weights = labels.classes, ()
        if votes := labels.annotations and labels.annotations.votes:
            check_size(len(votes.rows), len(classes.labels))  # Before any fold trains.
        if wanted := config.columns.class_weight:
            counts = np.bincount(classes.encode(labels.values[rows]), None, len(classes.labels))
            weights = tuple(class_weights(wanted, classes, counts).tolist())
        return cls(len(classes.labels), weights, classes)

    def encode(self, labels: Labels) -> Targets:
        numbers = self.classes.encode(labels.values)
        new = sorted(set(labels.values[numbers < 0]) - {None})
        warnings = (f"The test set has classes that training lacks: {listed(new)}.",) * bool(new)
        annotations = labels.annotations and labels.annotations.mapped(self.classes.encode)
        rows = np.flatnonzero(numbers >= 0)
        return Targets(np.maximum(numbers, 0), numbers, rows, warnings, annotations=annotations)

    def decode(self, summaries: np.ndarray) -> Predictions:
        probabilities = softmax(summaries.astype(float), axis=1)
        return Predictions(self.classes.values[summaries.argmax(axis=1)], probabilities)

    def weights(self, targets: np.ndarray) -> np.ndarray | None:
        return np.array(self.class_weights, np.float32)[targets] if self.class_weights else None

    def strata(self, targets: np.ndarray) -> np.ndarray:
        return targets

    def warnings(self, targets: Targets, config: Config) -> list[str]:
        is_heeded = bool(self.class_weights or config.methods.metric)
        counts = np.bincount(targets.exact[targets.training_rows], minlength=self.num_outputs)
        return class_warnings(self.classes, counts, is_heeded)

    def loss(self, outputs: jax.Array, targets: jax.Array) -> jax.Array:
        if outputs.ndim != 2 or outputs.shape[1] < self.num_outputs:
            raise InputError(
                f"The labels go up to {self.num_outputs - 1}, so the model must return logits of "
                f"shape (batch, {self.num_outputs}), not {outputs.shape}. "
                'If the targets are quantities, pass task="regression".'
            )
        if targets.ndim == 2:  # Probabilities.
            return posterior_loss(outputs, targets)
        return optax.softmax_cross_entropy_with_integer_labels(as_float(outputs), targets)

    def divergence(self, a: jax.Array, b: jax.Array) -> jax.Array:
        return kl_consistency(a, b)

    def forward_loss(self, outputs: jax.Array, targets: jax.Array, likelihood: Any) -> jax.Array:
        return forward_loss(outputs, likelihood)

    @property
    def metrics(self) -> dict[str, Metric]:
        def weighted(logits: np.ndarray, labels: np.ndarray, weights: Any = 1.0) -> float:
            return metrics.accuracy(logits, labels, weights * self.weights(labels))

        own = {"weighted_accuracy": Metric(weighted, True)} if self.class_weights else {}
        return metrics.OF_CLASSES | own

    def default_metric(self, customary: str | None) -> str:
        return "weighted_accuracy" if self.class_weights else super().default_metric(customary)

    def reliability(self, summaries: np.ndarray, exact: np.ndarray) -> Any:
        return metrics.reliability(summaries, exact)

    def sharpness(self, summaries: np.ndarray, likelihood: np.ndarray, are_targets: bool) -> float:
        return float(fit_sharpness(summaries, likelihood, are_targets))

    def for_labels(self, labels: Any) -> Self:
        return replace(self, num_outputs=len(labels.classes.labels), classes=labels.classes)

    def from_earlier(self, stored: np.ndarray, earlier: Any) -> np.ndarray:
        """A class that is new since then is each row's least likely one."""
        columns = earlier.classes.encode(np.array(self.classes.labels, object))
        return np.c_[stored, stored.min(axis=1) - 1][:, columns]

    def heldout_columns(self) -> list[tuple[str, ...]]:
        return [(label, f"p_{label}") for label in self.classes.labels]

    def from_given(self, predictions: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Logits, from logits or probabilities."""
        predictions, shape = predictions.astype(np.float32), predictions.shape
        if len(shape) != 2 or shape[0] != len(targets) or shape[1] <= targets.max():
            raise InputError(
                f"{len(targets)} labels up to {targets.max()} need predictions of shape "
                f"({len(targets)}, {targets.max() + 1}), not {shape}."
            )
        # Fractions, which need not sum to 1 as one-against-all scores, or percentages.
        totals = predictions.sum(axis=1, keepdims=True)
        are_shares = predictions.max() <= 1.001 or np.allclose(totals, 100, atol=5)
        if predictions.min() >= 0 and are_shares:
            return np.log(np.maximum(predictions / np.maximum(totals, 1e-30), 1e-7))
        return np.where(np.isneginf(predictions), np.float32(-1e4), predictions)

    def levels(self, heldout: ArrayLike, targets: ArrayLike, gamma: float) -> jax.Array:
        return _levels(heldout, targets, checked_gamma(gamma))

    def estimate_noise(self, heldout: np.ndarray, targets: Targets) -> NoiseEstimate:
        return estimate_noise(
            heldout, targets.exact, model="transitions", where=targets.is_training
        )

    def disputed(self, noise: NoiseEstimate, targets: Targets) -> np.ndarray:
        """Those whose features point to another class."""
        return (targets.exact >= 0) & (np.asarray(noise.prior).argmax(axis=1) != targets.exact)

    def audit(
        self,
        heldout: np.ndarray,
        noise: NoiseEstimate,
        labels: Labels,
        targets: Targets,
        flagged: np.ndarray,
    ) -> Audit:
        return audit_classes(self.classes, heldout, noise, targets, flagged)

    def to_json(self) -> dict[str, Any]:
        return {"target": {"task": self.name, **asdict(self.classes)}}

    @classmethod
    def from_json(cls, description: Mapping[str, Any]) -> Self:
        target = description["target"]
        return cls(len(target["labels"]), (), Classes(target["labels"], target["label_type"]))

    def about_target(self) -> dict[str, Any]:
        return {"classes": asdict(self.classes)}

    @classmethod
    def describe(cls, target: Mapping[str, Any]) -> str:
        count = len(target["classes"]["labels"])
        return f"classification of {target['column']!r} into {count} classes"
