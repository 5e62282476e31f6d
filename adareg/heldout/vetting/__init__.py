"""Checks held-out predictions from elsewhere against the data. docs/runs.md lists the checks.

A mistake that the data proves is refused. One that honest predictions could mimic gets a warning.
"""

from collections.abc import Callable, Sequence

import numpy as np

from adareg.errors import InputError
from adareg.heldout.vetting import order, reference, scale
from adareg.heldout.vetting.paired import MIN_ROWS, Paired


def vet(
    name: str,
    predictions: np.ndarray,
    targets: np.ndarray,
    classes: Sequence[str] | None,
    features: Callable[[], np.ndarray | None],
    groups: np.ndarray | None = None,
    rows: np.ndarray | None = None,
) -> list[str]:
    """Raises an `InputError`, or returns warnings.

    Args:
        name: Of the predictions, for messages.
        predictions: `(N, classes)` logits, or `(N,)` values.
        targets: `(N,)` labels from 0, or values.
        classes: Their names, or None for quantities.
        features: Gives `(N, width)` numbers, if there are any. It is called only at need.
        groups: Rows with equal values are not independent.
        rows: What the messages call each row, if not its position.
    """
    if len(targets) < MIN_ROWS:
        return []
    every = np.arange(len(targets))
    pair = Paired.of(predictions, targets, classes, every if groups is None else groups)
    faults = [
        order.of_classes(pair, classes) if classes else scale.wrong_units(pair),
        order.of_rows(pair),
    ]
    if any(faults):
        raise InputError(f"{name} does not fit the data. " + " Or: ".join(filter(None, faults)))
    doubt = (
        order.of_last_rows(pair, every if rows is None else rows)
        or (None if classes else scale.doubtful_units(pair))
        or reference.shuffled(name, pair, features)
        or reference.memorised(pair, features)
    )
    return [f"Check {name}. {doubt}"] if doubt else []
