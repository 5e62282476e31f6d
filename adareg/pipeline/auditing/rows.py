"""rows.csv, and the random rows that would settle how many labels are wrong."""

from typing import Any

import numpy as np
import pandas as pd

from adareg.config import Config
from adareg.io.tables.names import unique_names
from adareg.noise import NoiseEstimate
from adareg.pipeline.prepare import Dataset
from adareg.tasks import Audit
from adareg.tasks.base import only
from adareg.tasks.rows_file import ROWS_COLUMNS, bookkeeping_columns, stem

ROWS_TO_VERIFY = 100


def rows_table(
    dataset: Dataset,
    noise: NoiseEstimate,
    details: Audit,
    flagged: np.ndarray,
    disputed: np.ndarray | None,
    predicted: np.ndarray,
    has_ids: bool,
) -> pd.DataFrame:
    """The user's own held-out predictions may leave rows without a label out of `predicted`."""
    labelling, scores, count = dataset.labelling, noise.score, len(noise.score)

    def if_predicted(values: Any) -> Any:
        return only(np.asarray(values), predicted) if len(predicted) < count else values

    later = dict(details.columns)
    if (known := dataset.labels.annotations) and known.votes:
        later["consensus"] = if_predicted(details.consensus)
        later["confidence"] = if_predicted(np.asarray(noise.confidence, float))
        later["votes"] = np.bincount(known.votes.rows, minlength=count)
    # It is needed where the data cannot tell later what this run was given, and where a column of
    # the user's would be taken for it.
    is_needed = has_ids or labelling.annotators or (labelling.verified & ~labelling.corrected).any()
    if "original_label" in map(stem, dataset.source.table.names) or (
        is_needed and dataset.labels.are_cells
    ):
        later["original_label"] = labelling.original.as_stored(dataset.task.about_target())
    if disputed is not None:  # It shows later which flags the user has cleared.
        later["thorough_flag"] = disputed
    priority = scores if noise.priority is None else np.asarray(noise.priority, float)
    later |= {"verified": labelling.verified, "priority": priority * ~labelling.verified}

    first = [np.arange(count), details.given, if_predicted(details.suggested), scores]
    return _around_own(dataset, [*first, flagged], ROWS_COLUMNS, later)


def rows_to_verify(dataset: Dataset, rows: pd.DataFrame, config: Config) -> pd.DataFrame:
    """The rows that --verified gave, then more with an empty label, so as not to sway the user."""
    labelling = dataset.labelling
    done = labelling.verified & ~labelling.corrected
    order = np.random.default_rng([config.training.seed, len(rows)]).permutation(dataset.rows)
    more = order[~labelling.verified[order]][:ROWS_TO_VERIFY]
    labels = rows["label"].astype(object).where(done, None)
    columns = [rows["row"], labels, ~done | labelling.maybe_random]
    table = _around_own(dataset, columns, ["row", "label", "random"], {}, config.columns.annotators)
    return table.take(np.r_[np.flatnonzero(done), more]).reset_index(drop=True)


def _around_own(
    dataset: Dataset,
    first: list[Any],
    first_names: list[str],
    later: dict[str, Any],
    hidden: tuple[str, ...] = (),
) -> pd.DataFrame:
    table, labels = dataset.source.table, dataset.labels
    # The target appears once, as `label`, so there is one place to correct it.
    skipped = {*bookkeeping_columns(table), *[labels.column] * labels.are_cells, *hidden}
    own = [name for name in table.names if name not in skipped]
    names, _ = unique_names([*first_names, *own, *later])
    columns = [*first, *(table.cells[name] for name in own), *later.values()]
    return pd.DataFrame(dict(zip(names, columns, strict=True)))
