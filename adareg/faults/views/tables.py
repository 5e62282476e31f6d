"""A table's rows in two ways: by how far their values are apart, and by which cells are equal."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from adareg.config.reading import KINDS
from adareg.domains.tables.embedding import joined
from adareg.domains.tables.scaling import Scale
from adareg.domains.tables.vocabulary import Categories
from adareg.faults.views.base import MAX_WIDTH, Views, sketched
from adareg.faults.views.texts import text_views
from adareg.faults.views.vectors import vector_views
from adareg.io import Table, find_column
from adareg.splits import row_keys

LONG_IN_COLUMNS = 8  # A text or a vector says as much as so many other columns.
COLUMNS_COMPARED = range(
    5, 100
)  # With fewer, one cell is too much of a row, and with more, little.
CODE_WIDTH, CODES = 64, 4096
RADIUS = 0.05  # Of the rows' whole spread.
CHANCE = 0.01  # A row is telling if the data would repeat it less often, were its cells shuffled.


class Column(NamedTuple):
    name: str
    kind: str  # "number", "date", "category", "text" or "vector".
    values: np.ndarray


def read_column(tables: Sequence[Table], name: str, is_text: bool = False) -> Column:
    """Of all the tables in turn, read as the first one is."""
    first = tables[0]
    kind = "text" if is_text or first.kind(name) == "id" else first.kind(name)

    def values(table: Table) -> np.ndarray:
        own = find_column(table, name)
        if kind in ("number", "date"):
            return table.values(own, kind, first.style(name))
        return table.vectors(own) if kind == "vector" else table.words(own)

    parts = [values(each.with_markers(first.markers)) for each in tables]
    return Column(name, kind if kind in KINDS else "category", np.concatenate(parts))


def table_views(columns: Sequence[Column]) -> Views:
    numbers, others, on_their_own = [], [], []
    count = len(columns[0].values)
    information, cells = np.zeros(count), np.zeros((count, CODE_WIDTH), np.float32)
    compares_cells = len(columns) in COLUMNS_COMPARED
    for seed, (_, kind, values) in enumerate(columns):
        keys = row_keys([values]) if kind == "vector" else values
        codes, _ = pd.factorize(keys, use_na_sentinel=False)
        surprise = np.log(count / np.bincount(codes))[codes]
        information += surprise
        if compares_cells:  # As in record linkage, to agree on a rare value says more.
            cells += _random_vectors(codes, seed) * np.sqrt(surprise, dtype=np.float32)[:, None]
        if kind in ("text", "vector"):
            own = text_views(values) if kind == "text" else vector_views([values])
            others.append(joined(own.for_duplicates) * np.float32(LONG_IN_COLUMNS**0.5))
            on_their_own += own.for_outliers
            information[own.are_telling] = np.inf
        elif kind != "category":
            numbers.append(Scale.fit(values).encode(values))
        elif (categories := Categories.fit(values)).one_hot:
            numbers.append(categories.encode(values))
        else:
            others.append(_random_vectors(codes, seed))
    whole = _side_by_side([*numbers, *others])
    # Rows that share their rare categories are far closer than usual, yet no copies.
    is_short = len(columns) < COLUMNS_COMPARED.stop and not on_their_own
    return Views(
        [whole, cells] if compares_cells else [whole],
        [_side_by_side(numbers), *on_their_own] if numbers else on_their_own,
        information > np.log(count / CHANCE),
        RADIUS * float(np.sqrt(whole.var(axis=0).sum()) or 1) if is_short else np.inf,
    )


def _side_by_side(parts: list[np.ndarray]) -> np.ndarray:
    return sketched(np.hstack(parts), MAX_WIDTH // 2)


def _random_vectors(codes: np.ndarray, seed: int) -> np.ndarray:
    """One for each code. Like one-hot vectors, they are about 1 long and at right angles."""
    rng, distinct = np.random.default_rng(seed), codes.max() + 1
    book = rng.standard_normal((min(distinct, CODES), CODE_WIDTH), np.float32) / CODE_WIDTH**0.5
    return book[rng.permutation(distinct)[codes] % CODES]
