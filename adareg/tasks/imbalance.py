"""Classes of unequal size: warnings about them, and weights for them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from adareg.errors import InputError, listed
from adareg.noise.classes import MIN_CLASS_SIZE
from adareg.tasks.classes import Classes
from adareg.tasks.spellings import as_known


def class_warnings(classes: Classes, counts: np.ndarray, weighted: bool) -> list[str]:
    warnings = []
    if rare := [classes.labels[index] for index in np.flatnonzero(counts < MIN_CLASS_SIZE)]:
        warnings.append(
            f"Rare classes, with fewer than {MIN_CLASS_SIZE} rows to train on: {listed(rare)}. "
            "The model hardly learns them, so their rows are never flagged."
        )
    if counts.max() > 0.9 * counts.sum() and not weighted:
        warnings.append(
            f"One class has {counts.max() / counts.sum():.0%} of the training rows, "
            "so accuracy says little. Consider --class-weight balanced or --metric f1."
        )
    return warnings


def class_weights(wanted: str | Mapping[Any, float], classes: Classes, counts: np.ndarray) -> Any:
    """A weight for each class, scaled so that the mean over the rows is 1."""
    if wanted == "balanced":
        weights = 1 / np.maximum(counts, 1)
    else:
        weights = np.ones(len(counts))
        for label, weight in _named_weights(wanted).items():
            (label,) = as_known(np.array([label], object), classes.labels)
            if label not in classes.labels:
                raise InputError(
                    f"--class-weight names {label!r}, but the classes are {listed(classes.labels)}."
                )
            weights[classes.labels.index(label)] = weight
    return (weights * counts.sum() / (weights @ counts)).astype(np.float32)


def _named_weights(wanted: str | Mapping[Any, float]) -> dict[str, float]:
    try:
        if isinstance(wanted, str):
            wanted = {k: float(v) for k, v in (pair.rsplit("=", 1) for pair in wanted.split(","))}
        weights = {str(k).strip().removesuffix(".0"): float(v) for k, v in wanted.items()}
    except (ValueError, TypeError, AttributeError):
        weights = {}
    if not weights or not all(0 < weight < np.inf for weight in weights.values()):
        raise InputError(
            f"--class-weight cannot be {wanted!r}. "
            "Give balanced, or positive weights such as cat=2,dog=1."
        )
    return weights
