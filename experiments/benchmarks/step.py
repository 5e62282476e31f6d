"""Times the trainer's own compiled epoch for each method, in interleaved rounds."""

from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec

import jax
import numpy as np

from adareg.methods import Flooding, Method
from adareg.methods.consistency import RDrop, WordReg
from adareg.training import Examples, Trainer, Trial
from adareg.training.stack import ModelStack
from experiments.benchmarks.harness.reference_mlp import (
    BATCH_SIZE,
    CONFIG,
    ROWS,
    SIGMA,
    TRAINER,
    load_examples,
)
from experiments.benchmarks.harness.timing import interleaved

ROUNDS = 60
STEPS = ROWS // BATCH_SIZE
PLAIN = Flooding.of(TRAINER.task, ROWS)
CONTENDERS: dict[str, tuple[Trainer, Method]] = {
    "plain": (TRAINER, PLAIN),
    "rdrop": (TRAINER, RDrop(0.6, TRAINER.task)),
    "wordreg dual": (TRAINER, WordReg(0.6, TRAINER.task, SIGMA, "dual")),
    "wordreg ascent": (TRAINER, WordReg(0.6, TRAINER.task, SIGMA, "ascent")),
    "wordreg per-example": (TRAINER, WordReg(0.6, TRAINER.task, SIGMA, "per-example")),
    "plain, averaged": (replace(TRAINER, averaging=0.3), PLAIN),
}
RATIOS = [
    ("pytorch", "plain", "at least 1.5"),
    ("wordreg dual", "rdrop", "at most 1.25"),
    ("wordreg ascent", "rdrop", "at most 1.0"),
    ("wordreg per-example", "rdrop", "at most 1.5"),
]


def main() -> None:
    examples, trial = load_examples(), Trial(0, np.arange(ROWS), np.arange(0))
    batches = trial.batches(0, STEPS, BATCH_SIZE)
    epochs = {
        name: _epoch(trainer, replace(trial, methods=(method,)), examples, batches)
        for name, (trainer, method) in CONTENDERS.items()
    }
    if find_spec("torch"):
        from experiments.baselines.pytorch.mlp import torch_epoch

        inputs = examples.inputs["numbers"]
        epochs["pytorch"] = torch_epoch(CONFIG, inputs, examples.targets, batches)
    else:
        print("PyTorch is not installed, so its row is left out.")

    timings = interleaved(epochs, ROUNDS)
    timings.show(STEPS, uncompiled=["pytorch"])
    for top, bottom, target in RATIOS:
        if top in epochs:
            print(f"{timings.ratio(top, bottom)}; target {target}")


def _epoch(
    trainer: Trainer, trial: Trial, examples: Examples, batches: np.ndarray
) -> Callable[[], object]:
    state = jax.jit(trainer.init)(trial.key(), examples.inputs, trial.methods)
    stack = ModelStack(trainer, [state], [trial.methods], jax.device_put(examples))
    return lambda: stack.run_loop([batches])
