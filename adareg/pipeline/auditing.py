"""`adareg.audit`."""

import os
from typing import Any

from adareg.pipeline.findings import find
from adareg.pipeline.job import Job, Results, Stages
from adareg.pipeline.judgement import Judgement
from adareg.pipeline.run import Run


def audit(
    data: Any,
    target: Any = None,
    *,
    out: str | os.PathLike[str] | None = None,
    heldout: Any = None,
    corrections: str | os.PathLike[str] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    **options: Any,
) -> Run:
    """Scores every row by the chance that its label is wrong. See `Run.rows`.

    It takes the arguments of `fit`, but trains only the held-out folds, or with `heldout`, nothing.
    """
    job = Job.check(
        "audit",
        data,
        target,
        out=out,
        heldout=heldout,
        corrections=corrections,
        resume=resume,
        overwrite=overwrite,
        options=options,
    )

    def work(stages: Stages) -> Results:
        predictions = job.heldout(stages)
        findings = find(Judgement(job.dataset, predictions))
        run = Run(job.metrics({}, findings), [], predictions, None, None, job.plan, findings.rows)
        labels = job.dataset.examples.targets[job.dataset.rows]
        return Results(run, findings, (findings.outputs, labels, "held-out"))

    return job.execute(work)
