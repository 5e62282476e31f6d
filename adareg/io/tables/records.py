"""Builds a grid from rows of text, and accounts for every row that is not data."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np
import pandas as pd

from adareg.config import ReadOptions
from adareg.errors import InputError, counted, shown
from adareg.io.limits import check_columns
from adareg.io.tables.header import Record, extent, find_start, is_units_row
from adareg.io.tables.names import unique_names
from adareg.io.tables.numbers import parse_numbers
from adareg.io.tables.spelling import tidy_text
from adareg.io.tables.strings import TEXT
from adareg.io.tables.table import Grid

HEAD_RECORDS = 200
CELLS_PER_BLOCK = 200_000
TOTAL = re.compile(r"(?i)(grand )?(totals?|totale|totaal|sum|summe|gesamt|suma|合計|合计|итого):?")


class RaggedRowError(InputError):
    """A row with the wrong number of fields, which other quoting rules may mend."""


def build_grid(records: Iterable[Record], options: ReadOptions, name: str, word: str) -> Grid:
    skipped: dict[str, list[int]] = defaultdict(list)
    rows = without_blanks(records, skipped["empty row"])
    head = list(islice(rows, 1))
    if not head:
        raise InputError(f"{name} is empty. Export the table again, or check --skip-rows.")
    check_columns(extent(head[0][1]), name)
    head += islice(rows, HEAD_RECORDS)
    titles, has_header = find_start(head, options, name, word)
    notes = [
        f"Skipped {word} {place} above the table: {shown(' '.join(cells).strip())}."
        for place, cells in head[:titles]
    ]
    (first_place, first), head = head[titles], head[titles + has_header :]
    if has_header and len(head) > 3 and is_units_row(head, options):
        notes.append(f"Skipped {word} {head.pop(0)[0]}, which holds units.")
    if word == "row":  # A sheet's rows end at their last value.
        first = first + [""] * (max((len(cells) for _, cells in head), default=0) - len(first))
    width = len(first)
    check_columns(width, name)
    needed = extent(first) if has_header else width
    places: list[int] = []

    def checked_rows() -> Iterator[list[str]]:
        for place, cells in chain(head, rows):
            if len(cells) != width:
                if extent(cells) > width or (len(cells) < needed and word == "line"):
                    raise RaggedRowError(
                        f"{name}, {word} {place}: {counted(len(cells), 'field')}, but {word} "
                        f"{first_place} has {width}. Mend that {word}, or give --separator, "
                        "--no-quoting or --skip-rows if the layout was misread."
                    )
                cells = (cells + [""] * width)[:width]
            if has_header and cells == first and width > 1:
                skipped["repeated header"].append(place)
            else:
                places.append(place)
                yield cells

    columns = to_columns(checked_rows(), width)
    if not places:
        raise InputError(
            f"{name} has column names but no rows. If {word} {first_place} is data, "
            "give --no-header."
        )
    if ends_with_totals(columns):
        notes.append(f"Skipped {word} {places.pop()}, which holds the totals of the rows above.")
        columns = [column.iloc[:-1] for column in columns]
    notes += [
        f"Skipped {counted(len(found), what)}, starting at {word} {found[0]}."
        for what, found in skipped.items()
        if found
    ]
    written = [tidy_text(cell) if has_header else "" for cell in first]
    used = [bool(written[i]) or (columns[i].str.strip() != "").any() for i in range(width)]
    if not has_header:  # Dropping an inner column would hide it from a model that knows it.
        used = [True] * (width - used[::-1].index(True))
        notes.append("There is no header, so the columns are column_1, column_2 and so on.")
    names, renamings = unique_names(written)
    cells = {names[i]: columns[i] for i in range(len(used)) if used[i]}
    skipped_rows = first_place - 1 if titles else options.skip_rows or 0
    layout = {"header": has_header, "skip_rows": skipped_rows}
    return Grid(cells, places, word, layout, notes + renamings, not written[0])


def without_blanks(records: Iterable[Record], skipped: list[int]) -> Iterator[Record]:
    pending: list[int] = []  # Blank rows before and after the table are not worth a note.
    started = False
    for record in records:
        if any(map(str.strip, record[1])):
            skipped += pending
            pending, started = [], True
            yield record
        elif started:
            pending.append(record[0])


def to_columns(rows: Iterator[list[str]], width: int) -> list[pd.Series]:
    import pyarrow as pa

    # Block by block, because Python strings take many times the memory of Arrow's. And flat,
    # because a list for each row would keep the garbage collector busy.
    blocks, size = [], max(200, CELLS_PER_BLOCK // width)
    while block := list(chain.from_iterable(islice(rows, size))):
        blocks.append([pa.array(block[i::width], pa.large_string()) for i in range(width)])
    return [pd.Series(pa.chunked_array(parts), dtype=TEXT) for parts in zip(*blocks, strict=True)]


def ends_with_totals(columns: list[pd.Series]) -> bool:
    last = [column.iloc[-1].strip() for column in columns]
    if len(columns[0]) < 3 or not TOTAL.fullmatch(next(filter(None, last))):
        return False
    return any(
        values[-1] != 0 and np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-3)
        for column in columns
        for values in parse_numbers(column.str.strip()).readings.values()
    )
