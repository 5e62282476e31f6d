"""Held-out outputs from models other than the network: ridge regression, and scikit-learn's."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from adareg.config.groups import AUXILIARIES
from adareg.errors import InputError
from adareg.heldout.leave_one_out import ridge
from adareg.heldout.sparse import sparse_ridge

MAX_BOOSTED_ROWS = 50_000
MAX_ROTATED_COLUMNS = 64
FLOOR = 0.01  # Trees give probabilities of 0, which must not veto the other models.


def classical_outputs(
    model: Any,
    inputs: np.ndarray,
    targets: np.ndarray,
    num_classes: int | None,
    folds: np.ndarray,
    groups: np.ndarray,
    learn_from: np.ndarray,
    seed: int,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Scores for each class, or a column of predictions. `model` is a name or an estimator.

    The `weights` of the rows `learn_from` are positive. An estimator gets them if it takes any.
    """
    if not isinstance(model, str):
        build = _copier(model, num_classes)
        return _by_folds(build, inputs, targets, num_classes, folds, learn_from, weights)
    if not num_classes:
        targets = _tamed(targets, learn_from)
    if model != "boosting":
        wanted = targets[:, None] == np.arange(num_classes) if num_classes else targets[:, None]
        if model == "sparse":
            return sparse_ridge(inputs, wanted, folds, learn_from, weights)
        wanted = wanted.astype(np.float32)
        return ridge(inputs, wanted, groups, learn_from, seed, model == "ridge", weights)

    import sklearn.ensemble  # noqa: F401  The limit applies only to libraries that are loaded.

    learn_from = np.random.default_rng(seed).permutation(learn_from)[:MAX_BOOSTED_ROWS]
    if 1 < inputs.shape[1] <= MAX_ROTATED_COLUMNS:
        inputs = np.hstack([inputs, _principal_components(inputs, learn_from)])
    build = partial(_boosting, num_classes=num_classes, seed=seed)
    # Boosting's threads wait for each other by spinning, which on a busy machine takes minutes.
    with threadpool_limits(1, "openmp"):
        return _by_folds(build, inputs, targets, num_classes, folds, learn_from, weights)


def _copier(model: Any, num_classes: int | None) -> Callable[[np.ndarray], Any]:
    from sklearn.base import clone

    if not hasattr(model, "predict_proba" if num_classes else "predict"):
        needed = "probabilities" if num_classes else "values"
        raise InputError(
            f"The auxiliary {model!r} cannot predict {needed}. "
            f"Give {', '.join(AUXILIARIES)}, or a scikit-learn model that can."
        )
    return lambda targets: clone(model)


def _by_folds(
    build: Callable[[np.ndarray], Any],
    inputs: np.ndarray,
    targets: np.ndarray,
    num_classes: int | None,
    folds: np.ndarray,
    learn_from: np.ndarray,
    weights: np.ndarray | None,
) -> np.ndarray:
    """`build` makes a fresh estimator that suits a fold's training targets."""
    from sklearn.utils.validation import has_fit_parameter

    outputs = np.full((len(folds), num_classes or 1), np.log(FLOOR), np.float32)
    for fold in np.unique(folds):
        rows, own = learn_from[folds[learn_from] != fold], np.flatnonzero(folds == fold)
        fitted = build(targets[rows])
        if weights is not None and has_fit_parameter(fitted, "sample_weight"):
            fitted.fit(inputs[rows], targets[rows], sample_weight=weights[rows])
        else:
            fitted.fit(inputs[rows], targets[rows])
        if num_classes:
            chances = fitted.predict_proba(inputs[own])[:, : len(fitted.classes_)]
            outputs[own[:, None], fitted.classes_] = np.log(chances + FLOOR)
        else:
            outputs[own, 0] = fitted.predict(inputs[own])
    return outputs


def _principal_components(inputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Trees cannot add columns up. The smallest components hold such things as a total less its
    parts, which a network would have found.
    """
    variances, axes = np.linalg.eigh(np.cov(inputs[rows].T, bias=True))
    is_real = variances > 1e-8 * variances.max()  # The others are rounding errors.
    return inputs @ axes[:, is_real].astype(inputs.dtype)


def _boosting(targets: np.ndarray, num_classes: int | None, seed: int) -> Any:
    from sklearn import ensemble

    # It stops early on a stratified tenth, which needs a few rows of each class.
    counts = np.unique(targets, return_counts=True)[1] if num_classes else np.array([len(targets)])
    can_stop = bool(counts.min() >= 2 and len(targets) >= 20 * len(counts))
    kind = "HistGradientBoostingClassifier" if num_classes else "HistGradientBoostingRegressor"
    return getattr(ensemble, kind)(
        max_iter=100 if can_stop else 20,
        max_leaf_nodes=12,
        l2_regularization=1.0,
        early_stopping=can_stop,
        n_iter_no_change=6,
        random_state=seed,
    )


def _tamed(targets: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """These models minimise squared error, so wild targets would drag their neighbours along."""
    low, median, high = np.quantile(targets[rows], [0.15, 0.5, 0.85])
    if not low < median:  # Mostly one value, from which all the others would look wild.
        return targets
    reach = max((high - median) / (median - low), 1) ** 3  # A long upper tail is not wild.
    return targets.clip(2 * low - high, high + reach * (high - low))
