"""Sets aside the remarks below a table."""

import re
from collections import deque
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass

from adareg.io.tables.header import VALUE, Record, are_values, filled
from adareg.io.tables.summaries import SUMMARY

MOST_LINES = 20
REMARK = re.compile(
    r"(?i)(data )?(sources?|notes?|quelle|fuente|fonte|generated|exported|created|printed"
    r"|downloaded|last updated|copyright|confidential|applied filters|end of \w+)\b"
    r"|[*†©#]|\(?[\d,]+ (rows?|records?)\b"
)


def first_cell(cells: list[str]) -> str:
    return next(filter(None, map(str.strip, cells)))


@dataclass
class Footer:
    """A last row that only lacks its other cells is data, so a remark needs a further sign."""

    width: int | None  # Of a line. None in a sheet, whose rows end at their last value.
    firsts: list[str]  # The first cells of the first rows.
    blank: Container[int]  # The places of empty rows.

    def split(self, records: Iterable[Record], remarks: list[Record]) -> Iterator[Record]:
        """Yields the rows, and then adds the remarks to that list."""
        tail: deque[Record] = deque()
        for record in records:
            tail.append(record)
            if len(tail) > MOST_LINES:
                yield tail.popleft()
        last, start = list(tail), len(tail)
        for at in range(len(last) - 1, 0, -1):
            place, cells = last[at]
            if self.starts(
                cells, place - 1 in self.blank and last[at - 1][0] - 1 not in self.blank
            ):
                start = at
            elif not self.continues(cells):
                break
        yield from last[:start]
        remarks += last[start:]

    def starts(self, cells: list[str], is_apart: bool) -> bool:
        text, is_alone = first_cell(cells), filled(cells) == 1
        is_marked = REMARK.match(text) and not any(map(REMARK.match, self.firsts))
        if self.is_ragged(cells) and (is_marked or re.match(SUMMARY, text)):
            return True
        if sum(cell.count(" ") for cell in self.firsts) >= 2 * len(self.firsts):
            return False  # Among sentences, it is one more.
        if is_marked:
            return is_alone or (":" in text and filled(cells) == 2)
        is_phrase = is_alone and self.width != 1 and " " in text and not VALUE.fullmatch(text)
        return is_phrase and (is_apart or are_values(self.firsts))

    def continues(self, cells: list[str]) -> bool:
        is_short = filled(cells) == 1 or self.is_ragged(cells)
        return is_short and not VALUE.fullmatch(first_cell(cells))

    def is_ragged(self, cells: list[str]) -> bool:
        return self.width is not None and len(cells) != self.width
