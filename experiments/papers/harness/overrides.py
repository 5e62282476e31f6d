"""Applies `--set name=value` to an experiment's design."""

import ast
import difflib
from collections.abc import Sequence
from dataclasses import fields, replace
from types import UnionType
from typing import Any, Literal, get_args, get_origin

from adareg.errors import InputError
from experiments.papers.harness.design import Design, Method, Setup, Training
from experiments.papers.harness.optimisers import Optimiser
from experiments.papers.harness.problems import DataSet

# For each part of a set-up, its class and the fields that a command line can give.
PARTS: dict[str, tuple[Any, Sequence[str]]] = {
    "setup": (Setup, ("seeds", "noises", "watched")),
    "data": (DataSet, ("rows", "validation_share")),
    "training": (Training, [each.name for each in fields(Training) if each.name != "optimiser"]),
    "optimiser": (Optimiser, [each.name for each in fields(Optimiser)]),
    "method": (Method, [each.name for each in fields(Method)][2:]),
}
HOMES = {name: part for part, (_, names) in PARTS.items() for name in names}
ALIASES = {"learning_rate": "rate"}
# A method takes a setting if it has the grid that goes with it.
GRIDS = dict.fromkeys(("sigma", "solver"), "mu") | {"event_levels": "gamma"}
GRIDS |= dict.fromkeys(("folds", "retrain"), "gamma")


def overridden(design: Design, assignments: Sequence[str]) -> Design:
    setups = design.setups
    for assignment in assignments:
        name, value = _parsed(assignment)
        methods = (method for setup in setups for method in setup.methods)
        if HOMES[name] == "method" and not any(_takes(method, name) for method in methods):
            raise InputError(
                f"No method of this experiment has {name}. Leave out --set {assignment}."
            )
        setups = tuple(_changed(setup, name, value) for setup in setups)
    note = f"These runs differ from the design: {', '.join(assignments)}."
    return Design(setups, (note, *design.notes)) if assignments else design


def _parsed(assignment: str) -> tuple[str, Any]:
    name, equals, text = (each.strip() for each in assignment.partition("="))
    if not equals:
        raise InputError(f"--set cannot be {assignment!r}. Give NAME=VALUE, as in epochs=20.")
    name = name.rpartition(".")[2].replace("-", "_")
    name = ALIASES.get(name, name)
    if name not in HOMES:
        close = difflib.get_close_matches(name, [*HOMES, *ALIASES], 1)
        advice = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(HOMES)}."
        raise InputError(f"An experiment has no setting {name}. {advice}")
    kind = PARTS[HOMES[name]][0].__annotations__[name]
    try:
        return name, _converted(text, kind)
    except (ValueError, SyntaxError):
        wanted = kind.__name__ if isinstance(kind, type) else str(kind).removeprefix("typing.")
        raise InputError(f"--set {name} cannot be {text!r}. Give {wanted}.") from None


def _converted(text: str, kind: Any) -> Any:
    if isinstance(kind, UnionType):
        return None if text.lower() == "none" else _converted(text, get_args(kind)[0])
    if get_origin(kind) is tuple:
        items = [each.strip() for each in text.strip("()[]").split(",")]
        return tuple(_converted(each, get_args(kind)[0]) for each in items if each)
    if get_origin(kind) is Literal and text not in get_args(kind):
        raise ValueError(text)
    if kind in (int, float):
        return kind(text)
    return ast.literal_eval(text) if text[:1] in "'\"" else text


def _takes(method: Method, name: str) -> bool:
    trains_only_folds = method.method is None and name in ("folds", "retrain")
    return trains_only_folds or bool(getattr(method, GRIDS.get(name, name)))


def _changed(setup: Setup, name: str, value: Any) -> Setup:
    part, change = HOMES[name], {name: value}
    if part == "method":
        methods = (replace(m, **change) if _takes(m, name) else m for m in setup.methods)
        return replace(setup, methods=tuple(methods))
    if part == "optimiser":
        part, change = "training", {"optimiser": replace(setup.training.optimiser, **change)}
    if part != "setup":
        change = {part: replace(getattr(setup, part), **change)}
    return replace(setup, **change)
