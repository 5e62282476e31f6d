"""Which rows are set aside for validation."""

from collections.abc import Sequence

import numpy as np

from adareg import splits
from adareg.config import Config
from adareg.errors import InputError
from adareg.io import Table
from adareg.pipeline.labelling import Labelling

VALIDATION_PARTS = 5
MIN_CHOOSING_ROWS = 50


def validation_mask(
    table: Table,
    labelling: Labelling,
    groups: np.ndarray,
    time: str | None,
    config: Config,
    is_needed: bool,
    warnings: list[str],
    counts: np.ndarray | slice = slice(None),
) -> np.ndarray:
    """Marks them among the rows with a target. With a column `time`, they are the latest.

    `counts` selects among those rows, and leaves out the ones without weight.
    """
    labels = labelling.labels
    rows = labels.rows[counts]
    groups = groups[rows]
    if config.columns.validation is not None:
        return _given(table, rows, config.columns.validation)
    if not is_needed:
        return np.zeros(len(rows), bool)
    if time is None:
        strata = labels.strata()[counts]
        aside = splits.set_aside(VALIDATION_PARTS, strata, groups, config.training.seed)
        is_drawn = labelling.maybe_random[rows]
        # Verified rows that are too few to choose the model are better spent on teaching it.
        unverified = aside & ~np.isin(groups, groups[is_drawn])
        if np.sum(aside & is_drawn) < MIN_CHOOSING_ROWS and 2 * unverified.sum() >= aside.sum():
            aside = unverified
    else:
        times = table.moments(time)[rows]
        if np.isnan(times).any():
            place = table.place(rows[np.isnan(times).argmax()])
            raise InputError(f"{table.name}, {place}: {time!r} is empty. Fill it in.")
        aside = splits.set_latest_aside(VALIDATION_PARTS, times, groups)
        if aside.any() and np.mean(times[~aside] > times[aside].min()) > 0.05:
            warnings.append(
                "Groups span long times and stay whole, so many training rows are later than the "
                "first validation row. For a strict split by time, leave out --group."
            )
    if not aside.any():
        raise InputError(
            f"{table.name}: no rows can be set aside for validation. Each class needs rows in "
            "several groups, and --time needs several times. Give more rows, or check --group."
        )
    return aside


def _given(table: Table, rows: np.ndarray, given: Sequence[int]) -> np.ndarray:
    if max(given, default=0) >= len(table):
        raise InputError(f"{table.name} has no row {max(given)}. Check `validation`.")
    aside = np.isin(rows, given)
    if aside.all() or not aside.any():
        raise InputError(
            f"`validation` holds {'all' if aside.any() else 'none'} of the rows with a label in "
            f"{table.name}. Give some of them."
        )
    return aside
