"""From what `--method` names to the rounds of a search, and from a round to its candidates."""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import fields
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from adareg.config import Config, MethodOptions
from adareg.errors import InputError
from adareg.methods import METHODS, Context, Method
from adareg.methods.consistency import Consistency
from adareg.tasks import Task

GRIDS, CONSTANTS = ("gamma", "b", "mu"), ("sigma", "solver")  # Settings that fill methods' fields.
FLOODING = ("flood", "iflood", "adaflood")


class Round(NamedTuple):
    """Its candidates train together. Each alternative is one method, or several joined."""

    name: str
    alternatives: list[tuple[Method, ...]]
    extends_best: bool = False  # Joins the best candidate of the first round, or plain training.
    competes: bool = True  # Otherwise it is only a yardstick.

    @property
    def methods(self) -> list[Method]:
        return [method for joined in self.alternatives for method in joined]

    @property
    def is_plain(self) -> bool:
        return self.alternatives is PLAIN.alternatives


class Candidate(NamedTuple):
    """Prepared methods, with the settings that they were prepared for."""

    names: tuple[str, ...] = ()
    settings: Mapping[str, Any] = {}
    methods: tuple[Method, ...] = ()

    @property
    def name(self) -> str:
        return "+".join(name for name in self.names if name != PLAIN.name) or PLAIN.name

    @property
    def label(self) -> str:
        """Its name with its settings, which tells it from the others of a search."""
        return " ".join([self.name, *(f"{name}={value}" for name, value in self.settings.items())])

    def joined(self, other: "Candidate") -> "Candidate":
        for name in self.settings.keys() & other.settings.keys():
            raise InputError(
                f"{self.name} and {other.name} both have a setting {name}. Rename yours."
            )
        settings = {**self.settings, **other.settings}
        return Candidate(self.names + other.names, settings, self.methods + other.methods)


PLAIN = Round("plain", [(METHODS["plain"](),)])


def check_method(config: Config) -> None:
    """Refuses what is wrong whatever the data, so that no file need be read first."""
    if config.methods.method not in ("auto", "all"):
        _named_rounds(config.methods.method, config)


def plan_rounds(task: type[Task], config: Config) -> list[Round]:
    options = config.methods
    if options.b and min(options.b) < task.lowest_loss:
        raise InputError(f"--b cannot be {min(options.b)}. Give numbers from {task.lowest_loss:g}.")
    wanted = task.default_method if options.method == "auto" else options.method
    if wanted == "all":
        return _every_method(task, options)
    rounds = _named_rounds(wanted, config)
    for name in {each.name for each in rounds[-1].methods} & set(task.unsuited_methods):
        raise InputError(f"The method {name} is not for {task.name}. Give auto or adaflood.")
    return rounds


def unused_settings(rounds: Sequence[Round], options: MethodOptions) -> list[str]:
    used = {name for each in rounds for method in each.methods for name in _field_names(method)}
    return [each.name for each in options.changed() if each.name in {*GRIDS, *CONSTANTS} - used]


def candidates(
    current: Round, context: Context, options: MethodOptions, best: Candidate
) -> Iterator[Candidate]:
    """Every point of each alternative's grid."""
    for joined in current.alternatives:
        for parts in itertools.product(*(_points(each, context, options) for each in joined)):
            yield reduce(Candidate.joined, parts, best if current.extends_best else Candidate())


def _points(method: Method, context: Context, options: MethodOptions) -> Iterator[Candidate]:
    grid = dict(method.grid(context))
    grid |= {k: v for k in GRIDS if k in _field_names(method) and (v := getattr(options, k))}
    for name, values in grid.items():
        if not isinstance(values, Collection) or not len(values):
            raise InputError(f"The grid of {method.name} needs a list of values for {name}.")
    for point in itertools.product(*grid.values()):
        settings = dict(zip(grid, point, strict=True))
        shown = {name: _as_json(value) for name, value in settings.items()}
        yield Candidate((method.name,), shown, (method.prepare(context, **settings),))


def _every_method(task: type[Task], options: MethodOptions) -> list[Round]:
    """One axis at a time: the product of the grids would cost several times as much."""
    left_out = ("plain", *FLOODING, *task.unsuited_methods, *task.redundant_methods)
    kinds = (kind for name, kind in METHODS.items() if name not in left_out)
    others = [_configured(kind(), options) for kind in kinds]
    return [
        PLAIN,
        Round("flooding", [(METHODS[name](),) for name in FLOODING]),
        *(Round(each.name, [(each,)], True) for each in others if each.needs_dropout),
        *(Round(each.name, [(each,)]) for each in others if not each.needs_dropout),
    ]


def _named_rounds(wanted: Any, config: Config) -> list[Round]:
    options, rounds = config.methods, [PLAIN]
    if wanted != "plain":
        joined = tuple(_configured(each, options) for each in _parsed(wanted))
        named = Round("+".join(each.name for each in joined), [joined])
        rounds = [PLAIN._replace(competes=False), named] if options.baseline else [named]
    for name in sorted(set(unused_settings(rounds, options)) & set(GRIDS)):
        raise InputError(f"The method {rounds[-1].name} has no {name}. Leave out --{name}.")
    for method in rounds[-1].methods:
        if method.needs_plain and not (options.baseline or options.b):
            raise InputError(
                "The grid of b comes from plain training. With --no-baseline, give --b."
            )
        if method.needs_dropout and config.model.dropout == 0:
            raise InputError(f"{method.name} needs dropout, but its rate is 0. Raise --dropout.")
    return rounds


def _parsed(wanted: Any) -> list[Method]:
    """A rule for the labels sets the targets, so it comes first, and the user's own after it."""
    parts = wanted.split("+") if isinstance(wanted, str) else wanted
    parts = parts if isinstance(parts, list | tuple) else [parts]
    consistency = [name for name, kind in METHODS.items() if issubclass(kind, Consistency)]
    for_labels = [name for name in METHODS if name not in (PLAIN.name, *consistency)]
    first, last = (
        [METHODS[p]() for p in parts if p in names] for names in (for_labels, consistency)
    )
    own = [part for part in parts if isinstance(part, Method)]
    if any(method.name == PLAIN.name for method in own):
        raise InputError("The name plain is that of the baseline. Give your method another.")
    if not parts or len(first[:1] + own + last[:1]) < len(parts):
        raise InputError(
            f"There is no method {wanted!r}. Give auto, all, plain, a rule for the labels "
            f"({', '.join(for_labels)}), a consistency rule ({', '.join(consistency)}), or one of "
            "each, as in adaflood+wordreg. In Python, an instance of your own Method serves too."
        )
    return first + own + last


def _configured(method: Method, options: MethodOptions) -> Method:
    given = {each.name for each in options.changed()} & set(CONSTANTS) & _field_names(method)
    return method.replace(**{name: getattr(options, name) for name in given})


def _field_names(method: Method) -> set[str]:
    return {each.name for each in fields(method)}


def _as_json(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, int | float | str) else getattr(value, "__name__", str(value))
