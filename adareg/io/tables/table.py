"""A table: the user's cells, and what they mean."""

import difflib
import hashlib
import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from adareg import files
from adareg.config import ReadOptions, check_choice
from adareg.config.reading import KINDS
from adareg.errors import InputError, counted, listed, shown
from adareg.io.tables import kinds, remarks, spelling
from adareg.io.tables.columns import StoredColumn, WrittenColumn, make_column
from adareg.io.tables.grid import Grid
from adareg.io.tables.parsing import Parsed, UnclearCellError, parse_column
from adareg.io.tables.strings import TEXT
from adareg.io.tables.vectors import Lists, lists_in, stored_lists, written_lists


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    missing: int
    detail: str


class Table:
    """Columns are interpreted on first use, so one that is never used cannot stop a run."""

    def __init__(self, name: str, grid: Grid, options: ReadOptions) -> None:
        self.name, self.layout = name, grid.layout
        self._grid, self._options = grid, options
        self._columns: dict[str, StoredColumn | WrittenColumn] = {}
        self._types: dict[str, str | None] = {}
        self._lists: dict[str, Lists | None] = {}
        self._stated_kinds = {**grid.kinds, **(options.kinds or {})}
        self._kinds = dict(self._stated_kinds)
        self._styles: dict[str, set[str]] = {}
        for column in self._kinds:
            self.require(column)

    def __len__(self) -> int:
        return len(self._grid.places)

    def __contains__(self, name: str) -> bool:
        return name in self._grid.cells

    @property
    def names(self) -> list[str]:
        return list(self._grid.cells)

    @cached_property
    def cells(self) -> pd.DataFrame:
        return pd.DataFrame(self._grid.cells)

    @cached_property
    def columns(self) -> Mapping[str, Column]:
        return {name: self._describe(name) for name in self._grid.cells}

    @cached_property
    def notes(self) -> list[str]:
        on_columns = (f"Column {shown(n)}: {each}" for n in self.names for each in self._remarks(n))
        return [*self._grid.notes, *on_columns]

    @property
    def markers(self) -> tuple[str, ...]:
        """The user's own markers of missing values."""
        return tuple(self._options.missing or ())

    def with_markers(self, markers: Sequence[str]) -> "Table":
        if set(markers) <= set(self.markers):
            return self
        options = replace(self._options, missing=(*self.markers, *markers))
        return Table(self.name, self._grid, options)

    def renamed(self, names: Sequence[str]) -> "Table":
        cells = dict(zip(names, self._grid.cells.values(), strict=True))
        new = dict(zip(self.names, names, strict=True))
        declared = {new[name]: kind for name, kind in self._grid.kinds.items()}
        return Table(self.name, replace(self._grid, cells=cells, kinds=declared), self._options)

    def with_column(self, name: str, cells: pd.Series, without: Collection[str] = ()) -> "Table":
        """With one more column at the end, in place of those `without`."""
        kept = {own: each for own, each in self._grid.cells.items() if own not in without}
        declared, stated = (
            {own: kind for own, kind in kinds.items() if own not in without}
            for kinds in (self._grid.kinds, self._options.kinds or {})
        )
        grid = replace(self._grid, cells=kept | {name: cells}, kinds=declared)
        return Table(self.name, grid, replace(self._options, kinds=stated))

    def stacked(self, names: Sequence[str], as_name: str) -> tuple["Table", np.ndarray]:
        """These columns' filled cells as one column, and the row and position that each had."""
        filled = [np.flatnonzero(~pd.isna(self.words(name))) for name in names]
        parts = [self.cells[name].iloc[rows] for name, rows in zip(names, filled, strict=True)]
        cells = pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)
        rows, positions = np.concatenate(filled), np.repeat(range(len(names)), [*map(len, filled)])
        stated = [self._stated_kinds[name] for name in names if name in self._stated_kinds]
        kinds = {as_name: stated[0]} if stated else {}
        places = np.asarray(self._grid.places)[rows].tolist()
        grid = replace(self._grid, cells={as_name: cells}, places=places, kinds=kinds, notes=[])
        grid.unnamed_first_column = False
        options = replace(self._options, kinds=None, decimal=self._shared_style("number"))
        return Table(self.name, grid, options), np.c_[rows, positions]

    def place(self, row: int) -> str:
        return f"{self._grid.place_word} {self._grid.places[row]}"

    def require(self, name: str) -> None:
        if name in self._grid.cells:
            return
        folded = {column.casefold(): column for column in self.names}
        close = difflib.get_close_matches(str(name).casefold(), folded, 1)
        guess = f" Did you mean {shown(folded[close[0]])}?" if close else ""
        raise InputError(
            f"{self.name} has no column {shown(name)}.{guess} "
            + (f"Its columns are {listed(self.names, 30)}." if self.names else "It has none.")
        )

    def require_results(self, name: str) -> None:
        """Refuses a column with formulas that were never calculated."""
        if len(rows := self._uncalculated(name)):
            raise self._refusal(name, int(rows[0]), f"its formulas were {remarks.NO_RESULT}.")

    def has_stated_kind(self, name: str) -> bool:
        return name in self._stated_kinds

    def holds_codes(self, name: str) -> bool:
        """Whether its numbers are categories only because of its name."""
        is_declared = isinstance(self._grid.cells[name].dtype, pd.CategoricalDtype)
        return self.kind(name) == "category" and self._type(name) == "number" and not is_declared

    def holds_strings(self, name: str) -> bool:
        """Whether its cells were stored as strings, where numbers would have been possible."""
        if self.layout.get("format") in ("frame", "arrays", "parquet"):
            return pd.api.types.infer_dtype(self._grid.cells[name]) == "string"
        return name in self._grid.strings

    def kind(self, name: str) -> str:
        if name not in self._kinds:
            self._kinds[name] = self._detect_kind(name)
        return self._kinds[name]

    def values(self, name: str, kind: str | None = None, style: str | None = None) -> np.ndarray:
        """Floats with NaN for numbers and dates, and otherwise strings with None.

        `style` is a decimal mark or date order for cells that this table leaves ambiguous.
        """
        check_choice("kind", kind, KINDS)
        kind = kind or self.kind(name)
        if kind in ("number", "date"):
            return self.parsed(name, kind, style).values.copy()
        column = self._column(name)
        if isinstance(column, StoredColumn) or self._holds_words(name):
            return column.labels()
        labels = np.where(column.filled[column.codes], column.labels(), np.array(None))
        parsed = self._parse_if_clear(name, "number") if self.kind(name) == "number" else None
        if parsed is None or not parsed.is_plain or (np.abs(parsed.values) >= 2**53).any():
            return labels
        return StoredColumn(parsed.values, "number", self._options).labels()

    def parsed(
        self, name: str, kind: str, style: str | None = None, in_past: bool | None = None
    ) -> Parsed:
        """Numbers or dates, and how they were read. `in_past` is for two-digit years."""
        try:
            return self._parse(name, kind, style, in_past)
        except UnclearCellError as error:
            raise self._refusal(name, error.row, str(error)) from None

    def vectors(self, name: str, width: int | None = None) -> np.ndarray:
        """A row of floats for each cell, with NaN for what is missing."""
        try:
            return self._any_lists(name).as_vectors(width)
        except UnclearCellError as error:
            raise self._refusal(name, error.row, str(error)) from None

    def moments(self, name: str, style: str | None = None) -> np.ndarray:
        """A column of times: numbers, or dates as seconds."""
        return self.values(name, "date" if self.kind(name) == "date" else "number", style)

    def words(self, name: str) -> np.ndarray:
        """Labels that, unlike `values`, do not depend on what the other rows hold."""
        return self._column(name).labels()

    def style(self, name: str) -> str | None:
        """The decimal mark or date order of a column, if its file shows one."""
        kind = self.kind(name)
        if kind == "vector" or isinstance(self._column(name), StoredColumn):
            return None
        parsed = self._parse_if_clear(name, kind)
        return (parsed and parsed.style) or self._shared_style(kind)

    def fingerprint(self, names: Iterable[str], as_words: bool = False) -> str:
        """A digest of these columns' values in row order, however they were spelled."""
        digest = hashlib.sha256(str(len(self)).encode())
        for values in map(self._comparable_words if as_words else self._comparable, names):
            if values.dtype == object:
                values, labels = pd.factorize(values)
                digest.update(json.dumps(list(labels)).encode())
            digest.update(files.fingerprint([values]).encode())
        return digest.hexdigest()

    def row_keys(self, names: Iterable[str]) -> np.ndarray:
        """Numbers from 0, in order of first appearance, shared by rows that repeat."""
        keys = np.zeros(len(self), np.int64)
        for values in map(self._comparable, names):
            if values.ndim == 2:
                values = np.array([row.tobytes() for row in values], object)
            codes, distinct = pd.factorize(values)
            keys = pd.factorize(keys * (len(distinct) + 1) + codes + 1)[0]
        return keys

    def _comparable(self, name: str) -> np.ndarray:
        kind = self.kind(name)
        if kind in ("number", "date") and (parsed := self._parse_if_clear(name, kind)):
            return parsed.values + 0.0
        if kind == "vector":
            with suppress(InputError):
                return self.vectors(name)
        return self._comparable_words(name)

    def _comparable_words(self, name: str) -> np.ndarray:
        codes, labels = pd.factorize(self.words(name))
        return np.array([*map(spelling.comparable, labels), None], object)[codes]

    def _refusal(self, name: str, row: int, cause: str) -> InputError:
        return InputError(f"{self.name}, {self.place(row)}, column {shown(name)}: {cause}")

    def _uncalculated(self, name: str) -> np.ndarray:
        is_sheet = self.layout.get("format") == "xlsx"
        return np.flatnonzero(is_sheet and self._grid.cells[name] == spelling.UNCALCULATED)

    def _listed(self, name: str) -> Lists | None:
        """None unless the cells look like lists of numbers."""
        self._type(name)
        return self._lists[name]

    def _any_lists(self, name: str) -> Lists:
        return self._listed(name) or written_lists(pd.Series(self.words(name), dtype=TEXT))

    def _column(self, name: str) -> StoredColumn | WrittenColumn:
        if name not in self._columns:
            self.require(name)
            exact = self._grid.kinds.get(name) == "category"
            self._columns[name] = make_column(self._grid.cells[name], self._options, exact)
        return self._columns[name]

    def _type(self, name: str) -> str | None:
        if name in self._types:
            return self._types[name]
        self.require(name)
        found, lists = None, stored_lists(self._grid.cells[name])
        if not lists:  # Spelling stored vectors as text would take long.
            column = self._column(name)
            found = kinds.value_type(column)
            if isinstance(column, WrittenColumn) and not found:
                lists = lists_in(column)
        self._types[name], self._lists[name] = found, lists
        return found

    def _holds_words(self, name: str) -> bool:
        """Unlike numeric codes, among which a dash or n/a is no label."""
        is_stated = self.has_stated_kind(name)
        return self.kind(name) not in ("number", "date") and (is_stated or not self._type(name))

    def _detect_kind(self, name: str) -> str:
        value_type, lists = self._type(name), self._listed(name)
        if isinstance(self._grid.cells[name].dtype, pd.CategoricalDtype):
            return "category"
        if lists and lists.are_marked and not lists.are_ragged:
            return "vector"
        column = self._column(name)
        if value_type == "date":
            return "date"
        if value_type == "number" and (parsed := self._parse_if_clear(name, "number")):
            unnamed = self._grid.unnamed_first_column and name == next(iter(self._grid.cells))
            return kinds.kind_of_numbers(name, parsed.values, unnamed)
        if isinstance(column, StoredColumn) or (value_type and not kinds.named_as_id(name)):
            return "number"
        kind = kinds.kind_of_words(name, column)
        if lists and kind != "category" and not kinds.named_as_id(name):
            return "text" if lists.are_ragged else "vector"
        return kind

    def _parse(
        self, name: str, kind: str, style: str | None = None, in_past: bool | None = None
    ) -> Parsed:
        column = self._column(name)
        if isinstance(column, StoredColumn):
            if column.kind == kind or np.isnan(column.values).all():
                return Parsed(column.values)
            column = WrittenColumn(pd.Series(column.labels(), dtype=TEXT), self._options)
        in_past = kinds.named_as_birth(name) if in_past is None else in_past
        break_tie = partial(self._break_tie, column, kind, style)
        return parse_column(column, name, kind, style, break_tie, in_past)

    def _parse_if_clear(self, name: str, kind: str) -> Parsed | None:
        try:
            return self._parse(name, kind)
        except UnclearCellError:
            return None

    def _styles_shown(self, kind: str) -> set[str]:
        if kind not in self._styles:
            columns = [self._column(name) for name in self.names if self._type(name) == kind]
            found = [each.only_style(kind) for each in columns if isinstance(each, WrittenColumn)]
            self._styles[kind] = {style for style in found if style}
        return self._styles[kind]

    def _shared_style(self, kind: str) -> str | None:
        stated = self._options.decimal if kind == "number" else self._options.date_order
        styles = self._styles_shown(kind)
        return stated or (next(iter(styles)) if len(styles) == 1 else None)

    def _break_tie(self, column: WrittenColumn, kind: str, style: str | None) -> str | None:
        if kind == "date":  # A short file cannot show that the year comes first.
            return style if style == "ymd" else self._shared_style(kind) or style
        separator = self.layout.get("separator")
        has_commas = column.distinct.str.contains(",").any()
        if any(cell in self._grid.stored_fractions for cell in column.distinct):
            return "."
        if known := self._shared_style(kind) or style:
            return known
        is_usual = separator == "," or (separator != ";" and not has_commas)
        return "." if is_usual and not self._styles_shown(kind) else None

    def _describe(self, name: str) -> Column:
        kind = self.kind(name)
        if kind not in ("number", "date", "vector"):
            codes, labels = pd.factorize(self.values(name))
            detail = counted(len(labels), "distinct value")
            return Column(name, kind, int((codes < 0).sum()), detail)
        try:
            if kind == "vector":
                values = self._any_lists(name).as_vectors()
                detail = f"{counted(values.shape[1], 'number')} in each cell"
            else:
                parsed = self._parse(name, kind)
                values, detail = parsed.values[:, None], remarks.describe_parsed(parsed, kind)
        except UnclearCellError as error:
            missing = int(pd.isna(self.values(name, "category")).sum())
            return Column(name, kind, missing, f"unclear at {self.place(error.row)}: {error}")
        return Column(name, kind, int(np.isnan(values).all(axis=1).sum()), detail)

    def _remarks(self, name: str) -> list[str]:
        kind, lists = self.kind(name), self._listed(name)
        found = remarks.on_formulas(len(self._uncalculated(name)))
        if kind == "vector" or lists:
            is_stated = self.has_stated_kind(name)
            return found + (remarks.on_lists(lists, kind) if lists and not is_stated else [])
        column = self._column(name)
        if isinstance(column, StoredColumn):
            return remarks.on_stored(column)
        if self._holds_words(name):
            is_typed = kind == "category" and not column.exact
            return found + (remarks.on_labels(column) if is_typed else [])
        found += remarks.on_markers(column)
        if kind in ("number", "date") and (parsed := self._parse_if_clear(name, kind)):
            is_assumed = kind == "number" and parsed.assumed and not self._shared_style(kind)
            found += [*(remarks.on_commas(column) if is_assumed else ()), *parsed.guesses]
        return found


def find_column(table: Table, name: str) -> str:
    """Another export of the same table may have changed the letter case of its names."""
    if name not in table:
        alike = [other for other in table.names if other.casefold() == name.casefold()]
        if len(alike) == 1:
            return alike[0]
        table.require(name)
    return name
