"""Held-out predictions, tied to their examples by ids and a fingerprint."""

import os
import warnings
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from adareg.batching import stored_arrays, user_inputs
from adareg.errors import DataWarning, InputError
from adareg.files import read_arrays, write_arrays
from adareg.heldout.positions import (
    Loss,
    Positions,
    is_by_position,
    levels_from_losses,
    position_levels,
)
from adareg.heldout.vetting import vet
from adareg.io.streaming import fingerprint_of
from adareg.losses import LevelTable
from adareg.losses.lookup import checked_ids
from adareg.tasks import task_for

FORMAT = "adareg-heldout"
VERSION = 2  # It adds `where`, and is written only where version 1 does not serve.
ONE_HOT = (
    "The targets are one-hot, and would count as quantities. For classes, give "
    '`targets.argmax(1)`. To regress on them, give task="regression".'
)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """For each example, the prediction of a model that never trained on it.

    Attributes:
        predictions: Logits for classification; for regression, in the targets' shape and units.
            After `keep="losses"`, the loss of each label instead.
        ids: The examples' ids, in the same order.
        folds: The fold that scored each example, or -1 if unknown.
        task: `"classification"` or `"regression"`.
        fingerprint: A digest of the inputs and targets, in order.
        where: Which targets are real, if there are tokens, padding or a loss of the user's.
    """

    predictions: np.ndarray
    ids: np.ndarray
    folds: np.ndarray
    task: str
    fingerprint: str
    where: np.ndarray | None = None
    _holds_losses: bool = False
    _needs_loss: bool = False
    _loss: Loss | None = None  # Code is never stored.

    @classmethod
    def from_predictions(
        cls,
        predictions: ArrayLike,
        inputs: Any,
        targets: ArrayLike,
        *,
        task: str | None = None,
        ids: ArrayLike | None = None,
        folds: ArrayLike | None = None,
        workers: int | None = None,
        where: ArrayLike | None = None,
        loss: Loss | None = None,
    ) -> Self:
        """Wraps held-out predictions from any model.

        For classes, give logits or probabilities, with a last axis for the labels from 0. With
        a `loss`, give what it takes. The other arguments are as for `cross_fit`. Predictions whose
        classes or rows are plainly in another order, or whose units differ, are refused.
        """
        targets = np.asarray(targets)
        if (
            task is None
            and loss is None
            and np.shape(predictions) == targets.shape
            and is_one_hot(targets)
        ):
            raise InputError(ONE_HOT)
        heldout = cls._of(predictions, inputs, targets, task, ids, folds, workers, where, loss)
        if heldout.where is None and targets.ndim == 1:
            given = heldout.predictions
            classes = list(map(str, range(given.shape[1]))) if given.ndim == 2 else None
            for doubt in vet("`predictions`", given, targets, classes, partial(_features, inputs)):
                warnings.warn(doubt, DataWarning, stacklevel=2)
        return heldout

    @classmethod
    def _of(
        cls,
        predictions: ArrayLike,
        inputs: Any,
        targets: np.ndarray,
        task: str | None,
        ids: ArrayLike | None,
        folds: ArrayLike | None,
        workers: int | None = None,
        where: ArrayLike | None = None,
        loss: Loss | None = None,
    ) -> Self:
        predictions, real = np.asarray(predictions, np.float32), None
        if is_by_position(targets, where, loss, task):
            positions = Positions.of(targets, where, task)
            predictions, real, task = positions.from_given(predictions, loss), *positions[1:]
        else:
            chosen = task_for(targets, task)
            predictions, task = chosen.from_given(predictions, targets), chosen.name
        unusable = ~np.isfinite(predictions).reshape(len(targets), -1).all(axis=1)
        if unusable.any():
            raise InputError(
                f"The held-out prediction at position {unusable.argmax()} is not finite. "
                "Every example needs one."
            )
        ids = example_ids(ids, len(targets))
        folds = np.full(len(ids), -1, np.int32) if folds is None else np.asarray(folds, np.int32)
        fingerprint = data_fingerprint(inputs, targets, workers)
        return cls(predictions, ids, folds, task, fingerprint, real, False, loss is not None, loss)

    def levels(
        self,
        inputs: Any,
        targets: ArrayLike,
        gamma: float,
        *,
        workers: int | None = None,
        loss: Loss | None = None,
    ) -> LevelTable:
        """AdaFlood's levels, to look up as `levels[ids]` in a train step.

        The inputs and targets must be the ones that these predictions were made for, in order.
        A source is read once to check that, by `workers` threads. With a label for each token,
        there is a level for each. If you gave a `loss`, give it here again after `load`.
        """
        targets = np.asarray(targets)
        if data_fingerprint(inputs, targets, workers) != self.fingerprint:
            raise InputError(
                "These held-out predictions were made for other data, or for the same data in "
                "another order. Pass the original inputs and targets, or run `cross_fit` again."
            )
        return LevelTable.create(self.ids, self._levels(targets, gamma, loss or self._loss))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes one safetensors file, atomically."""
        arrays = {"predictions": self.predictions, "ids": self.ids, "folds": self.folds}
        about: dict[str, Any] = {"task": self.task, "data": self.fingerprint}
        if self.where is not None:
            arrays["where"] = self.where
            about |= {"holds_losses": self._holds_losses, "needs_loss": self._needs_loss}
        write_arrays(Path(path), arrays, FORMAT, 1 if self.where is None else VERSION, **about)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        arrays, about = read_arrays(Path(path), FORMAT, VERSION)
        kinds = {f"_{name}": about.get(name, False) for name in ("holds_losses", "needs_loss")}
        return cls(**arrays, task=about["task"], fingerprint=about["data"], **kinds)  # type: ignore[arg-type]

    def _levels(self, targets: np.ndarray, gamma: float, loss: Loss | None) -> Any:
        if self._holds_losses:
            if loss is not None and not self._needs_loss:
                raise InputError('After keep="losses", the levels cannot take another `loss`.')
            return levels_from_losses(self.predictions, gamma)
        if self.where is None and loss is None:
            return task_for(targets, self.task).levels(self.predictions, targets, gamma)
        if self._needs_loss and loss is None:
            raise InputError(
                "These predictions were made with your own loss, whose code is not stored. "
                "Give it again: `levels(..., loss=...)`."
            )
        positions = Positions.of(targets, self.where, self.task)
        return position_levels(self.predictions, positions, gamma, loss)


def is_one_hot(targets: np.ndarray) -> bool:
    if targets.ndim != 2 or targets.shape[1] < 2 or targets.dtype.kind not in "biuf":
        return False
    return bool(((targets == 0) | (targets == 1)).all() and (targets.sum(axis=1) == 1).all())


def _features(inputs: Any) -> np.ndarray | None:
    """Standardised, if the inputs are a matrix of numbers."""
    if not isinstance(inputs, np.ndarray) or inputs.ndim != 2 or not np.isfinite(inputs).all():
        return None
    deviations = inputs.std(axis=0)
    return (inputs - inputs.mean(axis=0)) / np.where(deviations > 0, deviations, 1)


def example_ids(ids: ArrayLike | None, count: int) -> np.ndarray:
    ids = checked_ids(np.arange(count) if ids is None else np.asarray(ids))
    if len(ids) != count:
        raise InputError(f"{count} examples need as many ids, not {len(ids)}.")
    return ids


def data_fingerprint(inputs: Any, targets: np.ndarray, workers: int | None) -> str:
    return fingerprint_of([*stored_arrays(user_inputs(inputs, workers=workers)), targets])
