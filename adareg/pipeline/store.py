"""The run folder, which holds a complete run at every moment. docs/runs.md has the format.

Work goes on in `.unfinished`. Renaming its `staging` folder to `ready` commits a run; the files
then move up one by one. Readers look in `ready` first, and the next writer finishes the move.
"""

import json
import shutil
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adareg.errors import DataWarning, InputError
from adareg.files import checksum, json_checksum, require_room_for, require_version, write_json
from adareg.io.streaming import StreamError

FORMAT = "adareg-run"
VERSION = 1
CHECKPOINTS = 5  # The layout of training's state. It is no stable format, so others are not read.

MANIFEST = "run.json"
METRICS = "metrics.json"
HISTORY = "history.json"
MODEL = "model.json"
WEIGHTS = "model.safetensors"
HELDOUT = "heldout.safetensors"
ROWS = "rows.csv"
REPORT = "report.html"
TO_VERIFY = "to_verify.csv"
OF_PARTS = TOKENS, LABEL_SCORES = "tokens.csv", "label_scores.csv"
OF_VOTES = ANNOTATORS, CONFUSIONS, VOTES = "annotators.csv", "confusions.csv", "vote_scores.csv"
FILES = (
    METRICS,
    HISTORY,
    MODEL,
    WEIGHTS,
    HELDOUT,
    ROWS,
    TO_VERIFY,
    *OF_PARTS,
    *OF_VOTES,
    REPORT,
    MANIFEST,
)
UNCHECKED = (ROWS, TO_VERIFY, *OF_PARTS, REPORT)  # Users edit them, or nothing reads them.
ENTRIES = ("version", "files", "command", "source", "columns", "settings", "read", "layout")
WORK = ".unfinished"
FREE = ("time_budget", "accumulate", "precision")  # A run that fell short may go on with others.


def locate(folder: Path, name: str) -> Path:
    committed = folder / WORK / "ready" / name
    return committed if committed.exists() else folder / name


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is missing or damaged ({error}). Make the run again.") from None


def read_manifest(folder: Path) -> dict[str, Any]:
    path = locate(folder, MANIFEST)
    if not path.exists():
        if (folder / WORK).exists():
            raise InputError(
                f"The run in {folder} is unfinished. Repeat its command with --resume."
            )
        raise InputError(f"{folder} holds no run. Give the folder that you gave as --out.")
    manifest = read_json(path)
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise InputError(f"{path} was not written by adareg. Check the folder.")
    require_version(path, manifest.get("version", VERSION), VERSION)
    for name in (each for each in ENTRIES if each not in manifest):
        raise InputError(f"{path} is damaged: it lacks {name!r}. Make the run again.")
    if manifest.get("checksum") not in (None, _of_entries(manifest)):
        raise InputError(f"{path} is damaged or was edited. Restore it, or make the run again.")
    return manifest


def _of_entries(manifest: dict[str, Any]) -> str:
    """The checksum of those that are needed to open the run."""
    return json_checksum([manifest[name] for name in ENTRIES])


