"""A review's answers: a line of JSON for each action, in a file that only grows."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from adareg.errors import InputError
from adareg.files import require_version

ANSWERS = "review.jsonl"
FORMAT, VERSION = "adareg-review", 1
KEEP, CHANGE, DROP, SKIP, REOPEN = ACTIONS = "keep", "change", "drop", "skip", "reopen"


class Draw(NamedTuple):
    """What was known when a row was drawn at random, before its answer."""

    chance: float  # Of drawing this row.
    guess: float  # The chance that its label is wrong.
    total: float  # The wrong labels found by then, and those expected among the open rows.


class Answer(NamedTuple):
    row: int
    action: str
    label: Any = None  # The true one: a class as text, or a number.
    draw: Draw | None = None

    @property
    def is_error(self) -> bool:
        return self.action in (CHANGE, DROP)


class Action(NamedTuple):
    by: str  # A tab of the page, or "python".
    answers: list[Answer]


class AnswerLog:
    """Several processes may share the file. `source` is the fingerprint of the run's data."""

    def __init__(self, folder: Path, source: str) -> None:
        self.path, self.source = folder / ANSWERS, source
        self.actions: dict[int, Action] = {}  # By line, without those that were undone.
        self.answers: dict[int, Answer] = {}  # The latest of each row, in their order.
        self.lines = self._bytes_read = 0
        self.catch_up()

    def catch_up(self) -> None:
        """Reads the lines that are new. An unfinished last one was never acknowledged."""
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            file.seek(self._bytes_read)
            *lines, _ = file.read().split(b"\n")
        for line in lines:
            try:
                self._apply(json.loads(line))
            except InputError:
                raise
            except (ValueError, KeyError, TypeError):
                raise InputError(
                    f"{self.path}, line {self.lines + 1}: this line is damaged. "
                    "Replace it with {}, and the other answers stand."
                ) from None
            self.lines, self._bytes_read = self.lines + 1, self._bytes_read + len(line) + 1

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other writers out, so that what has been read is all there is."""
        from filelock import FileLock

        with FileLock(self.path.with_name(f".{ANSWERS}.lock")):
            self.catch_up()
            yield

    def add(self, by: str, answers: list[Answer]) -> None:
        self._append({"by": by, "answers": [each._asdict() for each in answers]})

    def undo(self, by: str) -> list[Answer]:
        """Takes back the latest action of `by`, and returns its answers."""
        for line in (line for line in reversed(self.actions) if self.actions[line].by == by):
            answers = self.actions[line].answers
            self._append({"by": by, "undo": line})
            return answers
        return []

    def _append(self, entry: dict[str, Any]) -> None:
        """Only while `locked`. It returns once the line is on the disk."""
        header = {"format": FORMAT, "version": VERSION, "source": self.source}
        entries = [header] * (not self.lines)
        entries.append(entry | {"time": datetime.now(UTC).isoformat(timespec="seconds")})
        with self.path.open("ab") as file:
            file.truncate(self._bytes_read)
            file.write("".join(f"{json.dumps(each)}\n" for each in entries).encode())
            file.flush()
            os.fsync(file.fileno())
        self.catch_up()

    def _apply(self, entry: dict[str, Any]) -> None:
        if not self.lines:
            require_version(self.path, entry["version"], VERSION)
            if entry["source"] != self.source:
                raise InputError(
                    f"{self.path} holds answers about other data than this run's. "
                    "Move it out of the run's folder."
                )
        elif "undo" in entry:
            self.actions.pop(entry["undo"], None)
            self.answers = {}
            for action in self.actions.values():
                self._take(action)
        elif entry:
            answers = [Answer(**each) for each in entry["answers"]]
            answers = [each._replace(draw=each.draw and Draw(*each.draw)) for each in answers]
            self.actions[self.lines] = Action(entry["by"], answers)
            self._take(self.actions[self.lines])

    def _take(self, action: Action) -> None:
        for answer in action.answers:
            self.answers.pop(answer.row, None)
            if answer.action != REOPEN:
                self.answers[answer.row] = answer
