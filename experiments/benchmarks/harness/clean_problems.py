"""The problems of `bench wordreg`, one for each kind of model. A seed draws the training rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from adareg.batching import take
from adareg.methods import METHODS
from adareg.methods.unlabelled import with_unlabelled
from adareg.networks import predict
from adareg.pipeline.api import context_of
from adareg.pipeline.job import Job
from adareg.tasks.metrics import accuracy, nll
from adareg.training import Trial, train
from experiments.benchmarks.harness.noisy_problems import cifar
from experiments.datasets import FashionMNIST, load_houses, load_sst2, public_data
from experiments.jobs import job_for

TINY_BERT = "google/bert_uncased_L-2_H-128_A-2"
MAX_TOKENS = 24


@dataclass(frozen=True)
class CleanProblem:
    job: Job
    training: int  # The number of rows.
    epochs: int
    batch_size: int
    stops_early: bool = False  # On a further quarter as many rows.
    unlabelled: bool = False  # The rest of the pool serves without its labels.

    def measure(
        self, seed: int, tuning: bool, consistency: str = "plain", **settings: Any
    ) -> dict[str, float]:
        """Trains once. Three tenths of the rows judge tuning, and three other tenths the result."""
        data, recipe = self.job.dataset, self.job.recipe
        rows = np.random.default_rng(0).permutation(data.rows)
        for_tuning, for_result, pool = np.split(rows, np.array([3, 6]) * len(rows) // 10)
        drawn = np.random.default_rng(seed).permutation(pool)
        stopping = drawn[self.training :][: self.stops_early * self.training // 4]
        context = replace(context_of(data, None), training_rows=drawn[: self.training])
        if self.unlabelled:
            others = drawn[self.training + len(stopping) :]
            context = replace(context, unlabelled=(others, take(data.examples.inputs, others)))
        methods = with_unlabelled((METHODS[consistency]().prepare(context, **settings),), context)
        (result,) = train(
            recipe.trainer,
            data.examples,
            [Trial(seed, drawn[: self.training], stopping, methods)],
            replace(recipe.schedule, epochs=self.epochs, batch_size=self.batch_size),
            start=recipe.start,
        )
        judged = np.sort(for_tuning if tuning else for_result)
        logits = predict(recipe.trainer.network, result.variables, data.examples.inputs, judged)
        labels = data.examples.targets[judged]
        return {"accuracy": 100 * accuracy(logits, labels), "nll": nll(logits, labels)}


def mlp() -> CleanProblem:
    return CleanProblem(job_for(*FashionMNIST.load("train", 20_000)), 4096, 50, 128)


def cnn() -> CleanProblem:
    job = job_for(*FashionMNIST.load("train", 16_000), model="cnn", hidden=(16, 32))
    return CleanProblem(job, 1024, 20, 32)


def text() -> CleanProblem:
    """The job's `epochs` sets only the length of the warm-up."""
    phrases = load_sst2("train").sample(10_000, random_state=0)
    options = {"model": TINY_BERT, "learning_rate": 3e-4, "epochs": 1, "max_length": MAX_TOKENS}
    job = job_for(phrases, "label", **options)
    examples = job.dataset.examples
    # One length, so that each method compiles once.
    examples = examples._replace(inputs=replace(examples.inputs, buckets=(MAX_TOKENS,)))
    return CleanProblem(replace(job, dataset=replace(job.dataset, examples=examples)), 2000, 4, 32)


def graphs() -> CleanProblem:
    return CleanProblem(job_for(public_data("tu/PROTEINS.zip"), None, model="gcn"), 320, 40, 32)


def frozen() -> CleanProblem:
    return CleanProblem(job_for(*cifar()[:2]), 1280, 100, 32, stops_early=True)


def table() -> CleanProblem:
    return CleanProblem(
        job_for(load_houses().drop_duplicates(), "city"), 2400, 100, 64, stops_early=True
    )


def few_images() -> CleanProblem:
    """Averaged down to 14 pixels a side, as rows of numbers."""
    images, labels = FashionMNIST.load("train", 20_000)
    small = np.asarray(images, np.float32).reshape(-1, 14, 2, 14, 2).mean((2, 4)).reshape(-1, 196)
    return CleanProblem(job_for(small, labels), 300, 300, 64, unlabelled=True)


def few_frozen() -> CleanProblem:
    return CleanProblem(job_for(*cifar()[:2]), 100, 400, 50, unlabelled=True)


def few_rows() -> CleanProblem:
    return replace(
        table(), training=200, epochs=250, batch_size=50, stops_early=False, unlabelled=True
    )


FEW_LABELS = few_images, few_frozen, few_rows
CLEAN_PROBLEMS: dict[str, Callable[[], CleanProblem]] = {
    each.__name__: each for each in (table, frozen, text, cnn, mlp, graphs, *FEW_LABELS)
}
