"""The network, optimiser and schedule for a data set. Every method gets the same ones."""

from dataclasses import dataclass, replace
from typing import Any, Self

import jax
import numpy as np
import optax

from adareg.batching import as_batcher
from adareg.config import Config, check_choice
from adareg.domains.augmentation import Augmentation
from adareg.dropout import dropout_sites
from adareg.errors import InputError
from adareg.heldout.last_layers import LastLayers
from adareg.networks import Weights, as_network
from adareg.pipeline.prepare import Dataset
from adareg.training import Pace, Schedule, Trainer

MIN_STEPS_PER_EPOCH = 32
MAX_STEPS_PER_EPOCH = 128
PATIENT_STEPS = 400
MAX_PATIENT_EXAMPLES = 1_000_000  # Long epochs, judged on many rows, need little patience.
MAX_WARM_UP_STEPS = 100
UNIT_ADAM = optax.adam(1.0)  # The pace has the learning rate, where it compiles nothing new.


@dataclass(frozen=True)
class Recipe:
    architecture: Any  # A built-in network's config, or the user's own model.
    trainer: Trainer
    schedule: Schedule
    start: Weights | None  # Pretrained weights.
    has_dropout: bool

    @classmethod
    def choose(cls, dataset: Dataset, config: Config, needs_dropout: bool) -> Self:
        family, options, devices = dataset.family, config.training, config.devices
        architecture = _architecture(dataset, config) if family.own is None else family.own
        units = len(as_batcher(dataset.examples.inputs).units(dataset.training_rows))
        schedule = _schedule(dataset, config, units)
        start = family.pretrained.weights if family.pretrained and not config.model.frozen else None
        steps = schedule.epochs * units // schedule.batch_size
        # Adam's first steps are full-sized whatever the gradient, which hurts pretrained weights.
        warm_up = min(steps // 10 + 1, MAX_WARM_UP_STEPS) if start else 1
        pace = Pace(options.learning_rate or family.defaults.learning_rate, warm_up)
        augment = config.model.augment or family.defaults.augment
        trainer = Trainer(
            dataset.task,
            as_network(architecture, precision=devices.precision, layers=devices.layers),
            options.optimiser or UNIT_ADAM,
            pace=None if options.optimiser else pace,
            averaging=options.averaging or None,
            augment=Augmentation(augment) if augment and "none" not in augment else None,
            accumulate=devices.accumulate,
        )
        if family.own:
            _check_own_model(trainer, dataset)
            has_dropout = _has_dropout(trainer, dataset, needs_dropout)
        else:
            has_dropout = architecture.dropout > 0
        if config.heldout.retrain:  # Refuses an unknown layer before anything trains.
            LastLayers.of(trainer.network, dataset.examples.inputs, config.heldout.retrain)
        return cls(architecture, trainer, schedule, start, has_dropout)

    @property
    def metric(self) -> str:
        return str(self.schedule.metric)


def _architecture(dataset: Dataset, config: Config) -> Any:
    family, options = dataset.family, config.model
    if family.pretrained and not options.frozen:
        architecture = replace(family.pretrained.config, num_outputs=dataset.task.num_outputs)
    else:
        architecture = dataset.domain.network(family, dataset.task, config)
    dropout = family.defaults.dropout if options.dropout is None else options.dropout
    return architecture if dropout is None else replace(architecture, dropout=dropout)


def _schedule(dataset: Dataset, config: Config, units: int) -> Schedule:
    task, defaults, options = dataset.task, dataset.family.defaults, config.training
    metric = config.methods.metric or task.default_metric(dataset.source.metric)
    check_choice(f"--metric for {task.name}", metric, task.metrics)
    wanted = options.batch_size or defaults.batch_size
    batch_size = min(wanted, units) if wanted else min(_batch_size(units), defaults.largest_batch)
    # A small set's epochs are short and its validation loss is noisy, so it waits longer.
    by_size = int(np.clip(PATIENT_STEPS * batch_size / units, 10, 30))
    by_size = min(by_size, max(MAX_PATIENT_EXAMPLES // units, 2))
    patience = options.patience or defaults.patience or by_size
    epochs, is_quick = options.epochs or defaults.epochs, options.search == "quick"
    return Schedule(epochs, batch_size, patience, metric, config.devices.strategy, is_quick)


def _batch_size(rows: int) -> int:
    """128, or less to give a small set enough steps, or more to keep a large one quick."""
    size = np.clip(128, rows / MAX_STEPS_PER_EPOCH, rows / MIN_STEPS_PER_EPOCH)
    return int(np.clip(2 ** np.round(np.log2(size)), 8, 1024))


def _check_own_model(trainer: Trainer, dataset: Dataset) -> None:
    network, sample = trainer.network, as_batcher(dataset.examples.inputs).sample().inputs
    outputs = jax.eval_shape(
        lambda key: network.evaluate(network.init(key, sample), sample), jax.random.key(0)
    )
    width = trainer.task.num_outputs
    shape = getattr(outputs, "shape", None)
    if shape != (1, width) and not (shape == (1,) and width == 1):
        raise InputError(
            f"Your model must return an array of shape (batch, {width}) for this data, but for a "
            f"batch of one returns {shape or type(outputs).__name__}. Change its last layer."
        )


def _has_dropout(trainer: Trainer, dataset: Dataset, is_needed: bool) -> bool:
    """For the user's own model. A search does without dropout, but a consistency rule cannot."""
    sample = as_batcher(dataset.examples.inputs).sample().inputs

    def find_sites(key: jax.Array) -> None:
        call = trainer.network.training_call(trainer.network.init(key, sample), sample, key)
        dropout_sites(call.func, *call.args, **call.keywords)

    try:
        jax.eval_shape(find_sites, jax.random.key(0))
    except InputError:
        if is_needed:
            raise
        return False
    return True
