"""Dropout sites: the places where a model can be run under a chosen mask."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from jax.typing import ArrayLike

from adareg.dropout.markers import Marker
from adareg.dropout.traced import TracedCall, layers_of
from adareg.errors import InputError


class Site(NamedTuple):
    """One call of a dropout layer. A unit is an index of the last axis: a feature or a channel."""

    # The layer's path in the model, then "#2", "#3"... if it is called again,
    # then "@0", "@1"... for the layers of a scan.
    name: str
    width: int
    rate: float


def dropout_sites(model: Callable[..., Any], /, *args: Any, **kwargs: Any) -> tuple[Site, ...]:
    """Lists the dropout that `model(*args, **kwargs)` applies, in order, without computing it.

    `model` is an NNX module or one of its methods, a Linen module's `apply`, or any function that
    uses `maskable_dropout`. Warns of dropout that cannot be masked, and raises `InputError` if
    there is none that can.
    """
    markers = TracedCall(model, *args, **kwargs).markers
    dropping = {n: each for n, each in markers.items() if each.marker.active and each.marker.rate}
    if no_units := [name for name, each in dropping.items() if not each.marker.per_unit]:
        warnings.warn(
            f"The dropout in {', '.join(no_units)} does not drop units, so it stays random.",
            stacklevel=2,
        )
    dropping = {name: each for name, each in dropping.items() if each.marker.per_unit}
    hidden = [
        f"{n} lies inside `{each.hidden_by}`" for n, each in dropping.items() if each.hidden_by
    ]
    if hidden:
        cause = f"The dropout {', and '.join(hidden)}, which lets no mask in"
        if len(hidden) == len(dropping):
            raise InputError(f"{cause}. Move it out.")
        warnings.warn(f"{cause}, so it stays random.", stacklevel=2)
    if not dropping:
        raise InputError(_why_no_sites([each.marker for each in markers.values()]))
    return tuple(
        Site(layer, each.shape[-1], each.marker.rate)
        for name, each in dropping.items()
        if not each.hidden_by
        for layer in layers_of(name, each)
    )


def run_with_masks(
    masks: Mapping[str, ArrayLike], model: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> Any:
    """The outputs of `model(*args, **kwargs)` with the named sites masked, in any mode.

    A mask has shape `(width,)`, with 1 for dropped, and is shared by all examples and positions.
    With shape `(examples, width)`, each index of the site's first axis has its own. A scanned
    site's name without its `@` part stands for all its layers.
    Kept units are divided by the share kept, as in dropout. Other sites run as usual.
    Batch statistics are not updated.
    """
    return TracedCall(model, *args, **kwargs).under(masks)


def _why_no_sites(markers: list[Marker]) -> str:
    layers = [marker for marker in markers if marker.per_unit]
    if not layers:
        return (
            "The model has no dropout layer, so there is nothing to mask. Add `nnx.Dropout` or "
            "`linen.Dropout`, and pass the NNX module itself or the Linen module's `apply`. "
            "In any other model, call `adareg.maskable_dropout`."
        )
    if all(layer.rate == 0 for layer in layers):
        return "Every dropout layer of the model has rate 0. Give at least one a positive rate."
    return (
        "The model's dropout is switched off. Call `model.train()` first, "
        "or pass the arguments of your training call, such as `deterministic=False`."
    )
