"""Evaluates a model's trace with scales in place of its markers, through scans and the like."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.extend.core import JaxprEqn, Primitive, Var

from adareg.dropout.finding import markers_in, scan_parts, scans_layers
from adareg.dropout.markers import marker_p
from adareg.jaxprs import opened


class Scale(NamedTuple):
    """What a marker multiplies by. Scans over layers each add a leading axis to both."""

    values: jax.Array
    applies: jax.Array | None = None  # None if it does in every layer.


Scales = Sequence[Scale | None]  # One for each marker, in order.


def evaluate(jaxpr: Any, scales: Scales, *arguments: Any) -> list[Any]:
    equations, remaining, decided = [], list(scales), set()
    for equation, markers in zip(opened(jaxpr).eqns, markers_in(opened(jaxpr)), strict=True):
        own, remaining = remaining[: len(markers)], remaining[len(markers) :]
        name = equation.primitive.name
        if any(own):
            if equation.primitive is marker_p and own[0] and own[0].applies is None:
                decided.add(equation.outvars[0])
            equation = _replaced(equation, partial(RULES.get(name, _inlined), equation, own))
        elif name == "select_n" and isinstance(flag := equation.invars[0], Var) and flag in decided:
            # Then no gradient reaches the unused random dropout, and XLA removes it.
            equation = _replaced(equation, lambda _, dropped, masked: [masked])
        equations.append(equation)
    changed = opened(jaxpr).replace(eqns=equations)
    return jax.core.eval_jaxpr(changed, getattr(jaxpr, "consts", ()), *arguments)


def _replaced(equation: JaxprEqn, function: Callable[..., Sequence[Any]]) -> JaxprEqn:
    """JAX's own interpreter then does the rest, whose details differ between releases."""
    primitive: Any = Primitive("masked")
    primitive.multiple_results, primitive.bind = True, function
    return equation.replace(primitive=primitive, params={})


def _marker(equation: JaxprEqn, scales: Any, is_masked: Any, inputs: Any) -> Sequence[Any]:
    values, applies = scales[0]
    # Spread before the cast, so that its gradient is summed in float32.
    values = jnp.expand_dims(values, range(values.ndim - 1, inputs.ndim - 1))
    scale = (jnp.zeros_like(inputs, jnp.float32) + values).astype(inputs.dtype)
    return jnp.logical_or(is_masked, True if applies is None else applies), scale


def _inlined(equation: JaxprEqn, scales: Scales, *operands: Any) -> Sequence[Any]:
    jaxpr = equation.params.get("jaxpr", equation.params.get("call_jaxpr"))
    return evaluate(jaxpr, scales, *operands)


def _remat(equation: JaxprEqn, scales: Scales, *operands: Any) -> Sequence[Any]:
    options = {name: equation.params[name] for name in ("prevent_cse", "policy")}
    return jax.checkpoint(partial(_inlined, equation, scales), **options)(*operands)


def _scan(equation: JaxprEqn, scales: Scales, *operands: Any) -> Sequence[Any]:
    (constants, carried), by_layer = scan_parts(equation), scans_layers(equation)

    def body(carry: Any, sliced: Any) -> tuple[Any, Any]:
        slices, own = sliced
        arguments = *operands[:constants], *carry, *slices
        results = _inlined(equation, own if by_layer else scales, *arguments)
        return list(results[:carried]), results[carried:]

    carry, stacked = jax.lax.scan(
        body,
        list(operands[constants : constants + carried]),
        (operands[constants + carried :], scales if by_layer else None),
        **{name: equation.params[name] for name in ("length", "reverse", "unroll")},
    )
    return [*carry, *stacked]


def _cond(equation: JaxprEqn, scales: Scales, index: Any, *operands: Any) -> Sequence[Any]:
    return jax.lax.switch(index, _with_own_scales(equation.params["branches"], scales), *operands)


def _while(equation: JaxprEqn, scales: Scales, *operands: Any) -> Sequence[Any]:
    params = equation.params
    test, body = _with_own_scales([params["cond_jaxpr"], params["body_jaxpr"]], scales)
    middle, end = params["cond_nconsts"], params["cond_nconsts"] + params["body_nconsts"]
    return jax.lax.while_loop(
        lambda carry: test(*operands[:middle], *carry)[0],
        lambda carry: body(*operands[middle:end], *carry),
        list(operands[end:]),
    )


def _shard_map(equation: JaxprEqn, scales: Scales, *operands: Any) -> Sequence[Any]:
    params = equation.params
    return jax.shard_map(
        lambda scales, *shards: tuple(_inlined(equation, scales, *shards)),
        mesh=params["mesh"],
        in_specs=(jax.P(), *params["in_specs"]),
        out_specs=tuple(params["out_specs"]),
        axis_names=params.get("newly_manual_axes") or params["manual_axes"],
        check_vma=params["check_vma"],
    )(scales, *operands)


def _with_own_scales(jaxprs: Sequence[Any], scales: Scales) -> list[Callable[..., Any]]:
    functions: list[Callable[..., Any]] = []
    for jaxpr in jaxprs:
        count = sum(map(len, markers_in(opened(jaxpr))))
        functions.append(partial(evaluate, jaxpr, scales[:count]))
        scales = scales[count:]
    return functions


RULES: dict[str, Callable[..., Sequence[Any]]] = {
    marker_p.name: _marker,
    "remat2": _remat,
    "scan": _scan,
    "cond": _cond,
    "while": _while,
    "shard_map": _shard_map,
}
