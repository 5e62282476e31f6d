import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from experiments.intervals import leads
from experiments.noise.problems import problem
from experiments.noise.robust_losses import EarlyLearning, Generalised, Smoothed


def test_the_robust_losses_worked_out_on_paper():
    logits, label = jnp.log(jnp.array([[0.8, 0.2]])), jnp.array([1])
    smoothed = -0.1 * np.log(0.8) - 0.9 * np.log(0.2)
    assert Smoothed(2, (), 0.2).loss(logits, label) == pytest.approx(smoothed)
    assert Generalised(2, (), 0.5).loss(logits, label) == pytest.approx(2 - 2 * 0.2**0.5)
    remembering = jnp.c_[logits, jnp.array([[0.5, 0.25]])]
    early = -np.log(0.2) + 3 * np.log(1 - 0.45)
    assert EarlyLearning(2, (), 3.0).loss(remembering, label) == pytest.approx(early, abs=1e-5)


def test_noise_reaches_the_validation_labels_and_never_the_test_labels():
    clean, noisy = (problem("digits", noise, 0) for noise in ("none", "uniform40"))
    assert np.array_equal(clean.test[1], noisy.test[1])
    assert np.sum(clean.given != noisy.given) == int(0.4 * len(clean.given))
    assert len(clean.given) + len(clean.test[1]) == 1797


def test_a_lead_has_the_interval_of_a_paired_t_test():
    scores = pd.DataFrame({"ours": [5.0, 7, 9, 4], "theirs": [4.0, 7, 6, 3]})
    low, high = stats.ttest_rel(scores["ours"], scores["theirs"]).confidence_interval()
    _, lead, margin = leads(scores, "ours").loc["theirs"]
    assert (lead - margin, lead + margin) == pytest.approx((low, high))
