"""What the user asked to read, and which part of it."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from adareg.config import ReadOptions
from adareg.errors import InputError, listed
from adareg.io.formats.files import Files
from adareg.io.tables import Table
from adareg.io.tables.grid import Grid

PARTS = ("train", "validation", "test")
SYNONYMS = {
    **dict.fromkeys(("dev", "val", "valid"), "validation"),
    **{"training": "train", "testing": "test", "t10k": "test"},
}


@dataclass(frozen=True)
class Request:
    name: str  # As the user wrote it.
    files: Files
    part: str | None
    options: ReadOptions

    def choose(self, parts: Collection[str], aliases: Mapping[str, str] | None = None) -> str:
        return choose_part(self.name, self.part, parts, aliases)

    def member(
        self, pattern: str, example: str, aliases: Mapping[str, str] | None = None
    ) -> tuple[str | None, str]:
        """The part and its file, in a format whose file names start with the part's name."""
        if self.files.chosen:
            self.require_whole()
            return None, self.files.chosen
        members = {match[1]: name for name, match in self.files.matching(pattern).items()}
        if not members:
            raise self.lacks(f"file such as {example}")
        part = self.choose(members, aliases)
        return part, members[part]

    def require_whole(self) -> None:
        if self.part is not None:
            raise InputError(
                f"{self.files.path} has no parts. Leave out @{self.part}, or name the folder "
                "that holds the whole data set."
            )

    def lacks(self, what: str) -> InputError:
        return InputError(f"{self.files.path} has no {what}. Check the path and --format.")

    def table(
        self,
        file_format: str,
        columns: Mapping[str, Any],
        count: int,
        kinds: Mapping[str, str],
        notes: Sequence[str] = (),
        **layout: Any,
    ) -> Table:
        grid = Grid(
            {name: pd.Series(values) for name, values in columns.items()},
            range(count),
            layout={"format": file_format} | {k: v for k, v in layout.items() if v is not None},
            notes=list(notes),
            kinds={name: kind for name, kind in kinds.items() if name in columns},
        )
        return Table(self.name, grid, self.options)


def split_part(address: str) -> tuple[str, str | None]:
    """`DATA@PART`, unless a file has that very name."""
    match = re.fullmatch(r"(?s)(.+)@([\w-]+)", address)
    if match is None or os.path.lexists(address):
        return address, None
    return match[1], match[2]


def part_key(part: str) -> str:
    """The same for all usual spellings."""
    return "-".join(SYNONYMS.get(word, word) for word in re.split(r"[-_]", part.lower()))


def choose_part(
    name: str,
    part: str | None,
    parts: Collection[str],
    aliases: Mapping[str, str] | None = None,
    advice: str = "After an @, give one",
) -> str:
    """The part asked for. By default it is the training part, or the only one."""
    known = {part_key(each): each for each in parts}
    for alias, meant in (aliases or {}).items():
        if part_key(meant) in known:
            known.setdefault(part_key(alias), known[part_key(meant)])
    if part is None and len(parts) == 1:
        return next(iter(parts))
    if (key := part_key(part or "train")) in known:
        return known[key]
    raise InputError(
        f"{name}: there is no part {part or 'train'!r}. {advice} of {listed(list(parts), 30)}."
    )
