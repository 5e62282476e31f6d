"""Dropout sites: the places where a model can be run under a chosen mask."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from adareg.dropout.intercept import DropoutCall, intercept_dropout
from adareg.errors import InputError


class Site(NamedTuple):
    """One call of a dropout layer. A unit is an index of the last axis: a feature or a channel."""

    name: str  # The layer's path in the model, then "#2", "#3"... if it is called again.
    width: int
    rate: float


def dropout_sites(model: Callable[..., Any], /, *args: Any, **kwargs: Any) -> tuple[Site, ...]:
    """Lists the dropout that `model(*args, **kwargs)` applies, in order, without computing it.

    `model` is an NNX module or one of its methods, or a Linen module's `apply`.
    Warns of dropout that cannot be masked, and raises `InputError` if there is none that can.
    """
    calls: list[tuple[Site, bool, bool]] = []

    def record(call: DropoutCall) -> jax.Array:
        site = Site(call.name, call.inputs.shape[-1], call.rate)
        calls.append((site, call.active, call.per_unit))
        return call.inputs

    unreachable: list[str] = []
    jax.eval_shape(
        lambda: unreachable.extend(intercept_dropout(record, model, *args, **kwargs).unreachable)
    )
    dropping = [(site, per_unit) for site, active, per_unit in calls if active and site.rate > 0]
    unreachable += [site.name for site, per_unit in dropping if not per_unit]
    if unreachable:
        warnings.warn(
            f"The dropout in {', '.join(unreachable)} does not drop units, so it stays random.",
            stacklevel=2,
        )
    sites = tuple(site for site, per_unit in dropping if per_unit)
    if not sites:
        raise InputError(_why_no_sites([site for site, _, per_unit in calls if per_unit]))
    return sites


def run_with_masks(
    masks: Mapping[str, jax.Array], model: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> Any:
    """The outputs of `model(*args, **kwargs)` with the named sites masked, in any mode.

    A mask has shape `(width,)`, with 1 for dropped, and is shared by all examples and positions.
    With shape `(examples, width)`, each index of the site's first axis has its own.
    Kept units are divided by the share kept, as in dropout. Other sites run as usual.
    Batch statistics are not updated.
    """
    unused = set(masks)

    def apply_mask(call: DropoutCall) -> jax.Array | None:
        if call.name not in masks:
            return None
        unused.discard(call.name)
        return _masked(call, jnp.asarray(masks[call.name], jnp.float32))

    outputs = intercept_dropout(apply_mask, model, *args, **kwargs).outputs
    if unused:
        raise InputError(
            f"The model never reached the dropout site {min(unused)!r}. "
            "Call it as you did to list its sites."
        )
    return outputs


def _masked(call: DropoutCall, mask: jax.Array) -> jax.Array:
    shape = call.inputs.shape
    if mask.ndim == 2 and len(shape) > 1 and mask.shape[1] == shape[-1]:
        if len(mask) != shape[0]:
            raise InputError(
                f"The site {call.name!r} has {shape[0]} rows, not one for each of {len(mask)} "
                "examples, so it takes no mask for each. Choose a solver that shares one mask."
            )
        mask = mask.reshape(len(mask), *[1] * (len(shape) - 2), -1)
    elif mask.shape != shape[-1:]:
        raise InputError(
            f"The site {call.name!r} needs a mask of shape {call.inputs.shape[-1:]}, "
            f"not {mask.shape}."
        )
    kept = 1 - mask
    share = kept.mean(-1, keepdims=True)
    scale = (kept / jnp.where(share > 0, share, 1.0)).astype(call.inputs.dtype)
    return call.inputs * jnp.broadcast_to(scale, call.inputs.shape)


def _why_no_sites(layers: list[Site]) -> str:
    if not layers:
        return (
            "The model has no dropout layer, so there is nothing to mask. Add `nnx.Dropout` or "
            "`linen.Dropout`, and pass the NNX module itself or the Linen module's `apply`."
        )
    if all(layer.rate == 0 for layer in layers):
        return "Every dropout layer of the model has rate 0. Give at least one a positive rate."
    return (
        "The model's dropout is switched off. Call `model.train()` first, "
        "or pass the arguments of your training call, such as `deterministic=False`."
    )
