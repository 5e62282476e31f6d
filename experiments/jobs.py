"""Gives a benchmark the encoding, split, network and folds that `adareg.fit` would use."""

from typing import Any

from adareg.heldout import HeldOut
from adareg.pipeline.folds import train_folds
from adareg.pipeline.job import Job, read_job


def job_for(inputs: Any, targets: Any, test: Any = None, **options: Any) -> Job:
    return read_job("fit", inputs, target=targets, test=test, **options | {"progress": False})


def heldout_for(job: Job) -> HeldOut:
    return train_folds(job, None, job.deadline)
