"""Gets a run's held-out predictions: from folds, from an earlier run, or from the user."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from adareg.data.splits import assign_folds, strata_of
from adareg.data.tables import Table, read_table, table_from_frame
from adareg.data.tables.wording import listed
from adareg.data.targets import Classes, Quantity
from adareg.errors import InputError
from adareg.heldout import HeldOut
from adareg.heldout.auxiliaries import out_of_fold
from adareg.pipeline.corrections import row_numbers
from adareg.pipeline.dataset import Dataset
from adareg.pipeline.folder import HELDOUT, locate
from adareg.pipeline.recipe import Recipe
from adareg.pipeline.settings import Settings
from adareg.tasks import Events, Regression
from adareg.training import Checkpoints


def train_folds(
    dataset: Dataset, recipe: Recipe, settings: Settings, checkpoints: Checkpoints | None
) -> HeldOut:
    """Scores every row, but learns only from training rows, so that validation stays fair."""
    rows, groups, task = dataset.rows, dataset.groups, dataset.task
    strata = strata_of(dataset.examples.targets[rows], task.name == "classification")
    num_folds = max(min(settings.folds, len(np.unique(groups[rows]))), 2)
    fold_of_group = np.zeros(groups.max() + 1, np.int32)  # Also places rows without a label.
    fold_of_group[groups[rows]] = assign_folds(num_folds, strata, groups[rows], settings.seed + 1)
    folds = fold_of_group[groups]
    if task.name == "regression":
        task = Regression(huber_beyond=1.0)  # Wild targets must not drag their neighbours along.
    outputs = out_of_fold(
        replace(recipe.trainer, task=task),
        dataset.examples,
        folds,
        groups,
        replace(recipe.schedule, metric=None),
        settings.seed,
        learn_from=dataset.training_rows,
        stop_on=dataset.validation_rows,
        start=recipe.start,
        retrain=settings.retrain,
        checkpoints=checkpoints,
        title=f"held-out folds ({num_folds})" if settings.progress else None,
    )
    if isinstance(dataset.target, Quantity):
        outputs = dataset.target.decode(outputs)
    if isinstance(task, Events):
        outputs = task.to_users_unit(outputs)
    return HeldOut(
        outputs, np.arange(len(folds), dtype=np.int32), folds, task.name, dataset.fingerprint
    )


def as_outputs(heldout: HeldOut, dataset: Dataset) -> np.ndarray:
    """On the network's scale, with a row for every row of the data."""
    if isinstance(dataset.task, Events):
        return dataset.task.from_users_unit(heldout.predictions)
    outputs = np.zeros((len(dataset.groups), dataset.task.num_outputs), np.float32)
    if isinstance(dataset.target, Quantity):
        outputs[heldout.ids, 0] = dataset.target.encode(heldout.predictions.reshape(-1))
    else:
        outputs[heldout.ids] = heldout.predictions
    return outputs


def given_heldout(given: Any, dataset: Dataset) -> HeldOut:
    """Takes a run folder, a file, a `HeldOut`, a data frame or an array."""
    if isinstance(given, HeldOut):
        return _checked(given, "`heldout`", dataset)
    is_stored = isinstance(given, str | os.PathLike) and (
        Path(given).is_dir() or Path(given).suffix == ".safetensors"
    )
    if dataset.task.name == "events" and not is_stored:
        raise InputError("For events, --heldout takes only an earlier run. Give its folder.")
    if hasattr(given, "columns"):
        return _from_table(table_from_frame(given, "`heldout`"), dataset)
    if not isinstance(given, str | os.PathLike):
        return _from_array(np.asarray(given), "`heldout`", dataset)
    path = Path(given)
    if path.is_dir():
        path = locate(path, HELDOUT)
    if path.suffix == ".safetensors":
        return _checked(HeldOut.load(path), str(given), dataset)
    if path.suffix != ".npy":
        return _from_table(read_table(path), dataset)
    try:
        array = np.load(path, allow_pickle=False)
    except (OSError, ValueError, EOFError, MemoryError) as error:
        raise InputError(f"Cannot read {path} ({error}). Save it with `np.save`.") from None
    return _from_array(array, str(path), dataset)


def _checked(heldout: HeldOut, name: str, dataset: Dataset) -> HeldOut:
    if (heldout.fingerprint, heldout.task) != (dataset.fingerprint, dataset.task.name):
        raise InputError(
            f"The held-out predictions in {name} were made for other data: the rows, their order, "
            f"the features, the labels or the task differ from {dataset.source.name}. "
            "Leave out --heldout to make new ones."
        )
    if len(heldout.ids) != len(dataset.groups):
        return heldout
    return replace(heldout, ids=np.arange(len(heldout.ids), dtype=np.int32))  # Ids are rows here.


def _from_table(table: Table, dataset: Dataset) -> HeldOut:
    names = ["prediction"]
    if isinstance(dataset.target, Classes):
        names = [label if label in table else f"p_{label}" for label in dataset.target.labels]
    if absent := [name for name in names if name not in table]:
        raise InputError(
            f"{table.name} lacks the columns {listed(absent)}. Held-out predictions need a column "
            "p_<class> for each class, or for regression a column prediction."
        )
    values = np.column_stack([table.values(name, "number") for name in names])
    if "row" in table:
        by_row = np.full((len(dataset.groups), len(names)), np.nan)
        by_row[row_numbers(table, len(by_row))] = values
        values = by_row
    return _from_array(values, table.name, dataset)


def _from_array(values: np.ndarray, name: str, dataset: Dataset) -> HeldOut:
    rows, width = dataset.rows, dataset.task.num_outputs
    counts = (len(dataset.groups), len(rows))
    is_numeric = values.dtype.kind in "biuf" and values.ndim in (1, 2)
    if not is_numeric or len(values) not in counts or values.size != len(values) * width:
        order = ""
        if isinstance(dataset.target, Classes):
            order = f", with the classes in the order {listed(dataset.target.labels)}"
        raise InputError(
            f"{name} holds {values.dtype} of shape {values.shape}, but {dataset.source.name} "
            f"needs numbers of shape ({counts[0]}, {width}){order}."
        )
    values = (values if len(values) == len(rows) else values[rows]).reshape(len(rows), width)
    if not (usable := (values < np.inf).all(axis=1) & np.isfinite(values).any(axis=1)).all():
        raise InputError(
            f"{name} has no usable prediction for row {rows[usable.argmin()]}. "
            "Give one for every labelled row."
        )
    heldout = HeldOut.from_predictions(
        values, (), dataset.examples.targets[rows], task=dataset.task.name, ids=rows
    )
    exact = values[:, 0].astype(float) if width == 1 else heldout.predictions
    return replace(heldout, predictions=exact, fingerprint=dataset.fingerprint)
