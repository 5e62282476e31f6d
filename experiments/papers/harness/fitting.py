"""Runs one case through `adareg.fit`."""

import math
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import adareg
from adareg.io.sources import SEQUENCE
from adareg.tasks.events.timeline import MAX_EVENTS
from experiments.papers.harness import optimisers
from experiments.papers.harness.design import Case
from experiments.papers.harness.measures import curves
from experiments.papers.harness.problems import VALIDATION_SHARE, Problem, problem

# The papers average no weights, stop no candidate for its rivals, and blend no auxiliaries.
AS_PUBLISHED = {"averaging": 0.0, "search": "exhaustive", "auxiliary": "network"}


def run(case: Case, scratch: Path | None) -> dict[str, Any]:
    """Its results, as JSON. With a `scratch` folder, it goes on from its last checkpoint there."""
    return run_on(problem_of(case), case, scratch)


def problem_of(case: Case) -> Problem:
    setup = case.setup
    return problem(setup.data, case.noise, case.seed, setup.centres_noise, setup.crowd_labels)


def run_on(own: Problem, case: Case, scratch: Path | None, **further: Any) -> dict[str, Any]:
    """`further` are options of `adareg.fit`."""
    setup, options, results = case.setup, shared_options(case, own) | further, dict[str, Any]()

    def stage(name: str, command: Any, **more: Any) -> adareg.Run:
        stored = {"out": scratch / name, "resume": True} if scratch else {}
        start = time.perf_counter()
        finished = command(*own.data, **options, **stored, **more)
        results[f"{name}_seconds"] = round(time.perf_counter() - start, 2)
        return finished

    more = method_options(case)
    # Apart, to time them. `audit` makes no split of its own, so this needs one of ours.
    if case.method.folds and own.validation is not None:
        finished = stage(
            "folds", adareg.audit, folds=more.pop("folds"), retrain=more.pop("retrain")
        )
        more["heldout"] = finished.heldout
    if case.method.method:
        test = own.test.inputs if own.test.targets is None else tuple(own.test)
        finished = stage("fit", adareg.fit, test=test, **more)
        metrics = finished.metrics
        results |= metrics["test"] | {"score": metrics["test"][setup.data.metric]}
        results |= {"chosen": metrics["settings"], "search": metrics["search"]}
        results["curves"] = curves(finished)
    return results | (setup.measure(finished, own) if setup.measure else {})


def shared_options(case: Case, own: Problem) -> dict[str, Any]:
    """Of the folds and the main model."""
    data, training = case.setup.data, case.setup.training
    steps = math.ceil(_training_units(own, training.max_length) / training.batch_size)
    task = "events" if data.kind == "events" else "classification" if data.classes else "regression"
    chosen = {
        "optimiser": optimisers.build(training.optimiser, steps, training.epochs),
        "patience": training.patience or training.epochs,
        "metric": training.metric or data.metric,
        "task": task,
        "validation": own.validation,
        "seed": case.seed,
    }
    return vars(training) | AS_PUBLISHED | chosen | {"progress": False}


def method_options(case: Case) -> dict[str, Any]:
    options = {name: value for name, value in vars(case.method).items() if name != "label"}
    return options | {"watch": range(case.setup.watched), "baseline": False, "audit": False}


def _training_units(own: Problem, max_length: int | None) -> float:
    if own.validation is not None:
        return len(own.training)
    inputs = own.data.inputs
    if isinstance(inputs, pd.DataFrame):  # Events, whose sequences are cut into stretches.
        count = np.ceil((inputs[SEQUENCE].value_counts() - 1) / (max_length or MAX_EVENTS)).sum()
    else:
        count = inputs.table.cells["label"].count()
    return (1 - VALIDATION_SHARE) * count
