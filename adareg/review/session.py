"""A review in progress: who is shown which rows, what they have answered, and what is left."""

import math
from threading import RLock
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from adareg.errors import InputError, listed, shown
from adareg.io.tables.spelling import cell_text, tidy_text
from adareg.pipeline.labelling import answers as log
from adareg.pipeline.labelling.answers import Answer, AnswerLog, Draw
from adareg.review.material import Material
from adareg.review.queue import Queue
from adareg.review.remaining import remaining
from adareg.tasks.labels import MAX_TARGET

RECENT = 20
PAYING_SHARE = 0.1  # Below so many errors among the answers, more review hardly pays.


class AlreadyAnsweredError(InputError):
    """Another tab or process was first."""


class Progress(NamedTuple):
    """Where a review stands.

    Attributes:
        answered: Rows that were kept, changed or dropped.
        found: Those that were changed or dropped.
        recent: The errors among the last 20 answers on suspects, and how many those answers are.
        left: The estimated number of wrong labels among the other rows.
        left_interval: Its 95% interval, once five rows have been drawn at random. Until then it is
            None, and `left` is only the model's guess.
        drawn: The answered rows that were drawn at random.
        expected_next: The errors that the next 20 suspects should hold.
        pays: False once that, and the recent errors, are both under a tenth.
    """

    answered: int
    found: int
    recent: tuple[int, int]
    left: float
    left_interval: tuple[float, float] | None
    drawn: int
    expected_next: float
    pays: bool


class Session:
    """Threads may share it. `by` names a caller, such as a tab, which has its own rows and undo."""

    def __init__(self, material: Material, seed: int | None = None) -> None:
        self.material, self.features = material, material.features()
        self.log = AnswerLog(material.folder, material.run._plan["source"])
        self.queue = Queue(material, self.features, seed)
        self._shown: dict[str, dict[int, Draw | None]] = {}  # By caller, until they are answered.
        self._lock, self._ranked_at = RLock(), 0
        self.rerank()

    def answers(self) -> dict[int, Answer]:
        with self._lock:
            self.log.catch_up()
            return dict(self.log.answers)

    def progress(self) -> Progress:
        with self._lock:
            given = [each for each in self.log.answers.values() if each.action != log.SKIP]
            is_open = self.queue.unanswered(self.log.answers)
            guesses = self.queue.chances[is_open]
            is_open[[*self.log.answers]] = False
        found, drawn = sum(each.is_error for each in given), [each for each in given if each.draw]
        recent = [each.is_error for each in given if not each.draw][-RECENT:]
        coming = np.sort(self.queue.chances[is_open].astype(np.float32))[-RECENT:]
        is_dry = len(recent) == RECENT and max(sum(recent), coming.sum()) < PAYING_SHARE * RECENT
        left, interval = remaining(drawn, found, guesses)
        return Progress(
            answered=len(given),
            found=found,
            recent=(sum(recent), len(recent)),
            left=left,
            left_interval=interval,
            drawn=len(drawn),
            expected_next=float(coming.sum()),
            pays=bool(len(coming)) and not is_dry,
        )

    def rerank(self) -> None:
        """It holds no lock while it computes, so that answers go on meanwhile."""
        with self._lock:
            self.log.catch_up()
            lines, answers = self.log.lines + 1, [*self.log.answers.values()]
        if lines != self._ranked_at:
            self.queue.learnt, self._ranked_at = self.queue.ranked(answers), lines

    def rows_for(self, by: str, count: int) -> dict[int, Draw | None]:
        with self._lock:
            self.log.catch_up()
            answers = self.log.answers
            for tab, rows in self._shown.items():
                self._shown[tab] = {row: each for row, each in rows.items() if row not in answers}
            own = self._shown.setdefault(by, {})
            shown = {row: each for rows in self._shown.values() for row, each in rows.items()}
            own |= self.queue.take(answers, shown, count - len(own))
            if not own:  # The last rows may be with tabs that have been closed.
                own |= shown
            return dict([*own.items()][:count])

    def answer(self, by: str, given: list[tuple[Any, str, Any]]) -> None:
        answers = [self._checked(*each) for each in given]
        with self._lock, self.log.locked():
            known = self.log.answers
            for row, action, *_ in answers:
                if action != log.REOPEN and row in known and known[row].action != log.SKIP:
                    raise AlreadyAnsweredError(
                        f"Row {row} has been answered already, and that answer stands. "
                        "To change it, undo it, or reopen the row in the page's list."
                    )
            draws = {row: each for rows in self._shown.values() for row, each in rows.items()}
            if answers:
                self.log.add(by, [each._replace(draw=draws.get(each.row)) for each in answers])

    def undo(self, by: str) -> list[int]:
        with self._lock, self.log.locked():
            answers = self.log.undo(by)
            again = {each.row: each.draw for each in answers}
            if len(again) == 1 or any(again.values()):  # Unlike rows that the list answered.
                self._shown[by] = again | self._shown.get(by, {})
            return [*again]

    def _checked(self, row: Any, action: str, label: Any) -> Answer:
        labels = self.material.labels.values
        if not isinstance(row, int | np.integer) or not 0 <= row < len(labels):
            raise InputError(f"There is no row {row!r}. Rows count from 0 to {len(labels) - 1}.")
        if not self.queue.is_reviewable[row]:
            raise InputError(f"Row {row} has no label, or is verified. Change it in rows.csv.")
        if action not in log.ACTIONS:
            raise InputError(f"There is no action {action!r}. Choose from {listed(log.ACTIONS)}.")
        if action not in (log.KEEP, log.CHANGE):
            return Answer(int(row), action)
        own = labels[row] if labels.dtype == object else float(labels[row])
        label = own if action == log.KEEP else self._parsed(row, label)
        return Answer(int(row), log.KEEP if label == own else log.CHANGE, label)

    def _parsed(self, row: Any, label: Any) -> str | float:
        if self.material.parts:
            return self.material.parts.parsed(row, label)
        text, classes = tidy_text(cell_text(label)), self.material.classes
        if classes:
            alike = (each for each in classes if tidy_text(each).casefold() == text.casefold())
            found = cell_text(label) if cell_text(label) in classes else next(alike, None)
            if found is None:
                raise InputError(
                    f"There is no class {shown(text)}. Choose from {listed(classes, 20)}, "
                    "or write a new class into rows.csv."
                )
            return found
        number = pd.to_numeric(text, errors="coerce")
        if not math.isfinite(number) or abs(number) > MAX_TARGET:
            raise InputError(f"{shown(text)} is no number. Write one such as 12.5.")
        return float(text)
