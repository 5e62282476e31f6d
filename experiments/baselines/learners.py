"""The models that peers are built on. Each is tuned on the validation rows that `fit` would use,
and then learns from all rows. Outputs are on the network's scale: logits, or standardised values.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple, Protocol

import jax.numpy as jnp
import numpy as np
import optax
from scipy import sparse
from sklearn import ensemble, linear_model
from sklearn.base import clone
from sklearn.decomposition import TruncatedSVD

from adareg.methods import Method
from adareg.networks import predict
from adareg.pipeline.api import context_of
from adareg.pipeline.job import Job
from adareg.splits import assign_folds
from adareg.training import Trainer, Trial, train
from experiments.jobs import heldout_for

RATES = (3e-4, 1e-3, 3e-3)
PENALTIES = (1000, 100, 30, 10, 3, 1, 0.3, 0.1, 0.03, 0.01)
LEAVES = (4, 12, 31)
MAX_BOOSTED_COLUMNS, COMPONENTS = 128, 64  # Wider inputs are reduced, or would take hours.
adam = cache(optax.adam)


class Learner(Protocol):
    def tested(self, rows: np.ndarray | None = None, weights: Any = None) -> np.ndarray:
        """The test outputs after learning from these rows, by default all."""

    def held_out(self) -> np.ndarray:
        """Every row's outputs, from five folds."""


class Setting(NamedTuple):
    trainer: Trainer
    methods: tuple[Method, ...] = ()


class Network:
    """Our network, with its dropout and averaged weights, at the best setting and epoch."""

    def __init__(self, job: Job, settings: Sequence[Setting]) -> None:
        data, self.job = job.dataset, job
        metric = "accuracy" if data.task.estimator_type == "classifier" else "mae"
        schedule = replace(job.recipe.schedule, metric=metric)
        trial = Trial(job.config.training.seed, data.training_rows, data.validation_rows)
        results = [
            train(trainer, data.examples, [replace(trial, methods=methods)], schedule)[0]
            for trainer, methods in settings
        ]
        self.setting, best = min(zip(settings, results, strict=True), key=lambda e: e[1].rank())
        self.epochs = best.best_epoch

    @classmethod
    def by_rate(cls, job: Job, *methods: Method) -> "Network":
        trainers = [replace(job.recipe.trainer, optimiser=adam(rate)) for rate in RATES]
        return cls(job, [Setting(trainer, methods) for trainer in trainers])

    @classmethod
    def by_grid(cls, job: Job, method: Method, *first: Method) -> "Network":
        context = context_of(job.dataset, None)
        ((name, values),) = method.grid(context).items()
        points = [method.prepare(context, **{name: value}) for value in values]
        return cls(job, [Setting(job.recipe.trainer, (*first, each)) for each in points])

    def tested(self, rows: np.ndarray | None = None, weights: Any = None) -> np.ndarray:
        assert self.job.test
        return self.outputs(self.job.test.inputs, rows, weights)

    def outputs(self, inputs: Any, rows: np.ndarray | None, weights: Any = None) -> np.ndarray:
        job, (trainer, methods) = self.job, self.setting
        rows = job.dataset.rows if rows is None else rows
        trial = Trial(job.config.training.seed, rows, rows[:0], methods)
        examples = job.dataset.examples._replace(weights=weights)
        (result,) = train(
            trainer, examples, [trial], replace(job.recipe.schedule, epochs=self.epochs)
        )
        return predict(trainer.network, result.variables, inputs)

    def held_out(self) -> np.ndarray:
        job, heldout = self.job, replace(self.job.config.heldout, auxiliary=("network",))
        job = replace(
            job,
            dataset=job.dataset.on_every_row(),
            recipe=replace(job.recipe, trainer=self.setting.trainer),
            config=job.config._replace(heldout=heldout),
        )
        return context_of(job.dataset, heldout_for(job)).heldout


class Classical:
    """The scikit-learn model with the least validation loss. `features` ends with the test rows."""

    def __init__(self, job: Job, features: Any, models: Sequence[Any]) -> None:
        self.data, self.features, self.seed = job.dataset, features, job.config.training.seed
        self.targets, judges = job.dataset.examples.targets, job.dataset.validation_rows
        losses: list[float] = []
        for self.model in models:
            outputs = self.outputs(judges, self.data.training_rows)
            losses.append(
                float(self.data.task.loss(jnp.asarray(outputs), self.targets[judges]).mean())
            )
            if len(losses) - np.argmin(losses) > 2:  # They are in order, and past their best.
                break
        self.model = models[int(np.argmin(losses))]

    @classmethod
    def linear(cls, job: Job) -> "Classical":
        if job.dataset.task.estimator_type == "classifier":
            models = [linear_model.LogisticRegression(C=1 / p, max_iter=300) for p in PENALTIES]
        else:
            models = [linear_model.Ridge(penalty) for penalty in PENALTIES]
        return cls(job, _features(job), models)

    @classmethod
    def boosting(cls, job: Job) -> "Classical":
        features = _features(job)
        if features.shape[1] > MAX_BOOSTED_COLUMNS:
            learnt = features[job.dataset.rows]
            features = TruncatedSVD(COMPONENTS, random_state=0).fit(learnt).transform(features)
        features = features.toarray() if sparse.issparse(features) else features
        kinds = ensemble.HistGradientBoostingRegressor, ensemble.HistGradientBoostingClassifier
        kind = kinds[job.dataset.task.estimator_type == "classifier"]
        shared = {"early_stopping": True, "random_state": job.config.training.seed}
        return cls(job, features, [kind(max_leaf_nodes=leaves, **shared) for leaves in LEAVES])

    def tested(self, rows: np.ndarray | None = None, weights: Any = None) -> np.ndarray:
        test_rows = np.arange(len(self.targets), self.features.shape[0])
        return self.outputs(test_rows, self.data.rows if rows is None else rows, weights)

    def outputs(self, asked: np.ndarray, rows: np.ndarray, weights: Any = None) -> np.ndarray:
        model = clone(self.model)
        if hasattr(model, "predict_proba"):  # Boosting's early stop needs two rows of a class.
            rows = rows[np.bincount(self.targets[rows])[self.targets[rows]] > 1]
        model.fit(
            self.features[rows], self.targets[rows], None if weights is None else weights[rows]
        )
        if not hasattr(model, "predict_proba"):
            return model.predict(self.features[asked])[:, None]
        chances = np.zeros((len(asked), self.data.task.num_outputs))
        chances[:, model.classes_] = model.predict_proba(self.features[asked])
        return np.log(chances + 1e-12)

    def held_out(self) -> np.ndarray:
        folds = assign_folds(5, self.data.task.strata(self.targets), self.data.groups, self.seed)
        outputs = np.zeros((len(folds), self.data.task.num_outputs))
        for fold in range(5):
            own, others = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
            outputs[own] = self.outputs(own, others)
        return outputs


def _features(job: Job) -> Any:
    """All that our own models get. Beside TF-IDF, the dense columns also have a length of 1."""
    assert job.test
    domain, both = job.dataset.domain, (job.dataset.examples.inputs, job.test.inputs)
    tokens = tuple(map(np.concatenate, zip(*(each["tokens"] for each in both), strict=True)))
    dense = {k: np.concatenate([each[k] for each in both]) for k in both[0].keys() - {"tokens"}}
    numbers = domain.dense_features(dense)
    if not domain.has_tokens:
        return numbers
    blocks = [] if numbers is None else [numbers / np.sqrt(2 * numbers.var(axis=0).sum())]
    return sparse.hstack([domain.sparse_features({"tokens": tokens}), *blocks], "csr")
