import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.model_selection import LeaveOneGroupOut, PredefinedSplit, cross_val_predict
from sklearn.svm import LinearSVC

from adareg.errors import InputError
from adareg.heldout import leave_one_out
from adareg.heldout.blending import blend
from adareg.heldout.classical import FLOOR, classical_outputs
from adareg.heldout.leave_one_out import leave_groups_out
from tests.examples import blobs

X, Y = blobs(150)
ROWS = np.arange(150)
GROUPS = ROWS // 2
FOLDS = GROUPS % 5


@pytest.mark.parametrize("counts", [None, np.geomspace(0.01, 9, 40)], ids=["even", "weighted"])
def test_the_closed_form_equals_refitting_without_each_group(counts):
    rng = np.random.default_rng(0)
    features, targets = rng.normal(1, 1, (40, 5)).astype(np.float32), rng.normal(size=(40, 2))
    # Single rows, pairs, and a group with more rows than there are features.
    groups = rng.permutation(np.r_[np.arange(20), np.arange(10) // 2 + 20, np.full(10, 99)])
    held_out, weights, offset = leave_groups_out(
        features, targets, groups, np.array([3.0]), None, counts
    )
    expected = cross_val_predict(
        Ridge(3.0),
        features,
        targets,
        groups=groups,
        cv=LeaveOneGroupOut(),
        params={"sample_weight": counts},
    )
    assert_allclose(held_out, expected, atol=1e-4)
    whole = Ridge(3.0).fit(features, targets, counts).predict(features)
    assert_allclose(features @ weights + offset, whole, atol=1e-4)


@pytest.mark.parametrize("outputs_at_once", [1, 256])
def test_the_penalty_is_the_one_whose_refits_err_least(outputs_at_once, monkeypatch):
    monkeypatch.setattr(leave_one_out, "OUTPUTS_AT_ONCE", outputs_at_once)
    rng = np.random.default_rng(0)
    features = rng.normal(size=(60, 20)).astype(np.float32)
    targets, penalties = features[:, :2] + rng.normal(size=(60, 2)), np.logspace(-2, 4, 7)
    expected = RidgeCV(penalties, scoring="neg_mean_squared_error", store_cv_results=True)
    best = penalties.tolist().index(expected.fit(features, targets).alpha_)
    assert 0 < best < 6
    held_out, _, _ = leave_groups_out(features, targets, np.arange(60), penalties)
    assert_allclose(held_out, expected.cv_results_[..., best], atol=1e-4)


def test_kernel_ridge_equals_ridge_on_whitened_nystroem_features(monkeypatch):
    monkeypatch.setattr(leave_one_out, "KERNEL_PENALTIES", np.array([0.1]))
    inputs, targets = X[ROWS % 100] + 50, np.eye(3, dtype=np.float32)[Y]  # Some landmarks repeat.
    distances = cdist(inputs, inputs[:120])
    kernel = np.exp(-distances / distances[:120].mean())
    values, vectors = np.linalg.eigh(kernel[:120])
    features = kernel @ vectors[:, values > 1e-9] / np.sqrt(values[values > 1e-9])
    expected = Ridge(0.1).fit(features[:120], targets[:120]).predict(features[120:])
    outputs = leave_one_out.ridge(inputs, targets, ROWS, ROWS[:120], 0, kernel=True)
    assert_allclose(outputs[120:], expected, atol=0.005)


@pytest.mark.parametrize(
    ("model", "most"), [("ridge", 1000), ("ridge", 60), ("linear", 1000), ("boosting", 1000)]
)
def test_no_row_is_predicted_from_its_own_group_or_from_validation_rows(model, most, monkeypatch):
    monkeypatch.setattr(leave_one_out, "MAX_LEARNT_ROWS", most)
    for name in ("KERNEL_PENALTIES", "LINEAR_PENALTIES"):
        monkeypatch.setattr(leave_one_out, name, np.array([0.1]))
    changed = Y.copy()
    changed[np.r_[0, 1, 120:150]] = 2
    before, after = (
        classical_outputs(model, X, labels, 3, FOLDS, GROUPS, ROWS[:120], 0)
        for labels in (Y, changed)
    )
    assert_allclose(after[:2], before[:2], atol=1e-4)
    assert np.mean(before.argmax(axis=1) == Y) > 0.95


@pytest.mark.parametrize("weights", [None, np.geomspace(0.01, 9, 150)], ids=["even", "weighted"])
def test_any_scikit_learn_model(weights):
    outputs = classical_outputs(LogisticRegression(), X, Y, 3, FOLDS, GROUPS, ROWS, 0, weights)
    options = {"cv": PredefinedSplit(FOLDS), "params": {"sample_weight": weights}}
    expected = cross_val_predict(LogisticRegression(), X, Y, method="predict_proba", **options)
    assert_allclose(np.exp(outputs) - FLOOR, expected, atol=1e-4)
    with pytest.raises(InputError, match=r"LinearSVC.. cannot predict probabilities"):
        classical_outputs(LinearSVC(), X, Y, 3, FOLDS, GROUPS, ROWS, 0)


def test_a_blend_recovers_the_true_logits_and_ignores_a_useless_model():
    rng = np.random.default_rng(0)
    first, second, useless = rng.normal(size=(3, 20_000, 3))
    true = 2 * first + 0.5 * second + [1, 0, -1]
    labels = (true + rng.gumbel(size=true.shape)).argmax(axis=1)
    blended = blend([first, second, useless], labels, np.arange(20_000), classification=True)
    assert np.abs(softmax(blended, axis=1) - softmax(true, axis=1)).mean() < 0.01
    values = true[:, 0] + 1000 * (np.arange(20_000) % 50 == 0)  # Outliers must not set the weights.
    parts = [each[:, :1] for each in (first, second, useless)]
    assert_allclose(blend(parts, values, np.arange(20_000), False)[:, 0], true[:, 0], atol=0.1)


def test_a_blend_is_the_same_whatever_the_scale_of_a_models_scores():
    rng = np.random.default_rng(0)
    first, second = np.eye(3)[Y] + rng.normal(size=(2, 150, 3))
    scaled = blend([first * 1e-4 + 0.3, second * 50], Y, ROWS, classification=True)
    assert_allclose(scaled, blend([first, second], Y, ROWS, classification=True), atol=0.02)


def test_boosting_finds_a_label_that_lies_in_a_total_less_its_parts():
    rng, rows = np.random.default_rng(0), np.arange(400)
    parts, has_tip = rng.normal(size=(400, 4)), rows % 2
    inputs = np.c_[parts, parts.sum(axis=1) + 0.1 * has_tip].astype(np.float32)
    outputs = classical_outputs("boosting", inputs, has_tip, 2, rows // 2 % 3, rows, rows, 0)
    assert np.mean(outputs.argmax(axis=1) == has_tip) > 0.95
