"""Reads CSV, TSV and their relatives."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import pandas as pd

from adareg.config import ReadOptions
from adareg.errors import InputError, counted
from adareg.io import limits
from adareg.io.limits import long_cell
from adareg.io.tables.formulas import restore_formulas
from adareg.io.tables.grid import Grid
from adareg.io.tables.header import Record
from adareg.io.tables.records import RaggedRowError, build_grid
from adareg.io.tables.row_names import with_whole_header
from adareg.io.tables.separators import detect_separator
from adareg.io.tables.strings import TEXT

LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|$)")


class BrokenQuoteError(InputError):
    """A quote that is not closed where a field ends."""


@dataclass
class Splitter:
    text: str
    name: str
    separator: str
    lines_before: int
    spanning: list[int] = field(default_factory=list)  # Lines at which rows of several lines start.

    def records(self, quoting: bool, backslashes: bool) -> Iterator[Record]:
        mark = re.escape(self.separator)
        text = self.text.replace('\\"', '""') if backslashes else self.text
        lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
        rows = csv.reader(
            (line.strip() for line in lines) if self.separator == " " else lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE,
            # Only where a quote opens after a space, so that other cells stay as written.
            skipinitialspace=self.separator == " "
            or (quoting and bool(re.search(rf'{mark} +"[^"\r\n{mark}]', self.text))),
            strict=True,
        )
        self.spanning = []
        line = self.lines_before + 1
        try:
            for cells in rows:
                following = self.lines_before + rows.line_num + 1
                if following > line + 1:
                    self.spanning.append(line)
                yield line, cells
                line = following
        except csv.Error as error:
            if "limit" in str(error) and not quoting:
                raise long_cell(self.name, f"line {line}") from None
            raise BrokenQuoteError(
                str(long_cell(self.name, f"line {line}"))
                if "limit" in str(error)
                else f"{self.name}, line {line}: a quote opens a field but does not close it. "
                "Mend that line, or give --no-quoting if quotes are ordinary characters."
            ) from None


def read_delimited(text: str, name: str, options: ReadOptions, default_separator: str) -> Grid:
    start = skipped = 0
    while skipped < (options.skip_rows or 0) and (line := LINE.match(text, start)) and line[0]:
        start, skipped = line.end(), skipped + 1
    text, separator = text[start:], options.separator
    if hint := re.match(r'(?i)"?sep=(.)"?[,;]*(?=[\r\n])', text):  # A line meant for Excel.
        text, separator = text[hint.end() :], separator or hint[1]
    with cell_size_limit():
        separator = separator or detect_separator(text, default_separator)
        grid, quoting = split(Splitter(text, name, separator, skipped), options)
    if separator in ",;" and "'" in text:
        names = restore_formulas(pd.Series(list(grid.cells), dtype=TEXT))
        if not names.is_unique:
            names = pd.Series(list(grid.cells))
        grid.cells = dict(zip(names, map(restore_formulas, grid.cells.values()), strict=True))
    file_format = "tsv" if separator == "\t" else "csv"
    grid.layout |= {"format": file_format, "separator": separator, "quoting": quoting}
    return grid


def split(splitter: Splitter, options: ReadOptions) -> tuple[Grid, bool]:
    """The grid, and whether quotes were taken to enclose fields."""

    def attempt(quoting: bool, backslashes: bool = False) -> Grid:
        may_be_stray = splitter.separator == "," and not splitter.text.startswith('"')
        records = with_whole_header(splitter.records(quoting, backslashes), options, may_be_stray)
        return build_grid(records, options, splitter.name, "line")

    def literally() -> tuple[Grid, bool]:
        grid = attempt(False)
        grid.notes.append("Quotes do not enclose fields here, so they are kept as characters.")
        return grid, False

    if options.quoting is not None or '"' not in splitter.text:
        return attempt(options.quoting is not False), options.quoting is not False
    has_tabs = splitter.separator == "\t"
    # In tab-separated text, one quoted cell is no sign that the writer quotes its fields.
    quoted_start = r'\s*"[^"\t]*"(\t"[^"\t]*")+[\r\n]' if has_tabs else r'\s*"'
    writer_quotes = re.match(quoted_start, splitter.text)
    try:
        grid = attempt(True)
    except (BrokenQuoteError, RaggedRowError) as error:
        if '\\"' in splitter.text and (writer_quotes or not has_tabs):  # As R and Spark write.
            with suppress(BrokenQuoteError, RaggedRowError):
                return attempt(True, backslashes=True), True
        if writer_quotes:
            raise
        try:
            return literally()
        except RaggedRowError as other:
            blames_quotes = isinstance(error, BrokenQuoteError) or splitter.spanning
            raise (other if has_tabs and blames_quotes else error) from None
    if spanning := splitter.spanning:
        # Two stray quotes can pair up and merge the complete rows between them.
        if has_tabs and not writer_quotes:
            with suppress(RaggedRowError):
                return literally()
        grid.notes.append(
            f"Read {counted(len(spanning), 'row')} with a line break inside quotes, starting at "
            f"line {spanning[0]}. If each line is a row of its own, give --no-quoting."
        )
    return grid, True


@contextmanager
def cell_size_limit() -> Iterator[None]:
    previous = csv.field_size_limit(limits.MAX_CELL_CHARACTERS)
    try:
        yield
    finally:
        csv.field_size_limit(previous)
