"""Turns a table with a row for each event into sequences, and the gaps between their events."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from adareg.errors import InputError
from adareg.io import Table, find_column

MIN_SPREAD = 0.05  # Of the log gaps, so that constant gaps have a scale.
MAX_EVENTS = 1024  # In one stretch of a sequence. Attention's cost grows with the square.
MIN_GROUPS = 10


@dataclass(frozen=True)
class EventLog:
    """All but `order` have an entry for each row of the table."""

    sequences: np.ndarray
    gaps: np.ndarray  # Since the event before. NaN for the first of a sequence.
    order: np.ndarray  # The rows by sequence, then by time, then as written.

    @classmethod
    def read(cls, table: Table, sequence: str | None, time: str, style: str | None = None) -> Self:
        """Without a column `sequence`, the table is one. `style` settles ambiguous times."""
        time = find_column(table, time)
        times = table.moments(time, style)
        _require_all(~np.isnan(times), table, time)
        sequences = np.zeros(len(table), int)
        if sequence is not None:
            sequences = pd.factorize(table.words(find_column(table, sequence)))[0]
            _require_all(sequences >= 0, table, sequence)
        order = np.lexsort((times, sequences))
        gaps = np.full(len(table), np.nan)
        gaps[order[1:]] = np.where(np.diff(sequences[order]) == 0, np.diff(times[order]), np.nan)
        gaps[gaps <= 4 * np.spacing(np.abs(times))] = 0  # Mere rounding.
        return cls(sequences, gaps, order)

    @property
    def scored(self) -> np.ndarray:
        """The rows that follow another event."""
        return np.flatnonzero(~np.isnan(self.gaps))

    @property
    def has_few_sequences(self) -> bool:
        return len(np.unique(self.sequences[self.scored])) < MIN_GROUPS

    def count_falls(self) -> int:
        """How often an event is written before one that precedes it."""
        is_same = np.diff(self.sequences[self.order]) == 0
        return int(np.sum(is_same & (np.diff(self.order) < 0)))

    def stretch_length(self, given: int | None) -> int:
        """A few long sequences are cut, so that there is enough to split."""
        shorter = int(np.clip(len(self.scored) // 40, 16, MAX_EVENTS))
        return given or (shorter if self.has_few_sequences else MAX_EVENTS)

    def windows(self, max_length: int) -> np.ndarray:
        """For each scored row, a number that it shares with the rest of its stretch of events."""
        rows = self.order[~np.isnan(self.gaps[self.order])]
        windows = np.zeros(len(self.gaps), int)
        windows[rows] = number_windows(self.sequences[rows], max_length)
        return windows


@dataclass(frozen=True)
class Timeline:
    """Measures time in units of the training gaps, so that the user's unit changes nothing."""

    sequence: str | None
    time: str
    mark: str | None
    max_length: int  # A longer sequence is cut into stretches, each with its own history.
    are_dates: bool
    style: str | None  # The training file's decimal mark or date order.
    tie: float  # A gap of 0 has no logarithm, so it counts as this long.
    longest: float
    mean: float
    centre: float  # Of the log gaps.
    spread: float

    @classmethod
    def fit(
        cls,
        table: Table,
        gaps: np.ndarray,
        sequence: str | None,
        time: str,
        mark: str | None,
        max_length: int,
    ) -> Self:
        if not (gaps > 0).any():
            raise InputError(f"No time passes within any sequence. Check the column {time!r}.")
        tie = float(np.quantile(gaps[gaps > 0], 0.01, method="higher") / 2)
        logs = np.log(np.where(gaps == 0, tie, gaps))
        scales = gaps.max(), gaps.mean(), logs.mean(), max(logs.std(), MIN_SPREAD)
        written = table.kind(time) == "date", table.style(time)
        return cls(sequence, time, mark, max_length, *written, tie, *map(float, scales))

    def read(self, table: Table) -> EventLog:
        if (table.kind(find_column(table, self.time)) == "date") != self.are_dates:
            wanted = "dates" if self.are_dates else "numbers"
            raise InputError(f"{table.name}: give {self.time!r} as {wanted}, as in training.")
        return EventLog.read(table, self.sequence, self.time, self.style)

    def targets(self, log: EventLog, marks: np.ndarray) -> np.ndarray:
        """Each row's standardised log gap, and its mark, which is -1 if unknown."""
        return np.stack([self.standardised(log.gaps), marks], axis=1).astype(np.float32)

    def standardised(self, gaps: np.ndarray) -> np.ndarray:
        logs = np.log(np.where(gaps == 0, self.tie, gaps))
        return np.nan_to_num((logs - self.centre) / self.spread)


def number_windows(
    sequences: np.ndarray, max_length: int, from_the_end: bool = False
) -> np.ndarray:
    """Numbers the stretches of sorted sequences. From the end, the last stretch is a full one."""
    indices, firsts = np.arange(len(sequences)), np.searchsorted(sequences, sequences)
    anchors = np.searchsorted(sequences, sequences, "right") if from_the_end else firsts
    return np.cumsum((indices == firsts) | ((indices - anchors) % max_length == 0)) - 1


def _require_all(present: np.ndarray, table: Table, column: str) -> None:
    if not present.all():
        raise InputError(
            f"{table.name}, {table.place(int(present.argmin()))}: {column!r} is empty. "
            "Fill it in, or remove that event."
        )
