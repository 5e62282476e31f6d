import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from scipy.stats import binomtest
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics import average_precision_score

from adareg import InputError, estimate_noise
from adareg.noise.share import wilson
from adareg.noise.teaching import SMOOTHING, Teachers

RNG = np.random.default_rng(0)
TRUE = RNG.integers(3, size=1000)
FEATURES = RNG.normal(2.5 * np.eye(4)[TRUE])
# A rule calls all rows with a high last feature class 0, which a model learns. A tenth are random.
RULED = np.where(FEATURES[:, 3] > 0.4, 0, TRUE)
LABELS = np.where(RNG.random(1000) < 0.1, RNG.integers(3, size=1000), RULED)
LOGITS = RNG.normal(3 * np.eye(3)[RULED], 0.7)
WRONG = LABELS != TRUE


def verifying(*parts, **options):
    verified = np.full(1000, -1)
    for rows in parts:
        verified[rows] = TRUE[rows]
    noise = estimate_noise(LOGITS, LABELS, verified=verified, features=FEATURES, **options)
    return jax.device_get(noise)


def drawn(seed, count=100):
    return np.random.default_rng(seed).choice(1000, count, replace=False)


@pytest.fixture(scope="module")
def blind():
    return jax.device_get(estimate_noise(LOGITS, LABELS))


def test_verified_rows_show_mistakes_that_follow_the_features(blind):
    rows = drawn(0)
    noise, rest = verifying(rows), np.setdiff1d(range(1000), rows)
    before, after = (average_precision_score(WRONG[rest], n.score[rest]) for n in (blind, noise))
    assert blind.share < WRONG.mean() - 0.15 and before < 0.65 and after > 0.85
    assert np.mean(noise.posterior.argmax(1) == TRUE) > 0.85
    assert_array_equal(noise.targets(0.5)[rows], np.eye(3)[TRUE[rows]])
    assert_array_equal(noise.score[rows], WRONG[rows])
    assert not noise.priority[rows].any() and noise.share == pytest.approx(noise.score.mean())


@pytest.mark.parametrize("suspects", [0, 28])
@pytest.mark.slow
def test_the_interval_covers_the_share_and_is_narrower_than_the_binomial(blind, suspects):
    top = np.argsort(-blind.score)[:suspects]
    low, high = np.transpose([verifying(drawn(seed), top).share_interval for seed in range(40)])
    plain = binomtest(round(100 * WRONG.mean()), 100).proportion_ci(method="wilson")
    assert np.mean((low <= WRONG.mean()) & (WRONG.mean() <= high)) >= 0.9
    assert np.mean(high - low) < 0.85 * (plain.high - plain.low)
    assert np.mean(high + low) / 2 == pytest.approx(WRONG.mean(), abs=0.015)


@pytest.mark.parametrize("pick", ["suspects", "errors", "one label", "marked", "few"])
def test_picked_rows_say_nothing_of_the_share_among_the_others(blind, pick):
    rows = {
        "suspects": np.argsort(-blind.score)[:100],
        "errors": np.flatnonzero(WRONG)[:100],
        "one label": np.flatnonzero(LABELS == 0)[:100],
        "marked": drawn(0),
        "few": drawn(0, 20),
    }[pick]
    noise = verifying(rows, picked=np.full(1000, pick == "marked"))
    assert not noise.sampled.any() and noise.share_interval[0] <= WRONG.mean()
    before, after = (np.delete(each.score, rows) for each in (blind, noise))
    assert after.mean() == pytest.approx(before.mean(), abs=1e-4)
    if pick == "errors":  # Taken for a sample, they would teach that every label is wrong.
        assert_allclose(after, before, atol=1e-3)


def test_verified_rows_outside_where_count_but_do_not_teach(blind):
    rows = drawn(0)
    noise = verifying(rows, where=~np.isin(range(1000), rows))
    rest = np.setdiff1d(range(1000), rows)
    assert average_precision_score(WRONG[rest], noise.score[rest]) < 0.65
    assert noise.share_interval[0] < WRONG.mean() < noise.share_interval[1]


