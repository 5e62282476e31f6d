"""Scores every row, and lays the findings out as the run's tables and its part of metrics.json."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from adareg.heldout import HeldOut
from adareg.io import Source
from adareg.methods import Context
from adareg.pipeline.auditing.annotators import about_votes, annotator_tables
from adareg.pipeline.auditing.counting import count_wrong
from adareg.pipeline.auditing.rows import rows_table, rows_to_verify
from adareg.pipeline.job import Job
from adareg.pipeline.store import TO_VERIFY
from adareg.tasks import Audit
from adareg.tasks.base import FLAG_ABOVE


class AuditedRows(NamedTuple):
    table: pd.DataFrame  # rows.csv.
    others: dict[str, pd.DataFrame]  # By the name of their file.
    outputs: np.ndarray  # Held out, for the rows with a target.
    summary: dict[str, Any]  # For metrics.json.
    details: Audit
    warnings: list[str]
    test: Source | None = None  # If it was searched for copies.


def audit_rows(job: Job, context: Context, heldout: HeldOut) -> AuditedRows:
    dataset, task, noise = job.dataset.by_row(), job.dataset.task, context.noise
    targets = job.dataset.targets  # Of the examples, of which a row may have several.
    counts, warnings = count_wrong(dataset, noise)
    # A verified row's label has been put right.
    scores = np.where(dataset.labelling.verified, 0, np.asarray(noise.score, float))
    noise = noise._replace(score=scores)  # type: ignore[arg-type]
    flagged, disputed = scores > FLAG_ABOVE, None
    if job.config.heldout.flags == "thorough":
        disputed = task.disputed(noise, targets) & ~dataset.labelling.verified
        flagged |= disputed
    details = task.audit(context.heldout, noise, dataset.labels, targets, flagged)
    outputs, exact = context.heldout[targets.rows], targets.exact[targets.rows]
    summary = {
        **counts,
        "flagged": int(flagged.sum()),
        **({} if disputed is None else {"flags": "thorough"}),
        "heldout": {name: task.measure(outputs, exact, name) for name in task.metrics},
        **details.summary,
    }
    has_ids = bool(job.config.columns.id)
    predicted = heldout.ids if targets.owners is None else np.unique(targets.owners[heldout.ids])
    table = rows_table(dataset, noise, details, flagged, disputed, predicted, has_ids)
    others = dict(details.tables)
    if dataset.labels.are_cells and task.takes_votes:
        others[TO_VERIFY] = rows_to_verify(dataset, table, job.config)
    if noise.annotators is not None:
        others |= annotator_tables(dataset, noise, job.config.columns.id)
        summary["votes"] = about_votes(dataset, noise)
    return AuditedRows(table, others, outputs, summary, details, [*details.warnings, *warnings])