@dataclass(frozen=True)
class Destination:
    folder: Path
    resume: bool
    overwrite: bool

    def check(self, inputs: Iterable[Path], has_votes: bool = False) -> None:
        """Refuses before any work is done, and changes nothing."""
        folder, ours = self.folder, [name for name in FILES if has_votes or name not in OF_VOTES]
        require_room_for(folder)
        for path in inputs:
            if path.name in ours and path.resolve().parent == folder.resolve():
                raise InputError(
                    f"This run would replace its own input {path}. Give another --out."
                )
        unfinished = (folder / WORK / "plan.json").exists()
        taken = [name for name in ours if locate(folder, name).exists()]
        if self.overwrite or (self.resume and (unfinished or MANIFEST in taken)):
            return
        if taken:
            what = "another run" if MANIFEST in taken else f"a file {taken[0]}"
            raise InputError(f"{folder} holds {what}. Give another --out, or --overwrite.")
        if unfinished:
            raise InputError(
                f"{folder} holds an unfinished run. Give --resume to go on with it, "
                "--overwrite to discard it, or another --out."
            )

    @contextmanager
    def working(self, plan: dict[str, Any]) -> Iterator[Path | None]:
        """Yields the folder for checkpoints, or None if this very run is already complete."""
        from filelock import FileLock, Timeout

        work = self.folder / WORK
        try:
            work.mkdir(parents=True, exist_ok=True)
            lock = FileLock(work / "lock", timeout=0).acquire()
        except Timeout:
            raise InputError(
                f"A run is in progress in {self.folder}. Give another --out."
            ) from None
        except PermissionError:
            raise InputError(f"You may not write in {self.folder}. Give another --out.") from None
        try:
            with lock:
                self._move_up()
                if self._is_complete(plan):
                    self._discard()
                    yield None
                    return
                if not (self.resume and self._can_resume(plan)):
                    self._discard()
                    write_json(work / "plan.json", plan | {"checkpoints": CHECKPOINTS})
                try:
                    yield work / "checkpoints"
                except InputError as error:
                    if not isinstance(error, StreamError):  # It would only fail again.
                        self._discard()
                    raise
        finally:
            if not (work / "plan.json").exists() and not (work / "ready").exists():
                shutil.rmtree(work, ignore_errors=True)

    @contextmanager
    def committing(self, plan: dict[str, Any]) -> Iterator[Path]:
        """Yields a folder to fill, whose files then replace the run all at once."""
        staging = self.folder / WORK / "staging"
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        yield staging
        files = sorted(path.name for path in staging.iterdir())
        checksums = {name: checksum(staging / name) for name in files if name not in UNCHECKED}
        about = {"format": FORMAT, "version": VERSION, "files": files, "checksums": checksums}
        write_json(staging / MANIFEST, about | plan | {"checksum": _of_entries(about | plan)})
        staging.rename(staging.with_name("ready"))
        self._move_up()

    def _move_up(self) -> None:
        ready = self.folder / WORK / "ready"
        if not ready.exists():
            return
        if (ready / MANIFEST).exists():
            wanted = [*read_json(ready / MANIFEST)["files"], MANIFEST]
            old = []
            with suppress(InputError, KeyError, TypeError):  # Then no file is known to be ours.
                old = read_json(self.folder / MANIFEST)["files"]
            for name in FILES:  # The manifest moves last.
                if (ready / name).exists():
                    (ready / name).replace(self.folder / name)
                elif name in old and name not in wanted:
                    (self.folder / name).unlink(missing_ok=True)
        self._discard()
        ready.rmdir()

    def _discard(self) -> None:
        """The plan goes first, so that half-deleted checkpoints are never resumed."""
        work = self.folder / WORK
        (work / "plan.json").unlink(missing_ok=True)
        if (work / "checkpoints").exists():
            shutil.rmtree(work / "checkpoints")

    def _is_complete(self, plan: dict[str, Any]) -> bool:
        unfinished = (self.folder / WORK / "plan.json").exists()
        if not self.resume or unfinished or not (self.folder / MANIFEST).exists():
            return False
        return self._matches(read_manifest(self.folder), plan)

    def _can_resume(self, plan: dict[str, Any]) -> bool:
        path = self.folder / WORK / "plan.json"
        try:
            stored = path.exists() and read_json(path)
        except InputError:
            warnings.warn(f"{path} is damaged, so training restarts.", DataWarning, stacklevel=2)
            return False
        if not stored or not self._matches(stored, plan):
            return False
        if stored.get("checkpoints") != CHECKPOINTS:
            message = f"Another release checkpointed {self.folder}, so training restarts."
            warnings.warn(message, DataWarning, stacklevel=2)
        return stored.get("checkpoints") == CHECKPOINTS

    def _matches(self, stored: dict[str, Any], plan: dict[str, Any]) -> bool:
        compared = "command", "data", "weights", "network"
        differing = [name for name in compared if stored.get(name) != plan.get(name)]
        # A setting that is newer than the stored run cannot be compared.
        old, new = stored["settings"], plan["settings"]
        if "annotations" not in stored and new.get("folds") is None:
            new = new | {"folds": 5}  # Format 1 recorded its default as a number.
        differing += [name for name in old if old[name] != new.get(name) and name not in FREE]
        # A run of format 1 had no votes or verified rows, and took no confirmations.
        known = zip(stored.get("annotations", [None]), plan.get("annotations", []), strict=False)
        differing += ["votes or verified rows"] * any(before != now for before, now in known)
        code = stored.get("code") or {}
        # Only the first, because another model also changes the optimiser's state.
        differing += [k for k in code if code[k] != plan["code"].get(k) and k not in differing][:1]
        if differing and not self.overwrite:
            raise InputError(
                f"Cannot resume {self.folder}, whose run differs in: {', '.join(differing)}. "
                "Repeat the first command exactly, or give another --out."
            )
        return not differing