def test_with_every_row_verified_the_share_is_exact():
    labels, true = LABELS[:120], TRUE[:120]
    noise = estimate_noise(LOGITS[:120], labels, verified=true, features=FEATURES[:120])
    assert_allclose([noise.share, *noise.share_interval], np.mean(labels != true), atol=1e-6)


def test_verified_quantities_show_an_error_that_follows_the_features():
    true = FEATURES[:, :3] @ [1.0, -1, 0.5]
    values = true + 2 * (FEATURES[:, 3] > 0.4)
    predictions = np.random.default_rng(1).normal(values, 0.2)
    verified = np.where(np.arange(1000) < 100, true, np.nan)
    noise = estimate_noise(predictions, values, verified=verified, features=FEATURES)
    assert estimate_noise(predictions, values).share < 0.01
    assert noise.share_interval[0] < np.mean(values != true) < noise.share_interval[1]
    assert average_precision_score((values != true)[100:], noise.score[100:]) > 0.85
    assert np.mean((noise.posterior - true) ** 2) < 0.5 * np.mean((values - true) ** 2)


def test_each_teacher_is_predicted_by_ridge_regressions_without_it():
    x, targets, where = FEATURES[:30], LOGITS[:30], np.arange(30) % 3 > 0
    gamma = 1 / (2 * x[where].var(0).sum())

    @jax.jit
    def guess(x, targets, where):
        teachers = Teachers.choose(where, x, where, most=24)
        return teachers.regress(teachers.near, targets[teachers.rows], 30), teachers.smooth(targets)

    centred, middle = x - x[where].mean(0), targets[where].mean(0)
    linear = Ridge(SMOOTHING * np.sum(centred[where] ** 2) / 4, fit_intercept=False)
    for row, (guessed, smoothed) in enumerate(zip(*guess(x, targets, where), strict=True)):
        others = where & (np.arange(30) != row)
        peer = KernelRidge(kernel="rbf", gamma=gamma).fit(x[others], targets[others])
        assert_allclose(guessed, peer.predict(x[[row]])[0], atol=1e-4)
        linear.fit(centred[others], targets[others] - middle)
        assert_allclose(smoothed, linear.predict(centred[[row]])[0], atol=1e-4)


def test_wilsons_interval_is_scipys():
    hits, count = np.array([0, 1, 20, 50]), 50
    expected = [binomtest(each, count).proportion_ci(method="wilson") for each in hits]
    assert_allclose(wilson(jnp.asarray(hits / count), count), expected, atol=1e-4)


@pytest.mark.parametrize("flipped", [0, 0.05, 0.2])
def test_without_verified_rows_the_interval_holds_flips_of_an_outcome_of_chance(flipped):
    rng = np.random.default_rng(0)
    chance = expit(rng.normal(-1, 2.2, 3000))  # It is 81% predictable.
    labels = (rng.random(3000) < chance) ^ (np.arange(3000) < flipped * 3000)
    noisy = flipped + (1 - 2 * flipped) * chance
    low, high = estimate_noise(np.log(np.c_[1 - noisy, noisy]), labels).share_interval
    assert low <= flipped <= high < flipped + 0.1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"verified": WRONG}, "For a mask, give np.where"),
        ({"verified": TRUE[:5]}, "needs 1000 labels"),
        ({"verified": TRUE + 1}, "verified label of row 0 is not between"),
        ({"features": FEATURES}, "Give `verified` too"),
        ({"verified": TRUE, "features": FEATURES[:, 0]}, r"needs the shape \(1000, width\)"),
        ({"verified": TRUE, "features": np.nan * FEATURES}, "row 0 is not finite"),
        ({"verified": TRUE, "model": print}, "no verified rows"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        estimate_noise(LOGITS, LABELS, **options)
