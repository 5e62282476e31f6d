"""Finds the rows in a JSON document, in each of the shapes that pandas and web services write."""

from collections.abc import Iterator
from typing import Any

from adareg.errors import shown


def rows_in(document: Any) -> tuple[list[Any], list[str]] | None:
    """The rows, as objects or as lists under a list of names, and notes. None for a single row."""
    if isinstance(document, list):
        return document, []
    if not isinstance(document, dict) or not document:
        return None
    if are_all(document.get("data"), list) and are_all(document.get("columns"), str | int):
        return [document["columns"], *document["data"]], []
    parts = list(document.values())
    if are_all(parts, dict) and all(part.keys() == parts[0].keys() for part in parts):
        if are_rows(document):
            return parts, []
        if len(parts) > 1 or are_numbered(parts[0]):
            return [{name: document[name][row] for name in document} for row in parts[0]], []
    if len(parts) > 1 and are_all(parts, list) and len({len(part) for part in parts}) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)], []
    # The last of the longest, since a description of the columns comes before the rows.
    found = sorted(lists_of_objects(document), key=lambda each: (each[0] == "data", len(each[1])))
    return (found[-1][1], [f"Read the rows under {shown(found[-1][0])}."]) if found else None


def are_all(values: Any, kind: Any) -> bool:
    return isinstance(values, list) and bool(values) and all(isinstance(x, kind) for x in values)


def are_numbered(named: dict[str, Any]) -> bool:
    return all(map(str.isdecimal, named))


def are_rows(document: dict[str, dict[str, Any]]) -> bool:
    """Whether an object of objects has a row under each key, and not a column."""
    first = next(iter(document.values()))
    if are_numbered(document) != are_numbered(first):
        return are_numbered(document)
    for part in document.values():  # A column has one type.
        if len({isinstance(value, str) for value in part.values() if value is not None}) > 1:
            return True
    has_one_type = len({isinstance(next(iter(x.values()), 0), str) for x in document.values()}) == 1
    return has_one_type and len(document) > len(first)


def lists_of_objects(named: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    for key, value in named.items():
        if isinstance(value, dict):
            yield from lists_of_objects(value, f"{prefix}{key}.")
        elif are_all(value, dict):
            yield prefix + key, value
