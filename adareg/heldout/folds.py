"""Held-out predictions from K folds that train together."""

import math
import warnings
from dataclasses import replace
from typing import Any

import jax
import numpy as np
import optax
from numpy.typing import ArrayLike

from adareg.batching import Streamed, as_batcher, stored_arrays, user_inputs
from adareg.config import check_choice
from adareg.errors import DataWarning, InputError
from adareg.heldout.networks import out_of_fold
from adareg.heldout.positions import Loss, Positions, PositionTask, is_by_position
from adareg.heldout.predictions import ONE_HOT, HeldOut, data_fingerprint, example_ids, is_one_hot
from adareg.io.streaming import surveyed_keys
from adareg.networks import AnyModel, Network, as_network
from adareg.splits import assign_folds, columns_of, joined_groups, row_keys
from adareg.tasks import task_for
from adareg.training import Examples, Schedule, Trainer

DEFAULT_OPTIMISER = optax.adam(1e-3)
MAX_KEPT_OUTPUTS = 2**30  # 4 GiB.


def cross_fit(
    model: AnyModel,
    inputs: Any,
    targets: ArrayLike,
    *,
    folds: int | ArrayLike = 5,
    groups: ArrayLike | None = None,
    ids: ArrayLike | None = None,
    task: str | None = None,
    where: ArrayLike | None = None,
    loss: Loss | None = None,
    keep: str = "outputs",
    optimiser: optax.GradientTransformation = DEFAULT_OPTIMISER,
    epochs: int = 100,
    batch_size: int = 128,
    patience: int = 10,
    retrain: str | None = None,
    strategy: str = "auto",
    precision: str = "float32",
    accumulate: int = 1,
    stream: bool | None = None,
    workers: int | None = None,
    seed: int = 0,
    progress: bool = False,
) -> HeldOut:
    """Predicts every example with a copy of `model` that never trained on it.

    Each copy stops early on a tenth of its own training rows, never on the rows that it scores.

    Args:
        model: A Linen module, or a function from `nnx.Rngs` to an NNX module. It is called as
            `model(inputs)`, with `train`, `training` or `deterministic` if it takes one.
            Any other model is a pair of functions: `init(key, inputs)` gives a pytree of weights,
            and `apply(weights, inputs, key)` a batch's outputs, with None as the key in evaluation.
        inputs: An array, or a pytree of arrays, with the examples along the first axis. Or a
            source with `__len__` and `__getitem__`, which gives one example's array or pytree.
        targets: Integer labels from 0, one for each example or token, or floats to regress on.
        folds: How many stratified folds to make, or each example's fold. In folds made here,
            examples with equal inputs stay together.
        groups: Examples with equal values stay in one fold.
        ids: The integers by which your batches name their examples. By default, positions.
        task: `"classification"` or `"regression"`. By default, the targets' dtype decides.
        where: True for real targets, along their leading axes. By default, tokens with a negative
            label are the padding.
        loss: `loss(outputs, targets)` gives a loss for each example or token of a batch.
            By default, cross-entropy or squared error.
        keep: `"losses"` keeps only each label's loss, and not the `"outputs"`, which a large
            vocabulary makes too many. That is enough for the levels.
        optimiser: Any optax optimiser.
        epochs: The most that a fold trains for.
        batch_size: Examples per step.
        patience: A fold stops after this many epochs without a lower loss.
        retrain: Saves time with fine-tuned auxiliaries (AdaFlood, section 3.3). One model trains
            on all examples, and each fold resets and retrains only the `"last"` layer, or all from
            a path such as `"blocks/2"` on. The frozen layers have seen the examples they score.
        strategy: `"vmap"` over folds, `"shard_map"` over devices, `"mesh"`, which also splits
            batches over devices, `"in_turn"`, or `"auto"`.
        precision: Of matrix products: `"float32"` or `"bfloat16"`. Losses are float32 either way.
        accumulate: The number of parts in which a batch is processed, to save memory.
        stream: Whether examples are read as they are needed. By default, those of a source are,
            and those of a large array on disk.
        workers: Threads that read them. Give 1 for a source that is not thread-safe.
        seed: For the folds, the first weights, the batches and dropout.
        progress: Show a progress bar.
    """
    network, targets = as_network(model, precision=precision), np.asarray(targets)
    check_choice("keep", keep, ("outputs", "losses"))
    positions, chosen_task, encoded = _task_and_targets(targets, task, where, loss, keep)
    inputs = _checked_inputs(user_inputs(inputs, stream, workers), len(targets))
    ids = example_ids(ids, len(targets))
    given_groups = None if groups is None else _one_per_example(groups, "groups", len(targets))
    together = joined_groups(_keys(inputs), given_groups, columns_of(stored_arrays(inputs)))
    if isinstance(folds, int | np.integer):
        folds = assign_folds(int(folds), chosen_task.strata(encoded), together, seed)
    else:
        folds = _checked_folds(_one_per_example(folds, "folds", len(targets)), given_groups)
    if positions:
        _check_outputs(network, inputs, positions, loss, keep)
    elif chosen_task.estimator_type == "classifier":
        _warn_of_rare_classes(targets, folds)
    elif task is None and is_one_hot(targets):
        warnings.warn(ONE_HOT, DataWarning, stacklevel=2)

    predictions = out_of_fold(
        Trainer(chosen_task, network, optimiser, accumulate=accumulate),
        Examples(inputs, encoded),
        folds,
        together,
        Schedule(epochs, batch_size, patience, strategy=strategy),
        seed,
        retrain=retrain,
        title="Held-out folds" if progress else None,
        summarised_by=positions and replace(chosen_task, keeps=keep),
    )
    if positions is None:
        return HeldOut._of(predictions, inputs, targets, task, ids, folds)
    data = positions.task, data_fingerprint(inputs, targets, workers), positions.where
    return HeldOut(
        predictions, ids, folds.astype(np.int32), *data, keep == "losses", bool(loss), loss
    )


