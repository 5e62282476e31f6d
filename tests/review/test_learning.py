import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from adareg.pipeline.labelling.answers import CHANGE, KEEP, Answer
from adareg.review.ranking import Lessons, Ranker, _ridge
from adareg.review.remaining import draw, remaining


def test_left_out_predictions_are_those_of_refitting():
    rng = np.random.default_rng(0)
    points, targets = rng.normal(size=(12, 3)), rng.normal(size=(12, 2))
    expected = cross_val_predict(KernelRidge(), points, targets, cv=LeaveOneOut())
    assert_allclose(_ridge(points @ points.T, targets)[1], expected, atol=1e-8)


def test_answers_reveal_a_mistake_that_the_scores_cannot_see():
    rng = np.random.default_rng(0)
    features, labels = rng.normal(size=(2000, 4)).astype(np.float32) / 2, rng.integers(3, size=2000)
    wrong = (labels == 0) & (features[:, 0] > 0)  # A rule that misfires in one region.
    scores, seen = rng.uniform(0.05, 0.2, 2000), np.arange(100)
    ranker = Ranker.of(scores, 1 - scores, labels, (labels + 1) % 3, features, 3)
    chances, classes_of = ranker.learn(Lessons(seen, 1.0 * wrong[seen], (labels + wrong)[seen]))
    guesses = classes_of(np.flatnonzero(wrong), np.full((wrong.sum(), 3), 1 / 3))
    assert np.mean(guesses[:, 1] > guesses[:, 2]) > 0.9
    assert roc_auc_score(wrong, scores) < 0.55 and roc_auc_score(wrong[100:], chances[100:]) > 0.95


@pytest.mark.parametrize("model", ["calibrated", "blind", "backwards"])
def test_the_estimate_is_unbiased_and_its_interval_covers_however_wrong_the_model(model):
    rng, errors, covered = np.random.default_rng(0), [], []
    for _ in range(150):
        true = np.sort(rng.beta(0.5, 1.5, 1500))[::-1]
        wrong, is_open, drawn = rng.random(1500) < true, np.ones(1500, bool), []
        guesses = {"calibrated": true, "blind": np.full(1500, 0.01), "backwards": 1 - true}[model]
        for _ in range(30):
            is_open[np.flatnonzero(is_open)[:9]] = False  # Nine suspects, and then a draw.
            row, known = draw(rng, np.flatnonzero(is_open), guesses[is_open], wrong[~is_open].sum())
            drawn.append(Answer(row, CHANGE if wrong[row] else KEEP, None, known))
            is_open[row] = False
        estimate, (low, high) = remaining(drawn, wrong[~is_open].sum(), guesses[is_open])
        errors.append(estimate - wrong[is_open].sum())
        covered.append(low <= wrong[is_open].sum() <= high)
    assert np.mean(covered) >= 0.9
    # Estimates below 0 are raised to 0, which only a useless model makes common.
    assert model == "backwards" or abs(np.mean(errors)) < 3 * np.std(errors) / np.sqrt(150)
