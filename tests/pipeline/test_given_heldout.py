"""Held-out predictions from elsewhere, as they go wrong and as they may honestly be."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeRegressor

from adareg import HeldOut, InputError
from adareg.pipeline.job import read_job
from experiments.datasets import flip_labels

COUNT = 600
RNG = np.random.default_rng(0)
X = RNG.normal(size=(COUNT, 4))
VALUES = 50 + 10 * X[:, 0]
PRICES = VALUES + RNG.normal(0, 4, COUNT)


def classes(count, noise=0.1, sharpness=8.0):
    """Features, labels, and the chances of the true class."""
    rng = np.random.default_rng(count)
    true = rng.integers(count, size=COUNT)
    x = 4 * np.eye(count)[true] + rng.normal(size=(COUNT, count))
    return x, flip_labels(true, noise, count, 0), softmax(sharpness / 4 * x, axis=1)


def remarks(x, y, heldout, **options):
    """The warnings about the predictions. Nothing trains."""
    job = read_job("audit", x, target=y, heldout=heldout, progress=False, **options)
    return [each for each in job.dataset.warnings if "`heldout`" in each]


@pytest.mark.parametrize(
    "names", [["spam", "ham"], ["low", "medium", "high"], sorted(range(12), key=str)], ids=str
)
@pytest.mark.parametrize("sharpness", [8.0, 0.3])
def test_columns_in_another_order_are_refused_with_that_order(names, sharpness):
    x, y, chances = classes(len(names), sharpness=sharpness)
    order = ", ".join(repr(str(name)) for name in names)
    with pytest.raises(InputError, match=f"in the order {order}\\.") as refusal:
        remarks(x, np.array(names)[y], chances)
    mend = np.argsort(names).tolist()
    assert f"[:, {mend}]" in str(refusal.value)
    assert remarks(x, np.array(names)[y], chances[:, mend]) == []


def test_swapped_columns_of_a_rare_class_are_not_taken_for_a_shift():
    rng = np.random.default_rng(0)
    is_spam = rng.random(2000) < 0.05
    x = rng.normal(size=(2000, 1)) + 3 * is_spam[:, None]
    with pytest.raises(InputError, match=r"order 'spam', 'ham'.*exchanged\.$"):
        remarks(x, np.where(is_spam, "spam", "ham"), np.c_[3 * x - 7.4, 0 * x])


def test_columns_under_the_wrong_names_are_refused_too():
    x, y, chances = classes(3)
    with pytest.raises(InputError, match="in the order '0', '2', '1'"):
        remarks(x, y, pd.DataFrame(chances, columns=["p_0", "p_2", "p_1"]))
    with pytest.raises(InputError, match="in the order '0', '2', '1'"):
        HeldOut.from_predictions(chances[:, [0, 2, 1]], x, y)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (np.roll(np.arange(COUNT), 1), "1 row too late"),
        (np.roll(np.arange(COUNT), -120), "120 rows too early"),
        (np.arange(COUNT)[::-1], "in reverse"),
        (RNG.permutation(COUNT), "another order"),
    ],
    ids=["shifted", "rotated", "reversed", "fold after fold"],
)
def test_rows_in_another_order_are_refused(rows, cause):
    x, y, chances = classes(3)
    with pytest.raises(InputError, match=cause):
        remarks(x, y, chances[rows])
    with pytest.raises(InputError, match=cause):
        remarks(X, PRICES, VALUES[rows])


def test_a_line_that_was_lost_halfway_is_found():
    x, y, chances = classes(3)
    (warning,) = remarks(x, y, np.r_[chances[:300], chances[301:], chances[-1:]])
    assert "From about row 30" in warning and "1 row too early" in warning


def test_predictions_of_the_rows_that_trained_are_named():
    x, y, _ = classes(3)
    (warning,) = remarks(
        x, y, RandomForestClassifier(20, random_state=0).fit(x, y).predict_proba(x)
    )
    assert "trained on these rows" in warning
    (warning,) = remarks(X, PRICES, DecisionTreeRegressor().fit(X, PRICES).predict(X))
    assert "trained on these rows" in warning


@pytest.mark.parametrize(
    "predicted", [(VALUES - 50) / 10, np.log(VALUES), VALUES * 1000, VALUES * 2.2], ids=range(4)
)
def test_quantities_in_other_units_are_refused(predicted):
    with pytest.raises(InputError, match="another scale"):
        remarks(X, PRICES, predicted)


def test_standardised_predictions_of_a_centred_quantity_are_named():
    (warning,) = remarks(X, PRICES - 50, X[:, 0])
    assert "another scale" in warning


def test_losses_in_place_of_logits_are_refused():
    x, y, chances = classes(5)
    with pytest.raises(InputError, match="Negate"):
        remarks(x, y, -np.log(chances))


def test_one_hot_labels_are_not_taken_for_quantities():
    x, y, chances = classes(3)
    with pytest.raises(InputError, match=r"one-hot.*argmax"):
        HeldOut.from_predictions(chances, x, np.eye(3)[y])
    assert (
        HeldOut.from_predictions(chances, x, np.eye(3)[y], task="regression").task == "regression"
    )


@pytest.mark.parametrize("count", [2, 3, 10])
@pytest.mark.parametrize("share", [0.3, 0.48])
def test_heavy_flips_between_pairs_are_honest(count, share):
    x, true, chances = classes(count, noise=0)
    flips = np.random.default_rng(0).random(COUNT) < share
    assert remarks(x, (true + flips) % count, chances) == []


def test_weak_and_overconfident_models_are_honest():
    x, y = X[:100], RNG.integers(2, size=100)
    # Leaving one row out makes a model without skill vote against that row's label.
    timid = cross_val_predict(
        LogisticRegression(C=1e-6), x, y, cv=LeaveOneOut(), method="predict_proba"
    )
    assert remarks(x, y, timid) == []
    y = RNG.integers(3, size=COUNT)
    bold = cross_val_predict(KNeighborsClassifier(1), X, y, method="predict_proba")
    assert ["another order" in each for each in remarks(X, y, bold)] in ([], [True])
    assert remarks(X, PRICES, np.full(COUNT, 50.0)) == []
    assert remarks(X, PRICES, 50 + 10 * X[:, 1]) == []


def test_strong_models_and_wild_values_are_honest():
    x, y, chances = classes(3, noise=0)
    assert remarks(x, y, chances) == []
    assert remarks(X, np.where(np.arange(COUNT) % 3, PRICES, 1000 * PRICES), VALUES) == []
    claims = np.where(RNG.random(COUNT) < 0.08, RNG.gamma(2, 500, COUNT), 0)
    assert remarks(X, claims, 80 + X[:, 0], task="regression") == []
