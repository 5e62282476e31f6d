"""Sets of labels as users write them: lists, names with a separator, or a 0/1 column for each."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from adareg.config import ColumnOptions
from adareg.errors import InputError, counted, shown
from adareg.io import Source, Table, find_column
from adareg.io.lists import as_cell, as_list
from adareg.io.tables.folding import in_one_spelling
from adareg.io.tables.spelling import cell_text, tidy_text
from adareg.tasks.classes import Classes, folded_spellings
from adareg.tasks.labels import markers_in
from adareg.tasks.lists import ListLabels, objects
from adareg.tasks.rows_file import bookkeeping_columns
from adareg.tasks.spellings import as_known

EMPTY = "[]"
SEPARATORS = "|;,"  # Of these, a column uses the first that it has.
MAX_CELLS = 200_000_000  # Rows times labels. A run holds several such arrays.
YES, NO = ("1", "true", "yes", "y", "x"), ("0", "false", "no", "n")


@dataclass(frozen=True)
class LabelSets(ListLabels):
    """The names are sorted, so their order in the file means nothing."""

    @staticmethod
    def split(label: str) -> list[str]:
        items = as_list(label)
        return label.split("|") if items is None else items

    @staticmethod
    def join(items: Iterable[str]) -> str:
        return as_cell(sorted(set(items)), "|", SEPARATORS)

    @classmethod
    def parse(cls, table: Table, column: str, known: Collection[str] = ()) -> np.ndarray:
        """A cell that is one of the `known` names is not split."""
        cells = [tidy_text(cell_text(_listed(cell))) for cell in table.cells[column].astype(object)]
        codes, distinct = pd.factorize(
            pd.Series(cells, dtype=object).mask(pd.isna(table.words(column)))
        )
        lists = _named(list(map(as_list, distinct)))
        texts = "".join(cell for cell, own in zip(distinct, lists, strict=True) if own is None)
        separator = next((each for each in SEPARATORS if each in texts), "|")

        def label(index: int) -> str:
            cell, items = distinct[index], lists[index]
            if items is None:
                items = [cell] if cell in known else cell.split(separator)
            names = [re.sub(r"^([0-9]+)\.0$", r"\1", tidy_text(item)) for item in items]
            for name in filter(re.compile(r"-?[0-9]+\.[0-9]+").fullmatch, names):
                raise InputError(
                    f"{table.name}, {table.place(int((codes == index).argmax()))}: the label "
                    f"{shown(name)} is a fraction. If a spreadsheet made it of two labels, join "
                    "them with | instead."
                )
            return cls.join(filter(None, names))

        return np.array([*map(label, range(len(distinct))), None], object)[codes]

    @classmethod
    def of_data(
        cls, table: Table, column: str, markers: Sequence[str], known: Collection[str] = ()
    ) -> Self:
        """Joining no names gives an empty cell, which elsewhere would mean an unknown label."""
        values = cls.parse(table.with_markers(markers), column, known)
        has_lists = any(as_list(cell) is not None for cell in table.cells[column].astype(object))
        is_blank = pd.isna(table.words(column))
        if has_lists or "" in markers or bookkeeping_columns(table) or not is_blank.any():
            return cls(table, column, values, tuple(markers))
        warning = (
            f"Read {counted(is_blank.sum(), 'empty cell')} of {column!r} as rows to which no label "
            "applies. If nobody has labelled them, give --unlabelled ''."
        )
        return cls(table, column, np.where(is_blank, EMPTY, values), tuple(markers), (warning,))

    @classmethod
    def read(cls, source: Source, column: str, options: ColumnOptions) -> Self:
        labels = cls.of_data(source.table, column, markers_in(options))
        items, lengths = cls.items_of(labels.values)
        if options.keep_spellings or not (remarks := folded_spellings(items)):
            return labels
        labels = labels.with_items(in_one_spelling(items), lengths)
        return replace(labels, warnings=(*labels.warnings, *remarks))

    @cached_property
    def classes(self) -> Classes:
        names, where = pd.unique(self.every_item).tolist(), f"{self.table.name}, {self.column!r}"
        if len(names) < 2:
            raise InputError(f"{where} has {counted(len(names), 'label')}. Give two or more.")
        if len(names) * len(self.values) > MAX_CELLS or len(names) > max(len(self.rows), 20):
            raise InputError(
                f"{where} has {len(names):,} labels in {len(self.values):,} rows. Labels must "
                f"recur, and rows times labels may be {MAX_CELLS:,}. Keep the commonest labels."
            )
        if all(re.fullmatch(r"0|[1-9][0-9]{0,15}", name) for name in names):
            return Classes(sorted(names, key=int), "integer")
        return Classes(sorted(names), "text")

    def readable(self, row: int, label: Any) -> Any:
        return ", ".join(self.split(label)) or "no label" if isinstance(label, str) else label

    def read_like(self, table: Table, column: str) -> Self:
        labels = self.of_data(table, find_column(table, column), self.markers, self.classes.labels)
        return labels.in_spelling_of(self.classes.labels)

    def in_spelling_of(self, names: Sequence[str]) -> Self:
        items, lengths = self.items_of(self.values)
        return self.with_items(as_known(items, names), lengths)


def joined_name(columns: Sequence[str]) -> str:
    return as_cell(columns, "|")


def with_joined_column(source: Source, name: str | None) -> Source:
    """If `name` is the `joined_name` of 0/1 columns, the data has their sets in their place."""
    table = source.table
    names = [] if name is None or name in table else LabelSets.split(name)
    if len(names) < 2 or not any(each in table for each in names):
        return source
    columns = [find_column(table, each) for each in names]
    flags = np.column_stack([_flags(table, column) for column in columns])
    is_blank = np.isnan(flags)
    # A column that only marks its rows, as with an x, leaves the others empty.
    is_blank[:, ~(flags == 0).any(0)] = is_blank.all(1, keepdims=True) & (flags == 0).any()
    for row, at in np.argwhere(is_blank & ~is_blank.all(1, keepdims=True))[:1]:
        raise InputError(
            f"{table.name}, {table.place(row)}: {columns[at]!r} is empty, and other targets are "
            "not. Write 0 or 1, or for a row without labels, empty them all."
        )
    sets = [[names[at] for at in np.flatnonzero(row == 1)] for row in flags]
    cells = pd.Series(sets, dtype=object).mask(is_blank.all(1), None)
    return replace(
        source, table=table.with_column(str(name), cells, without=columns), task="multilabel"
    )


def with_split_column(
    cells: pd.DataFrame, name: str, original: pd.DataFrame, changed: np.ndarray
) -> pd.DataFrame:
    """Undoes `with_joined_column`, with the `changed` rows' labels as they are now."""
    sets, names = [set(as_list(cell) or ()) for cell in cells[name][changed]], LabelSets.split(name)
    for label in sorted(set().union(*sets) - set(names)):
        raise InputError(f"The data has no column for the label {shown(label)}. Mend that label.")
    split = original.astype(dict.fromkeys(names, object))
    for label in names:
        written = {str(cell).lower(): cell for cell in original[label].dropna().unique()}
        yes = next((written[word] for word in YES if word in written), 1)
        no = next((written[word] for word in NO if word in written), 0)
        split.loc[changed, label] = objects([yes if label in own else no for own in sets])
    return split


def _flags(table: Table, column: str) -> np.ndarray:
    words = pd.Series(table.words(column)).str.lower().str.replace(r"[.,]0+$", "", regex=True)
    for row in np.flatnonzero(~words.isin([*YES, *NO]) & words.notna())[:1]:
        raise InputError(
            f"{table.name}, {table.place(row)}: the target {column!r} is {shown(words[row])}. "
            "Several targets must each hold 0 or 1. To predict other values, give one --target."
        )
    return np.where(words.isna(), np.nan, words.isin(YES))


def _listed(cell: Any) -> Any:
    return as_list(cell) if isinstance(cell, set | frozenset) else cell


def _named(lists: list[Any]) -> list[Any]:
    """Lists that are all a 0 or a 1 for each label become lists of those labels' numbers."""
    lengths = {len(each or ()) for each in lists}
    if len(lengths) > 1 or max(lengths, default=0) < 2:
        return lists
    if not {item.lower() for each in lists for item in each} <= {"0", "1", "true", "false"}:
        return lists
    if lengths == {2} and all(len(set(each)) == 2 for each in lists) and len(lists) == 1:
        return lists  # The labels 0 and 1.
    return [[str(at) for at, item in enumerate(each) if item.lower() in YES] for each in lists]
