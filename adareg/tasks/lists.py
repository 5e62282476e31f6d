"""Labels that are lists of names. Each is kept as one text, and so compared as a class is."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from adareg.errors import listed
from adareg.io import Table
from adareg.io.lists import as_list
from adareg.noise.classes import MIN_CLASS_SIZE
from adareg.tasks.classes import ClassLabels
from adareg.tasks.spellings import matched


@dataclass(frozen=True)
class ListLabels(ClassLabels):
    @staticmethod
    def split(label: str) -> list[str]:
        raise NotImplementedError

    @staticmethod
    def join(items: Iterable[str]) -> str:
        raise NotImplementedError

    @classmethod
    def items_of(cls, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The names in all these labels, end to end, and how many each has."""
        lists = [() if label is None else cls.split(label) for label in values]
        lengths = np.fromiter(map(len, lists), int, len(lists))
        return np.fromiter(chain.from_iterable(lists), object, lengths.sum()), lengths

    @property
    def every_item(self) -> np.ndarray:
        votes = self.annotations and self.annotations.votes
        return self.items_of(np.r_[self.values, votes.labels] if votes else self.values)[0]

    def strata(self) -> np.ndarray:
        """Each row's rarest name."""
        items, lengths = self.items_of(self.values[self.rows])
        codes, _ = pd.factorize(items, sort=True)
        rarity = np.bincount(codes).argsort(kind="stable").argsort()
        strata = np.full(len(lengths), len(rarity))
        np.minimum.at(strata, np.repeat(np.arange(len(lengths)), lengths), rarity[codes])
        return strata

    def spelled_like(self, known: Any, as_written: bool) -> Self:
        items, lengths = self.items_of(self.values)
        places: Any = _Places(self.table, np.repeat(np.arange(len(lengths)), lengths))
        items, warnings = matched(items, places, known.names_in_use(), as_written)
        return replace(self.with_items(items, lengths), warnings=(*self.warnings, *warnings))

    def names_in_use(self) -> np.ndarray:
        """With repeats. Any other name in a correction is new, or a typo."""
        return self.every_item

    def with_items(self, items: np.ndarray, lengths: np.ndarray) -> Self:
        labels = map(self.join, np.split(items, np.cumsum(lengths)[:-1]))
        values = np.where(pd.isna(self.values), self.values, np.array([*labels], object))
        return replace(self, values=values)

    def as_cells(self, rows: np.ndarray) -> Sequence[Any]:
        cells = self.table.cells[self.column].dropna()[:100] if self.column in self.table else ()
        labels = self.values[rows].tolist()
        are_lists = 2 * sum(as_list(cell) is not None for cell in cells) > len(cells)
        return list(map(self.split, labels)) if are_lists else labels

    def as_in(self, target: Mapping[str, Any]) -> Self:
        return self

    def as_stored(self, target: Mapping[str, Any]) -> pd.Series:
        return pd.Series(self.values)


class _Places(NamedTuple):
    """Stands for a table with a line for each name."""

    table: Table
    rows: np.ndarray

    @property
    def name(self) -> str:
        return self.table.name

    def place(self, item: int) -> str:
        return self.table.place(self.rows[item])


def objects(items: Sequence[Any]) -> np.ndarray:
    """A vector of lists or arrays, also if they happen to be equally long."""
    return np.fromiter(items, object, len(items))


def rare_warnings(names: Sequence[str], counts: np.ndarray) -> list[str]:
    rare = [names[index] for index in np.flatnonzero(counts < MIN_CLASS_SIZE).tolist()]
    return [
        f"These have fewer than {MIN_CLASS_SIZE} examples to train on: {listed(rare)}. The model "
        "hardly learns them, so it may doubt them where they are right."
    ] * bool(rare)
