import numpy as np
import pytest
from scipy.special import expit

from adareg.noise import estimate_noise
from adareg.noise.skew import shape_of

COUNT = 3000


def quantity(kind):
    """Values, and their true means."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=COUNT)
    if kind == "claims":
        return (rng.random(COUNT) < expit(x - 2.3)) * rng.gamma(2, 500, COUNT), 1000 * expit(
            x - 2.3
        )
    if kind == "counts":
        return rng.poisson(np.exp(0.6 * x)).astype(float), np.exp(0.6 * x)
    return 100 * np.exp(0.7 * x + 0.6 * rng.normal(size=COUNT)), 100 * np.exp(0.7 * x + 0.18)


@pytest.mark.parametrize("kind", ["claims", "counts", "amounts"])
def test_a_clean_tail_is_not_noise_and_the_targets_keep_its_mean(kind):
    values, means = quantity(kind)
    noise = estimate_noise(0.5 * means, values)  # Robust folds predict too little.
    assert np.sum(noise.score > 0.5) <= 2
    for gamma in (0, 0.5, 1):
        assert noise.targets(gamma).mean() == pytest.approx(values.mean(), rel=0.02)


@pytest.mark.parametrize("kind", ["claims", "counts", "amounts"])
@pytest.mark.parametrize("factor", [1000, -1000])
def test_wild_values_in_such_a_tail_are_still_found(kind, factor):
    values, means = quantity(kind)
    wrong = np.flatnonzero(values > np.median(values))[:20]
    given = values.copy()
    given[wrong] *= factor
    noise = estimate_noise(means, given)
    assert (noise.score[wrong] > 0.5).all() and np.sum(noise.score > 0.5) <= 25
    assert noise.posterior.mean() == pytest.approx(values.mean(), rel=0.1)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (np.arange(1.0, 101), (False, False, False)),
        (np.r_[np.arange(1.0, 91), np.full(10, 9999)], (False, False, False)),
        (np.exp(np.linspace(0, 4, 100)), (True, False, False)),
        (np.exp(np.linspace(0, 4, 100)) - 5, (False, False, False)),
        (np.r_[np.zeros(50), np.linspace(1, 9, 50)], (True, True, False)),
        (np.repeat([0.0, 1, 2, 3], [40, 30, 20, 10]), (True, True, True)),
        (np.zeros(100), (False, False, False)),
    ],
)
def test_which_shapes_count_as_skewed(values, expected):
    assert shape_of(values, np.ones(100, bool), np)[:3] == expected
