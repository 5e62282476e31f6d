"""Reads a sheet of an xlsx workbook."""

import io
import warnings
from collections.abc import Container, Iterator
from itertools import islice
from typing import Any

from adareg.config import ReadOptions
from adareg.errors import InputError, listed, shown
from adareg.io import archives
from adareg.io.refusals import refusing
from adareg.io.tables.grid import Grid
from adareg.io.tables.header import Record, extent, filled
from adareg.io.tables.records import build_grid
from adareg.io.tables.sheet_markup import read_markup
from adareg.io.tables.spelling import UNCALCULATED, Speller

# openpyxl has no error type of its own for a damaged file.
DAMAGE = (*archives.DAMAGE, LookupError, SyntaxError, TypeError)
ASKS = b'fullCalcOnLoad="1"'  # To be calculated when it is opened.


def read_workbook(content: bytes, name: str, options: ReadOptions) -> Grid:
    import openpyxl  # Slow to import, and most tables do not need it.

    spell = Speller(options.decimal)
    problem = f"{name} is not a readable xlsx workbook"
    with (
        refusing(problem, "Save it again as xlsx or CSV.", *DAMAGE),
        archives.open_zip(io.BytesIO(content), name) as archive,
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", module="openpyxl")  # About styles, not values.
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        sheet = choose_sheet(book.worksheets, name, options)
        asks = "xl/workbook.xml" in archive.namelist() and ASKS in archive.read("xl/workbook.xml")
        markup = read_markup(archive.read(sheet._worksheet_path), asks)
        rows = markup.spread(records(sheet, spell, markup.uncalculated))
        rows = islice(rows, options.skip_rows, None)
        grid = build_grid(rows, options, name, "row")
    if others := [other.title for other in book.worksheets if other is not sheet]:
        grid.notes.insert(0, f"Read the sheet {shown(sheet.title)}, and not {listed(others)}.")
    grid.stored_fractions = spell.fractions
    grid.layout |= {"format": "xlsx", "sheet": sheet.title}
    return grid


def choose_sheet(sheets: list[Any], name: str, options: ReadOptions) -> Any:
    titles = [sheet.title for sheet in sheets]
    if options.sheet is not None:
        numbers = [str(number + 1) for number in range(len(sheets))]
        for keys in (titles, numbers):
            if str(options.sheet) in keys:
                return sheets[keys.index(str(options.sheet))]
        raise InputError(
            f"{name} has no sheet {shown(options.sheet)}. Give --sheet one of {listed(titles, 30)}."
        )
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
    for least_cells in (2, 1):
        tables = [sheet for sheet in visible if holds_table(sheet, least_cells)]
        if len(tables) > 1:
            found = listed([sheet.title for sheet in tables], 30)
            raise InputError(f"{name} has tables on the sheets {found}. Choose one with --sheet.")
        if tables:
            return tables[0]
    return visible[0]


def holds_table(sheet: Any, least_cells: int) -> bool:
    head = islice(records(sheet, Speller(None)), 50)
    return sum(filled(cells) >= least_cells for _, cells in head) > 1


def records(sheet: Any, spell: Speller, uncalculated: Container[str] = ()) -> Iterator[Record]:
    sheet.reset_dimensions()  # Some writers state a wrong size, which would cut rows off.
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = [
            UNCALCULATED
            if uncalculated and getattr(cell, "coordinate", "") in uncalculated
            else displayed(cell, spell)
            for cell in row
        ]
        yield number, cells[: extent(cells)]


def displayed(cell: Any, spell: Speller) -> str:
    if cell.value is None:
        return ""
    # As in the sheet's CSV export, where 0.12 is written 12%.
    if type(cell.value) in (int, float) and (cell.number_format or "").endswith("0%"):
        return spell(float(f"{cell.value * 100:.15g}")) + "%"
    return spell(cell.value)
