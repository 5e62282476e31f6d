"""Walks traces, in the forms that all supported releases of JAX give them."""

from collections.abc import Iterator
from typing import Any

import jax
from jax.extend.core import JaxprEqn


def opened(jaxpr: Any) -> Any:
    return getattr(jaxpr, "jaxpr", jaxpr)


def inner_jaxprs(equation: JaxprEqn) -> list[Any]:
    values = jax.tree.leaves(list(equation.params.values()))
    return [opened(value) for value in values if hasattr(value, "eqns")]


def equations(jaxpr: Any) -> Iterator[JaxprEqn]:
    """At every depth."""
    for equation in jaxpr.eqns:
        yield equation
        for inner in inner_jaxprs(equation):
            yield from equations(inner)
