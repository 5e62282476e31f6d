"""Makes a run's held-out predictions, and brings them to the network's scale."""

from dataclasses import replace

import numpy as np

from adareg.data.splits import assign_folds, strata_of
from adareg.data.targets import Quantity
from adareg.heldout import HeldOut
from adareg.heldout.auxiliaries import out_of_fold
from adareg.pipeline.dataset import Dataset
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
