"""Reads a model's trace: its markers in order, and which of them lie in a scan over layers."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from jax.extend.core import JaxprEqn, Var

from adareg.dropout.markers import Marker, marker_p
from adareg.errors import InputError
from adareg.jaxprs import inner_jaxprs

# The transformations inside which a marker can be given a mask.
TRANSPARENT = {"jit", "closed_call", "remat2", "scan", "while", "cond", "shard_map"}
PRODUCTS = {"dot_general", "conv_general_dilated", "ragged_dot_general"}
KEEP_VALUES = {"convert_element_type", "sharding_constraint", "reshard", "stop_gradient", "_where"}


class Found(NamedTuple):
    marker: Marker
    shape: tuple[int, ...]  # Of the dropout's inputs.
    layers: tuple[int, ...] = ()  # The lengths of the scans over layers that it lies in.
    hidden_by: str = ""  # The transformation around it, if that lets no mask in.


class ScanParts(NamedTuple):
    """How many of a scan's operands are of each kind. The sliced ones follow."""

    constants: int
    carried: int


def markers_in(jaxpr: Any) -> list[list[Found]]:
    """The markers of each equation."""
    producers = {variable: each for each in jaxpr.eqns for variable in each.outvars}
    return [list(_markers_of(equation, producers)) for equation in jaxpr.eqns]


def scan_parts(scan: JaxprEqn) -> ScanParts:
    """From the shapes, since the equation's parameters differ between releases of JAX."""
    (body,) = inner_jaxprs(scan)

    def whole(outer: Sequence[Any], inner: Sequence[Any]) -> int:
        return sum(a.aval.shape == b.aval.shape for a, b in zip(outer, inner, strict=True))

    carried = whole(scan.outvars, body.outvars)
    return ScanParts(whole(scan.invars, body.invars) - carried, carried)


def scans_layers(scan: JaxprEqn) -> bool:
    """Whether it slices weights that multiply what it carries. A scan over time slices data."""
    (body,), (constants, carried) = inner_jaxprs(scan), scan_parts(scan)
    sources: list[set[str]] = [set()] * constants + [{"carry"}] * carried
    sources += [{"slice"}] * (len(body.invars) - len(sources))
    return any(
        {"slice"} in operands and any("carry" in each for each in operands)
        for operands in _sources_of_products(body, sources)
    )


def _markers_of(equation: Any, producers: dict[Any, JaxprEqn]) -> Iterator[Found]:
    if equation.primitive is marker_p:
        marker, inputs = equation.params["marker"], equation.invars[1]
        if inputs.aval.ndim > 2 and _is_softmax(inputs, producers):
            # Attention weights have positions along their last axis, and no fixed units.
            marker = marker._replace(per_unit=False)
        yield Found(marker, inputs.aval.shape)
        return
    inside = [f for jaxpr in inner_jaxprs(equation) for own in markers_in(jaxpr) for f in own]
    if not inside:
        return
    name = equation.primitive.name
    if equation.params.get("differentiated"):  # Its forward pass would get a mask, and it none.
        raise InputError(
            f"The model takes the gradient of `remat` around the dropout "
            f"{inside[0].marker.name!r}, which cannot be masked. Move `remat` outside the gradient."
        )
    layers = (equation.params["length"],) if name == "scan" and scans_layers(equation) else ()
    for each in inside:
        hidden_by = each.hidden_by if name in TRANSPARENT else name.removesuffix("_call")
        yield each._replace(layers=layers + each.layers, hidden_by=hidden_by)


def _is_softmax(variable: Any, producers: dict[Any, JaxprEqn]) -> bool:
    def step(variable: Any) -> tuple[str, Sequence[Any]]:
        if not isinstance(variable, Var) or (equation := producers.get(variable)) is None:
            return "", ()
        jaxprs = inner_jaxprs(equation)
        name = jaxprs[0].debug_info.func_name if jaxprs else equation.primitive.name
        return name, equation.invars

    name, operands = step(variable)
    if name in KEEP_VALUES:
        return any(_is_softmax(each, producers) for each in operands)
    return name == "_softmax" or (name == "div" and step(operands[0])[0] == "exp")


def _sources_of_products(jaxpr: Any, sources: Sequence[set[str]]) -> Iterator[list[set[str]]]:
    """For each matrix product, which of the inputs' `sources` each of its operands depends on."""
    known = dict(zip(jaxpr.invars, sources, strict=True))
    for equation in jaxpr.eqns:
        operands = [known.get(v, set()) if isinstance(v, Var) else set() for v in equation.invars]
        if equation.primitive.name in PRODUCTS:
            yield operands
        for inner in inner_jaxprs(equation):
            if len(inner.invars) <= len(operands):  # A `cond` has its index in front.
                yield from _sources_of_products(
                    inner, operands[len(operands) - len(inner.invars) :]
                )
        known.update(dict.fromkeys(equation.outvars, set().union(*operands)))
