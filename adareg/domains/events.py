"""Event sequences: each event is a row, and is predicted from the events before it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from adareg.batching import Timelines
from adareg.config import Config
from adareg.domains.base import Domain, Intake
from adareg.domains.families import Defaults, Family
from adareg.errors import InputError, counted, listed
from adareg.files import fingerprint
from adareg.io import Source
from adareg.models import IntensityFreeConfig, THPConfig
from adareg.tasks import Targets, Task
from adareg.tasks.events.timeline import EventLog, Timeline, number_windows

BOUND = 10.0  # On a standardised log gap as an input.
MIN_STRETCHES = 4
CONFIGS: dict[str, Any] = {"thp+": THPConfig, "intensity-free": IntensityFreeConfig}


class EventSequences(Domain):
    """Earlier targets are its inputs, so its encoder is the task, which also stores it."""

    name = "events"
    networks = dict.fromkeys(CONFIGS, Defaults(3e-3, 100, 10, 24))
    uses = ("max_length", "event_levels")
    content, suited = "events", "thp+ or intensity-free"
    hint = " For a table of events, give --task events."
    is_sequential = True

    @classmethod
    def groups(cls, intake: Intake) -> tuple[np.ndarray, list[str]]:
        log = _log_of(intake)
        length = log.stretch_length(intake.config.model.max_length)
        groups = log.windows(length) if log.has_few_sequences else log.sequences
        if len(np.unique(groups[log.scored])) < MIN_STRETCHES:
            raise InputError(
                f"{intake.source.name} has {counted(len(log.scored), 'event')} after the first of "
                "a sequence, which is too few to split. Give more, or check --group."
            )
        return groups, []

    @classmethod
    def fit(cls, intake: Intake, task: Task, rows: np.ndarray) -> Self:
        return cls(task)

    def encode(self, source: Source, targets: Targets | None = None, progress: bool = False) -> Any:
        timeline, table = self.encoder.timeline, source.table
        if targets is None:
            return histories(timeline, timeline.read(table), self.encoder.read_marks(table), True)
        return histories(timeline, timeline.read(table), targets.encoded[:, 1])

    def network(self, family: Family, task: Task, config: Config) -> Any:
        usual = CONFIGS[family.name](self.encoder.num_marks, task.num_outputs)
        hidden = config.model.hidden
        if len(set(hidden)) > 1:
            raise InputError(
                f"The layers of {family.name} have one width. Repeat the same --hidden."
            )
        return replace(usual, width=hidden[0], depth=len(hidden)) if hidden else usual

    @property
    def naming_columns(self) -> list[str]:
        timeline = self.encoder.timeline
        return [name for name in (timeline.sequence, timeline.time) if name]

    def notes(self, intake: Intake) -> list[str]:
        log, timeline = _log_of(intake), self.encoder.timeline
        lengths = np.bincount(log.sequences)
        found = counted(len(lengths), "sequence")
        notes = [f"Found {found}. The first event of each is not scored."]
        if cut := int((lengths > timeline.max_length + 1).sum()):
            notes.append(
                f"Cut {counted(cut, 'sequence')} into stretches of {timeline.max_length:,} events. "
                "Change that with --max-length."
            )
        if falls := log.count_falls():
            notes.append(
                f"Sorted the events by time, which falls in {counted(falls, 'place')} within a "
                "sequence. If the column holds gaps between events, give their running sum."
            )
        if ties := int((log.gaps == 0).sum()):
            notes.append(
                f"Found the time of the event before in {counted(ties, 'event')}. "
                f"Such a gap counts as {timeline.tie:.3g}."
            )
        used = {timeline.sequence, timeline.time, *intake.reserved}
        if others := [name for name in intake.source.table.names if name not in used]:
            notes.append(
                f"Event models take only times and marks, so {listed(others)} is left out."
            )
        return notes

    def fingerprint(self, intake: Intake, targets: Targets) -> str:
        log = _log_of(intake)
        return fingerprint([log.sequences, log.gaps, targets.encoded[:, 1]])

    def to_json(self) -> dict[str, Any]:
        return {}

    @classmethod
    def from_json(cls, description: Mapping[str, Any], task: Task) -> Self:
        return cls(task)


def histories(
    timeline: Timeline, log: EventLog, marks: np.ndarray, forecast: bool = False
) -> Timelines:
    """A row's output describes its own event, or with `forecast`, the event after it."""
    seen = owners = log.order
    if not forecast:
        continues = ~np.isnan(log.gaps[log.order[1:]])
        seen, owners = log.order[:-1][continues], log.order[1:][continues]
    windows = number_windows(log.sequences[seen], timeline.max_length, from_the_end=forecast)
    elapsed = pd.Series(np.nan_to_num(log.gaps[seen]) / timeline.mean).groupby(windows).cumsum()
    values = {
        "gaps": timeline.standardised(log.gaps[seen]).clip(-BOUND, BOUND).astype(np.float32),
        "is_first": np.isnan(log.gaps[seen]),
        "elapsed": np.minimum(elapsed.to_numpy(), 1e9).astype(np.float32),
        "marks": (marks[seen] + 1).astype(np.int32),
    }
    window_of_row = np.full(len(log.gaps), -1, np.int32)
    window_of_row[owners] = windows
    return Timelines.of(values, np.bincount(windows), owners.astype(np.int32), window_of_row)


def _log_of(intake: Any) -> EventLog:
    return intake.labels.log
