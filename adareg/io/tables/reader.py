"""Reads a table from a file of any supported format, or from a folder of its parts."""

import re
from functools import partial
from pathlib import Path

from adareg.config import ReadOptions, check_choice
from adareg.config.reading import DETECT, TABLE_FORMATS
from adareg.io.tables import arff
from adareg.io.tables.charset import decode
from adareg.io.tables.delimited import read_delimited
from adareg.io.tables.grid import Grid
from adareg.io.tables.json_lines import read_json_lines
from adareg.io.tables.parquet import read_parquet
from adareg.io.tables.parts import read_parts, table_parts
from adareg.io.tables.table import Table
from adareg.io.tables.unpacking import TableFile, binary_format, unpack
from adareg.io.tables.workbook import read_workbook


def read_table(path: str | Path, options: ReadOptions = DETECT) -> Table:
    """Detects whatever `options` leaves open, and raises `InputError` where it cannot."""
    place = Path(path)
    inside = place.rglob("*") if place.is_dir() else ()
    if parts := table_parts(
        each.relative_to(place).as_posix() for each in inside if each.is_file()
    ):
        grid = read_parts(place, parts, partial(read_grid, options=options))
    else:
        grid = read_grid(unpack(place), str(path), options)
    return Table(str(path), grid, options)


def read_grid(file: TableFile, name: str, options: ReadOptions) -> Grid:
    check_choice("The format of a table", options.format, TABLE_FORMATS)
    file_format = options.format or binary_format(file, name)
    if file_format == "parquet":
        grid = read_parquet(file.content, name)
    elif file_format == "xlsx":
        grid = read_workbook(file.content, name, options)
    else:
        grid = read_text(file, name, options)
    grid.check_cell_lengths(name)
    grid.layout = {"format": grid.layout["format"], **grid.layout}
    if file.compression:
        grid.layout["compression"] = file.compression
    return grid


def read_text(file: TableFile, name: str, options: ReadOptions) -> Grid:
    text, encoding = decode(file.content, options.encoding, name)
    if fenced := re.match(r"\s*```\w*(?=[\r\n])", text):
        text = text[fenced.end() :].rstrip().removesuffix("```")
    is_arff = file.suffix == ".arff" or arff.START.match(text)
    is_json = file.suffix in (".jsonl", ".ndjson", ".json") or re.match(r'\s*\[?\s*\{\s*"', text)
    if options.format == "arff" or (options.format is None and is_arff):
        grid = arff.read_arff(text, name)
    elif options.format == "jsonl" or (options.format is None and is_json):
        grid = read_json_lines(text, name, options, file.suffix in (".jsonl", ".ndjson"))
    else:
        has_tabs = options.format == "tsv" or file.suffix in (".tsv", ".tab")
        grid = read_delimited(text, name, options, "\t" if has_tabs else ",")
    grid.layout["encoding"] = encoding
    if options.encoding is None and not encoding.startswith("utf"):
        grid.notes.append(
            f"The file was read as {encoding}, which is a guess. "
            "If letters look wrong, give --encoding, such as utf-8 or cp1252."
        )
    return grid
