"""Checks that a run's files are those that it wrote, so that a damaged model never predicts."""

from pathlib import Path
from typing import Any

from adareg.errors import InputError
from adareg.files import checksum
from adareg.pipeline import store as files
from adareg.pipeline.model import Model

ADVICE = "Restore it from a copy, or make the run again."


def intact(folder: Path, manifest: dict[str, Any], name: str) -> Path:
    """The file's path. A run of the first release has no checksums, and edited files have none."""
    path, recorded = files.locate(folder, name), manifest.get("checksums", {})
    if not path.exists():
        raise InputError(f"{path} is missing. {ADVICE}")
    if name not in recorded or checksum(path) == recorded[name]:
        return path
    paths = {each: files.locate(folder, each) for each in recorded}
    present = {each: own for each, own in paths.items() if own.exists()}
    if all(checksum(own) != recorded[each] for each, own in present.items()):
        path = files.locate(folder, files.MANIFEST)  # It is the odd one out.
    raise InputError(f"{path} is damaged, was edited, or comes from another run. {ADVICE}")


def require_one_run(
    folder: Path, manifest: dict[str, Any], metrics: dict[str, Any], model: Model | None
) -> None:
    """What the files must agree on, which is all that can be checked without checksums."""
    clashes = {(files.METRICS, files.MANIFEST): metrics["command"] != manifest["command"]}
    if model is not None:
        measured = metrics["task"], metrics["target"].get("classes")
        trained = model.task.name, model.task.about_target().get("classes")
        learnt = getattr(model.domain.encoder, "columns", ())
        clashes[files.METRICS, files.MODEL] = measured != trained
        clashes[files.MANIFEST, files.MODEL] = not set(learnt) <= set(manifest["columns"])
    for first, second in (pair for pair in clashes if clashes[pair]):
        raise InputError(
            f"In {folder}, {first} and {second} come from different runs. "
            "Restore the folder from a copy, or make the run again."
        )
