"""Reads a folder whose files are the parts of one table, as Spark, Dask and Arrow write them."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import groupby
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import pandas as pd

from adareg.errors import InputError, counted, listed
from adareg.io.limits import check_bytes
from adareg.io.tables.grid import Grid
from adareg.io.tables.parquet import has_rows, is_parquet
from adareg.io.tables.strings import TEXT
from adareg.io.tables.unpacking import TableFile, unpack

BOOKKEEPING = re.compile(r"(?i)(^|/)([._]|readme|licen[cs]e)")
PART = re.compile(r"(?i)([^/=]+=[^/]*/)*(part[-._][^/]*|[^/]*\.(parquet|parq|pq))")
SPLIT = re.compile(r"(?i)train|test|val|dev")
NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def table_parts(names: Iterable[str]) -> list[str]:
    """In the order of their numbers. There are none if the folder holds anything else."""
    names = list(names)
    parts = [name for name in names if not BOOKKEEPING.search(name)]
    splits = {tuple(SPLIT.findall(PurePosixPath(name).name)) for name in parts}
    # Delta Lake and Hudi keep the files of earlier versions too.
    has_versions = any(name.startswith(("_delta_log/", ".hoodie/")) for name in names)
    if has_versions or len(splits) > 1 or not all(map(PART.fullmatch, parts)):
        return []
    return sorted(parts, key=lambda name: re.sub(r"\d+", lambda run: run[0].zfill(20), name))


def read_parts(folder: Path, names: list[str], read: Callable[[TableFile, str], Grid]) -> Grid:
    grids, frames, size = [], [], 0
    for inner, group in groupby(names, key=lambda name: PurePosixPath(name).parent):
        files = {}
        for name in group:
            files[str(folder / name)] = file = unpack(folder / name)
            check_bytes(size := size + len(file.content), str(folder))
        for name, file in with_rows(files).items():
            grids.append(grid := read(file, name))
            keys = dict(unquote(each).partition("=")[::2] for each in inner.parts)
            frame = pd.DataFrame(grid.cells)
            for key, value in keys.items():
                frame[key] = pd.Series(value.replace(NO_VALUE, ""), frame.index, TEXT)
            frames.append(frame)
            if others := sorted({*frame} ^ {*frames[0]}) * (grid.layout["format"] != "jsonl"):
                raise InputError(
                    f"{name} has other columns than the part before it: {listed(others)}. "
                    "Keep only one table's files in the folder, or name one file."
                )
    if not grids:
        raise InputError(f"{folder} has no rows. Export the table again.")
    whole = pd.concat(frames, ignore_index=True)
    notes = [f"Read {counted(len(names), 'file')} as the parts of one table.", *grids[0].notes]
    cells, places = {str(name): column for name, column in whole.items()}, range(1, len(whole) + 1)
    return replace(grids[0], cells=cells, places=places, place_word="row", notes=notes)


def with_rows(files: dict[str, TableFile]) -> dict[str, TableFile]:
    """Text is joined, so that its layout is detected once. A repeated header is then skipped."""
    name, first = next(iter(files.items()))
    if is_parquet(first.content):
        return {name: file for name, file in files.items() if has_rows(file.content, name)}
    texts = [file.content.rstrip(b"\r\n") for file in files.values()]
    joined = replace(first, content=b"\n".join(filter(None, texts)))
    return {str(Path(name).parent): joined} if joined.content else {}
