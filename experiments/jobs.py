"""Gives a benchmark the encoding, split and network that `adareg.fit` would use."""

from typing import Any

from adareg.pipeline.job import Job


def job_for(inputs: Any, targets: Any, test: Any = None, **options: Any) -> Job:
    return Job.check(
        "fit",
        inputs,
        targets,
        out=None,
        heldout=None,
        corrections=None,
        resume=False,
        overwrite=False,
        options=options | {"progress": False},
        test=test,
    )
