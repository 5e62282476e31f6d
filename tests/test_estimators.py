import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from adareg.estimators import AdaRegClassifier, AdaRegRegressor
from tests.examples import animals, prices

QUICK = {"hidden": (16,), "epochs": 8, "learning_rate": 0.03, "strategy": "in_turn"}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Rare classes")
@pytest.mark.parametrize("estimator", [AdaRegClassifier, AdaRegRegressor])
def test_scikit_learns_own_checks(estimator):
    reason = "Copies of a row fall into other batches, so the fits agree only on average."
    expected = {f"check_sample_weight_equivalence_on_{k}_data": reason for k in ("dense", "sparse")}
    model = estimator("plain", dropout=0.0, **QUICK)
    results = check_estimator(model, expected_failed_checks=expected, on_fail=None, on_skip=None)
    assert len(results) > 40
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_a_data_frame_of_mixed_columns_and_a_pickle():
    frame, true = animals()
    x = frame[["a", "b"]].assign(size=np.where(frame["c"] > 2, "big", "small"))
    x.loc[::17, "a"] = None
    model = AdaRegClassifier("adaflood", gamma=0.2, audit=True, **QUICK).fit(x, frame["animal"])
    assert model.score(x, true) > 0.9
    assert model.feature_names_in_.tolist() == ["a", "b", "size"]
    assert np.mean(model.run_.rows["flagged"] == (frame["animal"] != true)) > 0.92
    copy = pickle.loads(pickle.dumps(model))
    assert_array_equal(copy.predict_proba(x[["size", "b", "a"]]), model.predict_proba(x))


def test_a_grid_search_over_a_pipeline():
    frame, true = prices()
    pipeline = make_pipeline(StandardScaler(), AdaRegRegressor("plain", **QUICK))
    search = GridSearchCV(pipeline, {"adaregregressor__dropout": [0.95, 0.0]}, cv=2)
    search.fit(frame[list("abcd")], true)
    assert search.best_params_ == {"adaregregressor__dropout": 0.0}
    assert search.best_score_ > 0.9
