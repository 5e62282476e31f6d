"""Finds the rows that sum up other rows: totals, subtotals, averages and the like."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from adareg.io.tables.header import are_values
from adareg.io.tables.numbers import parse_numbers
from adareg.io.tables.spelling import UNCALCULATED
from adareg.io.tables.strings import contains

TOTAL = r"(?:grand |sub-?)?(?:totals?|totale|totaal|sum|summe|gesamt|suma|合計|合计|小计|итого)"
STATISTICS: dict[str, Callable[..., Any]] = {
    TOTAL: np.sum,
    "average|avg|mean|mittelwert|durchschnitt|moyenne|promedio|média|平均": np.mean,
    "median": np.median,
    "count": len,
    "std|stdev|sd": lambda values: np.std(values, ddof=1),
    "minimum|min": np.min,
    "maximum|max": np.max,
}
MOST_LAST_ROWS = 12
LABEL_COLUMNS = 3


def naming(words: str) -> str:
    """A short label that starts or ends with one of the words."""
    return rf"(?i)^(?:(?:{words})\.?(?: \S+){{0,3}}|(?:\S+ ){{1,3}}(?:{words})):?$"


SUMMARY = naming("|".join(STATISTICS))


class Rows:
    """A label alone proves nothing: a film may be called Total Recall, and a person Max."""

    def __init__(self, columns: list[pd.Series]) -> None:
        self.columns = [column.str.strip().replace(UNCALCULATED, "") for column in columns]
        self.are_empty = np.array([column == "" for column in self.columns], bool)
        self._numbers: dict[int, list[np.ndarray]] = {}

    def agreeing(self, row: int, others: np.ndarray, statistic: Callable[..., Any]) -> int:
        """In how many columns the row holds that statistic of the others."""
        return sum(
            any(agrees(values[row], values[others], statistic) for values in self.numbers(at))
            for at in np.flatnonzero(~self.are_empty[:, row]).tolist()
        )

    def numbers(self, at: int) -> list[np.ndarray]:
        if at not in self._numbers:
            self._numbers[at] = list(parse_numbers(self.columns[at]).readings.values())
        return self._numbers[at]


def agrees(value: float, others: np.ndarray, statistic: Callable[..., Any]) -> bool:
    others = others[~np.isnan(others)]
    if np.isnan(value) or value == 0 or np.count_nonzero(others) < 2:
        return False
    with np.errstate(all="ignore"):
        exact = statistic(others)
        return bool(
            np.isclose(exact, value, 1e-3, 0) or value in (round(exact, 1), round(exact, 2))
        )


def summary_rows(columns: list[pd.Series]) -> list[int]:
    labels = columns[0].str.strip()
    for column in columns[1:LABEL_COLUMNS]:
        labels = labels.mask(labels == "", column.str.strip())
    is_named, count = contains(labels, SUMMARY), len(labels)
    if count < 3 or is_named.all() or not (is_named.any() or not columns[0].iloc[-1].strip()):
        return []
    rows, data = Rows(columns), np.flatnonzero(~is_named)
    if not is_named.any():  # A last row without a name must be nothing but sums.
        is_apart = rows.are_empty[0, :-1].sum() == 0 < np.sum(~rows.are_empty[:, -1])
        is_sum = is_apart and rows.agreeing(-1, data[:-1], np.sum) == sum(~rows.are_empty[:, -1])
        return [count - 1] * bool(is_sum)
    gaps = rows.are_empty[~rows.are_empty[:, data].any(axis=1)].sum(axis=0)
    is_total, end = contains(labels, naming(TOTAL)), max(data[-1] + 1, count - MOST_LAST_ROWS)

    found: list[int] = []
    for row in np.flatnonzero((is_total & (gaps > 0))[:end]).tolist():
        group = np.arange(found[-1] + 1 if found else 0, row) if row else data
        if rows.agreeing(row, group, np.sum) or (len(group) == 1 and gaps[row] > 1):
            found.append(row)
    for row in range(end, count):
        above, label = np.setdiff1d(np.arange(row), found), labels.iloc[row]
        if (labels.iloc[above] == label).any():
            continue
        statistic = next(f for words, f in STATISTICS.items() if re.match(naming(words), label))
        group = above[above > max(found, default=-1)]
        is_right = any(rows.agreeing(row, each, statistic) for each in (above, group))
        is_plain = bool(re.fullmatch(f"(?i){TOTAL}:?", label))
        if (
            (is_right and (gaps[row] or statistic not in (np.min, np.max)))
            or (is_total[row] and gaps[row] + is_plain > 1)
            or (found and found[-1] == row - 1)
            or are_values(labels.iloc[above[:30]].tolist())
        ):
            found.append(row)
    return found
