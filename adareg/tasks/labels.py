"""The target column as the user wrote it, and where to find it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from adareg.config import ColumnOptions
from adareg.errors import InputError, counted, listed
from adareg.io import Source, Table, find_column
from adareg.noise import Annotations, Votes
from adareg.splits import quantile_bins
from adareg.tasks.rows_file import ROWS_COLUMNS, bookkeeping_columns

MIN_ROWS = 4
MAX_TARGET = 1e100  # Its square must fit a float.
USUAL_TARGETS = ("label", "target", "class", "y", "gold_label")
USUAL_LISTS = ("labels", "tags", "ner_tags", "tag")  # Beside one of the former, these are features.


@dataclass(frozen=True)
class Labels:
    """A number for every row, or NaN for none. Subclasses read other kinds of label."""

    table: Table
    column: str
    values: np.ndarray
    markers: tuple[str, ...] = ()  # Cells that stand for no label.
    warnings: tuple[str, ...] = ()
    # With votes or verified rows, all that is known. `values` then has the best label of each row.
    annotations: Annotations | None = field(default=None, kw_only=True)

    are_cells: ClassVar[bool] = True  # The column's own cells, so the user can correct them.
    compared_as: ClassVar[str] = "number"

    @classmethod
    def parse(cls, table: Table, column: str) -> np.ndarray:
        values = table.values(column, "number")
        if (huge := np.abs(values) > MAX_TARGET).any():
            raise InputError(
                f"{table.name}, {table.place(int(huge.argmax()))}: the target {values[huge][0]:g} "
                f"is beyond {MAX_TARGET:g}. If it stands for no value, empty the cell."
            )
        return values

    @classmethod
    def of(cls, table: Table, column: str, markers: Sequence[str] = ()) -> Self:
        return cls(table, column, cls.parse(table.with_markers(markers), column), tuple(markers))

    @classmethod
    def read(cls, source: Source, column: str, options: ColumnOptions) -> Self:
        """The labels to train on, with warnings about them."""
        table, markers = source.table, markers_in(options)
        table.require_results(column)
        warnings = tuple(
            f"No label is {marker!r}, so --unlabelled left nothing out for it."
            for marker in markers
            if (table.with_markers([marker]).words(column) == table.words(column)).all()
        )
        return replace(cls.of(table, column, markers), warnings=warnings)

    @property
    def rows(self) -> np.ndarray:
        """The rows that have a target."""
        return np.flatnonzero(~pd.isna(self.values))

    def check(self) -> list[str]:
        """Refuses too few labels to train on, and warns of rows without one."""
        if (count := len(self.rows)) < MIN_ROWS:
            raise InputError(
                f"{self.table.name} has {counted(count, 'sample')} with a label in the column "
                f"{self.column!r}. Give at least {MIN_ROWS}, or check --target and --unlabelled."
            )
        missing = len(self.values) - count
        return [f"Found {counted(missing, 'row')} without a label, which no figure counts."] * bool(
            missing
        )

    def strata(self) -> np.ndarray:
        """Of those rows."""
        return quantile_bins(self.values[self.rows])

    def beside(self, source: Source, options: ColumnOptions) -> Self:
        """With what else they need of the data, once all of them are gathered."""
        return self

    def read_like(self, table: Table, column: str) -> Self:
        """Another table's labels, read as these were."""
        return self.of(table, find_column(table, column), self.markers)

    def as_in(self, target: Mapping[str, Any]) -> Self:
        """Spelled as in the run whose metrics.json has this `target`."""
        return self

    @classmethod
    def blank(cls, count: int) -> np.ndarray:
        return np.full(count, np.nan if cls.compared_as == "number" else None)

    def annotated(self, votes: Votes | None = None) -> Self:
        """With `annotations`, in which no row is verified yet."""
        count = len(self.values)
        known = Annotations(self.values, self.blank(count), np.zeros(count, bool), votes)
        return replace(self, annotations=known)

    def verified_as(self, rows: np.ndarray, true: "Labels", picked: Any) -> Self:
        """With the `true` labels of these rows. An empty one leaves its row without any label."""
        if not len(rows):
            return self
        known: Any = self.annotations or self.annotated().annotations
        values, labels, verified, is_picked = (each.copy() for each in (self.values, *known[:3]))
        values[rows] = verified[rows] = true.values
        is_picked[rows], labels[rows[pd.isna(true.values)]] = picked, self.blank(1)[0]
        known = Annotations(labels, verified, is_picked, known.votes)
        warnings = (*self.warnings, *true.warnings)
        return replace(self, values=values, annotations=known, warnings=warnings)

    def spelled_like(self, known: "Labels", as_written: bool) -> Self:
        """Labels that were typed elsewhere, in the spelling of the `known` ones."""
        return self

    def differ_from(self, before: np.ndarray) -> np.ndarray:
        """By more than a spreadsheet's rounding."""
        may_lose_digits = (before % 1 != 0) | (np.abs(before) > 1e11)
        is_rounded = np.isclose(self.values, before, rtol=1e-5, atol=0) & may_lose_digits
        return (self.values != before) & ~is_rounded & ~(np.isnan(self.values) & np.isnan(before))

    def most_voted(self, rows: np.ndarray, annotators: np.ndarray) -> pd.Series:
        """By row, if these labels are votes: their median."""
        return pd.Series(self.values).groupby(rows).median()

    def include(self, rows: np.ndarray, labels: np.ndarray) -> pd.Series:
        """By row, if these labels are votes: whether `labels` could have been made from them."""
        sides = pd.Series(self.values - labels[rows])
        return (sides.groupby(rows).min() <= 0) & (sides.groupby(rows).max() >= 0)

    def as_cells(self, rows: np.ndarray) -> Sequence[Any]:
        """These rows' labels, as their table would write them."""
        decimal = (self.column in self.table and self.table.style(self.column)) or "."
        numbers = self.values[rows].tolist()
        return [repr(number).removesuffix(".0").replace(".", decimal) for number in numbers]

    def readable(self, row: int, label: Any) -> Any:
        """A label of this row, in the form that a reader takes in best."""
        return label

    def as_stored(self, target: Mapping[str, Any]) -> Any:
        """With the types that they had in the run whose metrics.json has this `target`."""
        return self.values


def markers_in(options: ColumnOptions) -> tuple[str, ...]:
    return tuple(marker for marker in options.unlabelled or () if marker != "none")


def usual_targets(table: Table) -> list[str]:
    return [name for name in table.names if name.lower() in USUAL_TARGETS]


def find_target(source: Source, target: str | None) -> str:
    if bookkeeping_columns(source.table) and (
        target in ROWS_COLUMNS or target not in source.table.names
    ):
        return "label"  # rows.csv keeps the target under this name.
    if target is not None:
        source.table.require(target)
        return target
    if source.target:
        return source.target
    if source.are_images or source.graphs is not None:
        raise InputError(
            f"{source.name} has no labels. Put images in a folder for each class, "
            "and give graphs their file of labels."
        )
    if source.array is not None or source.matrix is not None:
        raise InputError(
            f"{source.name} has no labels. Give them as an array y beside x, or with --labels."
        )
    lists = [name for name in source.table.names if name.lower() in USUAL_LISTS]
    usual = usual_targets(source.table) or lists
    if len(usual) != 1:
        raise InputError(
            f"{source.name}: say which column to predict, with --target. "
            f"Its columns are {listed(source.table.names, 30)}."
        )
    return usual[0]
