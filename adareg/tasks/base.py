"""What a task is: everything that depends on what is predicted."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import jax
import numpy as np
import pandas as pd
from jax.typing import ArrayLike

from adareg.config import ColumnOptions, Config
from adareg.errors import InputError
from adareg.io import Source, Table
from adareg.losses import adaflood
from adareg.noise import NoiseEstimate, estimate_from
from adareg.splits import quantile_bins
from adareg.tasks.labels import Labels, find_target

FLAG_ABOVE = 0.5  # A row is flagged if its label is more likely wrong than right.
DISPUTED_ABOVE = 0.1
WEAK_SKILL = 0.2  # The share of a constant prediction's loss that the folds save.


class Metric(NamedTuple):
    measure: Callable[..., float]  # Of summaries, encoded targets, and any sample weights.
    higher_is_better: bool = False

    def weighted(self, summaries: np.ndarray, targets: np.ndarray, weights: Any) -> float:
        """Only the metrics of a task that `takes_weights` are ever given any."""
        return self.measure(summaries, targets, *(() if weights is None else (weights,)))


class Targets(NamedTuple):
    """The first two have an entry for every example. That is a row, unless there are `owners`."""

    encoded: np.ndarray  # As the network learns them, with 0 for none.
    exact: np.ndarray  # As `Task.measure` takes them, before any scaling.
    rows: np.ndarray  # Those that have a target.
    warnings: tuple[str, ...] = ()
    training_rows: Any = None
    annotations: Any = None  # Encoded likewise, if the task's noise model takes them.
    owners: Any = None  # The row of each example, if a row has several, as a sentence has tokens.

    @property
    def is_training(self) -> np.ndarray:
        return np.isin(np.arange(len(self.encoded)), self.training_rows)

    def spread(self, by_row: np.ndarray) -> np.ndarray:
        """Each example's value, from its row's."""
        return by_row if self.owners is None else by_row[self.owners]

    def examples_in(self, rows: np.ndarray) -> np.ndarray:
        return rows if self.owners is None else np.flatnonzero(np.isin(self.owners, rows))


class Predictions(NamedTuple):
    values: np.ndarray
    probabilities: np.ndarray | None = None
    columns: Mapping[str, np.ndarray] = {}  # For `adareg predict`, beside or for `prediction`.


@dataclass(frozen=True)
class Audit:
    """A task's account of the rows. `given`, `suggested` and `columns` go into rows.csv."""

    given: Any
    suggested: Any
    difficulty: np.ndarray  # Of each row with a target.
    difficulty_name: str = "Held-out loss"
    columns: Mapping[str, Any] = field(default_factory=dict)
    summary: Mapping[str, Any] = field(default_factory=dict)  # For metrics.json.
    warnings: tuple[str, ...] = ()
    predicted_values: np.ndarray | None = None  # If they can be plotted against the given ones.
    alternative: Any = None  # What each label would be if it were wrong, if not `suggested`.
    consensus: Any = None  # The best guess for each row.
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # By the name of their file.