def _task_and_targets(
    targets: np.ndarray, name: str | None, where: ArrayLike | None, loss: Loss | None, keep: str
) -> tuple[Positions | None, Any, np.ndarray]:
    if not is_by_position(targets, where, loss, name) and keep == "outputs":
        task = task_for(targets, name)
        are_labels = task.estimator_type == "classifier"
        return None, task, targets.astype(np.int32 if are_labels else np.float32)
    positions = Positions.of(targets, where, name)
    if keep == "losses" and positions.task != "classification":
        raise InputError('keep="losses" is for labels. Levels for quantities need the outputs.')
    task_of_folds = PositionTask(loss, positions.where.ndim, float(positions.where.mean()))
    return positions, task_of_folds, positions.with_padding_marked()


def _check_outputs(
    network: Network, inputs: Any, positions: Positions, loss: Loss | None, keep: str
) -> None:
    sample, targets = as_batcher(inputs).sample().inputs, positions.targets
    outputs = jax.eval_shape(
        lambda key: network.evaluate(network.init(key, sample), sample), jax.random.key(0)
    )
    if not hasattr(outputs, "shape"):
        raise InputError(f"The model must return one array, not a {type(outputs).__name__}.")
    are_logits = (
        positions.task == "classification"
        and outputs.ndim == targets.ndim + 1
        and outputs.shape[-1] > 1
    )
    if are_logits and targets.max() >= outputs.shape[-1]:
        raise InputError(
            f"The labels go up to {targets.max()}, but the model has {outputs.shape[-1]} logits. "
            "Give it more, or mark the padding with `where`."
        )
    count = len(targets) * math.prod(outputs.shape[1:])
    if keep == "outputs" and count > MAX_KEPT_OUTPUTS:
        raise InputError(
            f"The held-out outputs would take {4 * count / 2**30:,.0f} GiB, and the limit is "
            f'{4 * MAX_KEPT_OUTPUTS // 2**30}. Give keep="losses".'
        )


def _checked_inputs(inputs: Any, count: int) -> Any:
    if isinstance(inputs, Streamed):
        if inputs.num_rows != count:
            raise InputError(f"{count} targets need as many examples, not {inputs.num_rows}.")
        return inputs
    inputs = jax.tree.map(np.asarray, inputs)
    for array in jax.tree.leaves(inputs):
        if array.shape[:1] != (count,) or array.dtype.kind in "OSU":
            raise InputError(
                f"{count} targets need numeric inputs with as many rows, not {array.dtype} "
                f"{array.shape}. Pass an array, or a dict or tuple of arrays."
            )
    return inputs


def _keys(inputs: Any) -> np.ndarray:
    if isinstance(inputs, Streamed):
        return surveyed_keys(inputs.array)
    return row_keys(jax.tree.leaves(inputs))


def _one_per_example(values: ArrayLike, name: str, count: int) -> np.ndarray:
    values = np.asarray(values)
    if values.shape != (count,):
        raise InputError(f"`{name}` needs one value per example, {count}, not {values.shape}.")
    return np.unique(values, return_inverse=True)[1]


def _checked_folds(folds: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    if folds.max() == 0:
        raise InputError("`folds` puts every example in one fold. Give at least two.")
    if groups is not None and len(np.unique(np.c_[groups, folds], axis=0)) > groups.max() + 1:
        raise InputError("`folds` splits one of the `groups`. Give only one of the two.")
    return folds


def _warn_of_rare_classes(labels: np.ndarray, folds: np.ndarray) -> None:
    classes, counts = np.unique(labels, return_counts=True)
    rare = classes[counts < len(np.unique(folds))]
    if len(rare):
        warnings.warn(
            f"These classes have fewer examples than there are folds: {rare.tolist()}. "
            "Their held-out predictions are poor whether or not their labels are right.",
            DataWarning,
            stacklevel=3,
        )
