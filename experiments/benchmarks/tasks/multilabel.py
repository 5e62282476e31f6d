"""GoEmotions with dropped, added and swapped labels. Both sides read the same MiniLM vectors."""

from typing import Any

import numpy as np
import pandas as pd
from cleanlab.multilabel_classification.rank import get_label_quality_scores
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score, log_loss
from sklearn.model_selection import cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer

import adareg
from adareg.pipeline.job import read_job
from experiments.benchmarks.tasks.mistakes import with_wrong_labels
from experiments.datasets import load_goemotions
from experiments.intervals import show

ROWS, TEST_ROWS = 6000, 2000  # The noise model was developed on rows 30,000 to 35,000.
# The chances that a label is dropped, that a row gains one, and that a label is swapped.
NOISES = {
    "dropped and added": (0.2, 0.2, 0),
    "mostly dropped": (0.4, 0.05, 0),
    "swapped": (0, 0, 0.2),
}
PENALTIES = (0.001, 0.003, 0.01)
THRESHOLDS = np.arange(0.05, 0.75, 0.025)


def main() -> None:
    parts = load_goemotions("train", ROWS), load_goemotions("test", TEST_ROWS)
    texts, true = (np.concatenate(each) for each in zip(*parts, strict=True))
    options: dict[str, Any] = {"task": "multilabel", "progress": False}
    job = read_job("audit", texts.tolist(), target=true, model="minilm", frozen=True, **options)
    vectors = job.dataset.examples.inputs["numbers"]
    (x, test_x), (true, test_y) = (np.split(each, [ROWS]) for each in (vectors, true))
    rankings, scores = {}, {}
    for seed, (name, noise) in enumerate(NOISES.items()):
        given = with_wrong_labels(true, *noise, seed)
        is_wrong = (given != true).any(1)
        run = adareg.fit(x, given, seed=seed, baseline=False, **options)
        assert run.heldout is not None
        rankings[name] = {
            "wrong rows": is_wrong.mean(),
            "our estimate": run.metrics["audit"]["wrong_share"],
            "adareg": average_precision_score(is_wrong, run.rows["score"]),
            "cleanlab, linear": _best_ranking(given, _linear_folds(x, given), is_wrong),
            "cleanlab, our folds": _best_ranking(given, expit(run.heldout.predictions), is_wrong),
        }
        plain = adareg.fit(x, given, seed=seed, method="plain", refit=True, audit=False, **options)
        ours, theirs = (_f1s(each, test_x, test_y) for each in (run, plain))
        scores[name] = {"auto": ours[0], "plain": theirs[0]}
        scores[name] |= {"auto, best threshold": ours[1], "plain, best threshold": theirs[1]}
    show("GoEmotions: average precision for the wrong rows, %", 100 * pd.DataFrame(rankings).T, 1)
    show("GoEmotions: micro F1 on clean test rows, %", 100 * pd.DataFrame(scores).T, 1)


def _linear_folds(x: np.ndarray, given: np.ndarray) -> np.ndarray:
    """As cleanlab's tutorial makes them, at the penalty that fits best."""
    models = (OneVsRestClassifier(LogisticRegression(C=each, tol=1e-3)) for each in PENALTIES)
    tried = (cross_val_predict(model, x, given, cv=5, method="predict_proba") for model in models)
    return min(tried, key=lambda chances: log_loss(given.ravel(), chances.ravel()))


def _best_ranking(given: np.ndarray, chances: np.ndarray, is_wrong: np.ndarray) -> float:
    """Of cleanlab's ways to score a label and to join the scores, the truth chooses the best."""
    labels = [np.flatnonzero(row).tolist() for row in given]
    joins: list[dict[str, Any]] = [{"method": "softmin", "temperature": 0.1}]
    joins += [{"method": "exponential_moving_average", "alpha": each} for each in (0.5, 0.8, 1.0)]
    rankings = (
        get_label_quality_scores(
            labels, chances, adjust_pred_probs=adjusts, aggregator_kwargs=dict(join)
        )
        for adjusts in (False, True)
        for join in joins
    )
    return max(average_precision_score(is_wrong, -quality) for quality in rankings)


def _f1s(run: adareg.Run, x: np.ndarray, true: np.ndarray) -> tuple[float, float]:
    """As it predicts, and at the threshold that suits the test rows best, which no user knows."""
    chances, classes = run.predict_proba(x), range(true.shape[1])
    predicted = MultiLabelBinarizer(classes=classes).fit_transform(run.predict(x))
    best = max(f1_score(true, chances > each, average="micro") for each in THRESHOLDS)
    return f1_score(true, predicted, average="micro"), best
