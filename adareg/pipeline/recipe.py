"""The network, optimiser and schedule for a data set. Every method gets the same ones."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
import optax

from adareg.data.tables.options import check_choice
from adareg.models import MLPConfig
from adareg.pipeline.dataset import Dataset
from adareg.pipeline.settings import Settings
from adareg.training import Schedule, Trainer, as_network

WIDE_INPUT = 128
MIN_STEPS_PER_EPOCH = 32
MAX_STEPS_PER_EPOCH = 128
PATIENT_STEPS = 400


@dataclass(frozen=True)
class Recipe:
    config: MLPConfig
    trainer: Trainer
    schedule: Schedule
    metric: str

    @classmethod
    def choose(cls, dataset: Dataset, settings: Settings) -> Self:
        task, encoder = dataset.task, dataset.encoder
        width = 256 if encoder.width > WIDE_INPUT else 128
        config = MLPConfig(
            num_inputs=encoder.width,
            num_outputs=task.num_outputs,
            hidden=settings.hidden or (width, width),
            dropout=settings.dropout,
            vocabulary_sizes=encoder.vocabulary_sizes,
        )
        trainer = Trainer(
            task,
            as_network(config),
            settings.optimiser or _adam(settings.learning_rate),
            sigma=settings.sigma,
            solver=settings.solver,
            averaging=settings.averaging,
        )
        usual = "weighted_accuracy" if settings.class_weight else "accuracy"
        metric = settings.metric or (usual if task.name == "classification" else "mse")
        check_choice(f"--metric for {task.name}", metric, task.metrics)
        rows = len(dataset.training_rows)
        batch_size = min(settings.batch_size, rows) if settings.batch_size else _batch_size(rows)
        # A small set's epochs are short and its validation loss is noisy, so it waits longer.
        patience = settings.patience or int(np.clip(PATIENT_STEPS * batch_size / rows, 10, 30))
        schedule = Schedule(settings.epochs, batch_size, patience, metric, settings.strategy)
        return cls(config, trainer, schedule, metric)


@cache  # One object per rate, so that later runs in the process reuse compiled steps.
def _adam(learning_rate: float) -> optax.GradientTransformation:
    return optax.adam(learning_rate)


def _batch_size(rows: int) -> int:
    """128, or less to give a small set enough steps, or more to keep a large one quick."""
    size = np.clip(128, rows / MAX_STEPS_PER_EPOCH, rows / MIN_STEPS_PER_EPOCH)
    return int(np.clip(2 ** np.round(np.log2(size)), 8, 1024))
