"""Makes a run's held-out predictions, and brings them to the network's scale."""

from dataclasses import replace
from typing import Any

import numpy as np

from adareg.batching.sparse import SparseRows
from adareg.config import Config
from adareg.errors import InputError
from adareg.heldout import HeldOut
from adareg.heldout.blending import blend
from adareg.heldout.by_label import outputs_by_label
from adareg.heldout.classical import classical_outputs
from adareg.heldout.leave_one_out import MAX_LEARNT_ROWS, NUM_FEATURES
from adareg.heldout.networks import out_of_fold
from adareg.pipeline.prepare import Dataset
from adareg.pipeline.recipe import Recipe
from adareg.splits import assign_folds
from adareg.threads import thread_pool
from adareg.training import Checkpoints, Deadline, Report, hosts

MIN_BLENDED_ROWS = 300  # With fewer, the network alone flagged wrong labels better.
MAX_RIDGE_CLASSES = 200
MAX_BOOSTED_SIZE = 400  # Inputs times outputs, which is what boosting costs.
OF_FOLDS, OF_NETWORK = {"folds", "retrain"}, {"hidden", "dropout", "tensorboard", "on_epoch"}


def train_folds(
    dataset: Dataset,
    recipe: Recipe,
    config: Config,
    checkpoints: Checkpoints | None,
    deadline: Deadline,
    report: Report | None = None,
    trains_model: bool = True,
) -> HeldOut:
    """Scores every row, but reads only the training rows' labels, so that validation stays fair."""
    task, examples = dataset.task, dataset.examples
    rows, seed = dataset.training_rows, config.training.seed
    folds, models = _folds(dataset, config), auxiliary_models(dataset, config, trains_model)
    others = [model for model in models if model != "network"]
    num_classes = task.num_outputs if task.estimator_type == "classifier" else None

    def of_classical(model: Any) -> np.ndarray:
        features = _features(dataset, model)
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

    # They run while the networks compile and train, which leaves a core idle much of the time.
    with thread_pool(1) as pool:
        pending = pool.map(of_classical, others if hosts.is_writer() else [])
        ours = [of_network()] if "network" in models else []

        def blended() -> np.ndarray:
            outputs = [*ours, *pending]
            return blend(outputs, examples.targets, rows, bool(num_classes), task.wild_error)

        outputs = hosts.on_writer(blended) if others else ours[0]
    ids = np.arange(len(folds), dtype=np.int32)
    return HeldOut(task.to_stored(outputs), ids, folds, task.name, dataset.fingerprint)


def auxiliary_models(dataset: Dataset, config: Config, trains_model: bool) -> tuple[Any, ...]:
    """The user's choice, or those that suit the data. `trains_model` is false in an audit."""
    options = config.heldout
    dense, boosted = (_features(dataset, model) for model in ("ridge", "boosting"))
    is_usual, outputs = bool(dataset.task.estimator_type), dataset.task.num_outputs
    width = dense.shape[1] if dense is not None and is_usual else 0
    has_tokens = dataset.domain.has_tokens and is_usual
    if "sparse" in options.auxiliary and not has_tokens:
        raise InputError(
            "The sparse auxiliary takes a sparse matrix, or a table's texts and large categories, "
            "and this data has none. Leave it out of --auxiliary."
        )
    others = [model for model in options.auxiliary if model not in ("network", "sparse")]
    if any(not is_usual or _features(dataset, model) is None for model in others):
        raise InputError(
            "Other auxiliaries than the network take rows of numbers: a table, an array for "
            "the MLP, or --frozen features, and none of them streamed. Leave out --auxiliary."
        )
    if options.auxiliary or len(dataset.training_rows) < MIN_BLENDED_ROWS:
        return options.auxiliary or ("network",)
    has_few_outputs = outputs <= MAX_RIDGE_CLASSES
    # Beside a kernel ridge that learns from every row, the network's folds take most of the time
    # and find no more wrong labels.
    is_ridge_enough = (
        has_few_outputs
        and width
        and dataset.task.estimator_type in ("classifier", "regressor")
        and len(dataset.training_rows) <= MAX_LEARNT_ROWS
        and dataset.family.own is None
    )
    suits = {
        "network": not is_ridge_enough or _asks_for_network(config, trains_model),
        "ridge": has_few_outputs and width,
        "linear": has_few_outputs and 0 < width <= NUM_FEATURES,
        "boosting": width and boosted.shape[1] * outputs <= MAX_BOOSTED_SIZE,
        "sparse": has_few_outputs and has_tokens,
    }
    return tuple(name for name in suits if suits[name])


def _asks_for_network(config: Config, trains_model: bool) -> bool:
    """Whether a setting would have no effect without the network's folds."""
    changed = {each.name for group in config for each in group.changed()}
    if trains_model:
        return bool(changed & OF_FOLDS)
    if "model" in changed and not config.model.frozen:
        return True
    of_training = config.training.changed() + config.devices.changed()
    return bool(changed & {*OF_FOLDS, *OF_NETWORK, *(each.name for each in of_training)} - {"seed"})


def _features(dataset: Dataset, model: Any) -> Any:
    domain, inputs = dataset.domain, dataset.examples.inputs
    if isinstance(inputs, SparseRows) and model in ("ridge", "linear", "boosting"):
        return None
    if isinstance(inputs, SparseRows) or model == "sparse":
        return domain.sparse_features(inputs)
    # Trees gain from a table's own columns, and little from the coordinates of a text's vector.
    has_numbers = domain.has_tokens and inputs["numbers"].shape[1]
    return (
        inputs["numbers"] if model == "boosting" and has_numbers else domain.dense_features(inputs)
    )


def on_network_scale(heldout: HeldOut, dataset: Dataset) -> np.ndarray:
    """With a row for every row of the data."""
    given = dataset.task.from_stored(heldout.predictions)
    outputs = np.zeros((len(dataset.groups), *given.shape[1:]), np.float32)
    outputs[heldout.ids] = given
    return outputs


def _folds(dataset: Dataset, config: Config) -> np.ndarray:
    """Groups without a training row are dealt out in turn, whatever their labels."""
    rows, groups = dataset.training_rows, dataset.groups
    count = max(min(config.heldout.folds, len(np.unique(groups[rows]))), 2)
    fold_of_group = np.arange(groups.max() + 1, dtype=np.int32) % count
    strata = dataset.task.strata(dataset.targets.encoded[rows])
    seed = config.training.seed + 1
    fold_of_group[groups[rows]] = assign_folds(count, strata, groups[rows], seed)
    return fold_of_group[groups]