class Task(ABC):
    """A frozen dataclass. Equal tasks share compiled code, so fields that no compiled code reads,
    such as class names and scales, take no part in equality.
    """

    name: ClassVar[str]
    label_type: ClassVar[type[Labels]] = Labels
    domains: ClassVar[tuple[str, ...]] = ()  # If it works only on its own kinds of input.
    default_method: ClassVar[str] = "posterior"
    unsuited_methods: ClassVar[tuple[str, ...]] = ()
    redundant_methods: ClassVar[tuple[str, ...]] = ()  # `all` skips them.
    takes_votes: ClassVar[bool] = False
    takes_weights: ClassVar[bool] = False
    gains_from_mixup: ClassVar[bool] = False
    lowest_loss: ClassVar[float] = 0.0
    estimator_type: ClassVar[str | None] = None  # The scikit-learn models that can be auxiliaries.
    finding: ClassVar[str] = "labels look wrong"
    fault: ClassVar[str] = "its label is wrong"
    assumption: ClassVar[str] = "wrong values stand out from the honest errors of a prediction"

    num_outputs: int

    # From the user's labels to targets, and from outputs back.

    @classmethod
    def read(cls, source: Source, target: str | None, options: ColumnOptions) -> Labels:
        return cls.label_type.read(source, find_target(source, target), options)

    @classmethod
    @abstractmethod
    def fit(cls, labels: Labels, rows: np.ndarray, config: Config) -> Self:
        """Learns any scales from these training rows."""

    @abstractmethod
    def encode(self, labels: Labels) -> Targets: ...

    @abstractmethod
    def decode(self, summaries: np.ndarray) -> Predictions: ...

    def decode_rows(self, summaries: np.ndarray, table: Table) -> Predictions:
        """For this table's rows, from their examples' summaries."""
        return self.decode(summaries)

    def weights(self, targets: np.ndarray) -> np.ndarray | None:
        return None

    def strata(self, targets: np.ndarray) -> np.ndarray:
        return quantile_bins(targets)

    def warnings(self, targets: Targets, config: Config) -> list[str]:
        """About the targets to train on."""
        return []

    def notes(self, labels: Labels) -> list[str]:
        """On how they were read."""
        return []

    def remarks(self, table: Table) -> list[str]:
        """Warnings about rows to predict."""
        return []

    # Inside the compiled step.

    @abstractmethod
    def loss(self, outputs: jax.Array, targets: jax.Array) -> jax.Array:
        """One loss per example."""

    @abstractmethod
    def divergence(self, a: jax.Array, b: jax.Array) -> jax.Array:
        """How far the outputs `b` are from `a`, per example."""

    def summarise(self, outputs: jax.Array, targets: jax.Array | None) -> jax.Array:
        """What is kept of a network's outputs, for the metrics, the levels and the audit."""
        return outputs

    def flooded(self, losses: jax.Array, levels: jax.Array, where: Any) -> jax.Array:
        return adaflood(losses, levels)

    def forward_loss(self, outputs: jax.Array, targets: jax.Array, likelihood: Any) -> jax.Array:
        """Judges outputs that describe the truth by targets that may be wrong."""
        return likelihood * self.loss(outputs, targets)

    # Measuring.

    @property
    @abstractmethod
    def metrics(self) -> Mapping[str, Metric]:
        """The first is the default."""

    def measure(
        self, summaries: np.ndarray, exact: np.ndarray, metric: str, weights: Any = None
    ) -> float:
        """In the user's units."""
        return self.metrics[metric].weighted(summaries, exact, weights)

    def default_metric(self, customary: str | None) -> str:
        """`customary` is that of a published data set."""
        return customary if customary and customary in self.metrics else next(iter(self.metrics))

    def tuned(self, summaries: np.ndarray, exact: np.ndarray, weights: Any) -> Self:
        """With any rule for deciding that suits a model with these validation outputs."""
        return self

    def reliability(self, summaries: np.ndarray, exact: np.ndarray) -> Any:
        """Confidence against accuracy, if the outputs are probabilities."""
        return None

    def sharpness(self, summaries: np.ndarray, likelihood: np.ndarray, are_targets: bool) -> float:
        """The factor on the outputs that calibrates them for the truth. See `fit_sharpness`."""
        return 1.0

    # Held-out predictions, and what follows from them.

    def for_folds(self) -> "Task":
        return self

    @property
    def wild_error(self) -> float:
        """For quantities, the size beyond which an error must not drag the folds along."""
        return 1.0

    def to_stored(self, summaries: np.ndarray) -> np.ndarray:
        """Held-out summaries in a form that does not depend on which rows trained."""
        return summaries

    def from_stored(self, stored: np.ndarray) -> np.ndarray:
        return stored

    def for_labels(self, labels: Labels) -> Self:
        """The task as it would be with other labels on the same rows."""
        return self

    def from_earlier(self, stored: np.ndarray, earlier: Any) -> np.ndarray:
        """Stored predictions that were made for such a task."""
        return stored

    def heldout_columns(self) -> list[tuple[str, ...]]:
        """For the user's own held-out predictions, the names that each column may have."""
        return [("prediction",)]

    def from_given(self, predictions: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The user's own held-out predictions, in the stored form."""
        if predictions.size != targets.size or len(predictions) != len(targets):
            raise InputError(
                f"Targets of shape {targets.shape} need predictions of that shape, "
                f"not {predictions.shape}."
            )
        return predictions.reshape(targets.shape)

    @abstractmethod
    def levels(self, heldout: ArrayLike, targets: ArrayLike, gamma: float) -> jax.Array:
        """One flood level per example, on the scale of `loss`."""

    @abstractmethod
    def estimate_noise(self, heldout: np.ndarray, targets: Targets) -> NoiseEstimate:
        """Scores every row by a noise model that is fitted to the training rows."""

    def estimate_from_annotations(
        self, heldout: np.ndarray, targets: Targets, features: np.ndarray | None
    ) -> NoiseEstimate:
        """The same, for `targets` that have votes or verified rows."""
        heldout = heldout.reshape(-1) if self.num_outputs == 1 else heldout
        return estimate_from(heldout, targets.annotations, targets.is_training, features)

    def disputed(self, noise: NoiseEstimate, targets: Targets) -> np.ndarray:
        """The rows that thorough flags add to those that are more likely wrong than right."""
        return np.asarray(noise.score) > DISPUTED_ABOVE

    def in_units(self, errors: np.ndarray) -> np.ndarray:
        """Differences between encoded targets, in the user's units."""
        return errors

    @abstractmethod
    def audit(
        self,
        heldout: np.ndarray,
        noise: NoiseEstimate,
        labels: Labels,
        targets: Targets,
        flagged: np.ndarray,
    ) -> Audit: ...

    # Storage. `target` is the entry of that name in metrics.json, which an audit has too.

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """Entries of model.json, of which "target" holds the task's name as "task"."""

    @classmethod
    @abstractmethod
    def from_json(cls, description: Mapping[str, Any]) -> Self: ...

    def about_target(self) -> dict[str, Any]:
        return {}

    @classmethod
    def describe(cls, target: Mapping[str, Any]) -> str:
        return f"{cls.name} on {target['column']!r}"

    @classmethod
    def stored_labels(cls, table: Table, target: Mapping[str, Any]) -> Labels:
        return cls.label_type.of(table, target["column"], target["unlabelled"]).as_in(target)


def only(values: np.ndarray, rows: np.ndarray) -> pd.Series:
    """Blanks the other rows, without turning whole numbers into floats."""
    if len(rows) == len(values):
        return pd.Series(values)
    kept = pd.Series(values[rows], rows)
    return (kept if values.dtype.kind == "f" else kept.convert_dtypes()).reindex(range(len(values)))


def skill_warnings(skill: float, noise: NoiseEstimate) -> tuple[str, ...]:
    # Many wrong labels also make the loss high, and are then the finding, not a weakness.
    has_evidence = noise.annotators is not None or np.any(noise.sampled)
    if has_evidence or skill >= WEAK_SKILL * max(1 - 2 * float(noise.share), 1 / 4):
        return ()
    return (
        "The features predict the labels poorly, so wrong labels are hard to tell from difficult "
        "rows. Take the scores and the estimated share as rough. If the labels are outcomes of "
        "chance, the share is too high, and --method plain gives truer probabilities.",
    )
