"""One column's cells, and the ways in which they can be read."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from adareg.config import ReadOptions
from adareg.io.tables import spelling
from adareg.io.tables.dates import Dates, parse_dates
from adareg.io.tables.numbers import PLAIN, Numbers, parse_numbers
from adareg.io.tables.strings import TEXT, contains

SCREENED_CELLS = 200
PADDED_ZERO = " -   "  # As Excel writes 0 in its format for accounts.


class StoredColumn:
    """Numbers or dates that came with their type, so that nothing has to be parsed."""

    def __init__(self, cells: Any, kind: str, options: ReadOptions) -> None:
        self.cells, self.kind, self.options = cells, kind, options
        if kind == "date":
            moments = pd.to_datetime(cells, utc=True).dt.tz_localize(None)
            microseconds = moments.to_numpy("datetime64[us]") - np.datetime64(0, "us")
            values = microseconds / np.timedelta64(1, "s")
        elif isinstance(cells, np.ndarray):
            values = cells.astype(float)
        elif cells.dtype.kind == "m":
            values = cells.dt.total_seconds().to_numpy(float, na_value=np.nan)
        else:
            values = cells.to_numpy(float, na_value=np.nan)
        self.infinite = int(np.isinf(values).sum())
        self.values = np.where(np.isfinite(values), values, np.nan)
        if options.missing:
            self.values[np.isin(self.values, marker_numbers(options.missing))] = np.nan

    def labels(self) -> np.ndarray:
        codes, distinct = pd.factorize(self.cells)
        labels = np.array([*map(spelling.cell_text, distinct), None], object)
        return labels[np.where(np.isnan(self.values), -1, codes)]


class WrittenColumn:
    """Cells of text. Each distinct cell is parsed once, and `codes` maps rows to them."""

    def __init__(self, cells: pd.Series, options: ReadOptions, exact: bool = False) -> None:
        self.options, self.exact = options, exact
        self.codes, distinct = pd.factorize(cells.fillna(""))
        self.distinct = spelling.tidy(pd.Series(distinct, dtype=TEXT))
        self._are_zeros = np.asarray(distinct == PADDED_ZERO, bool)
        self.counts = np.bincount(self.codes, minlength=len(distinct))
        markers = [marker.strip() for marker in options.missing or ()]
        blanks = [""] if exact else spelling.ALWAYS_MISSING
        self.blank = self.distinct.isin([*blanks, *markers]).to_numpy(bool)
        if (numbers := marker_numbers(markers)).size:
            self.blank = self.blank | np.isin(
                self.numbers.readings[options.decimal or "."], numbers
            )
        marked = self.distinct.str.lower().isin(spelling.MISSING_AMONG_NUMBERS).to_numpy(bool)
        self.filled = ~self.blank & (~marked | self._are_zeros)

    @cached_property
    def numbers(self) -> Numbers:
        return parse_numbers(self.distinct.mask(self._are_zeros, "0"))

    @cached_property
    def dates(self) -> Dates:
        return parse_dates(self.distinct, self.options.date_order)

    def readings(self, kind: str, trained: str | None = None) -> dict[str, np.ndarray]:
        return self.numbers.readings if kind == "number" else self.dates.plausible(trained)

    def readable(self, kind: str) -> np.ndarray:
        return self.filled & np.isfinite(list(self.readings(kind).values())).any(axis=0)

    def may_be(self, kind: str) -> bool:
        """A quick look that spares parsing whole columns of words."""
        sample = self.distinct[self.filled].iloc[:SCREENED_CELLS]
        has_digits = contains(sample, r"\p{Nd}") & (sample.str.len() < 100).to_numpy(bool)
        if kind == "number":
            return bool(has_digits.any())
        if (has_digits & ~sample.str.fullmatch(PLAIN).to_numpy(bool)).sum() <= len(sample) / 2:
            return False
        dates = self.dates if len(sample) < SCREENED_CELLS else parse_dates(sample)
        return bool(np.isfinite(list(dates.readings.values())).any())

    def only_style(self, kind: str) -> str | None:
        """The one decimal mark or date order that fits every cell, if there is just one."""
        readable = self.readable(kind)
        fitting = [
            style
            for style, values in self.readings(kind).items()
            if np.isfinite(values[readable]).all()
        ]
        return fitting[0] if len(fitting) == 1 else None

    def labels(self) -> np.ndarray:
        if self.exact:
            return np.where(self.blank, np.array(None), self.distinct.to_numpy(object))[self.codes]
        # Programs write the codes of a column with gaps as 1.0, 2.0.
        words = self.distinct.str.replace(r"^(-?[0-9]+)\.0$", r"\1", regex=True)
        labels = words.to_numpy(object, copy=True)
        for truth in ("true", "false"):
            spellings = (words.str.lower() == truth).to_numpy(bool)
            if spellings.any():
                labels[spellings] = labels[spellings][self.counts[spellings].argmax()]
        labels[self.blank] = None
        return labels[self.codes]

    def first_row(self, among_distinct: np.ndarray) -> int:
        return int(among_distinct[self.codes].argmax())


def marker_numbers(markers: Sequence[str]) -> np.ndarray:
    """So that the marker -999 also covers -999.0."""
    if not markers:
        return np.empty(0)
    numbers = pd.to_numeric(pd.Series(list(markers), dtype=object), errors="coerce")
    return numbers.dropna().to_numpy(float)


def make_column(cells: Any, options: ReadOptions, exact: bool) -> StoredColumn | WrittenColumn:
    if isinstance(cells, np.ndarray):
        return StoredColumn(cells, "number", options)
    if cells.dtype == object:
        cells = cells.infer_objects()
    if cells.dtype.kind in "iufm":
        return StoredColumn(cells, "number", options)
    if cells.dtype.kind == "M":
        return StoredColumn(cells, "date", options)
    if not isinstance(cells.dtype, pd.StringDtype):
        cells = [spelling.cell_text(cell, options.decimal) for cell in cells.astype(object)]
    return WrittenColumn(pd.Series(cells, dtype=TEXT), options, exact)
