import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from adareg import InputError, estimate_noise
from adareg.noise import arguments

# Rows are true classes. The fourth annotator guesses, and the fifth calls most of class 0 class 1.
CONFUSIONS = np.array(
    [
        *(
            right * np.eye(3) + (1 - right) / 2 * (1 - np.eye(3))
            for right in (0.9, 0.8, 0.7, 1 / 3)
        ),
        [[0.2, 0.8, 0], [0, 1, 0], [0, 0, 1]],
    ]
)


def crowd(count=1000, seed=0, strength=1.0):
    """Exact logits, the votes, and the truth."""
    rng = np.random.default_rng(seed)
    true = rng.integers(3, size=count)
    draws = rng.random((len(CONFUSIONS), count, 1))
    votes = (draws > CONFUSIONS[:, true].cumsum(2)).sum(2).T
    votes[rng.random(votes.shape) < 0.35] = -1
    return strength * rng.normal(strength * np.eye(3)[true]), votes, true


def panel(count=1000, seed=0):
    """Predictions, ratings with the offsets 0, 0, 0.6 and -0.6, and the truth."""
    rng = np.random.default_rng(seed)
    predictions = rng.normal(size=count)
    true = rng.normal(predictions, 0.7)
    ratings = rng.normal(true[:, None] + [[0, 0, 0.6, -0.6]], [0.15, 1, 0.3, 0.3])
    return predictions, np.where(rng.random(ratings.shape) < 0.3, np.nan, ratings), true


def estimate(*arrays, **options):
    return jax.device_get(estimate_noise(*arrays, **options))


def test_the_consensus_is_nearly_that_of_bayes_rule_with_the_true_confusions():
    logits, votes, true = crowd()
    chances = CONFUSIONS[np.arange(5), :, votes] ** (votes >= 0)[:, :, None]
    best = np.mean((softmax(logits, 1) * chances.prod(1)).argmax(1) == true)
    counts = (votes[:, :, None] == np.arange(3)).sum(1)
    noise = estimate(logits, votes)
    accuracy = np.mean(noise.posterior.argmax(1) == true)
    assert accuracy > best - 0.015 > np.mean(counts.argmax(1) == true) + 0.05
    assert noise.confidence.mean() == pytest.approx(accuracy, abs=0.06)
    expected = 1 - noise.posterior[np.arange(1000), counts.argmax(1)]
    assert_allclose(noise.score, expected * counts.any(1), atol=1e-5)
    assert_allclose(noise.posterior[~counts.any(1)], noise.prior[~counts.any(1)], atol=1e-6)
    assert_allclose(noise.priority, 1 - noise.posterior.max(1), atol=1e-6)


def test_annotators_get_their_accuracy_and_confusions():
    logits, votes, true = crowd()
    judged, is_cast = estimate(logits, votes).annotators, votes >= 0
    accuracy = np.mean(votes == true[:, None], 0, where=is_cast)
    assert_array_equal(judged.votes, is_cast.sum(0))
    low, high = judged.accuracy_interval.T
    assert ((low < accuracy) & (accuracy < high) & (high - low < 0.25)).all()
    assert_allclose(judged.confusions, CONFUSIONS, atol=0.13)
    low, high = np.moveaxis(judged.confusion_intervals, -1, 0)
    assert np.mean((low < CONFUSIONS + 0.02) & (high > CONFUSIONS - 0.02)) > 0.9
    assert np.mean((judged.vote_score > 0.5) == (is_cast & (votes != true[:, None]))) > 0.93


def test_an_annotator_with_two_votes_is_neither_condemned_nor_trusted():
    logits, votes, true = crowd()
    rare = np.full((1000, 2), -1)
    rare[:2] = np.c_[true[:2], (true[:2] + 1) % 3]
    judged = estimate(logits, np.c_[votes, rare]).annotators
    assert 0.25 < judged.accuracy[6] < judged.accuracy[5] < 0.9
    assert (np.ptp(judged.accuracy_interval[5:], axis=1) > 0.6).all()


