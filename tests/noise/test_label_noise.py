import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from adareg.noise import estimate_noise


def simulate(transitions, shares=None, count=6000):
    """Logits of the best model for the noisy labels, those labels, and Bayes' chance of error."""
    rng, size = np.random.default_rng(0), len(transitions)
    shares = np.full(size, 1 / size) if shares is None else np.array(shares)
    true = rng.choice(size, count, p=shares)
    clean = softmax(3 * rng.normal(3 * np.eye(size)[true]) + np.log(shares), axis=1)
    labels = (rng.random((count, 1)) > transitions[true].cumsum(1)).sum(1)
    joint = clean * transitions.T[labels]
    chance = 1 - joint[np.arange(count), labels] / joint.sum(1)
    return np.log(clean @ transitions), labels, labels != true, chance


def uniform(size, share):
    return np.where(np.eye(size), 1 - share, share / (size - 1))


def scores(logits, labels):
    return np.asarray(estimate_noise(logits, labels).score)


PAIRS = np.array([[0.75, 0.25, 0, 0], [0, 1, 0, 0], [0, 0, 0.8, 0.2], [0, 0, 0, 1]])


@pytest.mark.parametrize(
    "transitions", [uniform(4, 0.0), uniform(2, 0.2), uniform(4, 0.05), uniform(10, 0.4), PAIRS]
)
def test_recovers_the_noise_and_ranks_almost_as_well_as_bayes_rule(transitions):
    logits, labels, wrong, chance = simulate(transitions)
    noise = estimate_noise(logits, labels)
    assert noise.share == pytest.approx(wrong.mean(), abs=0.025)
    assert_allclose(noise.transitions, transitions, atol=0.06)
    if wrong.any():
        best = average_precision_score(wrong, chance)
        assert average_precision_score(wrong, noise.score) > best - 0.03


def test_too_many_classes_for_pairs_and_too_many_rows_to_fit_in_order_of_label(monkeypatch):
    monkeypatch.setattr("adareg.noise.transitions.MAX_CLASSES_WITH_PAIRS", 5)
    monkeypatch.setattr("adareg.noise.classes.MAX_FITTED_LOGITS", 0)
    logits, labels, wrong, _ = simulate(uniform(6, 0.3), count=15_000)
    order = np.argsort(labels)
    noise = estimate_noise(logits[order], labels[order])
    assert noise.share == pytest.approx(wrong.mean(), abs=0.025)
    assert_allclose(noise.transitions, uniform(6, 0.3), atol=0.025)


def test_heavy_noise_between_two_classes_is_found_by_a_model_that_it_has_blurred():
    rng = np.random.default_rng(0)
    true = rng.integers(2, size=4000)
    labels, seen = true ^ (rng.random(4000) < 0.4), rng.normal(2 * true - 1)[:, None]
    logits = LogisticRegression().fit(seen, labels).predict_log_proba(seen)
    assert scores(logits, labels).mean() == pytest.approx(0.4, abs=0.03)


def test_labels_that_nothing_predicts_are_not_called_wrong():
    rng = np.random.default_rng(0)
    logits, labels = rng.normal(0, 0.05, (4000, 2)), rng.integers(2, size=4000)
    assert scores(logits, labels).max() < 0.5


def test_a_small_class_that_the_model_recognises_is_not_flagged():
    logits, labels, _, _ = simulate(np.eye(3), shares=[0.8, 0.18, 0.02])
    assert np.mean(scores(logits, labels)[labels == 2] > 0.5) < 0.03


@pytest.mark.parametrize("size", [1, 60])
def test_a_rare_class_that_the_features_do_not_describe_is_not_flagged(size):
    logits, labels, _, _ = simulate(uniform(3, 0.1))
    labels[:size] = 3
    guesses = np.random.default_rng(1).normal(-7, 1, len(labels))
    noise = estimate_noise(np.c_[logits, guesses], labels)
    assert noise.unjudged.tolist() == [False, False, False, True]
    assert noise.score[:size].max() <= 0.25
    assert np.mean(noise.score[size:] > 0.5) == pytest.approx(0.1, abs=0.02)


def test_a_rare_class_that_is_never_predicted_keeps_its_labels():
    labels = np.r_[np.arange(200) % 2, 2, 2, 2]
    logits = 5.0 * np.eye(3)[np.minimum(labels, 1)]
    noise = estimate_noise(logits, labels)
    assert softmax(logits, axis=1)[-1, 2] < 0.01
    for chances in (noise.prior, noise.posterior, noise.likelihood, noise.targets(0.5)):
        assert chances[-3:].tolist() == [[0, 0, 1]] * 3


def test_a_rare_label_that_noise_alone_explains_is_flagged():
    logits, labels, wrong, _ = simulate(uniform(5, 0.1), shares=[0.3, 0.3, 0.2, 0.1995, 0.0005])
    assert wrong[labels == 4].mean() > 0.9
    assert np.mean(scores(logits, labels)[labels == 4] > 0.5) > 0.9


def test_the_fields_agree_by_bayes_rule():
    logits, labels, _, _ = simulate(PAIRS)
    noise = estimate_noise(logits, labels)
    prior, transitions = np.asarray(noise.prior), np.asarray(noise.transitions)
    assert_allclose(transitions.sum(1), 1, rtol=1e-6)
    assert_allclose(prior.sum(1), 1, rtol=1e-5)
    rows, joint = np.arange(len(labels)), prior * np.asarray(noise.likelihood)
    # Each row weighs the accounts in its own way, so their mean T holds only on the whole.
    assert joint.sum(1).mean() == pytest.approx(
        (prior @ transitions)[rows, labels].mean(), abs=0.01
    )
    posterior = joint / joint.sum(1, keepdims=True)
    assert_allclose(noise.posterior, posterior, atol=1e-6)
    assert_allclose(noise.score, 1 - posterior[rows, labels], atol=1e-6)
    assert_allclose(noise.targets(0.25), prior + 0.25 * (posterior - prior), atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_a_small_class_that_is_never_certain_is_not_blamed_for_the_noise(seed):
    rng = np.random.default_rng(seed)
    positive = 0.6 * expit(3 * rng.normal(size=4000) - 3)
    true, wrong = rng.random(4000) < positive, rng.random(4000) < 0.2
    labels, noisy = (true ^ wrong).astype(int), 0.2 + 0.6 * positive
    noise = estimate_noise(np.log(np.c_[1 - noisy, noisy]), labels)
    score, (low, high) = noise.score, noise.share_interval
    by_bayes = np.where(labels, 0.2 * (1 - positive) / noisy, 0.2 * positive / (1 - noisy))
    assert average_precision_score(wrong, score) > average_precision_score(wrong, by_bayes) - 0.02
    assert 0 < low < wrong.mean() < high


def test_many_rows_of_a_stiff_model_settle_the_share_against_the_prior():
    rng = np.random.default_rng(0)
    true, wrong = rng.integers(6, size=15_000), rng.random(15_000) < 0.4
    labels = (true + wrong * rng.integers(1, 6, 15_000)) % 6
    logits = 0.5 * rng.normal(2.2 * np.eye(6)[true])  # The truth's own, blurred.
    assert scores(logits, labels).mean() == pytest.approx(0.4, abs=0.02)
