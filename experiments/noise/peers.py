"""What a user would otherwise do. Each peer tries three settings, one more than `auto`.

All get the network, dropout, weight averaging, encoding and split that `adareg.fit` would use. They
choose their epoch and setting on the noisy validation rows: by accuracy, or by absolute error.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
import optax
from scipy.special import softmax
from sklearn import ensemble, linear_model
from sklearn.base import BaseEstimator
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from adareg.pipeline.auxiliary import as_outputs
from adareg.pipeline.job import Job
from adareg.tasks import Regression
from adareg.training import Member, Trainer, predict, train
from experiments.noise.problems import Problem
from experiments.noise.robust_losses import EarlyLearning, Generalised, Remembering, Smoothed

RATES = (3e-4, 1e-3, 3e-3)
FILTERS = ("prune_by_noise_rate", "confident_learning", "predicted_neq_given")
adam = cache(optax.adam)


class Fitted(NamedTuple):
    """Outputs on the network's scale."""

    validation: np.ndarray
    test: np.ndarray
    suspicion: np.ndarray | None = None  # Of each training row, from a peer that ranks them.


class Peers:
    def __init__(self, problem: Problem) -> None:
        options = {"task": problem.task, "seed": problem.seed, "auxiliary": "network"}
        self.job = Job.check(
            "fit",
            problem.inputs,
            problem.given,
            out=None,
            heldout=None,
            corrections=None,
            resume=False,
            overwrite=False,
            options=options | {"progress": False},
            test=problem.test,
        )
        assert self.job.test
        self.problem, self.data, self.test_inputs = problem, self.job.dataset, self.job.test.inputs
        self.is_class = problem.task == "classification"
        self.metric = "accuracy" if self.is_class else "mae"

    def run(self) -> dict[str, Fitted]:
        trainer, rows = self.job.recipe.trainer, self.data.training_rows
        by_rate = [replace(trainer, optimiser=adam(rate)) for rate in RATES]
        grids: dict[str, Iterable[Fitted]] = {
            "plain": map(self.network, by_rate),
            "R-Drop": (
                self.network(replace(trainer, consistency="rdrop"), mu=mu) for mu in (0.3, 1, 4)
            ),
            **(self._for_classes(trainer) if self.is_class else self._for_quantities(trainer)),
        }
        results = {name: self._best(grid) for name, grid in grids.items()}
        right = rows[~self.problem.wrong[rows]]
        oracle = (self.network(each, right) for each in by_rate)
        return results | {
            "oracle": self._best(oracle) if len(right) < len(rows) else results["plain"]
        }

    def network(
        self, trainer: Trainer, rows: np.ndarray | None = None, weights: Any = None, mu: float = 0.0
    ) -> Fitted:
        data, inputs, test = self.data, self.data.examples.inputs, self.test_inputs
        if isinstance(trainer.network, Remembering):
            inputs = inputs | {"rows": np.arange(len(data.groups), dtype=np.int32)}
        rows = data.training_rows if rows is None else rows
        (outcome,) = train(
            trainer,
            data.examples._replace(inputs=inputs, weights=weights),
            [Member(self.problem.seed, rows, data.validation_rows, mu=mu)],
            replace(self.job.recipe.schedule, metric=self.metric),
        )
        model = trainer.network, outcome.variables
        return Fitted(predict(*model, inputs, data.validation_rows), predict(*model, test))

    def _for_classes(self, trainer: Trainer) -> dict[str, Iterable[Fitted]]:
        count = self.data.task.num_outputs
        remembering: Any = Remembering(trainer.network, (len(self.data.groups), count))

        def with_tasks(trainer: Trainer, kind: Any, *settings: float) -> Iterable[Fitted]:
            return (self.network(replace(trainer, task=kind(count, (), s))) for s in settings)

        boosting, logistic = (
            ensemble.HistGradientBoostingClassifier,
            linear_model.LogisticRegression,
        )
        return {
            "label smoothing": with_tasks(trainer, Smoothed, 0.1, 0.3, 0.5),
            "GCE": with_tasks(trainer, Generalised, 0.4, 0.7, 0.9),
            "ELR": with_tasks(replace(trainer, network=remembering), EarlyLearning, 1.0, 3.0, 7.0),
            "cleanlab, network": self._cleanlab_network(),
            "cleanlab, boosting": (self._cleanlab(model) for model in self._boosted(boosting)),
            "cleanlab, linear": (
                self._cleanlab(logistic(C=c, max_iter=500)) for c in (0.03, 1, 30)
            ),
        }

    def _for_quantities(self, trainer: Trainer) -> dict[str, Iterable[Fitted]]:
        huber = (
            replace(trainer, task=Regression(huber_beyond=beyond)) for beyond in (0.1, 0.4, 1.0)
        )
        boosting = self._boosted(ensemble.HistGradientBoostingRegressor)
        return {
            "Huber": map(self.network, huber),
            "cleanlab, boosting": map(self._cleanlab, boosting),
            "cleanlab, linear": (self._cleanlab(linear_model.Ridge(a)) for a in (0.1, 10, 1000)),
        }

    def _boosted(self, kind: Any) -> list[Any]:
        shared = {"early_stopping": True, "random_state": self.problem.seed}
        return [kind(max_leaf_nodes=leaves, **shared) for leaves in (4, 12, 31)]

    def _cleanlab(self, model: Any) -> Fitted:
        from cleanlab import classification
        from cleanlab.regression import learn

        data, seed = self.data, self.problem.seed
        numbers = data.examples.inputs["numbers"]
        x, y = numbers[data.training_rows], data.examples.targets[data.training_rows]
        new = numbers[data.validation_rows], self.test_inputs["numbers"]
        if not self.is_class:
            cleaner = learn.CleanLearning(model, seed=seed).fit(x, y.astype(float))
            outputs = [cleaner.predict(each)[:, None] for each in new]
        else:
            folds = StratifiedKFold(5, shuffle=True, random_state=seed)
            chances = cross_val_predict(model, x, y, cv=folds, method="predict_proba")
            options = {"seed": seed, "find_label_issues_kwargs": {"n_jobs": 1}}
            cleaner = classification.CleanLearning(model, **options).fit(x, y, pred_probs=chances)
            outputs = [np.log(cleaner.predict_proba(each) + 1e-12) for each in new]
        return Fitted(outputs[0], outputs[1], _suspicion(cleaner))

    def _cleanlab_network(self) -> Iterable[Fitted]:
        from cleanlab.classification import CleanLearning

        rows, labels = self.data.training_rows, self.data.examples.targets
        logits = as_outputs(self.job.heldout(lambda stage: None), self.data)[rows]
        for name in FILTERS:
            options = {"filter_by": name, "n_jobs": 1}
            cleaner = CleanLearning(_KeptRows(), find_label_issues_kwargs=options)
            cleaner.fit(
                rows[:, None], labels[rows], pred_probs=softmax(logits.astype(float), axis=1)
            )
            weights = np.ones(len(labels), np.float32)
            weights[cleaner.clf.rows_] = cleaner.clf.weights_
            fitted = self.network(self.job.recipe.trainer, cleaner.clf.rows_, weights)
            yield fitted._replace(suspicion=_suspicion(cleaner))

    def _best(self, grid: Iterable[Fitted]) -> Fitted:
        metric, targets = self.data.task.metrics[self.metric], self.data.examples.targets
        choose = max if metric.higher_is_better else min
        return choose(
            grid, key=lambda f: metric.measure(f.validation, targets[self.data.validation_rows])
        )


class _KeptRows(BaseEstimator):
    """Notes the rows and weights with which cleanlab would train a model."""

    def fit(self, rows: np.ndarray, labels: np.ndarray, sample_weight: Any = None) -> Self:
        self.rows_, self.weights_ = rows[:, 0], 1.0 if sample_weight is None else sample_weight
        return self

    predict = predict_proba = score = None  # cleanlab checks that they exist, and calls none.


def _suspicion(cleaner: Any) -> np.ndarray:
    return -cleaner.get_label_issues()["label_quality"].to_numpy()
