"""Turns sequences into a table with a row for each event."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from adareg.errors import DataWarning, InputError, counted
from adareg.io import limits
from adareg.io.formats.number_lines import is_whole
from adareg.io.formats.pickles import numbers
from adareg.io.formats.request import Request
from adareg.io.sources import MARK, SEQUENCE, TIME, Source


def event_source(
    request: Request,
    file_format: str,
    lengths: np.ndarray,
    times: np.ndarray,
    marks: np.ndarray | None,
    place: Callable[[int], str],
    *,
    part: str | None = None,
    first: int = 0,
    notes: Sequence[str] = (),
) -> Source:
    """Times and marks come sequence after sequence. `place` says where a sequence is."""
    if not len(times):
        raise InputError(f"{request.name} holds no events. Check the path and the part.")
    sequences = np.repeat(np.arange(len(lengths)), lengths) + first
    columns = {SEQUENCE: sequences, TIME: times.astype(np.float64)}
    if (wrong := ~np.isfinite(times)).any():
        where = place(sequences[wrong.argmax()])
        raise InputError(f"{where}: a time is {times[wrong][0]}. Give a finite number.")
    if marks is not None:
        if (wrong := ~is_whole(marks.astype(float))).any():
            where = place(sequences[wrong.argmax()])
            raise InputError(f"{where}: a mark is {marks[wrong][0]}. Give a whole number.")
        columns[MARK] = marks.astype(np.int64)
    if empty := int((lengths == 0).sum()):
        notes = [*notes, f"Left out {counted(empty, 'sequence')} without events."]
    if (falls := (np.diff(columns[TIME]) < 0) & (np.diff(sequences) == 0)).any():
        warnings.warn(
            f"{place(sequences[falls.argmax()])}: the times fall, so the events get sorted. "
            "If these are the gaps between events, store their running sum.",
            DataWarning,
            stacklevel=2,
        )
    kinds = {SEQUENCE: "id", TIME: "number", MARK: "category"}
    table = request.table(file_format, columns, len(times), kinds, notes, part=part)
    return Source(table, target=None if marks is None else MARK, task="events")


def from_sequences(
    request: Request,
    file_format: str,
    name: str,
    sequences: Iterable[tuple[Any, Any]],
    part: str | None = None,
) -> Source:
    """Each sequence is a pickled list or array of times, and one of marks or None."""

    def place(number: int) -> str:
        return f"{name}, sequence {number}"

    times: list[np.ndarray] = []
    marks: list[np.ndarray] = []
    total = 0
    for number, (its_times, its_marks) in enumerate(sequences):
        times.append(numbers(its_times, f"{place(number)}: its times"))
        if its_marks is not None:
            marks.append(numbers(its_marks, f"{place(number)}: its marks"))
        if marks and (len(marks) != len(times) or len(marks[-1]) != len(times[-1])):
            raise InputError(
                f"{place(number)}: times and marks do not pair up. "
                "Give every event of every sequence a mark, or none."
            )
        total += len(times[-1])
        if total > limits.MAX_EVENTS:
            raise InputError(
                f"{name} holds more than the limit of {limits.MAX_EVENTS:,} events. "
                "Use a sample of its sequences."
            )
    lengths = np.array([len(each) for each in times], int)
    all_times = np.concatenate([np.empty(0), *times])
    all_marks = np.concatenate(marks) if marks else None
    return event_source(request, file_format, lengths, all_times, all_marks, place, part=part)
