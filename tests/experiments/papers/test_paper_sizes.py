"""Every setting of the papers' size builds its model and traces a step, on made-up examples."""

from dataclasses import replace
from importlib import import_module

import jax
import numpy as np
import pandas as pd
import pytest

from adareg.batching import as_batcher
from adareg.config import Config
from adareg.domains import families
from adareg.methods import METHODS
from adareg.models import BertConfig
from adareg.models.pretrained import Pretrained, load_pretrained
from adareg.models.vit import VITS
from adareg.networks.weights import named_weights
from adareg.pipeline.api import context_of
from adareg.training import Trial
from experiments.jobs import job_for
from experiments.papers import EXPERIMENTS
from experiments.papers.harness import fitting
from experiments.papers.harness.design import Case
from experiments.papers.harness.made_up import stand_in
from experiments.papers.harness.problems import problem
from experiments.papers.harness.writing import place_of
from tests.checkpoints import tiny_bert

pytestmark = pytest.mark.experiments

LARGE = {"width": 1024, "depth": 24, "heads": 16, "hidden_width": 4096}
# The checkpoints' networks, without their gigabytes of weights.
CHECKPOINTS = {
    "bert-base-uncased": BertConfig(1),
    "roberta-large": BertConfig(1, **LARGE, vocabulary_size=50265, num_segments=1),
    "google/vit-base-patch16-224-in21k": VITS["vit-b16"],
    "google/vit-large-patch16-224-in21k": VITS["vit-l16"],
}
# Millions of parameters, as their authors give them, without the classifier.
MILLIONS = {
    "resnet18": 11.2,
    "resnet34": 21.3,
    **dict(zip(CHECKPOINTS, (110, 355, 86, 304), strict=True)),
}
TRACED = set()


@pytest.fixture(autouse=True)
def without_weights(monkeypatch, tmp_path):
    tokenizer = load_pretrained(str(tiny_bert(tmp_path)), 0).tokenizer

    def load(name, outputs, image_size):
        # A Transformer's blocks are all alike, so one is traced, and counted for all.
        config = replace(CHECKPOINTS[name], depth=1)
        if isinstance(config, BertConfig):
            return Pretrained(config, {}, tokenizer)
        return Pretrained(replace(config, image_size=image_size), {}, None)

    monkeypatch.setattr(families, "load_pretrained", load)
    for name, config in VITS.items():
        monkeypatch.setitem(VITS, name, replace(config, depth=1))


def program_of(setup, method):
    """What shapes the network and its step. Grids, rates and folds change only numbers in it."""
    data, model = setup.data, setup.training.model
    model = model if isinstance(model, str) else (type(model), getattr(model, "hidden", None))
    is_large = data.kind == "images" and "resnet" in str(model) and data.shape[0] > 64
    consistency = next(
        (n for n in (method.method or "").split("+") if n in METHODS and METHODS[n].needs_dropout),
        "plain",
    )
    shape = data.kind, bool(data.classes), is_large, setup.training.augment
    return model, shape, consistency, method.solver, method.retrain, method.event_levels


def trace(job, consistency, depth):
    trainer, examples = job.recipe.trainer, job.dataset.examples
    batcher = as_batcher(examples.inputs)
    trial = Trial(0, batcher.units(job.dataset.training_rows), job.dataset.validation_rows[:0])
    units = trial.batches(0, 1, 2 * trainer.accumulate)
    method = METHODS["plain"]() if consistency == "plain" else job.rounds[-1].methods[-1]
    size, methods = int(batcher.sizes(units)[0]), (method.prepare(context_of(job.dataset, None)),)
    before = jax.eval_shape(trainer.init, trial.key(), batcher.sample().inputs, methods)
    after, logs = jax.eval_shape(
        lambda *a: trainer.step(*a, size), before, methods, examples, units[0]
    )
    assert jax.tree.structure(after) == jax.tree.structure(before)
    assert logs.flooded_loss.shape == () and (after.method_states[0] is None) != (
        consistency == "wordreg"
    )
    weights = named_weights(after.variables.params).items()
    return sum(each.size * (depth if "blocks/0/" in name else 1) for name, each in weights)


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_every_setting_builds_and_traces(name):
    for setup in import_module(f"experiments.papers.{name}").SIZES["paper"].setups:
        # Networks scale images themselves, so 72 pixels do for ImageNet.
        shape = tuple(min(side, 72) for side in setup.data.shape)
        setup = replace(setup, data=stand_in(replace(setup.data, shape=shape)))
        own = problem(setup.data, max(setup.noises), seed=0)
        for method in setup.methods:
            case = Case(setup, method, 0.0, 0)
            options = fitting.shared_options(case, own) | fitting.method_options(case)
            optimiser = Config.of(**options).training.optimiser
            jax.eval_shape(lambda x, o=optimiser: o.update(x, o.init(x), x), np.ones(1))
            if (program := program_of(setup, method)) not in TRACED:
                job = job_for(*own.data, **options | {"watch": (), "layers": "native"})
                depth = CHECKPOINTS[program[0]].depth if program[0] in CHECKPOINTS else 1
                millions = trace(job, program[2], depth) / 1e6
                assert millions == pytest.approx(MILLIONS.get(program[0], millions), rel=0.01)
                TRACED.add(program)


@pytest.mark.parametrize(
    ("name", "count", "last"),
    [
        ("events", 24, "1.38"),
        ("images", 24, "62.31"),
        ("large_scale", 8, "69.22"),
        ("wordreg_images", 18, "86.05"),
        ("glue", 32, "70.7"),
        ("graphs", 12, "72.21"),
        ("mu_sweep", 12, "83.83"),
    ],
)
def test_each_line_of_a_papers_table_gets_its_number(name, count, last):
    experiment, rng = import_module(f"experiments.papers.{name}"), np.random.default_rng(0)

    def results(data):
        names = ["accuracy", "ece"] if data.classes else ["mse", "r2"]
        return {metric: rng.random() for metric in [*names, "score", "nll", "rmse"]}

    every = experiment.SIZES["paper"].cases()
    frame = pd.DataFrame(place_of(case) | results(case.setup.data) for case in every)
    published = next(iter(experiment.report(frame).tables.values()))["paper"]
    assert (len(published), published.iloc[-1]) == (count, last) and all(published)
