"""What openpyxl leaves out when it streams a sheet: merged cells, and formulas without results."""

import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from xml.etree.ElementTree import iterparse

from adareg.io.tables.header import Record, filled


@dataclass
class Markup:
    # By their first row: the first column from 0, and the last column and row from 1.
    merged: dict[int, list[tuple[int, int, int]]] = field(default_factory=lambda: defaultdict(list))
    uncalculated: set[str] = field(default_factory=set)  # Such as C2.

    def spread(self, records: Iterable[Record]) -> Iterator[Record]:
        """Gives each cell of a merged range its value. Titles and headers are not widened."""
        active: list[tuple[int, int, int, str]] = []
        most = 0
        for number, cells in records:
            own = filled(cells) if self.merged else 0
            active = [each for each in active if each[2] >= number] + [
                (first, last if 1 < own < most else first + 1, bottom, cells[first])
                for first, last, bottom in self.merged.get(number, ())
                if first < len(cells)
            ]
            for first, last, _, value in active if own else ():
                cells = cells + [""] * (last - len(cells))
                cells[first:last] = [value] * (last - first)
            most = max(most, own)
            yield number, cells


def read_markup(sheet: bytes, asks_to_calculate: bool) -> Markup:
    from openpyxl.utils import range_boundaries

    markup, zeros, has_results = Markup(), set(), False
    if not re.search(rb"[<:](mergeCell|f)[ >]", sheet):
        return markup
    for _, element in iterparse(io.BytesIO(sheet)):
        tag = element.tag.rpartition("}")[2]
        if tag == "mergeCell":
            left, top, right, bottom = range_boundaries(element.attrib["ref"])
            markup.merged[top].append((left - 1, right, bottom))
        elif tag == "c" and element.find("{*}f") is not None:
            result, place = element.findtext("{*}v"), element.get("r", "")
            if result == "0":
                zeros.add(place)
            elif result or element.get("t") in ("str", "inlineStr"):
                has_results = True
            else:
                markup.uncalculated.add(place)
        elif tag == "row":
            element.clear()
    if asks_to_calculate and not has_results:  # XlsxWriter stores 0 for every formula.
        markup.uncalculated |= zeros
    return markup
