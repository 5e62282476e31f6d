"""How often the checks of outside predictions fault honest ones, and how often they find mistakes.

Each problem has a random size, skill, imbalance and noise. Its predictions come from one of
scikit-learn's models by cross-validation, and are then spoilt in each way.
"""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn import ensemble, linear_model, naive_bayes, neighbors, tree
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_predict

from adareg import InputError
from adareg.heldout.vetting import vet

PROBLEMS, FIRST_SEED = 150, 1000
CLASSIFIERS = (
    linear_model.LogisticRegression(),
    linear_model.LogisticRegression(C=1e-3, class_weight="balanced"),
    naive_bayes.GaussianNB(),
    neighbors.KNeighborsClassifier(1),
    ensemble.RandomForestClassifier(25, random_state=0),
)
REGRESSORS = (
    linear_model.Ridge(),
    linear_model.HuberRegressor(),
    neighbors.KNeighborsRegressor(3),
    tree.DecisionTreeRegressor(random_state=0),
    ensemble.RandomForestRegressor(25, max_features="sqrt", random_state=0),
)


class Problem(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    classes: list[str] | None
    held_out: np.ndarray
    in_sample: np.ndarray  # A random forest's.
    truth: np.ndarray  # What a model that knew the clean targets would say.
    has_signal: bool


def main() -> None:
    warnings.simplefilter("ignore")
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for seed in range(FIRST_SEED, FIRST_SEED + PROBLEMS):
        rng = np.random.default_rng(seed)
        problem = (_quantities if seed % 3 == 0 else _classes)(rng)
        for case, predictions in _cases(problem, rng):
            counts[case][_verdict(problem, predictions)] += 1
    print(f"{'':<36}{'refused':>9}{'warned':>9}{'passed':>9}")
    for case, own in sorted(counts.items()):
        print(f"{case:<36}{own['refused']:>9}{own['warned']:>9}{own['passed']:>9}")


def _cases(problem: Problem, rng: np.random.Generator) -> Iterator[tuple[str, np.ndarray]]:
    given = problem.held_out
    yield "honest: cross-validated", given
    yield "honest: of the clean targets", problem.truth
    if not problem.has_signal:
        return
    yield "spoilt: rows shifted", np.roll(given, 1, axis=0)
    yield "spoilt: rows shuffled", rng.permutation(given)
    yield "spoilt: in sample", problem.in_sample
    if problem.classes:
        yield "spoilt: classes reversed", given[:, ::-1]
    else:
        yield "spoilt: standardised", (given - problem.y.mean()) / problem.y.std()


def _verdict(problem: Problem, predictions: np.ndarray) -> str:
    try:
        doubts = vet("", predictions, problem.y, problem.classes, lambda: problem.x)
    except InputError:
        return "refused"
    return "warned" if doubts else "passed"


def _classes(rng: np.random.Generator) -> Problem:
    rows, count, distance = (
        rng.choice([150, 500, 1000]),
        rng.choice([2, 3, 10]),
        rng.choice([0, 1, 3, 5]),
    )
    shares = np.geomspace(1, rng.choice([1, 0.1]), count)
    true = rng.permutation(
        np.resize(np.arange(count).repeat(np.ceil(50 * shares).astype(int)), 10**4)
    )[:rows]
    x = rng.normal(size=(rows, count + 5)) + distance * np.eye(count + 5)[true]
    steps = 1 if rng.random() < 0.5 else rng.integers(1, count, rows)  # In pairs, or at random.
    y = (true + steps * (rng.random(rows) < rng.choice([0, 0.1, 0.3, 0.45]))) % count
    y[:count] = np.arange(count)  # So that every class has a column.

    folds, model = StratifiedKFold(shuffle=True, random_state=0), _one_of(CLASSIFIERS, rng)
    held_out = cross_val_predict(model, x, y, cv=folds, method="predict_proba")
    in_sample = CLASSIFIERS[-1].fit(x, y).predict_proba(x)
    logits = (
        np.log(held_out + 1e-7),
        np.log(in_sample + 1e-7),
        distance * x[:, :count] + np.log(shares),
    )
    return Problem(x, y, list(map(str, range(count))), *logits, distance >= 3)


def _quantities(rng: np.random.Generator) -> Problem:
    rows, slope = rng.choice([150, 500, 1000]), rng.choice([0, 0.3, 1, 5])
    x = rng.normal(size=(rows, 6))
    truth = slope * (x[:, 0] + np.sin(2 * x[:, 1]))
    y = truth + rng.normal(size=rows)
    truth, y = (
        (np.exp(each / y.std() + 5) for each in (truth, y))
        if rng.random() < 0.5
        else (truth + 40, y + 40)
    )
    y = y + 20 * y.std() * (rng.random(rows) < rng.choice([0, 0.05, 0.3]))
    held_out = cross_val_predict(_one_of(REGRESSORS, rng), x, y, cv=KFold())
    return Problem(x, y, None, held_out, REGRESSORS[-1].fit(x, y).predict(x), truth, slope >= 1)


def _one_of(models: tuple[Any, ...], rng: np.random.Generator) -> Any:
    return models[rng.integers(len(models))]
