"""Times the K folds and a grid of gamma for a table against the same training in PyTorch."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.util import find_spec

import pandas as pd
from sklearn.datasets import make_classification

from adareg.cli.allocator import keep_freed_memory
from adareg.methods import Flooding
from adareg.pipeline.folds import on_network_scale
from adareg.pipeline.job import Job
from adareg.training import Trial, train
from experiments.benchmarks import PUBLISHED_GAMMAS
from experiments.benchmarks.harness.timing import race
from experiments.jobs import heldout_for, job_for

ROWS, COLUMNS, CLASSES = 6497, 11, 7  # As Wine Quality has.
EPOCHS, FOLDS = 10, 5
TARGET = 3


def main() -> None:
    keep_freed_memory()
    inputs, labels = make_classification(
        ROWS, COLUMNS, n_informative=8, n_classes=CLASSES, flip_y=0.2, random_state=0
    )
    # Nothing stops early, so that both libraries do the same work.
    options = {"epochs": EPOCHS, "patience": EPOCHS, "search": "exhaustive", "auxiliary": "linear"}
    job = job_for(pd.DataFrame(inputs).add_prefix("x"), labels, **options)
    data, targets = job.dataset, job.dataset.examples.targets
    rows, validation = data.training_rows, data.validation_rows
    heldout = heldout_for(job)
    plain = (Flooding.of(data.task, len(targets)),)
    folds = [
        Trial(
            fold,
            rows[heldout.folds[rows] != fold],
            validation[heldout.folds[validation] != fold],
            plain,
        )
        for fold in range(FOLDS)
    ]
    outputs = on_network_scale(heldout, data)
    levels = (data.task.levels(outputs, targets, gamma) for gamma in PUBLISHED_GAMMAS)
    grid = [
        Trial(0, rows, validation, (Flooding.of(data.task, len(targets), each),)) for each in levels
    ]
    for title, trials in ((f"{FOLDS} folds", folds), (f"{len(grid)} values of gamma", grid)):
        print(f"\n{title}, {EPOCHS} epochs at batch {job.recipe.schedule.batch_size}")
        _compare(job, trials)


def _compare(job: Job, trials: Sequence[Trial]) -> None:
    trainer, examples = job.recipe.trainer, job.dataset.examples
    schedule = replace(job.recipe.schedule, metric=None)
    losses: dict[str, float] = {}

    def ours() -> None:
        results = train(trainer, examples, trials, schedule)
        losses["adareg"] = min(result.rank()[1] for result in results)

    def theirs(name: str, size: int) -> Callable[[], None]:
        from experiments.baselines.pytorch.stacked_mlps import train_together

        data = job.recipe.architecture, examples.inputs["numbers"], examples.targets

        def run() -> None:
            losses[name] = min(
                min(train_together(*data, trials[at : at + size], schedule, trainer.averaging or 0))
                for at in range(0, len(trials), size)
            )

        return run

    forms = {"pytorch, in turn": 1, "pytorch, stacked": len(trials)} if find_spec("torch") else {}
    peers = {name: theirs(name, size) for name, size in forms.items()}
    steps = EPOCHS * sum(-(-len(trial.rows) // schedule.batch_size) for trial in trials)
    race({"adareg": ours}, peers, steps, TARGET)
    print("Lowest validation loss:", ", ".join(f"{k} {v:.3f}" for k, v in losses.items()))
