"""Reads held-out predictions that come from an earlier run, or from the user."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from adareg.errors import InputError, listed
from adareg.heldout import HeldOut
from adareg.heldout.vetting import vet
from adareg.io import Table, read_table, table_from_frame
from adareg.pipeline.integrity import intact
from adareg.pipeline.labelling.matching import row_numbers
from adareg.pipeline.prepare import Dataset
from adareg.pipeline.store import HELDOUT, MANIFEST, locate, read_manifest


def given_heldout(given: Any, dataset: Dataset) -> HeldOut | None:
    """Takes a run folder, a file, a `HeldOut`, a data frame or an array.

    Any doubts about predictions that adareg did not make join the data set's warnings.
    """
    if given is None:
        return None
    heldout = _read(given, dataset)
    if (heldout.folds < 0).any():
        name = str(given) if isinstance(given, str | os.PathLike) else "`heldout`"
        dataset.warnings.extend(_doubts(heldout, name, dataset))
    return heldout


def _doubts(heldout: HeldOut, name: str, dataset: Dataset) -> list[str]:
    task, rows, exact = dataset.task, dataset.rows, dataset.targets.exact
    if task.estimator_type not in ("classifier", "regressor") or exact.ndim != 1:
        return []

    def features() -> np.ndarray | None:
        found = dataset.domain.embedding(dataset.source, dataset.examples.inputs)
        return found[rows] if found is not None and len(found) == len(exact) else None

    predictions = heldout.predictions[pd.Index(heldout.ids).get_indexer(rows)]
    are_classes = task.estimator_type == "classifier"
    classes = [each[0] for each in task.heldout_columns()] if are_classes else None
    predictions = predictions if are_classes else predictions.reshape(-1)
    return vet(name, predictions, exact[rows], classes, features, dataset.groups[rows], rows)


def _read(given: Any, dataset: Dataset) -> HeldOut:
    if isinstance(given, HeldOut):
        return _checked(given, "`heldout`", dataset)
    if hasattr(given, "columns"):
        return _from_table(table_from_frame(given, "`heldout`"), dataset)
    if not isinstance(given, str | os.PathLike):
        return _from_array(np.asarray(given), "`heldout`", dataset)
    path = Path(given)
    if path.is_dir():
        is_run = locate(path, MANIFEST).exists()
        path = intact(path, read_manifest(path), HELDOUT) if is_run else locate(path, HELDOUT)
    if path.suffix == ".safetensors":
        return _checked(HeldOut.load(path), str(given), dataset)
    if path.suffix != ".npy":
        return _from_table(read_table(path), dataset)
    try:
        array = np.load(path, allow_pickle=False)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"Cannot read {path} ({error}). Save it with `np.save`.") from None
    return _from_array(array, str(path), dataset)


def was_retrained(given: Any) -> bool:
    """Whether these are the predictions of a run with fine-tuned auxiliaries."""
    if not isinstance(given, str | os.PathLike):
        return False
    folder = Path(given).parent if Path(given).name == HELDOUT else Path(given)
    is_run = folder.is_dir() and locate(folder, MANIFEST).exists()
    return is_run and bool(read_manifest(folder)["settings"].get("retrain"))


def _checked(heldout: HeldOut, name: str, dataset: Dataset) -> HeldOut:
    if heldout._holds_losses:
        raise InputError(f'{name} holds only losses. Make it again without keep="losses".')
    task, count = dataset.task, len(dataset.groups)
    if not (is_same := heldout.fingerprint == dataset.fingerprint) and heldout.task == task.name:
        # Predictions from before any label was corrected are as held out as they ever were.
        original = dataset.labelling.original
        earlier = task.for_labels(original)
        is_same = heldout.fingerprint == dataset.fingerprint_with(earlier.encode(original))
        if is_same and earlier.about_target() != task.about_target():
            predictions = task.from_earlier(heldout.predictions, earlier)
            heldout = replace(heldout, predictions=predictions, fingerprint=dataset.fingerprint)
    if not is_same or heldout.task != task.name:
        raise InputError(
            f"The held-out predictions in {name} were made for other data: the rows, their order, "
            f"the features, the labels or the task differ from {dataset.source.name}. "
            "Leave out --heldout to make new ones."
        )
    if len(heldout.ids) == count:
        return replace(heldout, ids=np.arange(count, dtype=np.int32))  # Ids are rows here.
    if len(absent := np.setdiff1d(dataset.rows, heldout.ids)):
        raise InputError(f"{name} has no prediction for row {absent[0]}. Leave out --heldout.")
    return heldout


def _from_table(table: Table, dataset: Dataset) -> HeldOut:
    wanted = dataset.task.heldout_columns()
    names = [next((name for name in each if name in table), each[-1]) for each in wanted]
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
    rows, columns = dataset.rows, dataset.task.heldout_columns()
    width = len(columns)
    counts = (len(dataset.groups), len(rows))
    is_numeric = values.dtype.kind in "biuf" and values.ndim in (1, 2)
    if not is_numeric or len(values) not in counts or values.size != len(values) * width:
        names = listed([each[0] for each in columns])
        order = f", with the classes in the order {names}" if width > 1 else ""
        raise InputError(
            f"{name} holds {values.dtype} of shape {values.shape}, but {dataset.source.name} "
            f"needs numbers of shape ({counts[0]}, {width}){order}."
        )
    values = values.reshape(len(values), width)
    if len(values) > len(rows):  # Rows without a label may have predictions, or placeholders.
        is_in_range = (values >= min(values[rows].min(), 0)) & (values < np.inf)
        rows = np.union1d(rows, np.flatnonzero(is_in_range.all(axis=1) & values.any(axis=1)))
        values = values[rows]
    if not (usable := (values < np.inf).all(axis=1) & np.isfinite(values).any(axis=1)).all():
        raise InputError(
            f"{name} has no usable prediction for row {rows[usable.argmin()]}. "
            "Give one for every labelled row."
        )
    stored = dataset.task.from_given(values.astype(float), dataset.targets.encoded[rows])
    if not np.isfinite(stored).all():
        raise InputError(f"{name} has values that are not finite in float32. Check them.")
    ids, no_folds = rows.astype(np.int32), np.full(len(rows), -1, np.int32)
    return HeldOut(stored, ids, no_folds, dataset.task.name, dataset.fingerprint)
