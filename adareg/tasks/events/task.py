"""The task of predicting the next event.

A target is a standardised log gap and a mark, which is -1 if unknown. The loss is on that scale, so
training does not depend on the unit of time. The metrics are in the user's unit.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from adareg.config import ColumnOptions, Config
from adareg.errors import InputError, counted
from adareg.io import Source, Table, find_column
from adareg.losses import adaflood, as_float, kl_consistency, zero_padding
from adareg.losses.mixtures import density_levels, mixture_consistency
from adareg.noise import NoiseEstimate
from adareg.tasks.base import Audit, Metric, Predictions, Targets, Task
from adareg.tasks.classes import Classes, ClassLabels
from adareg.tasks.events.anomalies import audit_events, estimate_anomalies
from adareg.tasks.events.gaps import capped_mean_gaps, median_gaps
from adareg.tasks.events.labels import Gaps, event_columns, read_event_labels
from adareg.tasks.events.outputs import (
    MIXTURE,
    Summary,
    log_densities,
    log_marks_of,
    mixture_of,
    of_given,
    rescaled,
    thirds,
)
from adareg.tasks.events.timeline import Timeline
from adareg.tasks.labels import Labels
from adareg.tasks.spellings import respelled

MAX_KEPT_MARKS = 256  # With more, a probability for every mark and event would fill the memory.


@dataclass(frozen=True)
class Events(Task):
    num_marks: int  # 0 for events without marks.
    timeline: Timeline = field(compare=False)
    marks: Classes | None = field(default=None, compare=False)
    level_rule: str = "unit-free"

    name, domains = "events", ("events",)
    default_method = "all"
    unsuited_methods = ("posterior",)
    lowest_loss = -np.inf
    finding = "events look out of place"
    fault = "its gap or mark is unrelated to the events before it"
    assumption = "such events stand out from those that are merely hard to foresee"

    @property
    def num_outputs(self) -> int:  # type: ignore[override]
        return MIXTURE + self.num_marks

    @classmethod
    def read(cls, source: Source, target: str | None, options: ColumnOptions) -> Labels:
        return read_event_labels(source, target, options)

    @classmethod
    def fit(cls, labels: Any, rows: np.ndarray, config: Config) -> Self:
        if config.columns.class_weight:
            raise InputError("Events cannot be weighted by class. Leave out --class-weight.")
        marks, mark = (labels.classes, labels.column) if labels.are_cells else (None, None)
        columns = *event_columns(labels.table, config.columns), mark
        length = labels.log.stretch_length(config.model.max_length)
        timeline = Timeline.fit(labels.table, labels.log.gaps[rows], *columns, length)
        rule = config.methods.event_levels or "unit-free"
        return cls(len(marks.labels) if marks else 0, timeline, marks, rule)

    def encode(self, labels: Any) -> Targets:
        is_training = labels.log is not None
        log = labels.log if is_training else self.timeline.read(labels.table)
        if not len(rows := log.scored):
            raise InputError(
                f"{labels.table.name} has no sequence of two events. Give longer ones."
            )
        numbers = self.marks.encode(labels.values) if self.marks else np.full(len(log.gaps), -1)
        targets, warnings = self.timeline.targets(log, numbers), []
        if self.marks and not is_training and (unknown := int((numbers[rows] < 0).sum())):
            warnings.append(
                f"The mark is missing or new in {counted(unknown, 'test event')}. "
                "They count as missed in the accuracy, and by their time alone in the NLL."
            )
        return Targets(targets, targets, rows, tuple(warnings))

    def decode(self, summaries: np.ndarray) -> Predictions:
        gaps = {"median_gap": self.median_gaps(summaries), "mean_gap": self.mean_gaps(summaries)}
        if self.marks is None:
            return Predictions(gaps["median_gap"], None, gaps)
        *_, likeliest, log_marks = Summary.of(summaries)
        probabilities = np.exp(log_marks.astype(float)) if log_marks.size else None
        return Predictions(self.marks.values[likeliest.astype(int)], probabilities, gaps)

    def read_marks(self, table: Table) -> np.ndarray:
        """Of new events, with -1 for a mark that is missing or that training never saw."""
        if self.marks is None or self.timeline.mark is None:
            return np.full(len(table), -1)
        written = ClassLabels.parse(table, find_column(table, self.timeline.mark))
        return self.marks.encode(respelled(written, self.marks.labels))

    def remarks(self, table: Table) -> list[str]:
        unknown = int((self.read_marks(table) < 0).sum()) if self.marks else 0
        return [f"The mark is missing or new in {counted(unknown, 'event')}."] * bool(unknown)

    def flooded(self, losses: jax.Array, levels: jax.Array, where: Any) -> jax.Array:
        """The paper's rule reflects all of a sequence's losses if their sum is low, or none."""
        if self.level_rule == "unit-free":
            return adaflood(losses, levels)
        excess = zero_padding(losses - levels, where).sum(axis=1, keepdims=True)
        return jnp.where(excess < 0, 2 * levels - losses, losses)

    @property
    def metrics(self) -> dict[str, Metric]:
        metrics = {"nll": self._nll, "time_nll": self._time_nll, "rmse": self._rmse}
        of_times = {name: Metric(each) for name, each in (metrics | {"mae": self._mae}).items()}
        if not self.num_marks:
            return of_times
        return of_times | {"accuracy": Metric(_accuracy, higher_is_better=True)}

    def loss(self, outputs: jax.Array, targets: jax.Array) -> jax.Array:
        log_given = of_given(log_marks_of(outputs), targets)
        return -mixture_of(outputs).log_density(targets[..., 0]) - log_given

    def divergence(self, a: jax.Array, b: jax.Array) -> jax.Array:
        of_times = mixture_consistency(mixture_of(a), mixture_of(b))
        return of_times + kl_consistency(log_marks_of(a), log_marks_of(b))

    def summarise(self, outputs: jax.Array, targets: jax.Array | None) -> jax.Array:
        log_marks = log_marks_of(outputs)
        likeliest = log_marks.argmax(axis=-1).astype(jnp.float32)
        log_given = jnp.zeros_like(likeliest) if targets is None else of_given(log_marks, targets)
        parts = [*mixture_of(outputs), log_given[..., None], likeliest[..., None]]
        if targets is None and 0 < self.num_marks <= MAX_KEPT_MARKS:
            parts.append(log_marks)
        return jnp.concatenate(parts, axis=-1)

    def levels(self, heldout: ArrayLike, targets: ArrayLike, gamma: float) -> jax.Array:
        summary, gaps = Summary.of(as_float(heldout)), as_float(targets)[..., 0]
        of_marks = -jnp.logaddexp(jnp.log1p(-gamma) + summary.log_given, jnp.log(gamma))
        if self.level_rule == "unit-free":
            return of_marks + density_levels(summary.mixture, gaps, gamma)
        offsets = self._log_jacobians(gaps)
        return of_marks + (1 - gamma) * (offsets - summary.mixture.log_density(gaps)) - offsets

    def to_stored(self, summaries: np.ndarray) -> np.ndarray:
        """Summaries whose mixtures describe the log gap itself, whatever the training rows were."""
        return rescaled(summaries, self.timeline.centre, self.timeline.spread)

    def from_stored(self, stored: np.ndarray) -> np.ndarray:
        centre, spread = self.timeline.centre, self.timeline.spread
        return rescaled(stored, -centre / spread, 1 / spread)

    def heldout_columns(self) -> list[tuple[str, ...]]:
        raise InputError("For events, --heldout takes only an earlier run. Give its folder.")

    def estimate_noise(self, heldout: np.ndarray, targets: Targets) -> NoiseEstimate:
        return estimate_anomalies(heldout, targets, self.num_marks)

    def audit(
        self,
        heldout: np.ndarray,
        noise: NoiseEstimate,
        labels: Any,
        targets: Targets,
        flagged: np.ndarray,
    ) -> Audit:
        expected = self.median_gaps(heldout)
        return audit_events(heldout, targets, self.marks, labels.log.gaps, expected)

    def to_json(self) -> dict[str, Any]:
        target = {"task": self.name, "marks": self.marks and asdict(self.marks)}
        return {"target": target, "events": asdict(self.timeline)}

    @classmethod
    def from_json(cls, description: Mapping[str, Any]) -> Self:
        marks = description["target"]["marks"] and Classes(**description["target"]["marks"])
        return cls(len(marks.labels) if marks else 0, Timeline(**description["events"]), marks)

    def about_target(self) -> dict[str, Any]:
        return {"classes": asdict(self.marks)} if self.marks else {}

    @classmethod
    def describe(cls, target: Mapping[str, Any]) -> str:
        if "classes" not in target:
            return "events without marks"
        return f"events with {len(target['classes']['labels']):,} marks"

    @classmethod
    def stored_labels(cls, table: Table, target: Mapping[str, Any]) -> Labels:
        kind = ClassLabels if "classes" in target else Gaps
        return kind.of(table, target["column"], target["unlabelled"]).as_in(target)

    def median_gaps(self, kept: np.ndarray) -> np.ndarray:
        return median_gaps(*self._over_log_gaps(kept))

    def mean_gaps(self, kept: np.ndarray) -> np.ndarray:
        return capped_mean_gaps(*self._over_log_gaps(kept), self.timeline.longest)

    def _over_log_gaps(self, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        log_weights, means, log_scales = thirds(self.to_stored(kept[:, :MIXTURE].astype(float)))
        return np.exp(log_weights), means, np.exp(log_scales)

    def _log_gaps(self, standardised: Any) -> Any:
        return self.timeline.centre + self.timeline.spread * standardised

    def _log_jacobians(self, standardised: Any) -> Any:
        """What the change of variables adds to a gap's negative log-likelihood."""
        return self._log_gaps(standardised) + float(np.log(self.timeline.spread))

    def _time_nll(self, kept: np.ndarray, targets: np.ndarray) -> float:
        offsets = self._log_jacobians(targets[:, 0].astype(float))
        return float(np.mean(offsets - log_densities(kept, targets)))

    def _nll(self, kept: np.ndarray, targets: np.ndarray) -> float:
        return self._time_nll(kept, targets) - float(Summary.of(kept).log_given.mean(dtype=float))

    def _rmse(self, kept: np.ndarray, targets: np.ndarray) -> float:
        errors = self.mean_gaps(kept) - np.exp(self._log_gaps(targets[:, 0].astype(float)))
        return float(np.sqrt(np.mean(np.square(errors))))

    def _mae(self, kept: np.ndarray, targets: np.ndarray) -> float:
        errors = self.median_gaps(kept) - np.exp(self._log_gaps(targets[:, 0].astype(float)))
        return float(np.mean(np.abs(errors)))


def _accuracy(kept: np.ndarray, targets: np.ndarray) -> float:
    """An unknown mark counts as missed."""
    return float(np.mean(Summary.of(kept).likeliest == targets[:, 1]))
