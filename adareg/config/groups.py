"""The settings of `fit` and `audit`, by job. None, or no value, leaves the choice to adareg."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from adareg.config.declaring import Group, OneOf, as_text, number, setting, whole
from adareg.errors import InputError
from adareg.masks import SOLVERS

AUXILIARIES = OneOf("network", "ridge", "linear", "boosting", "sparse")
STRATEGIES = OneOf("auto", "in_turn", "vmap", "shard_map", "mesh")
PRECISIONS = OneOf("float32", "bfloat16")
LAYERS = OneOf("auto", "native", "matmul")
SHARE = number(lambda value: 0 <= value <= 1, "a number from 0 to 1")
POSITIVE = number(lambda value: 0 < value < math.inf, "a positive number")


def _row_numbers(flag: str, value: Any) -> tuple[int, ...]:
    rows = np.asarray(value)
    if rows.ndim != 1 or (len(rows) and (rows.dtype.kind not in "iu" or rows.min() < 0)):
        raise InputError(
            f"`{flag[2:]}` takes a list of row numbers from 0. "
            "For a mask, give np.flatnonzero(mask)."
        )
    return tuple(np.unique(rows).tolist())


def _weight_column(flag: str, name: Any) -> str:
    if np.ndim(name):
        raise InputError("`weight` names a column. Give an array of weights as `sample_weight`.")
    return str(name)


def _auxiliary(flag: str, model: Any) -> Any:
    return AUXILIARIES(flag, model) if isinstance(model, str) else model


@dataclass(frozen=True)
class ColumnOptions(Group):
    title = "Columns and labels"

    target: list[str] | Any = setting(
        None,
        "The column to predict, if it is not label, target, class or y, or one of several 0/1 "
        "columns.",
        recorded=False,
    )
    task: str | None = setting(
        None, "classification, regression, multilabel, tags or events, if not as detected."
    )
    ignore: tuple[str, ...] = setting((), "A column to leave out.", as_text)
    id: tuple[str, ...] = setting(
        (),
        "A column that names each row. It goes into the outputs, and is not learnt from.",
        as_text,
    )
    text: tuple[str, ...] = setting(
        (), "The column, or the pair, that a text encoder reads. For tags, the tokens.", as_text
    )
    group: str | None = setting(
        None, "Rows with one value here stay together in splits. For events, the sequence.", as_text
    )
    time: str | None = setting(
        None, "The latest rows by this column validate. For events, their times.", as_text
    )
    unlabelled: tuple[str, ...] | None = setting(
        None, "A label that means no label, or none.", as_text
    )
    class_weight: str | Mapping[Any, float] | None = setting(
        None, "balanced, or weights such as cat=2,dog=1."
    )
    weight: str | None = setting(
        None,
        "A column that says how much each row counts, in training and in metrics.",
        _weight_column,
    )
    sample_weight: Any = setting(
        None, "Such a weight for each row, as an array.", has_flag=False, recorded=False
    )
    corrections: Path | str | None = setting(
        None,
        "A run of this data, or its rows.csv. Rows that you corrected, confirmed or reviewed "
        "count as verified.",
        recorded=False,
    )
    verified: Path | Any = setting(
        None, "A table of true labels: row (or the --id column) and label.", recorded=False
    )
    votes: Path | Any = setting(
        None,
        "A table with a line for each vote: row (or the --id column), annotator and label.",
        recorded=False,
    )
    annotators: tuple[str, ...] = setting(
        (), "A column that holds one annotator's votes, and is empty for no vote.", as_text
    )
    keep_spellings: bool = setting(
        False,
        "Take all labels as written, even if they differ only in case or look like typos.",
        flag="--keep-spellings",
    )
    test: str | Any = setting(
        None,
        "Data to search for copies of the training rows. fit also measures its model on it.",
        recorded=False,
    )
    validation: Sequence[int] | None = setting(
        None,
        "The numbers of the rows to set aside, in place of a random fifth.",
        _row_numbers,
        has_flag=False,
        recorded=False,  # The digest of the data covers them.
    )


@dataclass(frozen=True)
class MethodOptions(Group):
    title = "Methods"

    method: str | Any = setting(
        "auto",
        "plain, posterior, flood, iflood, adaflood, fraternal, rdrop, wordreg, a pair such as "
        "adaflood+wordreg, or all, which tries every one. In Python, also your own Method.",
    )
    gamma: tuple[float, ...] = setting(
        (), "Trust in the labels, for posterior and adaflood.", SHARE
    )
    b: tuple[float, ...] = setting(
        (), "The level of flood and iflood.", number(math.isfinite, "finite numbers")
    )
    mu: tuple[float, ...] = setting(
        (),
        "The weight of the consistency term.",
        number(lambda value: 0 <= value < math.inf, "numbers from 0"),
    )
    sigma: float = setting(0.2, "The share of units that WordReg's mask drops.", SHARE)
    solver: str = setting("ascent", "How WordReg finds its mask.", OneOf(*SOLVERS))
    event_levels: str | None = setting(
        None, "AdaFlood's rule for events, if not unit-free.", OneOf("unit-free", "paper")
    )
    metric: str | None = setting(None, "What chooses the model, such as accuracy, f1, nll or mae.")
    audit: bool = setting(True, "Whether to score the rows too, as is the default.")
    refit: bool | None = setting(
        None,
        "Whether to train the chosen model again on every row, as auto does unless you give the "
        "validation rows.",
    )
    baseline: bool = setting(True, "Whether to compare with a plain model, as is the default.")


@dataclass(frozen=True)
class HeldOutOptions(Group):
    title = "Held-out predictions"

    folds: int | None = setting(
        None, "The number of folds, if not five, or two for a very large table.", whole(2)
    )
    auxiliary: tuple[str | Any, ...] = setting(
        (),
        f"A model that makes them: {', '.join(AUXILIARIES)}, or in Python one of scikit-learn's.",
        _auxiliary,
    )
    retrain: str | None = setting(
        None, "Cheaper folds: retrain one model's last layer, or all from a path like blocks/1."
    )
    flags: str = setting(
        "sure",
        "sure flags the labels that are more likely wrong than right. thorough also flags every "
        "label that the features dispute, which finds more mistakes and more right labels too.",
        OneOf("sure", "thorough"),
    )
    faults: bool = setting(
        True, "Whether to look for near-duplicates, outliers and slices too, as is the default."
    )
    heldout: Path | Any = setting(
        None, "Predictions to use instead: an earlier run, a table or an .npy file.", recorded=False
    )


@dataclass(frozen=True)
class ModelOptions(Group):
    title = "The model"

    model: str | Any = setting(
        None,
        "mlp, cnn, resnet18, resnet34, vit-b16, vit-l16, gin, gcn, thp+, intensity-free, or a "
        "pretrained model's Hugging Face name or folder, such as minilm. In Python, also your own.",
    )
    frozen: bool = setting(
        False, "Train a small network on a pretrained model's features.", flag="--frozen"
    )
    encoder: str | None = setting(
        None,
        "The pretrained model that reads a table's text or a tagger's tokens, or none. By default "
        "it is minilm, if the pretrained extra is installed.",
        as_text,
    )
    hidden: tuple[int, ...] = setting((), "The width of each hidden layer.", whole(1))
    dropout: float | None = setting(
        None, "The dropout rate.", number(lambda value: 0 <= value < 1, "a rate from 0 to below 1")
    )
    max_length: int | None = setting(
        None, "The most tokens of a text, or events of a history.", whole(8)
    )
    augment: tuple[str, ...] = setting(
        (), "A random change to the images.", OneOf("jitter", "crop", "flip", "none")
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if "none" in self.augment and len(self.augment) > 1:
            raise InputError("--augment none goes with no other value. Leave one out.")


@dataclass(frozen=True)
class TrainingOptions(Group):
    title = "Training"

    seed: int = setting(0, "For the splits, weights, batches and dropout.", whole(0, 2**32))
    optimiser: Any = setting(None, "Any optax optimiser, in place of Adam.", has_flag=False)
    learning_rate: float | None = setting(None, "Adam's learning rate.", POSITIVE)
    averaging: float = setting(0.3, "Average the weights over this share of the last steps.", SHARE)
    epochs: int | None = setting(None, "The most epochs that a model trains for.", whole(1))
    patience: int | None = setting(None, "Stop after this many epochs without progress.", whole(1))
    batch_size: int | None = setting(None, "The number of examples in a step.", whole(1))
    search: str = setting(
        "quick", "A quick search stops hopeless or stalled models.", OneOf("quick", "exhaustive")
    )
    watch: Sequence[int] = setting(
        (), "The numbers of rows whose loss goes into run.history.", _row_numbers, has_flag=False
    )


@dataclass(frozen=True)
class DeviceOptions(Group):
    title = "Memory and devices"

    precision: str = setting("float32", "The type of matrix products.", PRECISIONS)
    accumulate: int = setting(1, "Take each batch in this many parts, to save memory.", whole(1))
    strategy: str = setting(
        "auto", "How several models train together.", STRATEGIES, recorded=False
    )
    layers: str = setting(
        "auto", "The form of convolution, pooling and attention.", LAYERS, recorded=False
    )


@dataclass(frozen=True)
class RunOptions(Group):
    title = "The run"

    out: Any = setting(None, "The folder to write.", has_flag=False, recorded=False)
    resume: bool = setting(
        False, "Go on with the interrupted run in --out.", flag="--resume", recorded=False
    )
    overwrite: bool = setting(
        False, "Replace the run in --out.", flag="--overwrite", recorded=False
    )
    time_budget: float | None = setting(
        None, "Seconds for the whole run. Training stops early to keep to them.", POSITIVE
    )
    checkpoint_seconds: float = setting(
        20.0,
        "The time between checkpoints.",
        number(lambda value: value >= 0, "a number from 0"),
        recorded=False,
    )
    progress: bool = setting(
        True, "Whether to print progress and a summary.", flag="--progress/--quiet", recorded=False
    )
    tensorboard: str | None = setting(
        None, "A folder for TensorBoard logs of every model's epochs.", as_text, recorded=False
    )
    on_epoch: Any = setting(
        None,
        "A function to call after each epoch of each model, with a dict of its figures.",
        has_flag=False,
        recorded=False,
    )


@dataclass(frozen=True)
class ClusterOptions(Group):
    title = "Several machines (not in Python)"

    coordinator: str | None = setting(None, "HOST:PORT of the first process, or auto.")
    processes: int | None = setting(None, "How many processes train together.")
    process_id: int | None = setting(
        None, "Which of them this is, from 0. The first writes the run."
    )
