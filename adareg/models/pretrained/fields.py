"""Reads the fields of a checkpoint's JSON files, and refuses values that we cannot honour."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adareg.errors import InputError
from adareg.models.pretrained.hub import read_json


@dataclass(frozen=True)
class Fields:
    """A JSON object whose values are checked as they are read."""

    path: Path
    values: dict[str, Any]

    @classmethod
    def of(cls, path: Path) -> "Fields":
        return cls(path, read_json(path))

    def get(self, name: str, wanted: str, valid: Callable[[Any], bool], default: Any = None) -> Any:
        value = default if self.values.get(name) is None else self.values[name]
        if not valid(value):
            found = "missing" if value is None else repr(value)
            raise InputError(
                f"{self.path}: {name} is {found}, and must be {wanted}. "
                "Restore the file if it was edited, or choose another model."
            )
        return value

    def count(self, name: str, default: int | None = None) -> int:
        return self.get(name, "a positive whole number", _is_count, default)

    def counts(self, name: str, length: int | None = None) -> tuple[int, ...]:
        def valid(values: Any) -> bool:
            return _is_list(values, _is_count) and length in (None, len(values))

        return tuple(self.get(name, f"a list of {length or 'some'} positive whole numbers", valid))

    def share(self, name: str, default: float) -> float:
        return self.get(name, "from 0 to below 1", lambda x: _is_number(x) and 0 <= x < 1, default)

    def ratio(self, name: str, default: float) -> float:
        return self.get(name, "a positive number", lambda x: _is_number(x) and x > 0, default)

    def side(self, name: str, default: int) -> int:
        """Of an image, which processors write as a number or as an object."""
        if not isinstance(self.values.get(name), dict):
            return self.count(name, default)
        size = self.section(name)
        return size.count("height" if "height" in size.values else "shortest_edge")

    def per_channel(self, name: str, default: tuple[float, ...]) -> tuple[float, ...]:
        def valid(values: Any) -> bool:
            return _is_list(values, _is_number) and len(values) in (1, 3)

        return tuple(self.get(name, "a list of 1 or 3 numbers", valid, default))

    def choice(self, name: str, *allowed: Any) -> Any:
        """A missing field counts as the first of the allowed values."""
        wanted = " or ".join(map(repr, allowed))
        return self.get(name, wanted, lambda value: value in allowed, allowed[0])

    def section(self, name: str) -> "Fields":
        return Fields(self.path, self.get(name, "an object", lambda x: isinstance(x, dict), {}))


def _is_count(value: Any) -> bool:
    return type(value) is int and value > 0


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def _is_list(values: Any, valid: Callable[[Any], bool]) -> bool:
    return isinstance(values, list | tuple) and len(values) > 0 and all(map(valid, values))
