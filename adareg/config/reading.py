"""What the user can say about a file, where detection is not enough."""

import codecs
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from adareg.config.declaring import Group, OneOf, check_choice, setting, whole
from adareg.errors import InputError

KINDS = ("number", "category", "text", "date", "vector", "id")
TABLE_FORMATS = ("csv", "tsv", "parquet", "xlsx", "jsonl", "arff")
FORMATS = (
    *TABLE_FORMATS,
    *("arrays", "images", "idx", "cifar", "svhn", "tu", "dgcnn", "glue", "conll"),
    *("rmtpp", "easytpp", "ifl-tpp", "tritpp", "meta-tpp", "datasets"),
)
DATE_ORDERS = ("dmy", "mdy", "ymd")
CHARACTER_NAMES = {
    "tab": "\t",
    "\\t": "\t",
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
    "space": " ",
    "point": ".",
}


def _encoding(flag: str, name: str) -> str:
    try:
        "".encode(codecs.lookup(name).name)
    except LookupError:
        raise InputError(f"{flag} {name!r} is unknown. Try utf-8, utf-16 or cp1252.") from None
    return name


def _separator(flag: str, name: str) -> str:
    character = CHARACTER_NAMES.get(name, name)
    if len(character) != 1 or character in '"\r\n':
        raise InputError(f"{flag} cannot be {name!r}. Give one character, or 'tab'.")
    return character


def _decimal(flag: str, name: str) -> str:
    return OneOf(".", ",")(flag, CHARACTER_NAMES.get(name, name))


def _kinds(flag: str, given: Any) -> dict[str, str]:
    if not isinstance(given, Mapping):
        if malformed := [pair for pair in given if "=" not in pair]:
            raise InputError(f"{flag} cannot be {malformed[0]!r}. Write it as COLUMN=KIND.")
        given = dict(pair.rsplit("=", 1) for pair in given)
    for kind in given.values():
        check_choice(flag, kind, KINDS)
    return dict(given)


def _pixel_range(flag: str, given: Any) -> str:
    if isinstance(given, str) and given == "full":
        return given
    try:
        low, high = map(float, given.split(",") if isinstance(given, str) else given)
    except (TypeError, ValueError):
        low = high = math.nan
    if not -math.inf < low < high < math.inf:
        raise InputError(f"{flag} cannot be {given!r}. Give LOW,HIGH, such as 0,4095, or full.")
    return f"{low},{high}"


def _path(flag: str, path: Any) -> str:
    return os.fspath(path)  # Settings are stored as JSON.


def _truth(flag: str, value: Any) -> bool:
    if value not in (True, False):
        raise InputError(f"{flag[2:]} cannot be {value!r}. Give True, False or None.")
    return value


@dataclass(frozen=True)
class ReadOptions(Group):
    title = "Reading the file (detected unless given)"

    format: str | None = setting(None, "The file's format.", OneOf(*FORMATS))
    encoding: str | None = setting(None, "The text's encoding, such as utf-8 or cp1252.", _encoding)
    separator: str | None = setting(None, "The character between cells, or tab.", _separator)
    header: bool | None = setting(None, "Whether the first row names the columns.")
    skip_rows: int | None = setting(None, "The number of lines above the table.", whole(0))
    decimal: str | None = setting(None, "The decimal mark: point or comma.", _decimal)
    date_order: str | None = setting(None, "The order of a date's parts.", OneOf(*DATE_ORDERS))
    quoting: bool | None = setting(None, "Whether quotes enclose cells.")
    sheet: str | int | None = setting(None, "A workbook's sheet, by name or counted from 1.")
    missing: tuple[str, ...] | None = setting(None, "A cell that means no value.")
    kinds: Mapping[str, str] | None = setting(
        None,
        "COLUMN=KIND, with the kind number, category, text, date, vector or id.",
        _kinds,
        flag="--kind",
    )
    image_size: int | None = setting(None, "The side, in pixels, to scale images to.", whole(1))
    pixel_range: str | None = setting(
        None, "The values of black and white, as LOW,HIGH, or full for the type's.", _pixel_range
    )
    labels: str | None = setting(
        None, "Labels for an .npz file or CIFAR: a table, an .npy file or a CIFAR-N file.", _path
    )
    data_dir: str | None = setting(
        None, "Where named data sets are, if not in $ADAREG_DATA.", _path
    )
    stream: bool | None = setting(
        None, "Whether to read images as they are needed. Large sets are by default.", _truth
    )
    workers: int | None = setting(
        None, "Threads that read and decode. By default, one for each core, up to 16.", whole(0)
    )


DETECT = ReadOptions()
