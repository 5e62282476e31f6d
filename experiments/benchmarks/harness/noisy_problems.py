"""The data sets of `bench noise`, and the noise that each gets. Test labels stay as they are."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.datasets import load_breast_cancer, load_digits

from adareg.splits import quantile_bins, set_aside
from experiments.datasets import (
    CifarN,
    FashionMNIST,
    NoisyProblem,
    RealNoise,
    flip_labels,
    load_houses,
    load_sst2,
    load_taxi_trips,
    load_wines,
)
from experiments.jobs import job_for

FOLDER = Path("runs/noise")
TEST_PARTS = 3
PAIR_NOISE = 0.3
OUTLIERS = 0.1
SKEWNESS = 3.0
REAL_LABELS = {"real17": "random_label1", "real40": "worse_label"}


class Data(NamedTuple):
    inputs: Any  # A data frame or an array.
    targets: np.ndarray
    test: tuple[Any, np.ndarray] | None = None  # Without one, each seed sets a third aside.


def _fashion() -> Data:
    return Data(*FashionMNIST.load("train", 6400), FashionMNIST.load("t10k"))


def cifar() -> Data:
    labels = CifarN.labels()
    return Data(_frozen("cifar", CifarN.images(), labels, "resnet18.a1_in1k"), labels)


def _sst2() -> Data:
    train = load_sst2("train").sample(4000, random_state=0)
    both, count = pd.concat([train, load_sst2("dev")]), len(train)
    labels = both.pop("label").to_numpy()
    features = _frozen("sst2", both, labels, "minilm")
    return Data(features[:count], labels[:count], (features[count:], labels[count:]))


def _frozen(name: str, inputs: Any, labels: np.ndarray, model: str) -> np.ndarray:
    """A pretrained encoder's features, which do not depend on the labels."""
    path = FOLDER / f"{name}.npy"
    if not path.exists():
        job = job_for(inputs, labels, model=model, frozen=True)
        FOLDER.mkdir(parents=True, exist_ok=True)
        np.save(path, job.dataset.examples.inputs["numbers"])
    return np.load(path)


def _digits() -> Data:
    return Data(*load_digits(return_X_y=True))


def _cancer() -> Data:
    frame, labels = load_breast_cancer(return_X_y=True, as_frame=True)
    return Data(frame, labels.to_numpy())


def _wine_quality() -> Data:
    wines = load_wines().drop_duplicates()
    return Data(wines.drop(columns="quality"), wines["quality"].to_numpy(float))


def _good_wine() -> Data:
    inputs, quality, _ = _wine_quality()
    return Data(inputs, (quality >= 7).astype(int))


def _house_city() -> Data:
    houses = load_houses().drop_duplicates().sample(4500, random_state=0)
    return Data(houses.drop(columns="city"), pd.factorize(houses["city"], sort=True)[0])


def _house_rent() -> Data:
    houses, rent = load_houses().drop_duplicates(), "rent amount (R$)"
    inputs = houses.drop(columns=[rent, "total (R$)", "fire insurance (R$)"])
    return Data(inputs, np.log(houses[rent].to_numpy(float)))


def _taxi_payment() -> Data:
    """Card or cash. The tip is recorded only for cards, so it is left out, but the total is not."""
    trips = load_taxi_trips().query("payment_type < 3")
    columns = ["trip_distance", "passenger_count", "fare_amount", "extra", "total_amount", "color"]
    return Data(trips[columns], trips["payment_type"].to_numpy() - 1)


CLASS_NOISES = ("none", "uniform20", "uniform40", "pairs")
QUANTITY_NOISES = ("none", "skewed", "outliers")
SETS: dict[str, tuple[Callable[[], Data], tuple[str, ...]]] = {
    "fashion": (_fashion, CLASS_NOISES),
    "cifar": (cifar, ("none", *REAL_LABELS)),
    "sst2": (_sst2, CLASS_NOISES),
    "digits": (_digits, CLASS_NOISES),
    "good_wine": (_good_wine, CLASS_NOISES),
    "house_city": (_house_city, CLASS_NOISES),
    "cancer": (_cancer, CLASS_NOISES),
    "taxi_payment": (_taxi_payment, CLASS_NOISES),
    "wine_quality": (_wine_quality, QUANTITY_NOISES),
    "house_rent": (_house_rent, QUANTITY_NOISES),
}


REAL_SETS = ("music", "income", "hausa", "trec_weak", "movie_ratings", "agnews")
LARGE_SETS = ("trec_weak", "movie_ratings", "agnews")


def noises(name: str) -> tuple[str, ...]:
    """Those that people or rules made start with "real"."""
    return ("real",) if name in REAL_SETS else SETS[name][1]


def seeds(name: str, noise: str) -> range:
    """Small real sets get three. Larger ones, and the many made problems, get one."""
    return range(3 if noise.startswith("real") and name not in LARGE_SETS else 1)


def problem(name: str, noise: str, seed: int) -> NoisyProblem:
    if name in REAL_SETS:
        return _real(name, seed)
    inputs, true, test = _loaded(name)
    is_class = true.dtype.kind != "f"
    aside = np.zeros(len(true), bool)
    if test is None:
        aside = set_aside(
            TEST_PARTS, true if is_class else quantile_bins(true), np.arange(len(true)), seed
        )
        test, inputs, true = (inputs[aside], true[aside]), inputs[~aside], true[~aside]
    is_real = noise in REAL_LABELS
    given = CifarN.labels(REAL_LABELS[noise])[~aside] if is_real else _noisy(true, noise, seed)
    # Skewed noise touches every row, so there is none to remove.
    wrong = (given != true) & (noise != "skewed")
    task = "classification" if is_class else "regression"
    return NoisyProblem(inputs, given, true, wrong, test, task, seed)


def _real(name: str, seed: int) -> NoisyProblem:
    inputs, given, true, test, _ = RealNoise.load(name)
    assert test
    is_class = true.dtype.kind != "f"
    wrong = (given != true) & is_class  # Every rating is somewhat off, so none is the wrong one.
    task = "classification" if is_class else "regression"
    return NoisyProblem(inputs, given, true, wrong, test, task, seed)


@cache
def _loaded(name: str) -> Data:
    return SETS[name][0]()


def _noisy(true: np.ndarray, noise: str, seed: int) -> np.ndarray:
    rng, count = np.random.default_rng(seed), len(true)
    if noise.startswith("uniform"):
        return flip_labels(true, int(noise[-2:]) / 100, true.max() + 1, seed)
    if noise == "pairs":  # Every other class is mistaken for the next, so two classes differ too.
        moved = (true % 2 == 0) & (rng.random(count) < PAIR_NOISE)
        return (true + moved) % (true.max() + 1)
    if noise == "skewed":  # With the targets' own deviation, and a mean of 0.
        errors = stats.skewnorm(SKEWNESS)
        return true + true.std() * (errors.rvs(count, rng) - errors.mean()) / errors.std()
    if noise == "outliers":
        sizes = true.std() * rng.uniform(4, 10, count) * rng.choice([-1, 1], count, p=[0.3, 0.7])
        return true + sizes * (rng.random(count) < OUTLIERS)
    return true