def test_many_votes_on_ambiguous_rows_do_not_make_the_consensus_sure():
    rng = np.random.default_rng(0)
    looks = rng.dirichlet([1, 1, 1], 250)  # The truth is one more draw, as each vote is.
    true, *votes = (rng.random((17, 250, 1)) > looks.cumsum(1)[None]).sum(2)
    logits, votes = np.zeros((250, 3)), np.transpose(votes)
    noise, counts = estimate(logits, votes), (votes[:, :, None] == np.arange(3)).sum(1)
    accuracy = np.mean(noise.posterior.argmax(1) == true)
    as_independent = softmax(counts * np.log(2 * accuracy / (1 - accuracy)), 1).max(1).mean()
    assert noise.confidence.mean() - accuracy < 0.6 * (as_independent - accuracy)


def test_a_rule_that_fires_on_most_rows_yields_to_rules_that_fire_on_few():
    rng = np.random.default_rng(0)
    true = rng.integers(3, size=1000)
    fires = rng.random((1000, 3)) < np.where(true[:, None] == np.arange(3), 0.6, 0.03)
    fires[:, 0] = rng.random(1000) < 0.85
    noise = estimate(np.zeros((1000, 3)), np.where(fires, np.arange(3), -1))
    contested = fires[:, 0] & (fires.sum(1) == 2)
    assert np.mean((noise.posterior.argmax(1) == true)[contested]) > 0.85
    assert noise.annotators.is_rule.all()


def test_a_spammer_who_always_gives_one_answer_is_not_trusted_as_a_narrow_rule():
    logits, votes, _ = crowd()
    spam = np.where(np.arange(1000) < 100, 2, -1)
    before, after = (estimate(logits, each).posterior[:100] for each in (votes, np.c_[votes, spam]))
    assert after[:, 2].mean() == pytest.approx(before[:, 2].mean(), abs=0.03)


def test_ratings_lose_their_annotators_offsets_and_wild_values():
    predictions, ratings, true = panel()
    ratings[:20, 1] = 1e6
    noise = estimate(predictions, ratings)
    rated = np.flatnonzero(~np.isnan(ratings).all(1))[20:]
    errors = noise.posterior - true
    assert np.std(errors[rated]) < 0.65 * np.std(np.nanmean(ratings[rated], 1) - true[rated])
    assert np.abs(errors[:20][~np.isnan(ratings[:20, 0])]).max() < 0.6
    assert_allclose(noise.annotators.bias[[0, 2, 3]], [0, 0.6, -0.6], atol=0.1)
    assert np.mean(np.abs(errors) < 2 * noise.deviation) > 0.93


@pytest.mark.parametrize("data", [crowd, panel])
def test_votes_outside_where_change_nothing_inside(data):
    heldout, votes, _ = data()
    where = np.arange(1000) < 700
    before = estimate(heldout, votes, where=where)
    votes[700:] = votes[700:][::-1]
    assert_allclose(
        estimate(heldout, votes, where=where).posterior[:700], before.posterior[:700], atol=2e-4
    )


@pytest.mark.slow
def test_jit_gives_the_same_with_votes_and_verified_rows():
    logits, votes, true = crowd(300)
    known = {"verified": np.where(np.arange(300) < 50, true, -1), "features": logits}
    traced = jax.jit(estimate_noise)(logits, votes, **known)
    jax.tree.map(
        lambda a, b: assert_allclose(a, b, atol=5e-3), traced, estimate(logits, votes, **known)
    )


def test_one_column_of_votes_is_one_label_a_row():
    logits, votes, _ = crowd()
    assert_array_equal(estimate(logits, votes[:, :1]).score, estimate(logits, votes[:, 0]).score)


def test_votes_that_cannot_be_are_refused(monkeypatch):
    logits, votes, true = crowd(50)
    with pytest.raises(InputError, match="one-hot"):
        estimate_noise(logits, np.eye(3, dtype=int)[true])
    with pytest.raises(InputError, match="integers, with -1"):
        estimate_noise(logits, np.where(votes < 0, np.nan, votes))
    monkeypatch.setattr(arguments, "MAX_VOTED_LOGITS", 100)
    with pytest.raises(InputError, match="limit of 100"):
        estimate_noise(logits, votes)
    votes[7, 2] = 3
    with pytest.raises(InputError, match="label of row 7 is not between 0 and 2"):
        estimate_noise(logits, votes)
