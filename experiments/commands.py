"""Runs the command line as a user would, on the public data sets."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from adareg.errors import InputError

DATA = Path(os.environ.get("ADAREG_DATA", Path(__file__).parents[2] / "shared" / "data"))


def public_data(name: str) -> Path:
    if not (DATA / name).exists():
        raise InputError(f"Set ADAREG_DATA to a folder that holds {name}.")
    return DATA / name


def timed(*arguments: str | Path) -> float:
    """Runs `adareg` with these arguments, and returns its seconds."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "adareg", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise InputError(f"adareg {' '.join(map(str, arguments))} failed:\n{result.stderr}")
    return time.perf_counter() - start


def metrics_of(run: Path) -> dict[str, Any]:
    return json.loads((run / "metrics.json").read_bytes())
