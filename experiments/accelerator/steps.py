"""Works through the checks, the benchmarks and the papers' experiments, in pieces of limited time.

It starts no backend of JAX itself, since a process holds the accelerator until it ends.
"""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from threading import Timer

from adareg.errors import InputError

NETWORKS = ("gin", "cnn", "thp", "minilm", "resnet")
CHECKS = ("masks", "mlp", *NETWORKS)
BENCHMARKS = ("step", "widths", *(f"networks:{name}" for name in NETWORKS), "folds", "masks")
BENCHMARKS += ("search", "fashion", "rows", "streaming")
# The cheapest come first.
EXPERIMENTS = (
    *("toy_gaussian", "graphs", "events", "gap_bound", "noisy_labels", "drop_rates", "mu_sweep"),
    *(
        "difficulty",
        "auxiliaries",
        "images",
        "calibration",
        "glue",
        "wordreg_images",
        "large_scale",
    ),
)
STEPS = (
    *(f"check:{name}" for name in CHECKS),
    *(f"bench:{name}" for name in BENCHMARKS),
    *(f"run:{name}" for name in EXPERIMENTS),
)
MIN_SECONDS = 15  # With less, a step would hardly have imported JAX.
OUTCOMES = {0: "done", 2: "left out, as the log explains"}  # It lacks its data or a package.


def work(
    folder: Path, minutes: float, chosen: Sequence[str] = (), first: str | None = None
) -> bool:
    """Goes on where the last call with this `folder` ended. False if a step failed."""
    steps, end = _selected(chosen, first), time.monotonic() + 60 * minutes
    folder.mkdir(parents=True, exist_ok=True)
    record, is_first, went_well = folder / "progress.json", True, True
    outcomes: dict[str, str] = json.loads(record.read_text()) if record.exists() else {}
    # What was left out or failed is tried again when it is asked for by name.
    for step in (s for s in steps if s not in outcomes or (s in chosen and outcomes[s] != "done")):
        if not is_first and end - time.monotonic() < MIN_SECONDS:
            break
        status = _run(step, folder, end - time.monotonic())
        if status is None and (step.startswith("run:") or not is_first):
            break  # An experiment resumes, and any other step gets the whole of the next piece.
        outcomes[step] = "too long" if status is None else OUTCOMES.get(status, "FAILED")
        record.write_text(json.dumps(outcomes, indent=2))
        is_first, went_well = False, went_well and outcomes[step] != "FAILED"
        if outcomes[step] == "FAILED" and step.startswith("check:"):
            print("Mend that first, or repeat the command to go on regardless.")
            break
    print("", *(f"{step:<24}{outcomes[step]}" for step in steps if step in outcomes), sep="\n")
    if left := [step for step in steps if step not in outcomes]:
        print(f"{len(left)} steps are left. Repeat the command, or elsewhere add --from {left[0]}.")
    return went_well


def _selected(chosen: Sequence[str], first: str | None) -> list[str]:
    def matching(name: str) -> list[str]:
        if steps := [step for step in STEPS if f"{step}:".startswith(f"{name}:")]:
            return steps
        raise InputError(f"There is no step {name}. Choose from {', '.join(STEPS)}.")

    later = STEPS[STEPS.index(matching(first)[0]) :] if first else STEPS
    wanted = {step for name in chosen for step in matching(name)}
    return [step for step in later if step in wanted or not chosen]


def _run(step: str, folder: Path, seconds: float) -> int | None:
    """Shows the step's output and adds it to the log. Returns its status, or None if cut off."""
    command = [sys.executable, "-m", "experiments", *step.split(":")]
    command += ["--size", "paper", "--out", str(folder / "paper")] * step.startswith("run:")
    # PyTorch and the commands that a benchmark starts need the device's memory too.
    environment = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "PYTHONUNBUFFERED": "1"}
    with (
        subprocess.Popen(
            command,
            env=environment | os.environ,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        ) as process,
        (folder / "log.txt").open("a", buffering=1) as log,
    ):
        end, timer = time.monotonic() + seconds, Timer(seconds, _stop, [process])
        timer.start()
        try:
            assert process.stdout
            for line in chain([f"\n== {step}\n"], process.stdout):
                print(line, end="", flush=True)
                log.write(line)
            status = process.wait()
            return None if status and time.monotonic() >= end else status
        finally:
            timer.cancel()
            _stop(process)


def _stop(process: subprocess.Popen[str]) -> None:
    """With the processes that it has started, which would keep the device."""
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
