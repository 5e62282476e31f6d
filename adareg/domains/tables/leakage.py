"""Finds columns from which the target can be read off."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from adareg.errors import listed, shown
from adareg.io import Table

LEAST_ROWS = 20
SAMPLED_ROWS = 5000
MOST_TERMS = 100
ADVICE = "If that is not known when you predict, leave it out with --ignore."


def leakage_warnings(
    table: Table, features: Sequence[str], target: str, classification: bool, truth: Any = None
) -> list[str]:
    """`truth` is for a target that is no column of the table."""
    if truth is None:
        truth = table.values(target, "category" if classification else "number")
    rows = np.flatnonzero(~pd.isna(truth))
    rows = np.random.default_rng(0).permutation(rows)[:SAMPLED_ROWS]
    classes, distinct = pd.factorize(truth[rows])
    if len(rows) < LEAST_ROWS or len(distinct) < 2:
        return []
    warnings, numbers = [], {}
    for name in (name for name in features if table.kind(name) != "vector"):
        values = table.values(name)[rows]
        is_ordered = values.dtype != object
        if (
            determines(pd.factorize(values)[0], classes)
            or (is_ordered and classification and separates(values, classes))
            or (is_ordered and not classification and same_order(values, truth[rows]))
        ):
            warnings.append(f"Column {shown(name)} gives away the target {shown(target)}. {ADVICE}")
        elif table.kind(name) == "number":
            numbers[name] = values
    if not classification and (terms := linear_terms(numbers, truth[rows])):
        warnings.append(
            f"Columns {listed(terms, 10)} together give away the target {shown(target)}: it is a "
            "weighted sum of them. If they are not known when you predict, use --ignore."
        )
    return warnings


def is_near_perfect(errors: float, classes: np.ndarray) -> bool:
    """Measured against always guessing the commonest class, so that imbalance is no alarm."""
    return bool(errors <= 0.02 * (len(classes) - np.bincount(classes).max()))


def determines(groups: np.ndarray, classes: np.ndarray) -> bool:
    """Whether rows that share a value nearly always share the target."""
    if len(np.unique(groups)) > len(groups) / 4:
        return False
    pairs = pd.DataFrame({"group": groups, "class": classes}).value_counts()
    largest = pairs.groupby(level="group").max()
    # A value seen once proves nothing.
    return is_near_perfect(len(classes) - largest[largest > 1].sum(), classes)


def separates(values: np.ndarray, classes: np.ndarray) -> bool:
    """Whether each class has its own range of values."""
    # The rows are shuffled, so ties do not follow the order of the file.
    changes = np.count_nonzero(np.diff(classes[np.argsort(values, kind="stable")]))
    borders = classes.max()
    return bool(borders < len(classes) / 10 and is_near_perfect((changes - borders) / 2, classes))


def same_order(values: np.ndarray, truth: np.ndarray) -> bool:
    known = ~np.isnan(values)
    if known.mean() < 0.5 or any(x.min() == x.max() for x in (values[known], truth[known])):
        return False
    ranks = [pd.Series(each[known]).rank() for each in (values, truth)]
    return bool(abs(np.corrcoef(ranks)[0, 1]) > 0.998)


def linear_terms(numbers: dict[str, np.ndarray], truth: np.ndarray) -> list[str]:
    """The columns of which the target is a weighted sum in nearly all rows, if it is one."""
    if not 2 <= len(numbers) <= min(MOST_TERMS, len(truth) / 5):
        return []
    columns = np.nan_to_num(np.column_stack(list(numbers.values())))
    columns = columns / np.maximum(np.abs(columns).max(axis=0), 1e-300)
    design = np.column_stack([columns, np.ones(len(truth))])
    spread = np.median(np.abs(truth - np.median(truth)))
    if spread == 0:
        return []
    tolerance = spread / 200
    weights = np.ones(len(truth))
    for _ in range(20):  # Least absolute deviations, which a few wrong rows do not move.
        solution = np.linalg.lstsq(design * weights[:, None], truth * weights, rcond=None)[0]
        errors = np.abs(design @ solution - truth)
        weights = np.maximum(errors, tolerance / 10) ** -0.5
    if np.mean(errors < tolerance) < 0.9:
        return []
    effects = np.abs((columns - np.median(columns, axis=0)) * solution[:-1]).mean(axis=0)
    return [name for name, effect in zip(numbers, effects, strict=True) if effect > tolerance / 2]
