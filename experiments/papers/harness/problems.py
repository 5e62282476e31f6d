"""From a data set to what one run gets: its split and its noise."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.preprocessing import QuantileTransformer

from adareg.pipeline.validation import VALIDATION_PARTS
from experiments.datasets import flip_labels

Kind = Literal["images", "points", "table", "text", "graphs", "events"]
VALIDATION_SHARE = 1 / VALIDATION_PARTS
TEST_SHARE = 0.25


class Part(NamedTuple):
    inputs: Any
    targets: Any = None  # None if the inputs hold them, as graphs and events do.

    def take(self, rows: np.ndarray) -> "Part":
        is_frame = isinstance(self.inputs, pd.DataFrame)
        return Part(self.inputs.iloc[rows] if is_frame else self.inputs[rows], self.targets[rows])


Parts = tuple[Part, Part | None]  # Without a test part, each seed sets one aside.


@dataclass(frozen=True)
class DataSet:
    name: str
    kind: Kind
    load: Callable[[], Parts] = field(compare=False)
    classes: int = 0  # Or marks. 0 for regression.
    shape: tuple[int, ...] = ()  # Of an image or a row, or the number of texts in an example.
    metric: str = "accuracy"
    rows: int | None = None  # That each seed draws for training and validation.
    validation_share: float = VALIDATION_SHARE
    fold: int = 0


class Problem(NamedTuple):
    data: Part  # With noise in the training rows. Validation labels are clean, as in the papers.
    test: Part
    true: Any  # The targets without the noise.
    drawn: np.ndarray  # Where its rows are in the loaded data.
    training: np.ndarray
    validation: np.ndarray | None  # None leaves the choice to `adareg.fit`.


def problem(
    data: DataSet,
    noise: float,
    seed: int,
    centres_noise: bool = False,
    crowd_labels: Callable[[], np.ndarray] | None = None,
) -> Problem:
    whole, test = loaded(data)
    if whole.targets is None:
        assert test is not None and not noise
        nothing = np.arange(0)
        return Problem(whole, test, None, nothing, nothing, None)
    order = np.random.default_rng(seed).permutation(len(whole.targets))
    if test is None:
        count = data.rows or round((1 - TEST_SHARE) * len(order))
        order, test = order[:count], whole.take(order[count:])
    drawn = order[: data.rows]
    inputs, true = whole.take(drawn)
    count = round(data.validation_share * len(drawn))
    is_aside = np.random.default_rng([seed, 1]).permutation(len(drawn)) < count
    training, given = np.flatnonzero(~is_aside), true.copy()
    if crowd_labels:
        given[training] = crowd_labels()[drawn[training]]
    given[training] = noisy(given[training], data.classes, noise, seed, centres_noise)
    if data.kind == "table":  # As Grinsztajn et al. do.
        normal = QuantileTransformer(n_quantiles=min(len(training), 1000), random_state=seed)
        normal.set_params(output_distribution="normal").fit(inputs[training])
        inputs, test = normal.transform(inputs), Part(normal.transform(test.inputs), test.targets)
    return Problem(Part(inputs, given), test, true, drawn, training, np.flatnonzero(is_aside))


def noisy(
    targets: np.ndarray, classes: int, level: float, seed: int, centred: bool = False
) -> np.ndarray:
    """In regression, the errors' scale is the targets' deviation."""
    if not level:
        return targets
    if classes:
        return flip_labels(targets, level, classes, seed + 1000)  # Not the split's own draws.
    rng, errors = np.random.default_rng([seed, 2]), stats.skewnorm(level, scale=targets.std())
    return targets + errors.rvs(len(targets), rng) - centred * errors.mean()


def loaded(data: DataSet) -> Parts:
    return _loaded(data.load)


@lru_cache(1)
def _loaded(load: Callable[[], Parts]) -> Parts:
    return load()
