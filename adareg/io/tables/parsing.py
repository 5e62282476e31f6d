"""Settles how a column of text is read as numbers or dates, or says why that is unclear."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from adareg.errors import listed, shown
from adareg.io.tables.columns import WrittenColumn
from adareg.io.tables.dates import TIME_OF_DAY, Dates, from_numbers
from adareg.io.tables.days import USUAL_YEAR
from adareg.io.tables.units import DAY

CENTURY = 36525 * DAY
STYLE_FLAGS = {".": "--decimal point", ",": "--decimal comma"}


class UnclearCellError(Exception):
    def __init__(self, row: int, cause: str) -> None:
        super().__init__(cause)
        self.row = row


@dataclass(frozen=True)
class Parsed:
    values: np.ndarray
    style: str | None = None  # The decimal mark or date order, if it made a difference.
    assumed: bool = False  # The column's own cells allow another style too.
    currency: str = ""
    unit: str = ""
    is_plain: bool = True  # The cells hold nothing but their numbers.
    is_multiplied: bool = False  # Such as 5k, which has become 5000.
    guesses: tuple[str, ...] = ()


def parse_column(
    column: WrittenColumn,
    name: str,
    kind: str,
    trained: str | None,
    break_tie: Callable[[], str | None],
    in_past: bool,
) -> Parsed:
    """`break_tie` is asked for a style only when the cells fit several and it matters."""
    readings, filled = column.readings(kind, trained), column.filled
    stated = column.options.decimal if kind == "number" else column.options.date_order
    if kind == "date" and not column.readable(kind).any():
        readings = dict.fromkeys(readings, from_numbers(column.numbers.readings["."]))
    strays = filled & np.isnan(list(readings.values())).all(axis=0)
    if strays.any():
        raise unclear(
            column,
            strays,
            f"is not a {kind}. Mend the cell, mark it as missing with --missing, or read the "
            f"column as labels with --kind {shown(f'{name}=category', 200)}.",
        )
    fitting = [style for style, values in readings.items() if np.isfinite(values[filled]).all()]
    if not fitting:
        usual = stated or max(readings, key=lambda s: column.counts[np.isfinite(readings[s])].sum())
        part = "decimal mark" if kind == "number" else "order of day and month"
        raise unclear(
            column,
            filled & np.isnan(readings[usual]),
            f"has another {part} than the rest of its column. Write them all in one way.",
        )
    differs = filled & np.any([readings[each] != readings[fitting[0]] for each in fitting], axis=0)
    style = fitting[0] if len(fitting) == 1 else None
    if differs.any():
        style = stated or break_tie()
        if style not in fitting:
            flags = " or ".join(STYLE_FLAGS.get(each, f"--date-order {each}") for each in fitting)
            raise unclear(column, differs, f"can be read in more than one way. Give {flags}.")
    values = np.where(filled, readings[style or fitting[0]], np.nan)
    parsed = Parsed(values, style, bool(differs.any()) and not stated)
    if kind == "number":
        parsed = in_one_unit(parsed, column)
    else:
        parsed = in_their_century(parsed, column.dates, in_past)
    return replace(parsed, values=parsed.values[column.codes])


def unclear(column: WrittenColumn, cells: np.ndarray, cause: str) -> UnclearCellError:
    row = column.first_row(cells)
    return UnclearCellError(row, f"{shown(column.distinct[column.codes[row]])} {cause}")


def in_one_unit(parsed: Parsed, column: WrittenColumn) -> Parsed:
    numbers, filled = column.numbers, column.filled
    found = numbers.unit(filled)
    is_settled = found is not None and found[0].strip() != "%"
    marks = numbers.currencies if is_settled else numbers.currencies + numbers.suffixes
    marks = pd.Series(marks).str.strip().to_numpy(object)
    mark = next(iter(marks[filled & (marks != "")]), "")
    # Beside 12%, a bare 0.5 could be 50% or 0.5%.
    others = filled & (marks != mark) & ((marks != "") | ((mark == "%") & (parsed.values != 0)))
    if found is None or others.any():
        raise unclear(
            column, others, f"is not in {mark}, as other cells are. Use one unit a column."
        )
    (unit, factors), guesses = found, []
    if (factors != 1).any():
        at = int((factors != 1).argmax())
        example = f"{parsed.values[at] * factors[at]:,.10g}{unit}"
        guesses.append(f"read {shown(column.distinct[at])} as {example}, and the others likewise.")
    if (bounds := filled & numbers.are_bounds).any():
        guesses.append(f"read only the number in {listed(column.distinct[bounds].tolist(), 3)}.")
    if unit == "s" and column.distinct[filled].str.fullmatch("[0-9]+:[0-9]+").any():
        guesses.append("read two numbers around a colon as minutes and seconds.")
    with np.errstate(over="ignore"):
        values = parsed.values * factors
    return replace(
        parsed,
        values=np.where(np.isfinite(values), values, np.nan),
        currency=next(iter(filter(None, numbers.currencies[filled])), "") if mark else "",
        unit=unit,
        is_plain=not (mark or unit or guesses),
        is_multiplied=not unit and bool((factors != 1).any()),
        guesses=tuple(guesses),
    )


def in_their_century(parsed: Parsed, dates: Dates, in_past: bool) -> Parsed:
    formats, is_short, guesses = set(dates.formats) - {""}, dates.have_short_years, []
    if is_short.any():
        years = "the last hundred years" if in_past else "1969 to 2068"
        guesses.append(f"read two-digit years as {years}. For others, write four digits.")
    if TIME_OF_DAY in formats:
        guesses.append("read as times of day. If they are durations, give the kind number.")
    if any("%y" not in form.lower() for form in formats - {TIME_OF_DAY}):
        guesses.append(f"read days without a year as days of {USUAL_YEAR}.")
    if dates.unknown_zones:
        guesses.append(f"took the unknown time zone {listed(dates.unknown_zones)} as UTC.")
    is_ahead = is_short & in_past & (parsed.values > time.time())
    return replace(parsed, values=parsed.values - CENTURY * is_ahead, guesses=tuple(guesses))
