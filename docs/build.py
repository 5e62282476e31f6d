"""Writes the pages that derive from the settings, the docstrings and the tests: `make docs`."""

import inspect
import sys
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import Any, get_origin

import griffe

import adareg
from adareg.config import GROUPS
from adareg.config.declaring import Group
from adareg.config.groups import ClusterOptions
from adareg.dropout import WordReg, WordRegState
from adareg.noise import Annotators, NoiseEstimate
from adareg.review import Progress

SETTINGS = """# Settings

<!-- `make docs` writes this page from adareg/config. -->

Each setting is a flag of `adareg fit` and a keyword of `adareg.fit`, where `--batch-size 64` is
`batch_size=64`. `audit` takes all but the methods' settings, and `predict` and `inspect` take those
for reading. To give several values, repeat the flag or pass a list. A setting without a default
here is chosen to suit the data and the [model](models.md).

A setting that cannot have any effect on a run is refused, or draws a warning that names it.
"""
API = """# Python API

<!-- `make docs` writes this page from the docstrings. -->

These names are public, and programs that use them keep working in later releases. Everything else
may change.
"""
TRANSFORMATIONS = """# Under JAX's transformations

<!-- `make docs` writes this page from tests/transformations. -->

Each cell of these tables is a test. "Right" means that the value, the gradient in the weights and
any masks equal those of the same loss in plain `jax.numpy`, within rounding. "Refuses" means an
`InputError` that names the cause and the fix.

The first column of results covers every loss, both kinds of levels, `masked_mean` and `LevelTable`.
The last four are `wordreg` with each solver, and like `run_with_masks` they include
`dropout_sites`. The searches have no gradient: the masks are compared with brute force, and the
noise estimate with a call outside any transformation. `cross_fit`, `HeldOut`, `fit` and `audit`
run on the host, so call them outside your step.

Where a batch is split by `pmap`, `shard_map` or `vmap`, give `wordreg` the `axis_name`. Without
it, each device of a `pmap` searches for its own masks. `flood` reflects the mean of the losses
that it is given, which on a shard is that shard's.
"""
CHAPTERS: dict[str, list[Any]] = {
    "The pipeline": ["fit", "audit", "load", "use_cache", "Run", "Method"],
    "Reviewing": ["Review", Progress],
    "Noise": ["estimate_noise", NoiseEstimate, Annotators, "posterior_loss"],
    "Held-out predictions": ["cross_fit", "HeldOut"],
    "Flooding": [
        *("flood", "iflood", "adaflood", "masked_mean"),
        *("classification_levels", "regression_levels", "LevelTable"),
    ],
    "Consistency": [
        *("wordreg", WordReg, WordRegState, "dropout_sites", "run_with_masks"),
        *("maskable_dropout", "worst_case_mask", "kl_consistency", "squared_consistency"),
    ],
    "scikit-learn": ["estimators.AdaRegClassifier", "estimators.AdaRegRegressor"],
    "Errors": ["InputError", "DataWarning"],
}
# Hooks that only the built-in methods use, and one that Flax adds.
INTERNAL = {"Method.is_below_level", "Method.calibrating_factor", "Method.replace"}


def settings_page() -> str:
    parts = [SETTINGS]
    groups: list[type[Group]] = [*GROUPS, ClusterOptions]
    for group in groups:
        lines = [f"## {group.title}\n", "| Flag | Keyword | Meaning |", "| --- | --- | --- |"]
        for each in group.settings():
            flag = each.spelling
            if each.value_type is bool and not each.flag:
                flag += f"/--no-{flag[2:]}"
            keyword = "" if group is ClusterOptions else f"`{each.name}`"
            several = " It takes several values." * (get_origin(each.value_type) is tuple)
            lines.append(
                f"| {f'`{flag}`' * each.has_flag} | {keyword} | {each.description}{several} |"
            )
        parts.append("\n".join(lines) + "\n")
    return "\n".join(parts)


def api_page() -> str:
    parts = [API.strip()]
    for title, entries in CHAPTERS.items():
        parts.append(f"## {title}")
        for entry in entries:
            is_named = isinstance(entry, str)  # The others are only ever returned.
            parts += (
                _entry(entry, attrgetter(entry)(adareg))
                if is_named
                else _entry(entry.__name__, entry)
            )
    return "\n\n".join(parts) + "\n"


def _entry(name: str, value: Any, level: str = "###") -> Iterator[str]:
    yield f"{level} `{name}`"
    if inspect.isroutine(value) and not isinstance(value, cached_property):
        yield f"`{name}{_signature(value)}`"
    yield from _sections(inspect.getdoc(value) or "")
    for member in vars(value) if inspect.isclass(value) else ():
        own = getattr(value, member)
        is_code = inspect.isroutine(own) or isinstance(own, property)
        is_code &= not member.endswith("_request")  # scikit-learn adds and documents these.
        if is_code and own.__doc__ and member[0] != "_" and f"{name}.{member}" not in INTERNAL:
            yield from _entry(f"{name}.{member}", own, "####")


def _signature(function: Any) -> str:
    """Without annotations, which the text explains better, or defaults that print an address."""
    parameters = [
        each.replace(annotation=each.empty, default=each.default if _is_plain(each) else ...)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    return str(inspect.Signature(parameters)).replace("Ellipsis", "...")


def _is_plain(parameter: inspect.Parameter) -> bool:
    return " at 0x" not in repr(parameter.default)


def _sections(docstring: str) -> Iterator[str]:
    for section in griffe.Docstring(docstring).parse("google", warnings=False):
        kind, value = section.kind.value, section.value
        if kind == "text":
            yield value
        elif kind in ("parameters", "attributes"):
            yield "\n".join(f"- `{each.name}`: {_line(each.description)}" for each in value)
        elif kind == "returns":
            yield "**Returns:** " + _line(" ".join(each.description for each in value))
        elif ">>>" in value.description:
            yield f"```pycon\n{value.description}\n```"
        else:
            yield f"{section.title}:\n\n{value.description}"


def _line(text: str) -> str:
    return " ".join(text.split())


def transformations_page() -> str:
    return TRANSFORMATIONS + import_module("tests.transformations.matrix").as_markdown() + "\n"


PAGES = {
    "settings.md": settings_page,
    "api.md": api_page,
    "transformations.md": transformations_page,
}

if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parents[1]))  # For the tests.
    for file, page in PAGES.items():
        Path(__file__).with_name(file).write_text(page(), encoding="utf-8")
