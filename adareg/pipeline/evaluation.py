"""Measures trained models on the validation rows and on a test set."""

from dataclasses import dataclass, replace
from typing import Any, Self

import jax
import numpy as np
import pandas as pd

from adareg.data.opening import open_source
from adareg.data.tables import ReadOptions
from adareg.data.tables.wording import counted, listed
from adareg.data.targets import Classes
from adareg.errors import InputError
from adareg.files import fingerprint
from adareg.pipeline.comparison import compare
from adareg.pipeline.dataset import Dataset
from adareg.pipeline.labels import respelled, written_targets
from adareg.pipeline.model import encode_inputs
from adareg.training.network import take


@dataclass(frozen=True)
class Split:
    """Labelled rows that no model trained on."""

    name: str
    dataset: Dataset
    inputs: Any
    written: np.ndarray
    groups: np.ndarray
    warnings: list[str]

    @classmethod
    def validation(cls, dataset: Dataset) -> Self:
        rows = dataset.validation_rows
        inputs, written = take(dataset.examples.inputs, rows), dataset.labels.values[rows]
        return cls("validation", dataset, inputs, written, dataset.groups[rows], [])

    @classmethod
    def test(cls, data: Any, dataset: Dataset, options: ReadOptions, asked_for: Any) -> Self:
        """`asked_for` is the user's target, which training knows as `label` if it read rows.csv."""
        source = open_source(data, replace(options, kinds=None), name="test")
        labels, target = dataset.labels, dataset.target
        names = [labels.column, asked_for if isinstance(asked_for, str) else None, source.target]
        if labels.column == dataset.source.target:
            names.reverse()
        column = next((name for name in names if name and name in source.table), labels.column)
        written = written_targets(source.table, column, labels.task, labels.markers)
        warnings = []
        if isinstance(target, Classes):
            written = respelled(written, target.labels)
            if new := sorted(set(written) - {None, *target.labels}):
                warnings.append(f"The test set has classes that training lacks: {listed(new)}.")
            written[target.encode(written) < 0] = None
        rows = np.flatnonzero(~pd.isna(written))
        if not len(rows):
            raise InputError(
                f"{source.name} has no row with a label of the training data in {column!r}. "
                "For data without labels, use `adareg predict`."
            )
        if len(rows) < len(written):
            left_out = counted(len(written) - len(rows), "test row")
            warnings.append(f"Left out {left_out} without a known label.")
        inputs = take(encode_inputs(dataset.encoder, source), rows)
        return cls("test", dataset, inputs, written[rows], rows, warnings)

    def fingerprint(self) -> str:
        return fingerprint(
            [*jax.tree.leaves(self.inputs), self.dataset.target.encode(self.written)]
        )

    def measure(self, outputs: np.ndarray) -> dict[str, float]:
        metrics = self.dataset.task.metrics
        return {name: self.dataset.measure(outputs, self.written, name) for name in metrics}

    def compare(
        self, chosen: np.ndarray, plain: np.ndarray, metric: str, candidates: int
    ) -> dict[str, Any]:
        sign = 1 if self.dataset.task.metrics[metric].higher_is_better else -1

        def gain_on(rows: np.ndarray) -> float:
            ours, theirs = (
                self.dataset.measure(outputs[rows], self.written[rows], metric)
                for outputs in (chosen, plain)
            )
            return sign * (ours - theirs)

        return {"split": self.name, **compare(gain_on, self.groups, candidates)}
