"""The way from raw data to a network's inputs: a few steps on the host, and the rest in JAX."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import singledispatch
from typing import Any, NamedTuple

import jax
from jax import export

from adareg.domains import Domain
from adareg.errors import InputError

Arrays = dict[str, Any]


class Step(NamedTuple):
    """What cannot be traced, such as looking strings up. serve.py has a function of its name."""

    name: str
    makes: dict[str, tuple[str, str]]  # Each input's dtype, and its shape as `jax.export` reads it.
    description: str
    settings: dict[str, Any]
    constraints: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        own = {"step": self.name, "makes": list(self.makes), "description": self.description}
        return own | self.settings


@dataclass(frozen=True)
class Feed:
    steps: list[Step]
    prepare: Callable[[Arrays, Arrays], Any]  # From the weights and the inputs, to a batch.
    select: Callable[[jax.Array, Arrays], jax.Array] = lambda outputs, inputs: outputs
    files: dict[str, Any] = field(default_factory=dict)

    def shapes(self) -> dict[str, jax.ShapeDtypeStruct]:
        scope = export.SymbolicScope([each for step in self.steps for each in step.constraints])
        return {
            name: jax.ShapeDtypeStruct(export.symbolic_shape(shape, scope=scope), dtype)
            for step in self.steps
            for name, (dtype, shape) in step.makes.items()
        }


@singledispatch
def feed_of(domain: Domain, layout: Mapping[str, Any]) -> Feed:
    raise InputError(f"A model of {domain.content} cannot be exported. Use `adareg predict`.")


def batch_of(*sides: int | str) -> str:
    return ", ".join(map(str, ("batch", *sides)))
