"""The worst-case mask for a Hessian that is given in full."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from adareg.errors import InputError
from adareg.masks import dual
from adareg.masks.selection import top_k_mask
from adareg.meshes import replicated

STARTS = 8
DUAL_STEPS = 300
POLISH_STEPS = 3


def worst_case_mask(hessian: ArrayLike, num_dropped: int | jax.Array, key: jax.Array) -> jax.Array:
    """Searches for the mask `m` with `num_dropped` ones that maximises `m @ hessian @ m`.

    The problem is NP-hard, so the result is the best mask met, not a proven optimum.
    It works under `jit` and `vmap`. Time and memory are quadratic in N, as the matrix is;
    `adareg.wordreg` never forms it, and is linear.

    Args:
        hessian: `(N, N)` and positive semi-definite, at any scale.
        num_dropped: How many units to drop, from 0 to N.
        key: For the starting vectors.

    Returns:
        `(N,)` zeros and ones; 1 means dropped.

    Example:
        >>> print(worst_case_mask(jnp.diag(jnp.array([1.0, 5.0, 3.0])), 2, jax.random.key(0)))
        [0. 1. 1.]
    """
    if not isinstance(hessian, jax.Array):
        hessian = np.asarray(hessian, np.float64)
        if not np.isfinite(hessian).all():
            raise InputError("The Hessian holds NaN or infinity. Check the loss that it came from.")
        hessian = hessian / (np.abs(hessian).max(initial=0) or 1)  # Into the range of float32.
    if hessian.ndim != 2 or hessian.shape[0] != hessian.shape[1]:
        raise InputError(
            f"The Hessian must be square, not {hessian.shape}. Use `jax.vmap` for several."
        )
    width = len(hessian)
    if not isinstance(num_dropped, jax.core.Tracer) and num_dropped not in range(width + 1):
        raise InputError(f"num_dropped must be an integer from 0 to {width}, not {num_dropped}.")
    return _search(jax.lax.stop_gradient(replicated(hessian)), num_dropped, key)


@jax.jit
@jax.default_matmul_precision("highest")  # An accelerator's default rounds away small gains.
def _search(hessian: jax.Array, count: jax.Array, key: jax.Array) -> jax.Array:
    hessian = _normalised(hessian)
    row_sums = hessian.sum(axis=1)

    def improve(state: dual.DualState, _: None) -> tuple[dual.DualState, jax.Array]:
        state = dual.step(state, hessian @ state.vector[:-1], row_sums, count)
        mask = dual.rounded(state, count)
        for _step in range(POLISH_STEPS):  # The objective is convex, so these never lower it.
            mask = top_k_mask(hessian @ mask, count)
        return state, mask

    def best_of(masks: jax.Array) -> jax.Array:
        return masks[jnp.argmax(jnp.sum(masks @ hessian * masks, axis=1))]

    def search_from(key: jax.Array) -> jax.Array:
        # Under `shard_map`, the state must be each device's own from the start.
        start = jax.tree.map(
            partial(jnp.add, jnp.zeros_like(row_sums[0])), dual.init(key, len(hessian))
        )
        _, masks = jax.lax.scan(improve, start, length=DUAL_STEPS)
        # Early masks differ between starts, where late ones crowd into one basin.
        return best_of(jax.vmap(partial(_swapped, hessian))(jnp.stack([masks[0], best_of(masks)])))

    return best_of(jax.lax.map(search_from, jax.random.split(key, STARTS)))


def _swapped(hessian: jax.Array, mask: jax.Array) -> jax.Array:
    """Trades one dropped unit for one kept unit, while that raises the objective, up to N times."""

    def swap(carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        mask, left = carry
        slope, diagonal = 2 * hessian @ mask, jnp.diag(hessian)
        restoring = jnp.where(mask > 0, diagonal - slope, -jnp.inf)
        dropping = jnp.where(mask > 0, -jnp.inf, diagonal + slope)
        gains = restoring[:, None] + dropping[None, :] - 2 * hessian
        restored, dropped = jnp.unravel_index(gains.argmax(), gains.shape)
        gained = gains.max() > 1e-6 * (1 + jnp.abs(slope).max())  # Beyond rounding.
        swapped = mask.at[restored].set(0).at[dropped].set(1)
        return jnp.where(gained, swapped, mask), jnp.where(gained, left - 1, 0)

    swaps = jnp.full_like(mask[0], len(mask), jnp.int32)
    return jax.lax.while_loop(lambda carry: carry[1] > 0, swap, (mask, swaps))[0]


def _normalised(hessian: jax.Array) -> jax.Array:
    # Scaling by a power of two first keeps the norm from overflowing or vanishing.
    hessian = hessian.astype(jnp.result_type(float))
    hessian = jnp.ldexp(hessian, -jnp.frexp(jnp.abs(hessian).max())[1]).astype(jnp.float32)
    hessian = hessian + hessian.T
    norm = jnp.linalg.norm(hessian)
    return hessian / jnp.where(norm > 0, norm, 1.0)
