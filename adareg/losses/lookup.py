"""Flood levels by example id."""

from dataclasses import dataclass
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from adareg.errors import InputError
from adareg.losses.arguments import as_float, is_concrete


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class LevelTable:
    """`table[ids]` gives the levels of a batch, inside or outside `jit`.

    An id without a level is an error, where a plain array would give a neighbour's level. Under
    `jit` that error needs JAX's CPU backend, and without it the level is NaN.

    Example:
        >>> table = LevelTable.create(ids=np.array([70, 5]), levels=np.array([0.5, 2.0]))
        >>> print(table[jnp.array([5, 70, 5])])
        [2.  0.5 2. ]
    """

    sorted_ids: jax.Array
    levels: jax.Array

    @classmethod
    def create(cls, ids: ArrayLike, levels: ArrayLike) -> Self:
        ids, levels = checked_ids(ids), as_float(levels)
        if levels.shape[:1] != ids.shape:
            raise InputError(f"{len(ids)} ids need as many levels, not shape {levels.shape}.")
        order = np.argsort(ids)
        return cls(jnp.asarray(ids[order]), levels[order])

    def __getitem__(self, ids: ArrayLike) -> jax.Array:
        if isinstance(ids, np.ndarray):  # Before JAX wraps them around to 32 bits.
            _refuse_unknown(ids, np.abs(ids) < 2**31)
        ids = jnp.asarray(ids).astype(jnp.int32)
        sharding = jax.typeof(ids).sharding
        if any(sharding.spec):  # On an explicit mesh, a gather must be told its sharding.
            find = jax.sharding.auto_axes(_find, out_sharding=sharding)
            levels, known = find(self, ids)
        else:
            levels, known = _find(self, ids)
        if is_concrete(known):
            _refuse_unknown(ids, known)
        elif _can_call_back():
            jax.lax.cond(
                known.all(), lambda: None, lambda: jax.debug.callback(_refuse_unknown, ids, known)
            )
        return levels


def _find(table: LevelTable, ids: jax.Array) -> tuple[jax.Array, jax.Array]:
    # Under `shard_map`, older releases of JAX search only an array that varies as the ids do.
    positions = jnp.searchsorted(table.sorted_ids + jnp.zeros_like(ids, shape=()), ids)
    known = table.sorted_ids.at[positions].get(mode="clip") == ids
    beyond = len(table.levels)
    return table.levels.at[jnp.where(known, positions, beyond)].get(mode="fill"), known


def _can_call_back() -> bool:
    platforms = jax.config.jax_platforms  # type: ignore[attr-defined]
    return not platforms or "cpu" in platforms.split(",")


def checked_ids(ids: ArrayLike) -> np.ndarray:
    """Example ids as int32, which is what JAX holds by default."""
    ids = np.asarray(ids)
    if ids.ndim != 1 or ids.dtype.kind not in "iu" or np.any(np.abs(ids) >= 2**31):
        raise InputError("Example ids must be a vector of integers below 2**31. Number the rows.")
    unique, counts = np.unique(ids, return_counts=True)
    if len(unique) < len(ids):
        raise InputError(f"The id {unique[counts > 1][0]} is repeated. Give each example its own.")
    return ids.astype(np.int32)


def _refuse_unknown(ids: ArrayLike, known: ArrayLike) -> None:
    unknown = np.asarray(ids)[~np.asarray(known)]
    if unknown.size:
        raise InputError(
            f"The example id {unknown[0]} has no flood level. "
            "Make held-out predictions for every example that you train on."
        )
