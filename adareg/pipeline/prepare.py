"""Turns a source into examples: checked, split and encoded. An example's id is its row,
unless a row has several, as a sentence has tokens.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from adareg.config import Config
from adareg.domains import Domain, Family, Intake, fit_domain
from adareg.errors import InputError
from adareg.io import Source
from adareg.pipeline.labelling import Labelling
from adareg.pipeline.validation import validation_mask
from adareg.pipeline.weighting import read_weights, weight_warnings
from adareg.tasks import Labels, Targets, Task
from adareg.training import Examples


@dataclass(frozen=True)
class Dataset:
    source: Source
    labelling: Labelling
    family: Family
    task: Task
    domain: Domain
    columns: tuple[str, ...]  # Those of the table that the domain learns from.
    weight_column: str | None
    targets: Targets
    examples: Examples  # Of every row, with or without a target.
    groups: np.ndarray
    validation_rows: np.ndarray
    fingerprint: str
    fingerprint_with: Callable[[Targets], str]  # What it would be with other targets.
    keys_of: Callable[[Source], np.ndarray]  # Equal for its rows that are equal to the model.
    notes: list[str]
    warnings: list[str]

    @property
    def labels(self) -> Labels:
        return self.labelling.labels

    @property
    def rows(self) -> np.ndarray:
        """Those that have a target."""
        return self.targets.rows

    @property
    def training_rows(self) -> np.ndarray:
        return self.targets.training_rows

    @property
    def verified(self) -> np.ndarray:
        return self.targets.spread(self.labelling.verified)

    @property
    def maybe_random(self) -> np.ndarray:
        return self.targets.spread(self.labelling.maybe_random)

    def by_row(self) -> Self:
        """With a target and a group for each row of the data. Only `examples` keeps the tokens."""
        if (owners := self.targets.owners) is None:
            return self
        codes, _ = pd.factorize(self.labels.values)
        training, validation = (
            np.unique(owners[own]) for own in (self.training_rows, self.validation_rows)
        )
        targets = Targets(codes, codes, self.labels.rows, training_rows=training)
        groups = self.groups.max() + 1 + np.arange(len(codes))
        groups[owners] = self.groups
        return replace(self, targets=targets, groups=groups, validation_rows=validation)

    def on_every_row(self) -> Self:
        """With the same encoding, and no row set aside."""
        rows = np.union1d(self.training_rows, self.validation_rows)
        targets = self.targets._replace(training_rows=rows)
        return replace(self, targets=targets, validation_rows=self.validation_rows[:0])


def prepare(
    source: Source,
    labelling: Labelling,
    task_type: type[Task],
    domain_type: type[Domain],
    family: Family,
    config: Config,
    validate: bool,
) -> Dataset:
    """Without `validate`, only rows that the user names are set aside.

    A row of weight 0 is scored, but is neither a training nor a validation row.
    """
    labels, notes = labelling.labels, labelling.notes
    warnings = [*labels.warnings, *labels.check()]
    weights = read_weights(labels, task_type, config.columns)
    counts = slice(None) if weights is None else weights[labels.rows] > 0
    rows = labels.rows[counts]

    intake = Intake(source, labels, family, config)
    columns, on_columns = domain_type.choose_columns(intake)
    intake = intake._replace(columns=tuple(columns))
    groups, on_groups = domain_type.groups(intake)
    time = None if domain_type.is_sequential else config.columns.time
    aside = validation_mask(
        source.table, labelling, groups, time, config, validate, warnings, counts
    )
    if domain_type.is_sequential and np.isin(groups[rows[aside]], groups[rows[~aside]]).any():
        raise InputError("`validation` holds part of a sequence. Give whole sequences.")

    task = task_type.fit(labels, rows[~aside], config)
    targets = task.encode(labels)
    targets = targets._replace(training_rows=targets.examples_in(rows[~aside]))
    domain, inputs, on_inputs = fit_domain(domain_type, intake, task, targets)
    if len(unknown := np.setdiff1d(config.training.watch, labels.rows)):
        raise InputError(f"{source.name} has no row {unknown[0]} with a label. Check `watch`.")
    if weights is not None:
        warnings += weight_warnings(weights[rows[~aside]])
    notes = [*notes, *source.table.notes, *on_columns, *on_groups, *domain.notes(intake)]
    return Dataset(
        source=source,
        labelling=labelling,
        family=family,
        task=task,
        domain=domain,
        columns=intake.columns,
        weight_column=config.columns.weight,
        targets=targets,
        examples=_examples(inputs, task, targets, weights),
        groups=targets.spread(groups),
        validation_rows=targets.examples_in(rows[aside]),
        fingerprint=domain.fingerprint(intake, targets),
        fingerprint_with=partial(domain.fingerprint, intake),
        keys_of=lambda other: domain_type.keys(intake._replace(source=other)),
        notes=[*notes, *task.notes(labels), *on_inputs],
        warnings=[*warnings, *task.warnings(targets, config), *domain.warnings(intake)],
    )


def _examples(inputs: Any, task: Task, targets: Targets, by_row: np.ndarray | None) -> Examples:
    """Weights average 1 in training, so that their unit changes neither levels nor penalties."""
    of_classes = task.weights(targets.encoded)
    if by_row is None:
        return Examples(inputs, targets.encoded, of_classes)
    given = targets.spread(by_row)
    both = given if of_classes is None else given * of_classes
    scaled = (each / each[targets.training_rows].mean() for each in (both, given))
    return Examples(inputs, targets.encoded, *scaled)
