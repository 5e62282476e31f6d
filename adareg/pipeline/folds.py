"""Makes a run's held-out predictions, and brings them to the network's scale."""

from dataclasses import replace
from typing import Any

import numpy as np

from adareg.config import Config
from adareg.heldout import HeldOut
from adareg.heldout.blending import blend
from adareg.heldout.by_label import outputs_by_label
from adareg.heldout.classical import classical_outputs
from adareg.heldout.networks import out_of_fold
from adareg.pipeline.auxiliaries import features_for, num_folds
from adareg.pipeline.job import Job
from adareg.pipeline.prepare import Dataset
from adareg.splits import assign_folds
from adareg.threads import thread_pool
from adareg.training import Checkpoints, Deadline, Report, hosts


def train_folds(
    job: Job, checkpoints: Checkpoints | None, deadline: Deadline, report: Report | None = None
) -> HeldOut:
    """Scores every row, but reads only the training rows' labels, so that validation stays fair."""
    dataset, recipe, config = job.dataset, job.recipe, job.config
    task, examples = dataset.task, dataset.examples
    rows, seed = dataset.training_rows, config.training.seed
    folds, models = _folds(dataset, config), job.auxiliaries
    others = [model for model in models if model != "network"]
    num_classes = task.num_outputs if task.estimator_type == "classifier" else None

    def of_classical(model: Any) -> np.ndarray:
        features = features_for(dataset, model)
        arguments = folds, dataset.groups, rows, seed, examples.sample_weights
        if task.estimator_type == "multilabel":
            return outputs_by_label(model, features, examples.targets, *arguments)
        return classical_outputs(model, features, examples.targets, num_classes, *arguments)

    def of_network() -> np.ndarray:
        return out_of_fold(
            replace(recipe.trainer, task=task.for_folds()),
            examples,
            folds,
            dataset.groups,
            replace(recipe.schedule, metric=None),
            seed,
            learn_from=rows,
            start=recipe.start,
            retrain=config.heldout.retrain,
            checkpoints=checkpoints,
            deadline=deadline,
            title=f"held-out folds ({folds.max() + 1})" if config.run.progress else None,
            report=report,
        )

    # They run while the networks compile and train, or beside each other. Importing, tracing and
    # boosting hold the interpreter, and so would leave a core idle.
    with thread_pool(1 if "network" in models else 2) as pool:
        pending = pool.map(of_classical, others if hosts.is_writer() else [])
        ours = [of_network()] if "network" in models else []

        def blended() -> np.ndarray:
            outputs = [*ours, *pending]
            return blend(outputs, examples.targets, rows, bool(num_classes), task.wild_error)

        outputs = hosts.on_writer(blended) if others else ours[0]
    ids = np.arange(len(folds), dtype=np.int32)
    return HeldOut(task.to_stored(outputs), ids, folds, task.name, dataset.fingerprint)


def on_network_scale(heldout: HeldOut, dataset: Dataset) -> np.ndarray:
    """With a row for every row of the data."""
    given = dataset.task.from_stored(heldout.predictions)
    outputs = np.zeros((len(dataset.groups), *given.shape[1:]), np.float32)
    outputs[heldout.ids] = given
    return outputs


def _folds(dataset: Dataset, config: Config) -> np.ndarray:
    """Groups without a training row are dealt out in turn, whatever their labels."""
    rows, groups = dataset.training_rows, dataset.groups
    count = max(min(num_folds(dataset, config), len(np.unique(groups[rows]))), 2)
    fold_of_group = np.arange(groups.max() + 1, dtype=np.int32) % count
    strata = dataset.task.strata(dataset.targets.encoded[rows])
    seed = config.training.seed + 1
    fold_of_group[groups[rows]] = assign_folds(count, strata, groups[rows], seed)
    return fold_of_group[groups]
