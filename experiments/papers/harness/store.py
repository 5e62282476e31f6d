"""Keeps each finished case in a file that is named after all its settings."""

import hashlib
import json
import os
import platform
from dataclasses import replace
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import jax

from adareg.errors import InputError
from adareg.files import write_json
from experiments.papers.harness.design import Case
from experiments.papers.harness.identity import described

PACKAGES = ("adareg", "jax", "jaxlib", "flax", "optax", "numpy")


def settings_of(case: Case) -> dict[str, Any]:
    """Without its labels, so that experiments in one folder share their equal runs."""
    setup = case.setup
    settings = {
        "data": setup.data,
        "training": setup.training,
        "method": replace(case.method, label=""),
        "watched": setup.watched,
        "measure": setup.measure,
        "noise": case.noise,
        "seed": case.seed,
    }
    if case.searcher != case:
        settings["chosen_by_seed"] = case.searcher.seed
    if setup.centres_noise:
        settings["centres_noise"] = True
    if setup.crowd_labels:
        settings["crowd_labels"] = setup.crowd_labels
    return described(settings)


def path_of(case: Case, folder: Path) -> Path:
    digest = hashlib.sha256(json.dumps(settings_of(case), sort_keys=True).encode())
    return folder / "runs" / f"{digest.hexdigest()[:16]}.json"


def write(case: Case, folder: Path, results: dict[str, Any]) -> None:
    path = path_of(case, folder)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_json(path, {"settings": settings_of(case), "machine": machine(), "results": results})


def read(case: Case, folder: Path) -> dict[str, Any]:
    path = path_of(case, folder)
    try:
        return json.loads(path.read_bytes())
    except ValueError:
        raise InputError(f"{path} is damaged. Delete it, and that run is repeated.") from None


@cache
def machine() -> dict[str, Any]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return {
        "processor": _processor(),
        "cores": cores,
        "devices": f"{jax.device_count()} x {jax.devices()[0].device_kind}",
        "python": platform.python_version(),
        **{name: _version(name) for name in PACKAGES},
    }


def _processor() -> str:
    about = Path("/proc/cpuinfo")
    lines = about.read_text().splitlines() if about.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.processor() or platform.machine())


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "a clone"
