"""cleanlab around any learner: find the label issues, drop them, and learn from the rest."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, clone

from adareg.pipeline.prepare import Dataset
from experiments.baselines.learners import Classical, Learner, Network

SCORES = ("self_confidence", "normalized_margin")
DROPPED_SHARES = (0.02, 0.1, 0.2)


class Outcome(NamedTuple):
    test: np.ndarray
    rankings: tuple[np.ndarray, ...] = ()  # The most suspect rows score highest.
    flags: np.ndarray | None = None


def cleaned(learner: Classical | Network, data: Dataset) -> Outcome:
    if data.task.estimator_type == "classifier":
        return _for_classes(learner, data)
    if isinstance(learner, Network):
        return _for_quantities_by_network(learner, data)
    return _for_quantities(learner, data)


def _for_classes(learner: Learner, data: Dataset) -> Outcome:
    from cleanlab.classification import CleanLearning
    from cleanlab.rank import get_label_quality_scores

    labels, chances = data.examples.targets, softmax(learner.held_out().astype(float), axis=1)
    cleaner = CleanLearning(_KeptRows(), find_label_issues_kwargs={"n_jobs": 1})
    kept = cleaner.fit(data.rows[:, None], labels, pred_probs=chances).clf
    weights = np.ones(len(labels), np.float32)
    weights[kept.rows_] = kept.weights_
    rankings = tuple(-get_label_quality_scores(labels, chances, method=name) for name in SCORES)
    flags = cleaner.get_label_issues()["is_label_issue"].to_numpy()
    return Outcome(learner.tested(kept.rows_, weights), rankings, flags)


def _for_quantities(learner: Classical, data: Dataset) -> Outcome:
    from cleanlab.regression.learn import CleanLearning

    # Its rows are row numbers, so that the features may be sparse.
    cleaner = CleanLearning(_ByRowNumber(lambda: learner), seed=learner.seed)
    issues = cleaner.find_label_issues(data.rows[:, None], data.examples.targets.astype(float))
    flags = issues["is_label_issue"].to_numpy()
    return Outcome(learner.tested(data.rows[~flags]), (-issues["label_quality"].to_numpy(),), flags)


def _for_quantities_by_network(learner: Network, data: Dataset) -> Outcome:
    """cleanlab's own search for the share to drop would train about fifty networks."""
    from cleanlab.regression.rank import get_label_quality_scores

    targets, rows, judges = data.examples.targets, data.training_rows, data.validation_rows
    quality = get_label_quality_scores(targets, learner.held_out()[:, 0].astype(float))

    def error(flags: np.ndarray) -> float:
        outputs = learner.outputs(data.examples.inputs, rows[~flags[rows]])
        return float(np.abs(outputs[judges, 0] - targets[judges]).mean())

    flags = min((quality < np.quantile(quality, share) for share in DROPPED_SHARES), key=error)
    return Outcome(learner.tested(data.rows[~flags]), (-quality,), flags)


class _KeptRows(BaseEstimator):
    """Notes the rows and weights with which cleanlab would train a model."""

    def fit(self, rows: np.ndarray, labels: np.ndarray, sample_weight: Any = None) -> Self:
        self.rows_, self.weights_ = rows[:, 0], 1.0 if sample_weight is None else sample_weight
        return self

    predict = predict_proba = score = None  # cleanlab checks that they exist, and calls none.


class _ByRowNumber(BaseEstimator):
    """`learner` is a function, which `clone` does not copy."""

    def __init__(self, learner: Callable[[], Classical]) -> None:
        self.learner = learner

    def fit(self, rows: np.ndarray, targets: np.ndarray) -> Self:
        learner = self.learner()
        self.model_ = clone(learner.model).fit(learner.features[rows[:, 0]], targets)
        return self

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return self.model_.predict(self.learner().features[rows[:, 0]])
