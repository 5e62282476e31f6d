"""`adareg.fit` as scikit-learn estimators."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from adareg.errors import InputError
from adareg.io.targets import advice_on_targets
from adareg.pipeline.api import fit

__all__ = ["AdaRegClassifier", "AdaRegRegressor"]

Grid = float | Sequence[float] | None
NUMBERS: dict[str, Any] = {"accept_sparse": "csr", "ensure_all_finite": "allow-nan"}


@dataclass(eq=False, repr=False)
class _AdaRegEstimator(BaseEstimator):
    method: Any = "auto"
    _: KW_ONLY
    gamma: Grid = None
    b: Grid = None
    mu: Grid = None
    sigma: float | None = None
    solver: str | None = None
    metric: str | None = None
    refit: bool | None = None
    folds: int | None = None
    encoder: str | None = None
    hidden: Sequence[int] | None = None
    dropout: float | None = None
    learning_rate: float | None = None
    epochs: int | None = None
    patience: int | None = None
    batch_size: int | None = None
    strategy: str = "auto"
    audit: bool = False
    progress: bool = False
    random_state: int | np.random.RandomState | None = 0

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _training_data(self, X: Any, y: Any, votes: Any, verified: Any) -> tuple[Any, Any]:
        # A frame of numbers without column names is an array, as elsewhere in scikit-learn.
        is_frame = isinstance(X, pd.DataFrame) and any(
            isinstance(name, str) or dtype.kind not in "biuf" for name, dtype in X.dtypes.items()
        )
        validate_data(self, X, y if votes is None else "no_validation", skip_check_array=True)
        X = X if is_frame else check_array(X, estimator=self, **NUMBERS)
        if y is not None:
            allows_gaps = votes is not None or verified is not None
            options = {"dtype": None, "input_name": "y", "ensure_all_finite": not allows_gaps}
            y = check_array(y, ensure_2d=False, **options)
            if y.ndim == 2 and y.shape[1] > 1:
                advice = advice_on_targets(y, len(y))
                raise InputError(f"y should be a 1d array, but has shape {y.shape}. {advice}")
            y = column_or_1d(y, warn=True)
            check_consistent_length(X, y)
        self.n_features_in_ = X.shape[1]
        self._columns = list(X.columns) if is_frame else None
        return X, y

    def _fit(self, X: Any, targets: Any, sample_weight: Any, **overrides: Any) -> Self:
        options = self.get_params() | {"unlabelled": ()} | overrides
        seed = options.pop("random_state")
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        self.run_ = fit(X, targets, seed=seed, sample_weight=sample_weight, **options)
        return self

    def _new_rows(self, X: Any) -> Any:
        check_is_fitted(self, "run_")
        if self._columns is None:
            return validate_data(self, X, reset=False, **NUMBERS)
        if isinstance(X, pd.DataFrame):
            return X  # Columns are found by name, so their order and any extra ones do not matter.
        X = validate_data(self, X, reset=False, dtype=None, ensure_all_finite="allow-nan")
        return pd.DataFrame(X, columns=self._columns)


@dataclass(eq=False, repr=False, kw_only=True)
class AdaRegClassifier(ClassifierMixin, _AdaRegEstimator):
    """A classifier for doubtful labels. It takes arrays, sparse matrices and any data frame.

    The parameters are those of `adareg.fit`, with None for its default, and `random_state` for
    its seed. With `audit=True`, `run_.rows` scores each training row.

    Attributes:
        classes_: The labels, in the order of `predict_proba`'s columns.
        run_: The `adareg.Run`. In it, a label is its position in `classes_`, unless `fit` was given
            votes or verified rows.
    """

    class_weight: str | Mapping[Any, float] | None = None

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        votes: Any = None,
        verified: Any = None,
    ) -> Self:
        """The last three arguments are those of `adareg.fit`. With `votes`, `y` may be None.

        In cross-validation, give each with an entry for every row of `X`, so that it is split too.
        """
        X, y = self._training_data(X, y, votes, verified)
        if votes is not None or verified is not None:
            unlabelled = () if y is not None and -1 in y.tolist() else None  # As without them.
            known = {"votes": votes, "verified": verified, "unlabelled": unlabelled}
            self._fit(X, y, sample_weight, task="classification", **known)
            self.classes_: Any = self.run_.classes
            return self
        check_classification_targets(y)
        self.classes_, positions = np.unique(y, return_inverse=True)
        return self._fit(
            X, positions, sample_weight, task="classification", class_weight=self._class_weight()
        )

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def predict_proba(self, X: Any) -> np.ndarray:
        rows = self._new_rows(X)
        return self.run_.predict_proba(rows)

    def _class_weight(self) -> Any:
        if not isinstance(self.class_weight, Mapping):
            return self.class_weight
        classes = self.classes_.tolist()
        if unknown := [label for label in self.class_weight if label not in classes]:
            raise InputError(f"class_weight names {unknown}, but the classes are {classes}.")
        return {classes.index(label): weight for label, weight in self.class_weight.items()}


class AdaRegRegressor(RegressorMixin, _AdaRegEstimator):
    """A regressor for doubtful targets. It takes arrays, sparse matrices and any data frame.

    The parameters are those of `adareg.fit`, with None for its default, and `random_state` for
    its seed. With `audit=True`, `run_.rows` scores each training row.

    Attributes:
        run_: The `adareg.Run`.
    """

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        votes: Any = None,
        verified: Any = None,
    ) -> Self:
        """The last three arguments are those of `adareg.fit`. With `votes`, `y` may be None.

        In cross-validation, give each with an entry for every row of `X`, so that it is split too.
        """
        X, y = self._training_data(X, y, votes, verified)
        y = None if y is None else y.astype(float)
        return self._fit(X, y, sample_weight, task="regression", votes=votes, verified=verified)

    def predict(self, X: Any) -> np.ndarray:
        rows = self._new_rows(X)
        return self.run_.predict(rows)
