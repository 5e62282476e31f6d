"""The typed settings of an experiment."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

import adareg
from experiments.papers.harness.optimisers import Optimiser
from experiments.papers.harness.problems import DataSet, Problem

Grid = tuple[float, ...]
GRID_NAMES = ("gamma", "b", "mu")
Measure = Callable[[adareg.Run, Problem], dict[str, Any]]  # Further results, as JSON.


@dataclass(frozen=True)
class Training:
    """The other fields are options of `adareg.fit`."""

    model: Any
    optimiser: Optimiser
    epochs: int
    batch_size: int
    patience: int | None = None  # None trains for every epoch. The best one is kept either way.
    dropout: float | None = None
    hidden: tuple[int, ...] = ()
    augment: tuple[str, ...] = ()
    image_size: int | None = None
    max_length: int | None = None
    accumulate: int = 1
    metric: str | None = None  # By default, the data set's.


@dataclass(frozen=True)
class Method:
    """A line of a table. The validation rows choose from its grid."""

    label: str
    method: Any  # As for `adareg.fit`. None trains only the held-out folds.
    gamma: Grid = ()
    b: Grid = ()
    mu: Grid = ()
    sigma: float | None = None
    solver: str | None = None
    folds: int | None = None
    retrain: str | None = None
    event_levels: str | None = None


@dataclass(frozen=True)
class Setup:
    name: str  # The paper's set-up that this one is, or stands in for.
    data: DataSet
    training: Training
    methods: tuple[Method, ...]
    seeds: int
    noises: Grid = (0.0,)  # The share of wrong labels, or in regression the skewness.
    watched: int = 0  # So many of the first rows have their loss noted in every epoch.
    measure: Measure | None = None
    centres_noise: bool = False  # In regression, the errors get a mean of zero.
    searches_once: bool = False  # Seed 0 searches the grids, and the others take its choice.
    # The training rows take these in place of the data's own. There is one for each loaded row.
    crowd_labels: Callable[[], np.ndarray] | None = None


class Case(NamedTuple):
    """One call of `adareg.fit`: a method on a set-up, with one noise level and one seed."""

    setup: Setup
    method: Method
    noise: float
    seed: int

    @property
    def searcher(self) -> "Case":
        """The case whose search chooses for this one, which is usually itself."""
        has_choice = any(len(getattr(self.method, name)) > 1 for name in GRID_NAMES)
        return self._replace(seed=0) if self.setup.searches_once and has_choice else self

    def with_choice(self, chosen: dict[str, float]) -> "Case":
        grids: dict[str, Any] = {name: (chosen[name],) for name in GRID_NAMES if name in chosen}
        return self._replace(method=replace(self.method, **grids))


@dataclass(frozen=True)
class Design:
    """An experiment at one size."""

    setups: tuple[Setup, ...]
    # At the paper's size our assumptions, and otherwise the substitutions.
    notes: tuple[str, ...] = ()

    def cases(self, seeds: Sequence[int] = ()) -> Iterator[Case]:
        """With these `seeds`, or by default with each set-up's own."""
        for setup in self.setups:
            own = seeds or range(setup.seeds)
            for seed, noise, method in product(own, setup.noises, setup.methods):
                yield Case(setup, method, noise, seed)


PLAIN = Method("plain", "plain")


def flooding(b: Grid, gamma: Grid, **auxiliaries: Any) -> tuple[Method, ...]:
    """The four methods of the AdaFlood paper's tables."""
    return (
        PLAIN,
        Method("flood", "flood", b=b),
        Method("iflood", "iflood", b=b),
        Method("adaflood", "adaflood", gamma=gamma, **auxiliaries),
    )


def wordreg(mu: Grid, sigma: float, solver: str = "dual", label: str = "wordreg") -> Method:
    """By default with the paper's solver, not the library's."""
    return Method(label, "wordreg", mu=mu, sigma=sigma, solver=solver)


def both_solvers(mu: Grid, sigma: float) -> tuple[Method, ...]:
    """WordReg as the paper writes it, and with the library's default solver."""
    return wordreg(mu, sigma), wordreg(mu, sigma, "ascent", "wordreg, ascent")


def steps(first: float, last: float, step: float) -> Grid:
    return tuple(round(first + step * k, 6) for k in range(round((last - first) / step) + 1))
