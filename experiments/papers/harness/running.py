"""Runs an experiment's cases that are not yet done, gathers several jobs', or rehearses them."""

import shutil
import sys
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jax

from adareg.cli.allocator import keep_freed_memory, release_freed_memory
from adareg.errors import DataWarning, InputError
from adareg.files import require_room_for, write_bytes
from experiments.papers.harness import fitting, rehearsal, store
from experiments.papers.harness.design import Case
from experiments.papers.harness.problems import DataSet, loaded
from experiments.papers.harness.selection import Selection
from experiments.papers.harness.writing import write_report

FOR_RUN_FOLDERS = ("filelock", "jinja2", "matplotlib", "pyarrow", "safetensors")
LONG_SIZES = ("cpu", "paper")


def run_experiment(selection: Selection, folder: Path, shard: str | None = None) -> None:
    """Set-ups whose data is missing are left out of the report, and are then an error."""
    require_room_for(folder)
    keep_freed_memory()
    wanted, done = selection.cases if shard is None else selection.shard(shard), []
    with_checkpoints = selection.size in LONG_SIZES and all(map(find_spec, FOR_RUN_FOLDERS))
    missing: dict[str, str] = {}
    last: Case | None = None
    for number, case in enumerate(wanted, 1):
        if not store.path_of(case, folder).exists():
            if not _is_at_hand(case.setup.data, missing):
                continue
            if last and last.setup.training != case.setup.training:
                jax.clear_caches()  # With every program kept, compilation runs out of memory.
            if selection.size in LONG_SIZES:
                release_freed_memory()
            print(f"{number} of {len(wanted)}: {_title(case)}", file=sys.stderr, flush=True)
            _run(last := case, folder, with_checkpoints)
        done.append(case)
    if shard is not None or not find_spec("matplotlib"):
        print(f"{len(done)} runs are in {folder}. The command `gather` writes the report.")
    elif done:
        print(write_report(selection, done, [*missing.values()], folder))
    if missing:
        raise InputError(f"No data for {', '.join(missing)}. Add it, and repeat the command.")


def gather(selection: Selection, folder: Path, others: Sequence[Path], partly: bool) -> None:
    """Copies the runs of the `others` into `folder`, and reports on all. It trains nothing."""
    require_room_for(folder)
    for other in (each for each in others if not (each / "runs").is_dir()):
        raise InputError(f"{other} holds no runs. Give the --out folders of the jobs.")
    done, absent = list[Case](), list[Case]()
    for case in selection.cases:
        path = store.path_of(case, folder)
        copies = [found for each in others if (found := store.path_of(case, each)).exists()]
        if copies and not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            write_bytes(path, copies[0].read_bytes())
        (done if path.exists() else absent).append(case)
    count = f"{len(absent)} of {len(selection.cases)} runs are missing"
    if absent and not (partly and done):
        raise InputError(
            f"{count}, such as {_title(absent[0])}. Give the --size, --set and --seed of the jobs, "
            "and run those that have not finished. --partly reports on the others."
        )
    print(write_report(selection, done, [f"{count}."] * bool(absent), folder))


def rehearse(selection: Selection, folder: Path) -> None:
    """Set-ups that are alike on made-up data share a rehearsal, also across experiments."""
    require_room_for(folder)
    keep_freed_memory()
    for setup in selection.design.setups:
        case = rehearsal.rehearsal_of(setup)
        if not (path := store.path_of(case, folder)).exists():
            jax.clear_caches()
            scratch = path.with_suffix("")
            shutil.rmtree(scratch, ignore_errors=True)  # A rehearsal makes its own interruptions.
            _keep(case, folder, partial(rehearsal.run, case, scratch), scratch)
        title = _title(case._replace(setup=setup)).removesuffix(", seed 0")
        print(f"{title}: trained and resumed", flush=True)


def _is_at_hand(data: DataSet, missing: dict[str, str]) -> bool:
    """If not, `missing` gets the reason."""
    if data.name not in missing:
        try:
            loaded(data)
        except (InputError, ModuleNotFoundError) as error:
            missing[data.name] = f"{data.name} is left out. {error}"
            print(missing[data.name], file=sys.stderr)
    return data.name not in missing


def _run(case: Case, folder: Path, with_checkpoints: bool) -> None:
    narrowed = case
    if (searcher := case.searcher) != case:
        if not store.path_of(searcher, folder).exists():
            _run(searcher, folder, with_checkpoints)
        narrowed = case.with_choice(store.read(searcher, folder)["results"]["chosen"])
    scratch = store.path_of(case, folder).with_suffix("") if with_checkpoints else None
    _keep(case, folder, partial(fitting.run, narrowed, scratch), scratch)


def _keep(
    case: Case, folder: Path, run: Callable[[], dict[str, Any]], scratch: Path | None
) -> None:
    """The checkpoints in `scratch` go only once the results are stored."""
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        store.write(case, folder, run())
    if scratch:
        shutil.rmtree(scratch)


def _title(case: Case) -> str:
    setup, noise = case.setup, [f"noise {case.noise:g}"] * bool(case.noise)
    fold = [f"fold {setup.data.fold}"] * bool(setup.data.fold)
    return ", ".join([setup.name, case.method.label, *noise, *fold, f"seed {case.seed}"])
