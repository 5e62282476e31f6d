"""Builds a grid from rows of text, and accounts for every row that is not data."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np
import pandas as pd

from adareg.config import ReadOptions
from adareg.errors import InputError, counted, shown
from adareg.io.limits import check_columns
from adareg.io.tables.footers import Footer, first_cell
from adareg.io.tables.grid import Grid
from adareg.io.tables.header import Record, extent, find_start
from adareg.io.tables.names import unique_names
from adareg.io.tables.spelling import tidy_text
from adareg.io.tables.strings import TEXT
from adareg.io.tables.subheaders import read_header
from adareg.io.tables.summaries import summary_rows

HEAD_RECORDS = 200
CELLS_PER_BLOCK = 200_000
MOST_NOTES = 5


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
    above, (first_place, first), head = head[:titles], head[titles], head[titles + has_header :]
    header, on_header = list[str](), list[str]()
    if has_header:
        header, on_header = read_header(above, (first_place, first), head, options, word)
    notes = [skipping(record, word, "above") for record in above] + on_header
    if word == "row":  # A sheet's rows end at their last value.
        first = first + [""] * (max((len(cells) for _, cells in head), default=0) - len(first))
    width = len(first)
    check_columns(width, name)
    needed = extent(first) if has_header else width
    places: list[int] = []
    remarks: list[Record] = []
    firsts = [first_cell(cells) for _, cells in head[: min(30, len(head) // 2 + 1)]]
    footer = Footer(width if word == "line" else None, firsts, skipped["empty row"])

    def checked_rows() -> Iterator[list[str]]:
        for place, cells in footer.split(chain(head, rows), remarks):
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
    columns, places, on_summaries = without_summaries(columns, places, word)
    notes += on_summaries + [skipping(record, word, "below") for record in remarks]
    notes += [
        f"Skipped {counted(len(found), what)}, starting at {word} {found[0]}."
        for what, found in skipped.items()
        if found
    ]
    written = [*map(tidy_text, header), *[""] * width][:width]
    used = [bool(written[i]) or (columns[i].str.strip() != "").any() for i in range(width)]
    if not has_header:  # Dropping an inner column would hide it from a model that knows it.
        used = [True] * (width - used[::-1].index(True))
        notes.append("There is no header, so the columns are column_1, column_2 and so on.")
    names, renamings = unique_names(written)
    cells = {names[i]: columns[i] for i in range(len(used)) if used[i]}
    skipped_rows = first_place - 1 if titles else options.skip_rows or 0
    layout = {"header": has_header, "skip_rows": skipped_rows}
    return Grid(cells, places, word, layout, notes + renamings, not written[0])


def without_summaries(
    columns: list[pd.Series], places: list[int], word: str
) -> tuple[list[pd.Series], list[int], list[str]]:
    if not (rows := summary_rows(columns)):
        return columns, places, []
    notes = [
        f"Skipped {word} {places[row]}, which holds the totals or averages of other rows."
        for row in rows[:MOST_NOTES]
    ]
    if len(rows) > MOST_NOTES:
        notes.append(f"Skipped {len(rows) - MOST_NOTES:,} more like them.")
    kept = [column.drop(rows).reset_index(drop=True) for column in columns]
    return kept, np.delete(places, rows).tolist(), notes


def skipping(record: Record, word: str, side: str) -> str:
    place, cells = record
    return f"Skipped {word} {place} {side} the table: {shown(' '.join(cells).strip())}."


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
