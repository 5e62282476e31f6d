"""Multi-label classification: a logit and a binary cross-entropy for each label."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.typing import ArrayLike
from scipy.special import expit, logit

from adareg.config import Config
from adareg.errors import InputError, listed
from adareg.io import Table
from adareg.losses import adaflood, as_float, classification_levels, forward_loss, kl_consistency
from adareg.losses.arguments import checked_gamma
from adareg.noise import Annotations, NoiseEstimate, fit_sharpness
from adareg.noise.arguments import check_size
from adareg.noise.sets import set_noise
from adareg.programs import BoundedJit
from adareg.tasks.base import Audit, Metric, Predictions, Targets, Task
from adareg.tasks.classes import Classes
from adareg.tasks.labels import Labels
from adareg.tasks.lists import objects, rare_warnings
from adareg.tasks.multilabel import metrics
from adareg.tasks.multilabel.audit import audit_sets, written
from adareg.tasks.multilabel.labels import LabelSets


@dataclass(frozen=True)
class MultiLabel(Task):
    """Its losses are `(batch, labels)`, so that each label has a flood level of its own."""

    num_outputs: int
    classes: Classes = field(compare=False)
    threshold: float | None = field(default=None, compare=False)  # See `tuned`.

    name = "multilabel"
    label_type = LabelSets
    takes_votes = takes_weights = gains_from_mixup = True
    estimator_type = "multilabel"
    finding = "rows lack a label or have one too many"
    fault = "a label of it is missing or spurious"
    assumption = "a label is missed or added at the same rate whatever an example looks like"

    @classmethod
    def fit(cls, labels: Any, rows: np.ndarray, config: Config) -> Self:
        if config.columns.class_weight:
            raise InputError("A row has several labels here. Leave out --class-weight.")
        if votes := labels.annotations and labels.annotations.votes:
            check_size(len(votes.rows), len(labels.classes.labels))
        return cls(len(labels.classes.labels), labels.classes)

    def encode(self, labels: Any) -> Targets:
        exact, new = self.indicators(labels.values), set(labels.every_item) - {*self.classes.labels}
        warning = f"The test set has labels that training lacks: {listed(sorted(new))}."
        annotations = labels.annotations and labels.annotations.mapped(self.indicators)
        encoded = np.maximum(exact, 0).astype(np.float32)
        return Targets(encoded, exact, labels.rows, (warning,) * bool(new), annotations=annotations)

    def indicators(self, labels: np.ndarray) -> np.ndarray:
        """A 0 or a 1 for each class, or -1 throughout for a row without labels."""
        items, lengths = LabelSets.items_of(labels)
        rows, columns = np.repeat(np.arange(len(labels)), lengths), self.classes.encode(items)
        matrix = np.zeros((len(labels), self.num_outputs), np.int8)
        matrix[rows[columns >= 0], columns[columns >= 0]] = 1
        matrix[np.equal(labels, None)] = -1  # type: ignore[call-overload]
        return matrix

    def decode(self, summaries: np.ndarray) -> Predictions:
        chosen, names = summaries > self.least_logit, self.classes.values
        values = objects([names[row].tolist() for row in chosen])
        cells = written(self.classes, chosen)
        return Predictions(values, expit(summaries.astype(float)), {"prediction": cells})

    def strata(self, targets: np.ndarray) -> np.ndarray:
        """Each row's rarest label."""
        return np.where(targets.any(1), (targets / (targets.sum(0) + 1)).argmax(1), -1)

    def warnings(self, targets: Targets, config: Config) -> list[str]:
        return rare_warnings(self.classes.labels, targets.encoded[targets.training_rows].sum(0))

    def loss(self, outputs: jax.Array, targets: jax.Array) -> jax.Array:
        return optax.sigmoid_binary_cross_entropy(as_float(outputs), targets)

    def divergence(self, a: jax.Array, b: jax.Array) -> jax.Array:
        return kl_consistency(_as_classes(a), _as_classes(b)).mean(-1)

    def flooded(self, losses: jax.Array, levels: jax.Array, where: Any) -> jax.Array:
        return adaflood(losses, jnp.broadcast_to(levels.reshape(len(levels), -1), losses.shape))

    def forward_loss(self, outputs: jax.Array, targets: jax.Array, likelihood: Any) -> jax.Array:
        return forward_loss(_as_classes(outputs), likelihood)

    @property
    def metrics(self) -> Mapping[str, Metric]:
        return {
            name: Metric(partial(metrics.measure_sets, name, self.threshold), name != "nll")
            for name in metrics.NAMES
        }

    def tuned(self, summaries: np.ndarray, exact: np.ndarray, weights: Any) -> Self:
        """With the probability above which a label is predicted."""
        return replace(self, threshold=metrics.best_threshold(summaries, exact, weights))

    @property
    def least_logit(self) -> float:
        return float(logit(self.threshold or 0.5))

    def sharpness(self, summaries: np.ndarray, likelihood: np.ndarray, are_targets: bool) -> float:
        likelihood = np.stack([1 - likelihood, likelihood], -1) if are_targets else likelihood
        logits = np.c_[np.zeros(summaries.size), summaries.ravel()]
        return float(fit_sharpness(logits, likelihood.reshape(-1, 2), are_targets))

    def for_labels(self, labels: Any) -> Self:
        return replace(self, num_outputs=len(labels.classes.labels), classes=labels.classes)

    def from_earlier(self, stored: np.ndarray, earlier: Any) -> np.ndarray:
        """A label that is new since then is each row's least likely one."""
        columns = earlier.classes.encode(np.array(self.classes.labels, object))
        return np.c_[stored, stored.min(axis=1)][:, columns]

    def heldout_columns(self) -> list[tuple[str, ...]]:
        return [(label, f"p_{label}") for label in self.classes.labels]

    def from_given(self, predictions: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Logits, from logits or probabilities."""
        if predictions.min() >= 0 and predictions.max() <= 1.001:
            predictions = logit(predictions.clip(1e-6, 1 - 1e-6))
        return predictions.astype(np.float32)

    def levels(self, heldout: ArrayLike, targets: ArrayLike, gamma: float) -> jax.Array:
        return _levels(heldout, targets, checked_gamma(gamma))

    def estimate_noise(self, heldout: np.ndarray, targets: Targets) -> NoiseEstimate:
        return self.estimate_from_annotations(heldout, targets, None)

    def estimate_from_annotations(
        self, heldout: np.ndarray, targets: Targets, features: np.ndarray | None
    ) -> NoiseEstimate:
        unverified = np.full_like(targets.exact, -1), np.zeros(len(heldout), bool)
        given = targets.annotations or Annotations(targets.exact, *unverified)
        return set_noise(heldout, given, targets.is_training, features)

    def disputed(self, noise: NoiseEstimate, targets: Targets) -> np.ndarray:
        return super().disputed(noise, targets) & ((noise.prior > 0.5) != targets.exact).any(1)

    def audit(
        self,
        heldout: np.ndarray,
        noise: NoiseEstimate,
        labels: Labels,
        targets: Targets,
        flagged: np.ndarray,
    ) -> Audit:
        return audit_sets(self.classes, heldout, noise, labels.values, targets, flagged)

    def to_json(self) -> dict[str, Any]:
        return {"target": {"task": self.name, "threshold": self.threshold, **asdict(self.classes)}}

    @classmethod
    def from_json(cls, description: Mapping[str, Any]) -> Self:
        target = description["target"]
        classes = Classes(target["labels"], target["label_type"])
        return cls(len(classes.labels), classes, target["threshold"])

    def about_target(self) -> dict[str, Any]:
        return {"classes": asdict(self.classes)}

    @classmethod
    def describe(cls, target: Mapping[str, Any]) -> str:
        return f"any of {len(target['classes']['labels']):,} labels in {target['column']!r}"

    @classmethod
    def stored_labels(cls, table: Table, target: Mapping[str, Any]) -> Labels:
        names = target["classes"]["labels"]
        labels = LabelSets.of_data(table, target["column"], target["unlabelled"], names)
        return labels.in_spelling_of(names)


@BoundedJit
def _levels(heldout: ArrayLike, targets: ArrayLike, gamma: ArrayLike) -> jax.Array:
    return classification_levels(_as_classes(heldout), jnp.asarray(targets, int), gamma)


def _as_classes(logits: ArrayLike) -> jax.Array:
    """Each label is a choice between two classes: false and true."""
    logits = as_float(logits)
    return jnp.stack([jnp.zeros_like(logits), logits], -1)
