"""Runs the command line as a user would, on the public data sets."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from adareg.caching import VARIABLE
from adareg.errors import InputError

FOR_THE_COMMAND = ("typer", "platformdirs", "pyarrow", "safetensors", "matplotlib", "jinja2")


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int  # Resident memory.


def measured(*arguments: str | Path, cache: Path | None = None) -> Cost:
    """Runs `adareg` with these arguments, and with this `cache` in place of the user's own."""
    for package in (each for each in FOR_THE_COMMAND if not find_spec(each)):
        raise ModuleNotFoundError(name=package)
    environment = dict(os.environ)
    if cache:
        environment.pop("JAX_COMPILATION_CACHE_DIR", None)
        environment[VARIABLE] = str(cache)
    return cost_of([sys.executable, "-m", "adareg", *arguments], environment)


def cost_of(command: Sequence[str | Path], environment: Mapping[str, str] | None = None) -> Cost:
    """Linux counts a child's peak from its parent's, so the caller must have stayed smaller."""
    start = time.perf_counter()
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=environment,
    ) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise InputError(f"{' '.join(map(str, command))} failed:\n{output}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak)


def timed(*arguments: str | Path) -> float:
    return measured(*arguments).seconds


def metrics_of(run: Path) -> dict[str, Any]:
    return json.loads((run / "metrics.json").read_bytes())
