"""What can be said of a row in the user's words: a category, a range, a word, or a look."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from adareg.domains.tables.ngrams import Ngrams, count_terms
from adareg.errors import shown
from adareg.faults.neighbours import cluster_centres, nearest_centre, sample
from adareg.faults.views.tables import Column
from adareg.faults.views.vectors import vector_views

QUANTILES = np.array([0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98])
MOST_TERMS = 3000
STRETCHES = 20
ROWS_PER_CLUSTER, MOST_CLUSTERS = 100, 30


class Conditions(NamedTuple):
    """Each is a union of bins, so that one pass over the rows counts all of them."""

    bins: Any  # Sparse (rows, bins).
    unions: Any  # Sparse (bins, conditions).
    describe: Callable[[int], str]


def on_column(column: Column) -> list[Conditions]:
    name, kind, values = column
    if kind == "text":
        lengths = np.array([len(text or "") for text in values], float)
        return [_words(name, values), _ranges(f"the length of {name}", lengths, _number)]
    if kind == "vector":
        return [on_looks(vector_views([values]).for_outliers[0], name)]
    if kind == "category":
        codes, labels = pd.factorize(values, use_na_sentinel=False)
        said = ["empty" if pd.isna(label) else shown(label) for label in labels]
        return [_each_alone(_one_hot(codes), lambda at: f"{name} is {said[at]}")]
    ranges = _ranges(name, values, _date if kind == "date" else _number)
    return [
        ranges,
        _each_alone(sparse.csr_array(np.isnan(values)[:, None]), lambda _: f"{name} is empty"),
    ]


def on_position(count: int) -> Conditions:
    """A batch that was labelled or pasted badly is a stretch of the file."""
    return _ranges("the row", np.arange(float(count)), _number, np.arange(1, STRETCHES) / STRETCHES)


def on_looks(points: np.ndarray, name: str = "the example") -> Conditions:
    """Clusters, for examples that have no columns or words. Each is named by its central row."""
    centres = cluster_centres(points, min(len(points) // ROWS_PER_CLUSTER + 1, MOST_CLUSTERS))
    clusters = nearest_centre(points, centres)

    def describe(cluster: int) -> str:
        rows = np.flatnonzero(clusters == cluster)
        central = rows[np.linalg.norm(points[rows] - centres[cluster], axis=1).argmin()]
        return f"{name} resembles row {central}"

    return _each_alone(_one_hot(clusters), describe)


def _words(name: str, texts: np.ndarray) -> Conditions:
    terms = Ngrams.fit(texts[sample(len(texts))], "words").terms[:MOST_TERMS]
    counts, _ = count_terms([text or "" for text in texts], "words", terms)

    def describe(at: int) -> str:
        verb = "starts with" if terms[at].startswith("^ ") else "contains"
        return f"{name} {verb} {shown(terms[at].removeprefix('^ '))}"

    return _each_alone(counts > 0, describe)


def _ranges(
    name: str, values: np.ndarray, write: Callable[[float], str], cuts: np.ndarray = QUANTILES
) -> Conditions:
    """Every run of neighbouring bins. Its ends are values that occur."""
    rows = np.flatnonzero(~np.isnan(values))
    known = np.sort(values[rows])
    tops = np.unique(known[(np.r_[cuts, 1] * (len(known) - 1)).astype(int)]) if len(rows) else known
    bottoms = known[np.searchsorted(known, np.r_[-np.inf, tops][:-1], "right")]
    firsts, lasts = np.triu_indices(len(tops))

    def describe(at: int) -> str:
        low, high = write(bottoms[firsts[at]]), write(tops[lasts[at]])
        if low == high:
            return f"{name} is {low}"
        if lasts[at] == len(tops) - 1:
            return f"{name} is {low} or more"
        return f"{name} is from {low} to {high}" if firsts[at] else f"{name} is up to {high}"

    places = rows, np.searchsorted(tops, values[rows])
    bins = sparse.csr_array((np.ones(len(rows), bool), places), shape=(len(values), len(tops)))
    each = np.arange(len(tops))[:, None]
    return Conditions(bins, sparse.csr_array((firsts <= each) & (each <= lasts)), describe)


def _each_alone(bins: Any, describe: Callable[[int], str]) -> Conditions:
    return Conditions(bins, sparse.eye_array(bins.shape[1], dtype=bool), describe)


def _one_hot(codes: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(codes), bool), (np.arange(len(codes)), codes)))


def _number(value: float) -> str:
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.5g}"


def _date(seconds: float) -> str:
    return str(np.datetime64(round(seconds), "s")).replace("T", " ").removesuffix(" 00:00:00")
