"""What some experiments keep of a run, beyond its test metrics."""

from typing import Any

import numpy as np

import adareg
from adareg.tasks.metrics import reliability
from experiments.papers.harness.problems import Problem


def reliability_bins(run: adareg.Run, own: Problem) -> dict[str, Any]:
    logits = np.log(run.predict_proba(own.test.inputs).clip(1e-300))
    bins = reliability(logits, own.test.targets)
    return {f"bin_{name}": values.tolist() for name, values in bins._asdict().items()}


def right_answers(run: adareg.Run, own: Problem) -> dict[str, Any]:
    return {"is_right": (run.predict(own.test.inputs) == own.test.targets).tolist()}


def heldout_losses(run: adareg.Run, own: Problem) -> dict[str, Any]:
    """Of the training rows."""
    if run.heldout is None:
        return {}
    losses = adareg.classification_levels(run.heldout.predictions, own.data.targets, gamma=0.0)
    return {"heldout_losses": _rounded(np.asarray(losses)[own.training])}


def learning_paths(run: adareg.Run) -> list[list[float]]:
    """For each watched row, its loss in each epoch of the chosen candidate."""
    entries = zip(run.metrics["search"], run.history, strict=True)
    history = next(epochs for entry, epochs in entries if entry["chosen"])
    names = [name for name in history[0] if name.startswith("row ")]
    return [_rounded([logs[name] for logs in history]) for name in names]


def curves(run: adareg.Run) -> list[dict[str, Any]]:
    """For each candidate of the search, its figures by epoch."""
    return [
        {"chosen": entry["chosen"], "settings": entry["settings"]}
        | {
            name: _rounded([logs[name] for logs in history])
            for name in (history[0] if history else ())
            if not name.startswith("row ")
        }
        for entry, history in zip(run.metrics["search"], run.history, strict=True)
    ]


def _rounded(values: Any) -> list[float]:
    return [float(f"{value:.4g}") for value in values]
