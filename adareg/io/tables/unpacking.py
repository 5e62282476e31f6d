"""The bytes of a table's file, decompressed, and the format that they are in."""

import io
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from adareg.errors import InputError, listed
from adareg.io import archives
from adareg.io.limits import check_bytes
from adareg.io.tables.parquet import is_parquet

NO_TABLE = re.compile(r"(?i)(^|/)(__MACOSX/|\.[^/]*$|readme|licen[cs]e)")
OTHER_FILES = {
    rb"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password",
    rb"%PDF-": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff": "a picture",
    rb"SQLite format 3": "an SQLite database",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x80[\x02-\x05]": "a pickle",
    rb"ARROW1": "an Arrow file",
    rb"(?s).{257}ustar[\0 ]": "a tar archive",
    rb"(?i)\s*<(!doctype|html|\?xml)": "a web page or XML document",
    rb"version https://git-lfs": "a Git LFS pointer, not the data itself",
}


@dataclass(frozen=True)
class TableFile:
    content: bytes
    suffix: str  # Of the innermost file, in lower case.
    compression: str | None


def unpack(path: Path) -> TableFile:
    name = str(path)
    with archives.reading(name):
        check_bytes(path.stat().st_size, name)
        with path.open("rb") as file:  # Whole and once, since it may be a pipe.
            content = archives.read_within_limit(file, name)
        if content.startswith(archives.ZIP_MAGIC):
            return unzip(content, name)
        if compression := archives.compression_of(content):
            content = archives.read_within_limit(archives.decompressed(io.BytesIO(content)), name)
            return TableFile(content, Path(path.stem).suffix.lower(), compression)
    return TableFile(content, path.suffix.lower(), None)


def unzip(content: bytes, name: str) -> TableFile:
    names = archives.open_zip(io.BytesIO(content), name).namelist()
    if "[Content_Types].xml" in names:
        return TableFile(content, ".xlsx", None)
    if "mimetype" in names:
        raise InputError(f"{name} is an OpenDocument file. Save it as CSV or xlsx.")
    members = archives.read_zip(io.BytesIO(content), name)
    tables = [member for member in members if not NO_TABLE.search(member)]
    if len(tables) != 1:
        raise InputError(
            f"{name} holds {listed(tables) or 'no table'}. "
            "Unpack it and name the one table to read."
        )
    return TableFile(members[tables[0]], PurePosixPath(tables[0]).suffix.lower(), "zip")


def binary_format(file: TableFile, name: str) -> str | None:
    """The format by content, since extensions lie. None is some kind of text."""
    if file.content.startswith(archives.ZIP_MAGIC):
        return "xlsx"
    if is_parquet(file.content):
        return "parquet"
    for magic, description in OTHER_FILES.items():
        if re.match(magic, file.content):
            raise InputError(f"{name} is {description}. Save the table as CSV, xlsx or Parquet.")
    return None
