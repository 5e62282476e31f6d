"""Which runs a command means: an experiment, at a size, with any changes, seeds and shard."""

import re
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, Self

from adareg.errors import InputError
from experiments.papers import EXPERIMENTS
from experiments.papers.harness.design import Case, Design
from experiments.papers.harness.overrides import overridden


class Selection(NamedTuple):
    name: str
    size: str
    description: str
    design: Design
    cases: list[Case]
    report: Callable[..., Any] | None  # None gives the usual table.

    @classmethod
    def of(
        cls, name: str, size: str, assignments: Sequence[str] = (), seeds: Sequence[int] = ()
    ) -> Self:
        """`name` is one of ours, or the path of the user's own file."""
        module = _imported(name)
        sizes = getattr(module, "SIZES", None)
        if not isinstance(sizes, dict) or not all(isinstance(d, Design) for d in sizes.values()):
            raise InputError(
                f'{name} needs a dict of designs, as in SIZES = {{"small": Design(...)}}.'
            )
        if size not in sizes:
            raise InputError(f"{name} has no size {size}. Give --size {' or '.join(sizes)}.")
        if min(seeds, default=0) < 0:
            raise InputError(f"--seed cannot be {min(seeds)}. Give a whole number from 0.")
        design = overridden(sizes[size], assignments)
        cases = list(design.cases(list(dict.fromkeys(seeds))))
        if not cases:
            raise InputError(f"{name} has no runs. Give it a set-up, a method and a seed.")
        description = (module.__doc__ or "").strip()
        return cls(
            Path(name).stem, size, description, design, cases, getattr(module, "report", None)
        )

    def shard(self, text: str) -> list[Case]:
        """`I/N` is every Nth run from number I on, so that all jobs get as much of each set-up."""
        match = re.fullmatch(r"(\d+)/(\d+)", text)
        if not match or int(match[1]) >= int(match[2]):
            raise InputError(f"--shard cannot be {text!r}. Give I/N, with I from 0 to N-1.")
        # Runs that take another's choice stay with it, or several jobs would make that search.
        searches = [(id(case.setup), id(case.method), *case.searcher[2:]) for case in self.cases]
        own = set([*dict.fromkeys(searches)][int(match[1]) :: int(match[2])])
        return [case for case, search in zip(self.cases, searches, strict=True) if search in own]


def _imported(name: str) -> ModuleType:
    if name in EXPERIMENTS:
        return import_module(f"experiments.papers.{name}")
    path = Path(name)
    spec = spec_from_file_location(f"own_experiment_{path.stem}", path) if path.is_file() else None
    if spec is None or spec.loader is None:
        raise InputError(
            f"{name} is no Python file, and none of our experiments: {', '.join(EXPERIMENTS)}."
        )
    sys.path.append(str(path.resolve().parent))  # As for a script, it may import its neighbours.
    sys.modules[spec.name] = module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
