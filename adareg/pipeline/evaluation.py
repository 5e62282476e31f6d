"""Measures trained models on the validation rows and on a test set."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from adareg.batching import as_batcher, stored_arrays, take
from adareg.errors import InputError, counted
from adareg.io import Source
from adareg.io.streaming import fingerprint_of
from adareg.networks import Network, Variables, predict
from adareg.pipeline.comparison import compare
from adareg.pipeline.overlap import overlap_warnings
from adareg.pipeline.prepare import Dataset
from adareg.pipeline.shifts import shift_warnings
from adareg.pipeline.weighting import weights_in
from adareg.tasks import Targets, Task
from adareg.tasks.labels import usual_targets


@dataclass(frozen=True)
class Split:
    """Rows with a target that no model trained on: the `rows` of its `targets`."""

    name: str
    source: Source
    task: Task
    inputs: Any
    targets: Targets
    groups: np.ndarray  # Of those rows, as are the sample weights.
    weights: np.ndarray | None = None

    @classmethod
    def validation(cls, dataset: Dataset, rows: np.ndarray | None = None) -> Self:
        """By default, of all the validation rows."""
        rows = dataset.validation_rows if rows is None else rows
        targets = dataset.targets._replace(rows=rows, warnings=())
        groups = dataset.groups[targets.rows]
        inputs, weights = dataset.examples.inputs, take(dataset.examples.sample_weights, rows)
        return cls("validation", dataset.source, dataset.task, inputs, targets, groups, weights)

    @classmethod
    def test(
        cls,
        source: Source,
        dataset: Dataset,
        asked_for: str | None,
        progress: bool,
        needs_labels: bool = True,
    ) -> Self:
        """`asked_for` is the user's target, which training knows as `label` if it read rows.csv."""
        labels = dataset.labels
        names = [labels.column, asked_for, source.target]
        if labels.column == dataset.source.target:
            names.reverse()
        if labels.column not in dataset.source.table:  # The labels came from votes.
            names += usual_targets(source.table)
        column = next((name for name in names if name and name in source.table), labels.column)
        if not needs_labels and column not in source.table:
            targets = Targets(
                dataset.targets.encoded[:0], dataset.targets.exact[:0], labels.rows[:0]
            )
            inputs = dataset.domain.encode(source, None, progress)
            return cls("test", source, dataset.task, inputs, targets, targets.rows)
        targets = dataset.task.encode(labels.read_like(source.table, column))
        if needs_labels and not len(targets.rows):
            raise InputError(
                f"{source.name} has no row with a label of the training data in {column!r}. "
                "For data without labels, use `adareg predict`."
            )
        inputs = dataset.domain.encode(source, targets, progress)
        units = as_batcher(inputs).unit_of(np.arange(len(targets.encoded)))
        units = units if targets.owners is None else targets.owners
        owners = targets.spread(np.arange(len(source.table)))
        if left_out := len(np.setdiff1d(owners[units >= 0], owners[targets.rows])):
            warning = f"Left out {counted(left_out, 'test row')} without a known label."
            targets = targets._replace(warnings=(*targets.warnings, warning))
        split = cls("test", source, dataset.task, inputs, targets, units[targets.rows])
        if dataset.examples.sample_weights is not None:
            split = split._weighted_by(dataset.weight_column)
        if as_batcher(inputs).streams:
            split.fingerprint()  # Reads every example, so that none fails only after training.
        # These join the data set's warnings, which the user sees before anything trains.
        dataset.warnings.extend(
            overlap_warnings(source, np.unique(owners[split.targets.rows]), dataset)
        )
        dataset.warnings.extend(shift_warnings(source, split.targets, dataset))
        dataset.warnings.extend(f"{source.name}: {each}" for each in dataset.domain.remarks(source))
        return split

    @property
    def exact(self) -> np.ndarray:
        return self.targets.exact[self.targets.rows]

    def fingerprint(self) -> str:
        encoded, _, rows, *_ = self.targets
        return fingerprint_of([*stored_arrays(self.inputs), rows, encoded[rows]])

    def outputs(self, network: Network, variables: Variables) -> np.ndarray:
        encoded, _, rows, *_ = self.targets
        return predict(network, variables, self.inputs, rows, task=self.task, targets=encoded)

    def measure(self, outputs: np.ndarray) -> dict[str, float]:
        task, exact = self.task, self.exact
        return {name: task.measure(outputs, exact, name, self.weights) for name in task.metrics}

    def compare(
        self,
        chosen: np.ndarray,
        plain: np.ndarray,
        metric: str,
        candidates: int,
        tasks: tuple[Task, Task] | None = None,
    ) -> dict[str, Any]:
        """`tasks` are those of the two models, if they have been tuned."""
        sign, exact = 1 if self.task.metrics[metric].higher_is_better else -1, self.exact
        models = list(zip(tasks or [self.task] * 2, (chosen, plain), strict=True))

        def gain_on(rows: np.ndarray) -> float:
            known = exact[rows], metric, take(self.weights, rows)
            ours, theirs = (task.measure(each[rows], *known) for task, each in models)
            return sign * (ours - theirs)

        return {"split": self.name, **compare(gain_on, self.groups, candidates)}

    def _weighted_by(self, column: str | None) -> Self:
        """Without its rows of weight 0."""
        table, targets = self.source.table, self.targets
        if column is None or column not in table:
            warnings = *targets.warnings, "The test rows have no weights, so each counts alike."
            return replace(self, targets=targets._replace(warnings=warnings))
        owners = targets.spread(np.arange(len(table)))[targets.rows]
        weights = weights_in(table, column, owners)[owners]
        if not (counts := weights > 0).any():
            raise InputError(f"{table.name}: every weight in {column!r} is zero. Mend the column.")
        targets = targets._replace(rows=targets.rows[counts])
        return replace(self, targets=targets, groups=self.groups[counts], weights=weights[counts])
