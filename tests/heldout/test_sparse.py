import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import Ridge

from adareg.heldout import sparse as module
from adareg.heldout.sparse import PENALTIES, sparse_ridge


@pytest.mark.parametrize("noise", [0.1, 3.0])
@pytest.mark.parametrize("weights", [np.ones(200), np.geomspace(0.1, 5, 200)], ids=["even", "not"])
def test_each_fold_gets_scikit_learns_ridge_at_the_best_penalty(noise, weights, monkeypatch):
    monkeypatch.setattr(module, "TOLERANCE", 1e-5)
    rng = np.random.default_rng(0)
    x = sparse.random(200, 60, 0.1, "csr", np.float32, rng)
    y = 5 + x @ rng.normal(size=(60, 2)) + noise * rng.normal(size=(200, 2))
    folds, learns = np.arange(200) % 3, np.arange(200) < 170

    def by_peer(fold, penalty):
        rows = learns & (folds != fold)
        fitted = Ridge(penalty).fit(x[rows].toarray(), y[rows], weights[rows])
        return fitted.predict(x[folds == fold].toarray())

    best = min(
        PENALTIES, key=lambda p: np.sum((weights * learns)[::3] @ (by_peer(0, p) - y[::3]) ** 2)
    )
    given = np.where(learns[:, None], y, 1e6)
    outputs = sparse_ridge(x, given, folds, np.flatnonzero(learns), weights.astype(np.float32))
    for fold in range(3):
        assert_allclose(outputs[folds == fold], by_peer(fold, best), atol=2e-3)
