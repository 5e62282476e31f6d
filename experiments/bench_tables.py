"""Runs the command line on public tables as they are, with default settings."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from adareg.errors import InputError
from adareg.pipeline.summary import metric_name, metric_value

FOLDER = Path(os.environ.get("ADAREG_DATA", Path(__file__).parents[2] / "shared" / "data"))
TABLES = {
    "wine_quality/winequality-red.csv": "quality",
    "wine_quality/winequality-white.csv": "quality",
    "brazilian_houses/houses_to_rent_v2.csv": "rent amount (R$)",
    "nyc_taxi/taxis_2019-03_sample.csv": "tip_amount",
    "glue/SST-2/train.tsv": "label",
}


def main() -> None:
    if not FOLDER.is_dir():
        raise InputError(f"Set ADAREG_DATA to a folder that holds {', '.join(TABLES)}.")
    for name, target in TABLES.items():
        with tempfile.TemporaryDirectory() as scratch:
            data, out = FOLDER / name, Path(scratch)
            seconds = [
                _timed("fit", data, "--target", target, "--out", out / "fit"),
                _timed("audit", data, "--target", target, "--out", out / "audit"),
                _timed("predict", out / "fit", data, "--out", out / "predictions.csv"),
            ]
            fit, audit = (
                json.loads((out / r / "metrics.json").read_bytes()) for r in ("fit", "audit")
            )
        metric = fit["metric"] if fit["task"] == "classification" else "r2"
        chosen, plain = (
            metric_value(metric, e["validation"][metric]) for e in (fit, fit["search"][0])
        )
        print(
            f"{name}: {fit['rows']['all']:,} rows; "
            "fit {:.0f} s, audit {:.0f} s, predict {:.0f} s; ".format(*seconds)
            + f"validation {metric_name(metric)} {chosen} by {fit['method']}, plain {plain}; "
            f"{audit['audit']['flagged']:,} flagged",
            flush=True,
        )


def _timed(*arguments: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "adareg", *arguments], check=True, capture_output=True)
    return time.perf_counter() - start
