"""The ways to write entities as tags, and the one numbering that they all come to.

That numbering is IOB2's: 0 for O, then B and I for each type in turn. Reading is as lenient as
CoNLL's evaluation script, so an I after an O, or after another type, begins an entity.
"""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

PREFIXED = re.compile(r"(?i)([BIESLU])(?:[-_](.+))?")
OUTSIDE = ("O", "o", "0")
# The prefix of an entity's first, middle and last token, and of one that stands alone.
PREFIXES = {"IOB2": "BIIB", "IOB1": "IIII", "IOBES": "BIES", "BILOU": "BILU"}


@dataclass(frozen=True)
class Scheme:
    name: str  # One of `PREFIXES`; IO, for bare types beside O; or plain, which has no entities.
    types: list[str]  # For plain, the tags themselves.

    @classmethod
    def fit(cls, tags: np.ndarray, is_first: np.ndarray, keep_spellings: bool = False) -> Self:
        names: Any = sorted if keep_spellings else _spellings
        counts = Counter[str](tags.tolist())
        inside = {tag: count for tag, count in counts.items() if tag not in OUTSIDE}
        prefixed = {tag: match for tag in inside if (match := PREFIXED.fullmatch(tag))}
        if 2 * sum(map(inside.__getitem__, prefixed)) <= sum(inside.values()):
            if counts.most_common(1)[0][0] == "O":
                return cls("IO", names(inside))
            are_numbers = all(map(str.isdecimal, counts))
            return cls("plain", sorted(counts, key=int) if are_numbers else names(counts))
        types = Counter[str]()
        for tag, match in prefixed.items():
            types[match[2] or ""] += counts[tag]
        letters, scheme = (
            {match[1].upper() for match in prefixed.values()},
            cls("IOB2", names(types)),
        )
        if letters & set("ESLU"):
            return cls("IOBES" if letters & set("ES") else "BILOU", scheme.types)
        starts = tags[scheme.encode(tags, is_first) % 2 == 1]
        is_iob1 = 2 * sum(tag[0] in "Ii" for tag in starts) > len(starts)
        return cls("IOB1", scheme.types) if is_iob1 else scheme

    @property
    def has_entities(self) -> bool:
        return self.name != "plain"

    @property
    def tags(self) -> list[str]:
        """Those that the numbers stand for."""
        if not self.has_entities:
            return self.types
        return ["O", *(_joined(prefix, each) for each in self.types for prefix in "BI")]

    @property
    def written(self) -> list[str]:
        """Those that a file in this scheme may hold."""
        if self.name not in PREFIXES:
            return ["O"] * self.has_entities + self.types
        prefixes = dict.fromkeys("B" + PREFIXES[self.name])
        return ["O", *(_joined(prefix, each) for each in self.types for prefix in prefixes)]

    def is_readable(self, tag: str) -> bool:
        return self.name in ("plain", "IO") or tag in OUTSIDE or bool(PREFIXED.fullmatch(tag))

    def encode(self, tags: np.ndarray, is_first: np.ndarray) -> np.ndarray:
        """Types that the scheme lacks get numbers beyond those of its own."""
        codes, distinct = pd.factorize(tags)
        exact = {each: index for index, each in enumerate(self.types)}
        alike = {each.casefold(): index for each, index in exact.items()}
        parts = [self._parts(tag) for tag in distinct]
        kinds = [exact.setdefault(own, alike.get(own.casefold(), len(exact))) for _, own in parts]
        prefixes, types = (
            np.array([each for each, _ in parts], "U1")[codes],
            np.array(kinds, int)[codes],
        )
        if not self.has_entities:
            return types.astype(np.int32)
        is_open = np.roll(np.isin(prefixes, ("B", "I")), 1) & ~is_first
        goes_on = is_open & np.isin(prefixes, ("I", "E", "L")) & (types == np.roll(types, 1))
        return np.where(prefixes == "O", 0, 2 * types + 1 + goes_on).astype(np.int32)

    def decode(self, numbers: np.ndarray, is_first: np.ndarray) -> np.ndarray:
        if not self.has_entities:
            return np.array(self.types, object)[numbers]
        types, starts = (numbers + 1) // 2, numbers % 2 == 1
        if self.name == "IO":
            return np.array(["O", *self.types], object)[types]
        ends = np.roll(starts | (numbers == 0) | is_first, -1)
        places = np.where(starts, 3 * ends, 1 + ends)
        if self.name == "IOB1":  # A B only parts two entities of one type.
            places[starts & ~is_first & (types == np.roll(types, 1))] = 4
        letters = PREFIXES[self.name] + "B"
        table = [["O"] * 5, *([_joined(prefix, each) for prefix in letters] for each in self.types)]
        return np.array(table, object)[types, places]

    def _parts(self, tag: str) -> tuple[str, str]:
        if self.has_entities and tag in OUTSIDE:
            return "O", self.types[0]
        match = PREFIXED.fullmatch(tag) if self.has_entities else None
        if match is None or (self.name == "IO" and not match[2]):
            return "I", tag
        return match[1].upper(), match[2] or ""


def _joined(prefix: str, kind: str) -> str:
    return f"{prefix}-{kind}" if kind else prefix


def _spellings(counts: dict[str, int]) -> list[str]:
    """Of those that differ only in letter case, the commonest."""
    return sorted(
        {name.casefold(): name for name in sorted(counts, key=counts.__getitem__)}.values()
    )
