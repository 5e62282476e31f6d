"""A pass with random dropout, in which each example also loses the few units that matter most."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from adareg.dropout.intercept import DropoutCall, intercept_dropout
from adareg.masks import num_dropped
from adareg.masks.selection import top_k_mask

SIGMA = 0.02  # Masks that suit one example are so strong that a few units are enough.

Masks = dict[str, jax.Array]


def hardened_pass(
    key: jax.Array,
    harm: Callable[[Any], jax.Array],
    model: Callable[..., Any],
    *args: Any,
    **kwargs: Any,
) -> Any:
    """The outputs of `model(*args, **kwargs)` under masks that raise `harm(outputs)` fastest.

    A site has a mask for each index of its first axis. The search and the pass share one draw of
    random dropout, so no unit that is gone already is chosen.
    """

    def run(masks: Masks, seen: Masks) -> Any:
        def apply(call: DropoutCall) -> jax.Array | None:
            if not (call.active and call.per_unit and call.rate > 0):
                return None
            x = call.inputs
            empty = jnp.zeros((len(x), x.shape[-1]))
            seen[call.name] = empty
            kept = 1 - masks.get(call.name, empty)
            scale = jnp.expand_dims(kept / kept.mean(1, keepdims=True), range(1, x.ndim - 1))
            lucky = jax.random.uniform(jax.random.fold_in(key, len(seen)), x.shape) >= call.rate
            return x * lucky * (scale / (1 - call.rate)).astype(x.dtype)

        return intercept_dropout(apply, model, *args, **kwargs).outputs

    def empty_masks() -> Masks:
        seen: Masks = {}
        run({}, seen)
        return seen

    empty = jax.tree.map(jnp.zeros_like, jax.eval_shape(empty_masks))
    slopes = jax.lax.stop_gradient(jax.grad(lambda masks: harm(run(masks, {})))(empty))
    return run(jax.tree.map(_worst_units, slopes), {})


def _worst_units(slopes: jax.Array) -> jax.Array:
    width = slopes.shape[1]
    count = min(max(num_dropped(SIGMA, width), 1), width - 1)
    return jax.vmap(lambda row: top_k_mask(row, count))(slopes)
