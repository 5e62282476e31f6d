"""A sentence's tags as the user wrote them, and the tokens that they belong to."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from adareg.config import ColumnOptions
from adareg.errors import InputError, counted, listed, shown
from adareg.io import Source, Table, find_column
from adareg.io.limits import MAX_CLASSES
from adareg.io.lists import as_cell, tags_of, words_of
from adareg.noise.tagged import Tagged, are_first, owners_and_positions
from adareg.tasks.labels import markers_in
from adareg.tasks.list_detection import SAMPLE, TOKEN_NAMES, aligned_columns
from adareg.tasks.lists import ListLabels
from adareg.tasks.rows_file import bookkeeping_columns
from adareg.tasks.tags.entities import Entities
from adareg.tasks.tags.schemes import PREFIXED, Scheme


class Sentences(NamedTuple):
    words: np.ndarray  # End to end.
    lengths: np.ndarray

    @classmethod
    def of(cls, table: Table, column: str) -> Self:
        column = cls.column_in(table, column)
        lists = list(map(words_of, table.cells[column].astype(object)))
        lengths = np.fromiter(map(len, lists), int, len(lists))
        if not lengths.any():
            raise InputError(f"{table.name} has no token in {column!r}. Give a sentence a row.")
        return cls(np.fromiter(chain.from_iterable(lists), object, lengths.sum()), lengths)

    @staticmethod
    def column_in(table: Table, name: str) -> str:
        """In another format, the tokens may have another of their usual names, or none."""
        usual = [own for own in table.names if own.lower() in (*TOKEN_NAMES, "0")]
        return usual[0] if name not in table and len(usual) == 1 else find_column(table, name)

    @property
    def is_first(self) -> np.ndarray:
        return are_first(self.lengths)

    def split(self, values: np.ndarray) -> list[np.ndarray]:
        """Values that have an entry for each token, by sentence."""
        return np.split(values, np.cumsum(self.lengths)[:-1])


@dataclass(frozen=True)
class TagLabels(ListLabels):
    data: Any = None  # The table that has the sentences, and the name of their column.
    tokens: str = ""
    keeps_spellings: bool = False

    @staticmethod
    def split(label: str) -> list[str]:
        return words_of(label)

    @staticmethod
    def join(items: Iterable[str]) -> str:
        return as_cell(list(items), " ")

    @classmethod
    def parse(cls, table: Table, column: str) -> np.ndarray:
        """A sentence whose tags are all marked as missing has none."""

        def label(cell: Any) -> str | None:
            tags = [tag.strip() for tag in tags_of(cell)]
            return None if set(tags) <= {"", *table.markers} else cls.join(tags)

        return np.array([*map(label, table.cells[column].astype(object))], object)

    @classmethod
    def read(cls, source: Source, column: str, options: ColumnOptions) -> Self:
        return cls.of(source.table, column, markers_in(options))

    def beside(self, source: Source, options: ColumnOptions) -> Self:
        data, named = source.table, options.text or source.texts
        if len(named) > 1:
            raise InputError("Tags belong to one column of tokens. Give --text once.")
        rows = self.rows[:: len(self.rows) // SAMPLE + 1]
        ours = {self.column, *options.annotators, *options.ignore, *bookkeeping_columns(data)}
        others = [name for name in data.names if name not in ours]
        tags = list(map(self.split, self.values[rows]))
        found = named or (aligned_columns(data, others, rows, tags) if len(rows) else others)
        found = found or [name for name in others if name.lower() in TOKEN_NAMES]
        if not found:
            raise InputError(
                f"{data.name}: no column has a token for each tag in {self.column!r}. Give lists, "
                f"or texts with spaces between the tokens. It has {listed(data.names, 30)}."
            )
        tokens, keeps = find_column(data, found[0]), options.keep_spellings
        return replace(self, data=data, tokens=tokens, keeps_spellings=keeps)

    @cached_property
    def sentences(self) -> Sentences:
        return Sentences.of(self.data, self.tokens)

    @cached_property
    def scheme(self) -> Scheme:
        votes = self.annotations and self.annotations.votes
        tags, lengths = self.items_of(np.r_[self.values, votes.labels] if votes else self.values)
        scheme = Scheme.fit(tags, are_first(lengths), self.keeps_spellings)
        if not 2 <= len(scheme.tags) <= min(MAX_CLASSES, max(len(tags) // 2, 20)):
            raise InputError(
                f"{self.data.name} has {counted(len(scheme.tags), 'distinct tag')} in "
                f"{self.column!r}. Training needs two or more, which recur. Check --target."
            )
        return scheme

    def tagged(
        self, scheme: Scheme, values: np.ndarray, what: str = "tags", votes: Any = None
    ) -> Tagged:
        """Of a label or None for each row, or with `votes`, for each of those."""
        kept = np.flatnonzero(~pd.isna(values))
        rows, who = (votes.rows, votes.annotators) if votes else (kept, np.zeros_like(kept))
        (tags, counts), wanted = self.items_of(values[kept]), self.sentences.lengths[rows]
        owners, positions = owners_and_positions(counts)

        def place(at: int) -> str:
            return f"{self.data.name}, {self.data.place(rows[at])}: the {what} of this sentence"

        for at in np.flatnonzero(counts != wanted)[:1]:
            raise InputError(
                f"{place(at)} number {counts[at]:,}, and its tokens {wanted[at]:,}. "
                "Give one tag for each token."
            )
        for tag in (tag for tag in pd.unique(tags) if not (tag and scheme.is_readable(tag))):
            raise InputError(
                f"{place(owners[(tags == tag).argmax()])} hold {shown(tag)}, which is no tag like "
                f"{listed(scheme.tags, 3)}. Correct it."
            )
        return Tagged(rows, who, scheme.encode(tags, positions == 0))

    def readable(self, row: int, label: Any) -> Any:
        """The entities, or with plain tags, each token with its own."""
        if not isinstance(label, str):
            return label
        words, tags = words_of(self.data.cells[self.tokens].iloc[row]), self.split(label)
        if not self.scheme.has_entities:
            return " ".join(map("{}/{}".format, words, tags))
        numbers = self.scheme.encode(np.array(tags, object), np.arange(len(tags)) == 0)
        types = [*self.scheme.types, *["?"] * len(tags)]
        found = zip(*Entities.of(numbers), strict=True)
        named = (
            f"{' '.join(words[a : b + 1])} ({types[kind] or 'entity'})" for a, b, kind in found
        )
        return ", ".join(named) or "no entity"

    def read_like(self, table: Table, column: str) -> Self:
        labels = self.of(table, find_column(table, column), self.markers)
        return replace(labels, data=table, tokens=self.tokens)

    def names_in_use(self) -> np.ndarray:
        """A type's tags under its other prefixes are no typos."""
        tags = self.every_item
        types = {found[2] for tag in set(tags) if (found := PREFIXED.fullmatch(tag)) and found[2]}
        others = {f"{prefix}-{each}" for each in types for prefix in "BIESLU"} - set(tags)
        return np.r_[tags, np.array(sorted(others), object)]
