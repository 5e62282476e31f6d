"""Checks the arguments of `estimate_noise`, and gathers the labels into one value."""

from dataclasses import replace
from typing import Any

import numpy as np

from adareg.errors import InputError
from adareg.losses import is_concrete
from adareg.noise.annotations import Annotations, Votes, has_label, most_voted, no_label
from adareg.noise.compiling import as_array

MAX_VOTED_LOGITS = 100_000_000  # Votes times classes. The fit holds several such arrays.


def checked_labels(labels: Any) -> Any:
    given = np.asarray(labels) if is_concrete(labels) else labels
    if given.ndim not in (1, 2) or not given.size or given.dtype.kind not in "biuf":
        raise InputError(
            f"The labels must be a vector of numbers, not {given.dtype} of shape {given.shape}. "
            "Give a class from 0 or a quantity for each row, or a column for each annotator."
        )
    return given


def checked_heldout(heldout: Any, labels: Any, are_classes: bool) -> Any:
    if heldout.shape[:1] != labels.shape[:1]:
        raise InputError(
            f"{len(labels)} labels need as many held-out predictions, not shape {heldout.shape}. "
            "Give one for each row."
        )
    if is_concrete(heldout):
        finite = np.isfinite(heldout).reshape(len(labels), -1).all(1)
        _refuse(~finite, "held-out prediction", "is not finite. Clip probabilities before the log")
    if are_classes and (heldout.ndim != 2 or heldout.shape[1] < 2):
        raise InputError(
            f"Class labels need logits of shape ({len(labels)}, classes), with two classes or "
            f"more, not {heldout.shape}. If the targets are quantities, give them as floats."
        )
    if not are_classes and heldout.shape[1:] not in ((), (1,)):
        raise InputError(
            f"Quantities need one prediction a row, not shape {heldout.shape}. "
            "If the labels are classes, give them as integers, with -1 for none."
        )
    return heldout if are_classes else heldout.reshape(-1)


def per_row(values: Any, name: str, kind: type, default: Any) -> Any:
    """`default` has an entry for each row."""
    values = as_array(default if values is None else values, kind)
    if values.shape[:1] != default.shape[:1] or values.ndim != default.ndim:
        shape = f"({len(default)},{' width' * (default.ndim - 1)})"
        raise InputError(f"`{name}` needs the shape {shape}, not {values.shape}. Give one a row.")
    if is_concrete(values) and kind is float:
        _refuse(~np.isfinite(values).all(1), f"entry of `{name}`", "is not finite. Fill it in")
    return values


def gathered(labels: Any, verified: Any, picked: Any, num_classes: int | None) -> Annotations:
    """`labels` is a vector or a matrix. Without `num_classes`, they are quantities."""
    labels = _typed(labels, "label", num_classes)
    if verified is None:
        verified = np.full(len(labels), no_label(labels), labels.dtype)
    elif (verified := checked_labels(verified)).shape != labels.shape[:1] or verified.dtype == bool:
        raise InputError(
            f"`verified` needs {len(labels)} labels, with {no_label(labels)} where none is known, "
            f"not {verified.dtype} of shape {verified.shape}. For a mask, give "
            f"np.where(mask, labels, {no_label(labels)})."
        )
    if num_classes and verified.dtype.kind == "f" and is_concrete(verified):
        _refuse(verified % 1 > 0, "verified label", "is no class. Give integers, or NaN for none")
        verified = np.nan_to_num(verified, nan=-1).astype(int)
    verified = _typed(verified, "verified label", num_classes)
    picked = per_row(picked, "picked", bool, np.zeros(len(labels)))
    if labels.shape[1:] in ((), (1,)):
        return Annotations(labels.reshape(-1), verified, picked)
    if is_concrete(labels) and labels.shape[1] == num_classes and _is_one_hot(labels):
        raise InputError(
            "The labels are one-hot. Give `labels.argmax(1)`, or a column an annotator."
        )
    return Annotations(
        most_voted(labels, num_classes or 0), verified, picked, Votes.from_matrix(labels)
    )


def in_default_types(given: Annotations, num_classes: int | None) -> Annotations:
    """For labels that have been checked already."""
    given = given.mapped(lambda labels: as_array(labels, int if num_classes else float))
    if not (votes := given.votes):
        return given
    check_size(len(votes.rows), num_classes or 1)
    rows, annotators = (as_array(each, int) for each in (votes.rows, votes.annotators))
    return given._replace(votes=replace(votes, rows=rows, annotators=annotators))


def check_size(votes: int, classes: int) -> None:
    if votes * classes > MAX_VOTED_LOGITS:
        raise InputError(
            f"{votes:,} votes times {classes:,} classes are more than the limit of "
            f"{MAX_VOTED_LOGITS:,}. Give the votes on a part of the rows at a time."
        )


def _typed(labels: Any, what: str, num_classes: int | None) -> Any:
    if num_classes is None:
        values = as_array(labels, float)
        if is_concrete(values):
            _refuse(np.isinf(values), "target", f"is infinite in {values.dtype}. Give NaN for none")
        return values
    if labels.dtype.kind not in "biu":
        raise InputError(f"Class labels must be integers, not {labels.dtype}. Use `astype(int)`.")
    if is_concrete(labels):
        problem = f"is not between 0 and {num_classes - 1}. Number the classes from 0"
        _refuse((labels < -1) | (labels >= num_classes), what, f"{problem}, with -1 for no label")
    return as_array(labels, int)


def _is_one_hot(labels: np.ndarray) -> bool:
    return bool(has_label(labels).all() and (labels.sum(1) == 1).all() and len(labels) >= 10)


def _refuse(bad: np.ndarray, what: str, problem: str) -> None:
    if bad.any():
        raise InputError(f"The {what} of row {np.argwhere(bad)[0, 0]} {problem}.")
