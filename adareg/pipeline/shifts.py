"""Finds a test set's columns whose values are not those of training, as after a change of units."""

import numpy as np

from adareg.errors import shown
from adareg.io import Source, find_column
from adareg.pipeline.prepare import Dataset
from adareg.tasks import Targets

MIN_VALUES = 20
BULK = (0.05, 0.95)
MAX_OUTSIDE = 0.6  # Of one side's values, beyond the other's bulk. Without a shift, it is a tenth.
MOST_NAMED = 3


def shift_warnings(test: Source, targets: Targets, dataset: Dataset) -> list[str]:
    """Later dates are no shift. Arrays and images are checked as they are encoded."""
    own, pairs = dataset.source.table, {}
    if dataset.task.estimator_type == "regressor":
        pair = dataset.targets.exact[dataset.rows], targets.exact[targets.rows]
        pairs[dataset.labels.column] = pair
    table = test.table.with_markers(own.markers)
    for name in () if dataset.domain.is_sequential else dataset.columns:
        if own.kind(name) == "number":
            new = table.values(find_column(table, name), "number", own.style(name))
            pairs[name] = own.values(name), new
    found = [(name, ranges) for name, pair in pairs.items() if (ranges := _if_apart(*pair))]
    if not found:
        return []
    named = "; ".join(f"{shown(name)} {ranges}" for name, ranges in found[:MOST_NAMED])
    more = f"; and {len(found) - MOST_NAMED:,} more" * (len(found) > MOST_NAMED)
    return [f"{test.name} differs from the training data: {named}{more}. Check the units."]


def _if_apart(old: np.ndarray, new: np.ndarray) -> str | None:
    """Zeros are the same in most units, so they are left out."""
    old, new = (each[np.isfinite(each) & (each != 0)] for each in (old, new))
    if min(len(old), len(new)) < MIN_VALUES:
        return None
    bulks = [np.quantile(each, BULK, method="nearest") for each in (new, old)]
    sides = zip((old, new), bulks, strict=True)
    if all(np.mean((each < low) | (each > high)) <= MAX_OUTSIDE for each, (low, high) in sides):
        return None
    return "lies mostly from {:.4g} to {:.4g}, and not {:.4g} to {:.4g}".format(*np.ravel(bulks))
