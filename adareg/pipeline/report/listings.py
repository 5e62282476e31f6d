"""The rows that the report lists: the suspects, and those on which more is worth knowing."""

from typing import Any

import numpy as np
import pandas as pd

from adareg.pipeline.auditing import AuditedRows
from adareg.pipeline.prepare import Dataset
from adareg.pipeline.report.pictures import thumbnails
from adareg.tasks.rows_file import ROWS_COLUMNS, later_columns

FEWEST_SUSPECTS, MOST_SUSPECTS = 10, 60
MOST_NEXT_ROWS = 20
MIN_CHANCE = 0.2  # A row with less is not worth a reader's time.
MAX_COLUMNS = 30


def suspects(dataset: Dataset, audited: AuditedRows) -> dict[str, Any]:
    """The flagged rows or, if they are few, the nearest to being so."""
    table, alternative = audited.table, audited.details.alternative
    count = np.clip(audited.summary["flagged"], FEWEST_SUSPECTS, MOST_SUSPECTS)
    guesses = table["suggested"] if alternative is None else alternative
    return _listing(dataset, audited, table["score"].to_numpy(), guesses, count)


def next_rows(dataset: Dataset, audited: AuditedRows) -> dict[str, Any]:
    """Where a label or a vote would tell most. For a row with one label, that is its score."""
    table, later = audited.table, later_columns([*audited.table.columns])
    priority = table[later["priority"]].to_numpy()
    if "consensus" in later:
        return _listing(dataset, audited, priority, table[later["consensus"]], MOST_NEXT_ROWS)
    is_open = (table["label"].isna() & table["suggested"].notna()).to_numpy()
    return _listing(dataset, audited, priority * is_open, table["suggested"], MOST_NEXT_ROWS)


def users_columns(table: pd.DataFrame) -> list[str]:
    ours = {*ROWS_COLUMNS, *later_columns([*table.columns]).values()}
    return [name for name in table.columns if name not in ours]


def _listing(
    dataset: Dataset, audited: AuditedRows, chances: np.ndarray, guesses: Any, most: int
) -> dict[str, Any]:
    rows = np.argsort(-chances, kind="stable")[:most]
    rows = rows[chances[rows] >= MIN_CHANCE]
    top, array = audited.table.iloc[rows], dataset.source.array
    own = users_columns(top)
    cells = top[own[:MAX_COLUMNS]].astype(object).to_numpy()
    both = top["label"], np.asarray(guesses, object)[rows]
    labels = (map(dataset.labels.readable, rows, each) for each in both)
    columns: Any = rows, *labels, chances[rows], top["flagged"]
    names = "row", "label", "guess", "chance", "flagged", "cells"
    return {
        "rows": [dict(zip(names, line, strict=True)) for line in zip(*columns, cells, strict=True)],
        "columns": own[:MAX_COLUMNS],
        "hidden_columns": max(len(own) - MAX_COLUMNS, 0),
        "files": top["file"].tolist() if "file" in own else None,
        "pictures": thumbnails(array, rows) if array is not None and len(rows) else None,
    }
