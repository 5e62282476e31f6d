"""Where a run works: it announces the job, keeps its checkpoints, and stores its result."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from adareg.errors import DataWarning
from adareg.files import write_bytes
from adareg.pipeline.auditing import AuditedRows
from adareg.pipeline.job import Job
from adareg.pipeline.plan import plan_of
from adareg.pipeline.results import about_data
from adareg.pipeline.run import Run
from adareg.pipeline.saving import load, save
from adareg.pipeline.store import REPORT, Destination
from adareg.pipeline.summary import task_sentence
from adareg.training import Checkpoints, hosts


@dataclass(frozen=True)
class Workspace:
    """Of several processes, only the first touches the folder."""

    job: Job
    plan: dict[str, Any]
    folder: Path | None = None  # For checkpoints.
    finished: Run | None = None  # If this very run is stored already.

    def checkpoints(self, stage: str) -> Checkpoints | None:
        seconds = self.job.config.run.checkpoint_seconds
        return Checkpoints(self.folder / stage, seconds) if self.folder else None

    def finish(self, run: Run, audited: AuditedRows | None, reliability: Any) -> Run:
        """`reliability` is for the report's diagram: its bins, and the name of their rows."""
        for warning in run.metrics["warnings"][len(self.job.dataset.warnings) :]:
            warnings.warn(warning, DataWarning, stacklevel=3)
        if destination := self.job.destination:
            hosts.on_writer(lambda: self._store(destination, run, audited, reliability))
            run = replace(run, folder=destination.folder)
        if self.job.config.run.progress:
            print(run)
        return run

    def _store(self, destination: Destination, run: Run, *shown: Any) -> None:
        from adareg.pipeline.report import render  # matplotlib is slow to import.

        page = render(run, self.job.dataset.by_row(), *shown)
        with destination.committing(self.plan) as staging:
            save(run, staging)
            write_bytes(staging / REPORT, page.encode(errors="replace"))


@contextmanager
def open_workspace(job: Job) -> Iterator[Workspace]:
    plan, destination = plan_of(job), job.destination
    _announce(job)
    with ExitStack() as stack:
        stack.callback(job.monitor.close)
        if destination is None:
            yield Workspace(job, plan)
            return
        folder = hosts.on_writer(lambda: stack.enter_context(destination.working(plan)))
        yield Workspace(job, plan, folder, None if folder else _reopened(job, destination.folder))


def _reopened(job: Job, folder: Path) -> Run:
    run = hosts.on_writer(lambda: load(folder))
    if run._model and job.dataset.family.own is not None:
        model = replace(run._model, architecture=job.dataset.family.own)
        model.restored(job.dataset.examples.inputs)
        run = replace(run, _model=model)
        if "code" not in run._plan:
            message = f"{folder} has no digest of your model, so make sure that it is the same one."
            warnings.warn(message, DataWarning, stacklevel=6)
    if job.config.run.progress:
        print(run)
    return run


def _announce(job: Job) -> None:
    if job.config.run.progress:
        detected = "" if job.config.columns.task else " Change the task with --task."
        layout = job.dataset.source.table.layout["format"]
        opening = f"{task_sentence(about_data(job))} Read as {layout}.{detected}"
        print(
            f"{opening} The model is {job.model_name}.",
            *job.dataset.notes,
            sep="\n",
            file=sys.stderr,
        )
    for warning in job.dataset.warnings:
        warnings.warn(warning, DataWarning, stacklevel=5)
