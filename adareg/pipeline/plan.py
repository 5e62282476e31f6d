"""A record of all that decides a run's result. A run resumes only under the same plan."""

from dataclasses import asdict
from importlib import metadata
from typing import Any

import jax

from adareg.files import fingerprint
from adareg.pipeline.job import Job
from adareg.pipeline.labelling.corrections import source_fingerprint
from adareg.pipeline.own_code import code_digests, digest
from adareg.training import hosts


def plan_of(job: Job) -> dict[str, Any]:
    data, given, config = job.dataset, job.given_heldout, job.config
    split = fingerprint([data.groups, data.validation_rows, given.predictions if given else ()])
    weights = data.examples.sample_weights
    order = getattr(data.domain.encoder, "columns", None)
    encoder = fingerprint([*data.domain.weights.values()]) if data.domain.weights else None
    plan = {
        "command": job.command,
        "adareg": _version(),
        "data": digest(data.fingerprint, split, order, job.test.fingerprint() if job.test else ""),
        "annotations": _annotation_digests(job),
        "weights": None if weights is None else fingerprint([weights]),
        "network": data.family.fingerprint(config.reading.image_size) or encoder,
        "code": code_digests(job) if job.destination else None,
        "source": source_fingerprint(data.source, data.labels.column),
        "columns": data.source.table.names,
        "settings": config.record(),
        "read": asdict(config.reading),
        "layout": data.source.table.layout,
    }
    if jax.process_count() > 1:
        names = "adareg", "command", "data", "annotations", "weights", "network", "code"
        shared = {name: plan[name] for name in names}
        more = asdict(config.devices) | {"out": job.destination is not None}
        hosts.require_agreement(shared | config.record() | more)
    return plan


def _annotation_digests(job: Job) -> list[str | None]:
    """Of the votes and verified rows, and of the rows that corrections vouch for."""
    labelling, known = job.dataset.labelling, job.dataset.targets.annotations
    own = labelling.verified & ~labelling.corrected
    arrays = [own, labelling.maybe_random, *jax.tree.leaves(known and (known.labels, known.votes))]
    has_any = own.any() or labelling.annotators
    return [fingerprint(arrays) if has_any else None, fingerprint([labelling.corrected])]


def _version() -> str:
    try:
        return metadata.version("adareg")
    except metadata.PackageNotFoundError:
        return "unknown"
