"""Tasks: what is predicted, how it is read, trained on, measured, audited and stored."""

import numpy as np

from adareg.errors import InputError
from adareg.tasks.base import Audit, Metric, Predictions, Targets, Task
from adareg.tasks.classification import Classification
from adareg.tasks.events import Events
from adareg.tasks.labels import Labels
from adareg.tasks.multilabel import MultiLabel
from adareg.tasks.regression import Regression
from adareg.tasks.tags import Tags

TASKS: dict[str, type[Task]] = {
    each.name: each for each in (Classification, Regression, MultiLabel, Tags, Events)
}


def task_for(targets: np.ndarray, name: str | None) -> Task:
    """Integers are classes and floats are quantities, unless `name` says otherwise."""
    if targets.dtype.kind not in "biuf" or targets.ndim == 0 or targets.size == 0:
        raise InputError(
            "The targets must be an array of numbers. Number the classes from 0, for example "
            "with `np.unique(labels, return_inverse=True)`."
        )
    name = name or ("regression" if targets.dtype.kind == "f" else "classification")
    if name == "regression":
        if not np.isfinite(targets).all():
            raise InputError("The targets hold NaN or infinity. Leave those examples out.")
        return Regression(targets[0].size)
    if name != "classification":
        raise InputError(f"There is no task {name!r}. Choose classification or regression.")
    if targets.ndim != 1 or targets.dtype.kind not in "iu" or targets.min() < 0:
        raise InputError(
            "Labels must be a vector of integers from 0. Number the classes, leave out "
            'unlabelled examples, or pass task="regression" if the targets are quantities.'
        )
    return Classification(int(targets.max()) + 1)
