"""A table's rows in two ways: by how far their values are apart, and by which cells are equal."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from adareg.domains.tables.scaling import Scale
from adareg.domains.tables.vocabulary import Categories
from adareg.faults.views.base import MAX_WIDTH, Views, sketched
from adareg.faults.views.texts import describe_texts
from adareg.io import Table, find_column

TEXT_IN_COLUMNS = 8  # A text says as much as so many other columns.
COLUMNS_COMPARED = range(
    5, 100
)  # With fewer, one cell is too much of a row, and with more, little.
CODE_WIDTH, CODES = 64, 4096
SHUFFLED_ROWS = 3000
CHANCE = 0.01  # A row is telling if the data would repeat it less often, were its cells shuffled.


class Column(NamedTuple):
    name: str
    kind: str  # "number", "date", "category" or "text".
    values: np.ndarray


def read_column(tables: Sequence[Table], name: str, is_text: bool = False) -> Column:
    """Of all the tables in turn, read as the first one is."""
    first = tables[0]
    kind = "text" if is_text or first.kind(name) == "id" else first.kind(name)
    parts = []
    for table in (each.with_markers(first.markers) for each in tables):
        own, is_ordered = find_column(table, name), kind in ("number", "date")
        parts.append(table.values(own, kind, first.style(name)) if is_ordered else table.words(own))
    return Column(name, kind, np.concatenate(parts))


def table_views(columns: Sequence[Column]) -> Views:
    numbers, others, styles = [], [], []
    count = len(columns[0].values)
    information, cells = np.zeros(count), np.zeros((count, CODE_WIDTH), np.float32)
    compares_cells = len(columns) in COLUMNS_COMPARED
    for seed, (_, kind, values) in enumerate(columns):
        codes, _ = pd.factorize(values, use_na_sentinel=False)
        surprise = np.log(count / np.bincount(codes))[codes]
        information += np.where((kind == "text") & ~pd.isna(values), np.inf, surprise)
        if compares_cells:  # As in record linkage, to agree on a rare value says more.
            cells += _random_vectors(codes, seed) * np.sqrt(surprise, dtype=np.float32)[:, None]
        if kind == "text":
            wording, style = describe_texts(values)
            others.append(wording * TEXT_IN_COLUMNS**0.5)
            styles.append(style)
        elif kind != "category":
            numbers.append(Scale.fit(values).encode(values))
        elif (categories := Categories.fit(values)).one_hot:
            numbers.append(categories.encode(values))
        else:
            others.append(_random_vectors(codes, seed))
    rng = np.random.default_rng(0)
    mixed = (part[rng.permutation(count)[:SHUFFLED_ROWS]] for part in [*numbers, *others])
    return Views(
        [_side_by_side([*numbers, *others]), *[cells] * compares_cells],
        [_side_by_side(numbers), *styles] if numbers else styles,
        information > np.log(count / CHANCE),
        None if styles else _side_by_side([*mixed]),  # Copies of a text would survive shuffling.
    )


def _side_by_side(parts: list[np.ndarray]) -> np.ndarray:
    return sketched(np.hstack(parts), MAX_WIDTH // 2)


def _random_vectors(codes: np.ndarray, seed: int) -> np.ndarray:
    """One for each code. Like one-hot vectors, they are about 1 long and at right angles."""
    rng, distinct = np.random.default_rng(seed), codes.max() + 1
    book = rng.standard_normal((min(distinct, CODES), CODE_WIDTH), np.float32) / CODE_WIDTH**0.5
    return book[rng.permutation(distinct)[codes] % CODES]
