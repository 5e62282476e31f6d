"""Runs the command line on public tables as they are, with default settings."""

import tempfile
from pathlib import Path

from adareg.pipeline.summary import metric_name, metric_value
from experiments.benchmarks.harness.commands import metrics_of, timed
from experiments.datasets import public_data

TABLES = {
    "wine_quality/winequality-red.csv": "quality",
    "wine_quality/winequality-white.csv": "quality",
    "brazilian_houses/houses_to_rent_v2.csv": "rent amount (R$)",
    "nyc_taxi/taxis_2019-03_sample.csv": "tip_amount",
    "glue/SST-2/train.tsv": "label",
}


def main() -> None:
    for name, target in TABLES.items():
        with tempfile.TemporaryDirectory() as scratch:
            data, out = public_data(name), Path(scratch)
            seconds = [
                timed("fit", data, "--target", target, "--out", out / "fit"),
                timed("audit", data, "--target", target, "--out", out / "audit"),
                timed("predict", out / "fit", data, "--out", out / "predictions.csv"),
            ]
            fit, audit = metrics_of(out / "fit"), metrics_of(out / "audit")
        metric = fit["metric"] if fit["task"] == "classification" else "r2"
        chosen, plain = (
            metric_value(metric, e["validation"][metric]) for e in (fit, fit["search"][0])
        )
        print(
            f"{name}: {fit['rows']['all']:,} rows; "
            "fit {:.0f} s, audit {:.0f} s, predict {:.0f} s; ".format(*seconds)
            + f"validation {metric_name(metric, fit)} {chosen} by {fit['method']}, plain {plain}; "
            f"{audit['audit']['flagged']:,} flagged",
            flush=True,
        )
