"""Adds the data's other faults to an audit: near-duplicates, leaks, outliers and slices."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import jax
import numpy as np
import pandas as pd

from adareg import faults
from adareg.errors import InputError
from adareg.faults import conditions
from adareg.faults.views import array_columns
from adareg.faults.views.tables import Column, read_column
from adareg.io import Source
from adareg.io.tables.names import unique_names
from adareg.pipeline.auditing import AuditedRows
from adareg.pipeline.job import Job
from adareg.pipeline.prepare import Dataset
from adareg.tasks.rows_file import own_columns

CONFLICT_BEYOND = 0.5  # Between encoded targets: any other class, or half a quantity's deviation.
DECIMALS = 4

Found = tuple[dict[str, Any], dict[str, Any]]  # Columns of rows.csv, and entries of metrics.json.


def with_faults(job: Job, audited: AuditedRows) -> AuditedRows:
    if not job.checks_faults:
        return audited
    dataset, count = job.dataset.by_row(), len(audited.table)
    views = _views(job)
    scores, groups = faults.find_duplicates(views)
    found = [
        _duplicates(dataset, scores[:count], groups[:count]),
        _leaks(dataset, groups),
        _outliers(views),
        _slices(job, views, audited.table["score"].to_numpy(), groups[:count]),
    ]
    columns = {name: values for own, _ in found for name, values in own.items()}
    names = unique_names([*audited.table.columns, *columns])[0][-len(columns) :]
    return audited._replace(
        table=audited.table.assign(**dict(zip(names, columns.values(), strict=True))),
        summary=audited.summary | {name: entry for _, own in found for name, entry in own.items()},
        test=job.test.source if job.test else None,
    )


def _views(job: Job) -> faults.Views:
    dataset, inputs = job.dataset, job.dataset.examples.inputs
    parts = [(dataset.source, inputs), *([(job.test.source, job.test.inputs)] if job.test else [])]
    sources = [source if dataset.columns else _as_one_array(source, own) for source, own in parts]
    features = dataset.domain.encoder_features(inputs)
    return faults.views_of(sources, dataset.columns, _reads_text(dataset), features)


def _reads_text(dataset: Dataset) -> bool:
    """Then the features are texts, even if they are short or few enough to pass for categories."""
    return dataset.family.reads_text or dataset.targets.owners is not None


def _as_one_array(source: Source, inputs: Any) -> Source:
    """Of a dict of arrays, only the inputs show which are features."""
    if source.tree is None:
        return source
    leaves = [np.reshape(leaf, (len(leaf), -1)) for leaf in jax.tree.leaves(inputs)]
    return Source(source.table, np.hstack(leaves))


def _duplicates(dataset: Dataset, scores: np.ndarray, groups: np.ndarray) -> Found:
    is_copy, rows = np.bincount(groups)[groups] > 1, dataset.rows
    rows = rows[is_copy[rows]]
    encoded = dataset.targets.encoded.reshape(len(groups), -1)
    targets = pd.DataFrame(encoded[rows], dtype=float).groupby(groups[rows])
    ranges = (targets.max() - targets.min()).max(axis=1)
    conflicts = np.isin(groups, ranges.index[ranges > CONFLICT_BEYOND])
    columns = {
        "duplicate_score": scores.round(DECIMALS),
        "duplicate_group": pd.Series(groups, dtype="Int64").where(is_copy),
        "duplicate_conflict": conflicts,
    }
    counts = {
        "rows": int(is_copy.sum()),
        "groups": len(np.unique(groups[is_copy])),
        "conflicting_rows": int(conflicts.sum()),
        "conflicting_groups": len(np.unique(groups[conflicts])),
    }
    return columns, {"duplicates": counts}


def _leaks(dataset: Dataset, groups: np.ndarray) -> Found:
    """`groups` goes on with any test rows. Only a row with a label can give its copies away."""
    count = len(dataset.source.table)
    splits = {
        "validation": (dataset.validation_rows, dataset.training_rows, 0),
        "test": (np.arange(count, len(groups)), dataset.rows, count),
    }
    column, leaks = np.full(count, None), {}
    for name, (held, learnt, offset) in splits.items():
        if len(held):
            seen, firsts = np.unique(groups[learnt], return_index=True)
            copies = held[np.isin(groups[held], seen)]
            originals = learnt[firsts[np.searchsorted(seen, groups[copies])]]
            column[np.isin(groups[:count], groups[copies])] = name
            pairs = np.c_[copies - offset, originals].tolist()
            leaks[name] = {"rows": len(copies), "of": len(held), "pairs": pairs}
    return ({"leak": pd.array(column, "string")}, {"leaks": leaks}) if leaks else ({}, {})


def _outliers(views: faults.Views) -> Found:
    if (scores := faults.outlier_scores(views)) is None:
        return {}, {}
    flags = scores > faults.OUTLIER_ABOVE
    columns = {"outlier_score": scores.astype(float).round(DECIMALS), "outlier": flags}
    return columns, {"outliers": {"rows": int(flags.sum())}}


def _slices(job: Job, views: faults.Views, scores: np.ndarray, groups: np.ndarray) -> Found:
    is_labelled = np.isin(np.arange(len(scores)), job.dataset.labels.rows)
    weights = is_labelled / np.maximum(np.bincount(groups, is_labelled)[groups], 1)
    found = faults.find_slices(_conditions(job, views), scores, weights)
    column, entries = np.full(len(scores), None), []
    for description, rows in found:
        column[rows] = description
        entries.append(
            {"where": description, "rows": len(rows), "wrong_share": float(scores[rows].mean())}
        )
    elsewhere = float(scores[is_labelled & pd.isna(column)].mean())
    slices = [entry | {"wrong_share_elsewhere": elsewhere} for entry in entries]
    return {"slice": pd.array(column, "string")}, {"slices": slices}


def _conditions(job: Job, views: faults.Views) -> Iterator[conditions.Conditions]:
    source = job.dataset.source
    columns = [
        *_describing_columns(job),
        *(array_columns([source.array]) if source.array is not None else ()),
    ]
    for column in columns:
        yield from conditions.on_column(column)
    if source.arrays and views.for_outliers:
        yield conditions.on_looks([*views.for_outliers, *views.learnt][-1])
    yield conditions.on_position(len(source.table))


def _describing_columns(job: Job) -> Iterator[Column]:
    """Those that the model ignores too, since errors often follow a row's source or date."""
    dataset, options, table = job.dataset, job.config.columns, job.dataset.source.table
    skipped = {dataset.labels.column, *options.id, *options.annotators}
    for name in own_columns(table):
        is_text = _reads_text(dataset) and name in dataset.columns
        with suppress(InputError):  # A column that is not learnt from must not stop a run.
            if name not in skipped and (is_text or table.kind(name) != "id"):
                yield read_column([table], name, is_text)
