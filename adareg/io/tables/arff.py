"""Reads ARFF, the format of Weka and OpenML. SciPy's reader lacks strings and sparse rows."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from adareg.errors import InputError, counted, listed, shown
from adareg.io.limits import check_bytes, check_columns
from adareg.io.tables.grid import Grid
from adareg.io.tables.names import unique_names
from adareg.io.tables.strings import TEXT

START = re.compile(r"(?i)(?:\s|%[^\r\n]*+)*+@relation\s")
QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({QUOTED}|[^\s{{]+)\s*(.*)")
# A quote opens a value only at its start, and a comment starts only between values.
TOKEN = re.compile(rf"""({QUOTED})|([,{{}}])|(%.*)|([^\s,{{}}'"][^\s,{{}}]*)|(\S)""")
PLAIN_ROW = re.compile(r"""[^\s'"{}%]*""")
ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
JAVA_DATE_FIELDS = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d"},
    **{"d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S"},
    **{"SSS": "%f", "a": "%p", "EEEE": "%A", "EEE": "%a", "z": "%Z", "Z": "%z", "XXX": "%z"},
}


@dataclass(frozen=True)
class Attribute:
    name: str
    type: str  # "number", "category", "string" or "date".
    values: tuple[str, ...] = ()
    date_format: str = "ISO8601"

    @property
    def zero(self) -> str | None:
        """What a sparse row leaves out."""
        return "0" if self.type == "number" else next(iter(self.values), None)


class _Malformed(Exception):
    """The cause and the fix, to which the caller adds the place."""


def read_arff(text: str, name: str) -> Grid:
    attributes: list[Attribute] = []
    rows: list[list[str | None]] = []
    places: list[int] = []
    in_data, weighted = False, 0
    for number, line in _lines(text):
        try:
            if in_data:
                line, weights = (
                    re.subn(r",\s*\{[-+.\deE\s]+\}$", "", line) if "{" in line else (line, 0)
                )
                weighted += weights
                rows.append(
                    _sparse(line, attributes) if line[:1] == "{" else _dense(line, attributes)
                )
                places.append(number)
                check_bytes(8 * len(rows) * len(attributes), name)
            elif re.match(r"(?i)@data\b", line) and attributes:
                in_data = True
            elif not line.lower().startswith("@relation"):
                attributes.append(_attribute(line))
                check_columns(len(attributes), name)
        except _Malformed as error:
            raise InputError(f"{name}, line {number}: {error}") from None
    if not rows:
        raise InputError(f"{name} has no rows after a line @data. Export the table again.")

    names, notes = unique_names([attribute.name for attribute in attributes])
    columns = zip(names, attributes, zip(*rows, strict=True), strict=True)
    cells = {column: _column(each, written, name, places) for column, each, written in columns}
    if weighted:
        notes.append(f"Ignored the weights of {counted(weighted, 'row')}.")
    kinds = {n: a.type for n, a in zip(names, attributes, strict=True) if a.type == "category"}
    return Grid(cells, places, "line", {"format": "arff"}, notes, kinds=kinds)


def _lines(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(map(str.strip, io.StringIO(text, newline=None)), 1):
        if line and line[0] != "%":
            yield number, line


def _attribute(line: str) -> Attribute:
    match = ATTRIBUTE.fullmatch(line)
    if match is None or not match[2]:
        raise _Malformed("expected `@attribute NAME TYPE` or, after those, @data. Mend that line.")
    name, declared = _unquoted(match[1]), match[2]
    if declared.startswith("{"):
        values = [_unquoted(" ".join(field)) for field in _fields(declared) if field]
        return Attribute(name, "category", tuple(values))
    word, *rest = (_fields(declared)[0]) or [declared]
    if word.lower() in ("numeric", "real", "integer"):
        return Attribute(name, "number")
    if word.lower() == "date" and rest:
        return Attribute(name, "date", date_format=_date_format(_unquoted(" ".join(rest))))
    if word.lower() in ("date", "string"):
        return Attribute(name, word.lower())
    raise _Malformed(
        f"the type {shown(word)} is not supported. Use numeric, string, date or {{a list}}."
    )


def _date_format(java: str) -> str:
    def translated(match: re.Match[str]) -> str:
        if match[1] is not None:
            return match[1]
        if match[0] not in JAVA_DATE_FIELDS:
            raise _Malformed(f"{shown(match[0])} in a date is not supported. Use yyyy-MM-dd.")
        return JAVA_DATE_FIELDS[match[0]]

    return re.sub(r"'([^']*)'|([A-Za-z])\2*", translated, java.replace("%", "%%"))


def _fields(line: str) -> list[list[str]]:
    """The words between the commas, still quoted."""
    fields: list[list[str]] = [[]]
    for quoted, mark, _, word, stray in TOKEN.findall(line):
        if stray:
            raise _Malformed("a quote opens a value but does not close it. Mend that line.")
        if mark == ",":
            fields.append([])
        elif quoted or word:
            fields[-1].append(quoted or word)
    return fields


def _unquoted(word: str) -> str:
    if not re.fullmatch(QUOTED, word):
        return word
    return re.sub(r"\\(.)", lambda match: ESCAPES.get(match[1], match[1]), word[1:-1])


def _value(word: str) -> str | None:
    if word in ("?", ""):
        return None
    return _unquoted(word) if word[0] in "'\"" else word


def _dense(line: str, attributes: list[Attribute]) -> list[str | None]:
    if PLAIN_ROW.fullmatch(line):
        words = line.split(",")
    else:
        fields = _fields(line)
        # Weka also separates values by white space.
        is_spaced = len(fields) == 1 and len(attributes) > 1
        words = fields[0] if is_spaced else [" ".join(field) for field in fields]
    if len(words) == len(attributes) + 1 and not words[-1]:
        words.pop()
    if len(words) != len(attributes):
        raise _Malformed(
            f"{counted(len(words), 'value')} for {counted(len(attributes), 'attribute')}. "
            "Write ? for a missing value, and quote one that holds a comma."
        )
    return list(map(_value, words))


def _sparse(line: str, attributes: list[Attribute]) -> list[str | None]:
    if "}" not in line:
        raise _Malformed("a sparse row must end with }. Mend that line.")
    row = [attribute.zero for attribute in attributes]
    for index, *words in filter(None, _fields(line)):
        if not (words and re.fullmatch("[0-9]{1,9}", index) and int(index) < len(row)):
            raise _Malformed(
                f"{shown(' '.join([index, *words]))} is not an index from 0 to {len(row) - 1} "
                "and a value. Mend that line."
            )
        row[int(index)] = _value(" ".join(words))
    return row


def _column(
    attribute: Attribute, written: tuple[str | None, ...], name: str, places: list[int]
) -> pd.Series:
    cells = pd.Series(written, dtype=TEXT)
    if attribute.type == "string":
        return cells
    values: pd.Series
    if attribute.type == "category":
        values = cells.where(cells.isin(attribute.values))
        expected = f"one of {listed(attribute.values)}"
    elif attribute.type == "date":
        try:
            values = pd.to_datetime(cells, format=attribute.date_format, errors="coerce", utc=True)
        except (ValueError, re.error):  # A format that repeats or contradicts itself.
            values = cells.where(np.zeros(len(cells), bool))
        expected = f"a date in the format {attribute.date_format}"
    else:
        cells = cells.mask(cells.str.lower() == "nan")
        values, expected = _numbers(cells), "a number"
    if (wrong := (values.isna() & cells.notna()).to_numpy()).any():
        row = int(wrong.argmax())
        raise InputError(
            f"{name}, line {places[row]}, column {shown(attribute.name)}: {shown(cells[row])} is "
            f"not {expected}. Mend it or its @attribute line, or write ? for a missing value."
        )
    return values


def _numbers(cells: pd.Series) -> pd.Series:
    try:
        return cells.astype(float)  # Exact, unlike to_numeric.
    except ValueError:
        return pd.to_numeric(cells, errors="coerce")
