"""Chooses the models that make a run's held-out predictions, and their number of folds."""

from typing import Any

from adareg.batching.sparse import SparseRows
from adareg.config import Config
from adareg.errors import InputError
from adareg.heldout.leave_one_out import NUM_FEATURES
from adareg.pipeline.prepare import Dataset

# These count training rows. docs/audit.md gives the reasons.
MIN_BLENDED_ROWS = 300
MAX_ROWS_WITHOUT_NETWORK = 16_000
MANY_ROWS = 200_000

MAX_RIDGE_CLASSES = 200
MAX_BOOSTED_SIZE = 400  # Inputs times outputs, which is what boosting costs.
OF_FOLDS, OF_NETWORK = {"folds", "retrain"}, {"hidden", "dropout"}


def num_folds(dataset: Dataset, config: Config) -> int:
    return config.heldout.folds or (2 if _has_rows_to_spare(dataset) else 5)


def auxiliary_models(dataset: Dataset, config: Config, trains_model: bool) -> tuple[Any, ...]:
    """The user's choice, or those that suit the data. `trains_model` is false in an audit."""
    options = config.heldout
    dense, boosted = (features_for(dataset, model) for model in ("ridge", "boosting"))
    is_usual, outputs = bool(dataset.task.estimator_type), dataset.task.num_outputs
    width = dense.shape[1] if dense is not None and is_usual else 0
    has_tokens = dataset.domain.has_tokens and is_usual
    if "sparse" in options.auxiliary and not has_tokens:
        raise InputError(
            "The sparse auxiliary takes a sparse matrix, or a table's texts and large categories, "
            "and this data has none. Leave it out of --auxiliary."
        )
    others = [model for model in options.auxiliary if model not in ("network", "sparse")]
    if any(not is_usual or features_for(dataset, model) is None for model in others):
        raise InputError(
            "Other auxiliaries than the network take rows of numbers: a table, an array for "
            "the MLP, or --frozen features, and none of them streamed. Leave out --auxiliary."
        )
    rows = len(dataset.training_rows)
    if options.auxiliary or rows < MIN_BLENDED_ROWS:
        return options.auxiliary or ("network",)
    if _has_rows_to_spare(dataset):
        return ("network",)
    has_few_outputs = outputs <= MAX_RIDGE_CLASSES
    is_ridge_enough = (
        has_few_outputs
        and width
        and rows <= MAX_ROWS_WITHOUT_NETWORK
        and dataset.task.estimator_type != "multilabel"
        and "category" not in dataset.domain.token_kinds
    )
    suits = {
        "network": not is_ridge_enough or _asks_for_network(config, trains_model),
        "ridge": has_few_outputs and width,
        "linear": has_few_outputs and 0 < width <= NUM_FEATURES,
        "boosting": width and boosted.shape[1] * outputs <= MAX_BOOSTED_SIZE,
        "sparse": has_few_outputs and has_tokens,
    }
    return tuple(name for name in suits if suits[name])


def features_for(dataset: Dataset, model: Any) -> Any:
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


def _has_rows_to_spare(dataset: Dataset) -> bool:
    """Half of so many rows teach a network nearly all, unless they are rich in rare features."""
    is_plain = (
        dataset.domain.is_dense
        and "text" not in dataset.domain.token_kinds
        and not isinstance(dataset.examples.inputs, SparseRows)
        and dataset.task.estimator_type in ("classifier", "regressor")
    )
    return is_plain and len(dataset.training_rows) >= MANY_ROWS


def _asks_for_network(config: Config, trains_model: bool) -> bool:
    """Whether a setting would have no effect without the network's folds."""
    changed = {each.name for group in config for each in group.changed()}
    if trains_model:
        return bool(changed & OF_FOLDS)
    of_training = {each.name for each in config.training.changed()}
    names_network = "model" in changed and not config.model.frozen
    return bool(names_network or changed & (OF_FOLDS | OF_NETWORK) or of_training - {"seed"})
