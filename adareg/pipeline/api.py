"""`adareg.fit` and `adareg.audit`. Each reads from top to bottom as the data flows."""

import os
from dataclasses import replace
from functools import cache
from typing import Any

import jax
import numpy as np

from adareg.batching import Batcher, take
from adareg.heldout import HeldOut
from adareg.methods import Context
from adareg.networks import named_weights
from adareg.noise import NoiseEstimate
from adareg.pipeline.auditing import audit_rows
from adareg.pipeline.auditing.faults import with_faults
from adareg.pipeline.folds import on_network_scale, train_folds
from adareg.pipeline.job import Job, read_job
from adareg.pipeline.model import Model
from adareg.pipeline.prepare import Dataset
from adareg.pipeline.refit import final_models
from adareg.pipeline.results import measure_search, metrics_of, tuned_task
from adareg.pipeline.run import Run
from adareg.pipeline.search import run_search
from adareg.pipeline.workspace import Workspace, open_workspace

MAX_UNLABELLED = 100_000  # Each candidate holds a copy of their inputs.


def fit(
    data: Any,
    target: Any = None,
    *,
    out: str | os.PathLike[str] | None = None,
    test: Any = None,
    heldout: Any = None,
    corrections: str | os.PathLike[str] | None = None,
    verified: Any = None,
    votes: Any = None,
    resume: bool = False,
    overwrite: bool = False,
    **options: Any,
) -> Run:
    """Trains a model that does not memorise wrong labels, and says which labels to doubt.

    Args:
        data: A file, a folder or a named set (docs/formats.md), a data frame, an array, or a dict
            of arrays.
        target: The name of the column to predict, or the targets themselves. For several labels a
            row, also a list of 0/1 columns, or a matrix of 0s and 1s.
        out: A folder for the model, metrics.json, rows.csv and report.html.
        test: Labelled data to measure the chosen model on: a path, a data frame or `(x, y)`.
        heldout: Held-out predictions to use instead of training folds: an earlier run's folder,
            a file, a `HeldOut`, a data frame or an array.
        corrections: A run of this data, or its rows.csv. The rows that were corrected or confirmed,
            there or in a review, count as verified.
        verified: Labels that are known to be true: a file or a data frame with `row` (or the `id`
            column) and `label`, a dict from rows (or ids) to labels, or a label for each row, with
            None, NaN or -1 for most. A boolean mask says that those labels are right as they are.
        votes: Several annotators' labels: a file or a data frame with `row` (or the `id` column),
            `annotator` and `label`, or an array or a data frame with a column for each annotator.
            `target` may then be left out.
        resume: Go on with the interrupted run in `out`.
        overwrite: Replace the run in `out`.
        **options: Any setting in docs/settings.md, such as `method="adaflood"` or
            `ignore=["name"]`. `method` may also be your own `Method`, or a list that joins it with
            others. `model` may be a Linen module, or any other model that `cross_fit` takes.
            `on_epoch` is called with each epoch's figures.
    """
    options |= {"out": out, "test": test, "heldout": heldout, "corrections": corrections}
    options |= {"verified": verified, "votes": votes}
    job = read_job("fit", data, target=target, resume=resume, overwrite=overwrite, **options)
    with open_workspace(job) as workspace:
        if workspace.finished:
            return workspace.finished
        dataset, architecture = job.dataset, job.recipe.architecture
        predictions = _held_out(job, workspace, 2 / 3 if job.rounds[-1].is_plain else 1 / 3)
        context = context_of(dataset, predictions)
        search = run_search(job, context, workspace.checkpoints)
        audited = with_faults(job, audit_rows(job, context, predictions)) if job.audits else None
        final = final_models(job, search, workspace.checkpoints)
        results, warnings, reliability = measure_search(job, search, final)

        weights = jax.device_get(named_weights(final.chosen))
        model = Model(
            tuned_task(job, search), dataset.domain, architecture, weights, search.sharpness
        )
        metrics = metrics_of(job, results, audited, warnings)
        rows, tables = (audited.table, audited.others) if audited else (None, {})
        history = [each.result.history for each in search.tried]
        run = Run(metrics, history, predictions, None, model, workspace.plan, rows, tables)
        return workspace.finish(run, audited, reliability)


def audit(
    data: Any,
    target: Any = None,
    *,
    out: str | os.PathLike[str] | None = None,
    heldout: Any = None,
    corrections: str | os.PathLike[str] | None = None,
    verified: Any = None,
    votes: Any = None,
    resume: bool = False,
    overwrite: bool = False,
    **options: Any,
) -> Run:
    """Scores every row by the chance that its label is wrong. See `Run.rows`.

    It takes the arguments of `fit`, but trains only the held-out folds, or with `heldout`, nothing.
    It searches `test` for copies of the data's rows, for which that needs no labels.
    """
    options |= {"out": out, "heldout": heldout, "corrections": corrections}
    options |= {"verified": verified, "votes": votes}
    job = read_job("audit", data, target=target, resume=resume, overwrite=overwrite, **options)
    with open_workspace(job) as workspace:
        if workspace.finished:
            return workspace.finished
        dataset, predictions = job.dataset, _held_out(job, workspace, time_share=1)
        audited = with_faults(job, audit_rows(job, context_of(dataset, predictions), predictions))
        metrics = metrics_of(job, {}, audited)
        rows, tables = audited.table, audited.others
        run = Run(metrics, [], predictions, None, None, workspace.plan, rows, tables)
        bins = dataset.task.reliability(audited.outputs, dataset.targets.exact[dataset.rows])
        return workspace.finish(run, audited, (bins, "held-out"))


def context_of(dataset: Dataset, heldout: HeldOut | None) -> Context:
    """The noise model is fitted to training rows alone, so validation labels steer no target."""
    task, targets = dataset.task, dataset.targets
    verified = dataset.verified if dataset.verified.any() else None
    rows, can_mix = targets.training_rows, dataset.domain.can_mix
    unlabelled = _unlabelled(dataset, heldout)
    context = Context(
        task, targets.encoded, rows, can_mix, verified=verified, unlabelled=unlabelled
    )
    if heldout is None:
        return context
    outputs = on_network_scale(heldout, dataset)

    @cache
    def estimate() -> NoiseEstimate:
        if targets.annotations is None:
            return jax.device_get(task.estimate_noise(outputs, targets))
        source, inputs = dataset.source, dataset.examples.inputs
        features = None if verified is None else dataset.domain.embedding(source, inputs)
        return jax.device_get(task.estimate_from_annotations(outputs, targets, features))

    return replace(context, predictions=outputs, estimate=estimate)


def _unlabelled(dataset: Dataset, heldout: HeldOut | None) -> tuple[np.ndarray, Any] | None:
    """Only arrays in memory can be drawn from inside the train step."""
    known = np.arange(len(dataset.groups)) if heldout is None else heldout.ids
    rows, inputs = np.setdiff1d(known, dataset.rows), dataset.examples.inputs
    if (weights := dataset.examples.sample_weights) is not None:
        rows = rows[weights[rows] > 0]
    if not len(rows) or isinstance(inputs, Batcher):
        return None
    rows = np.sort(np.random.default_rng(0).permutation(rows)[:MAX_UNLABELLED]).astype(np.int32)
    return rows, take(inputs, rows)


def _held_out(job: Job, workspace: Workspace, time_share: float) -> Any:
    """The folds may use this share of the time that is left."""
    if not job.trains_folds:
        return job.given_heldout
    checkpoints, deadline = workspace.checkpoints("heldout"), job.deadline.share(time_share)
    return train_folds(job, checkpoints, deadline, job.monitor.stage("heldout"))
