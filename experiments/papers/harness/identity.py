"""Describes an experiment's settings as JSON, so that other settings get another description."""

import hashlib
import inspect
import sysconfig
from dataclasses import fields, is_dataclass
from functools import partial
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import jax
import numpy as np
import pandas as pd

from adareg.files import fingerprint
from adareg.training.placement import as_numbers

LIBRARIES = sysconfig.get_path("stdlib"), sysconfig.get_path("purelib")
PROJECT = ("adareg.", "experiments.")


def described(value: Any, seen: tuple[int, ...] = ()) -> Any:
    """The project's and libraries' code goes by its name, and the user's by a digest too."""
    if value is None or isinstance(value, str | int | float):
        return value
    if id(value) in seen:
        return "itself"
    inner = partial(described, seen=(*seen, id(value)))
    if isinstance(value, list | tuple):
        return list(map(inner, value))
    if isinstance(value, dict):
        return {str(name): inner(each) for name, each in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, pd.DataFrame | pd.Series):
        return fingerprint([pd.util.hash_pandas_object(value).to_numpy().view(np.uint32)])
    if isinstance(value, np.ndarray | np.generic | jax.Array):
        array = np.asarray(as_numbers(value))
        return _digest(array.tolist()) if array.dtype.kind in "OSU" else fingerprint([array])
    if isinstance(value, CodeType):
        return _digest([value.co_code.hex(), value.co_names, inner(value.co_consts)])
    if isinstance(value, partial):
        return inner([value.func, value.args, value.keywords])
    if inspect.ismethod(value):
        return inner([value.__func__, value.__self__])
    if isinstance(value, staticmethod | classmethod) or hasattr(value, "__wrapped__"):
        return inner(value.__wrapped__)
    if isinstance(value, type | ModuleType) or inspect.isroutine(value):
        parts = _parts_of_code(value)
        return f"{value.__name__} {_digest(inner(parts))}" if parts else value.__name__
    if is_dataclass(value):
        own = {each.name: getattr(value, each.name) for each in fields(value)}
        own.pop("parent", None)  # The bookkeeping of a Linen module.
        if "load" in own and _is_projects(getattr(own["load"], "func", own["load"])):
            del own["load"]  # The catalogue's sets are told apart by their names.
        return {"type": inner(type(value))} | inner(own)
    if callable(value) or (hasattr(value, "__dict__") and _is_users(type(value))):
        return {"type": inner(type(value))} | inner(getattr(value, "__dict__", {}))
    return str(value) if isinstance(value, Path | bytes | range | np.dtype) else inner(type(value))


def _parts_of_code(value: Any) -> list[Any]:
    if isinstance(value, type) and _is_users(value):
        members = (vars(each).items() for each in value.__mro__ if _is_users(each))
        return [
            (name, member)
            for each in members
            for name, member in each
            if name in ("__init__", "__call__") or not name.startswith(("__", "_abc", "_pytree"))
        ]
    if not inspect.isfunction(value):
        return []
    used = inspect.getclosurevars(value)
    if not _is_users(value) and value.__name__ != "<lambda>":
        # A library's closure, such as an initialiser, differs by what it holds.
        return sorted(used.nonlocals.items())
    variables = {name: value.__globals__.get(name) for name in _names(value.__code__)}
    defaults = value.__defaults__, value.__kwdefaults__
    return [value.__code__, defaults, sorted({**variables, **used.nonlocals}.items())]


def _names(code: CodeType) -> set[str]:
    nested = (each for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*map(_names, nested))


def _is_projects(code: Any) -> bool:
    return str(getattr(code, "__module__", "")).startswith(PROJECT)


def _is_users(code: Any) -> bool:
    try:
        file = inspect.getfile(code)
    except TypeError:  # Built in.
        return False
    except OSError:  # Typed in at a prompt.
        return True
    return not _is_projects(code) and not file.startswith((*LIBRARIES, "<frozen"))


def _digest(value: Any) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
