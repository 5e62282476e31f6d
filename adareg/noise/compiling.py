"""Runs a fit with little compilation, which would otherwise take longer than the fit."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import jax
import numpy as np

from adareg.losses import is_concrete
from adareg.programs import MAX_PROGRAMS, BoundedJit, padded_size

ROW_COUNTS = (1024, 4096)  # Smaller inputs are padded to one of these, and share its program.
MAX_UNOPTIMISED = 100_000  # For fewer values, optimising a program costs more than it saves.


def call_compiled(function: Callable[..., Any], *arguments: Any, **static: Any) -> Any:
    arguments = jax.device_put(arguments)  # Inside a caller's `jit`, this traces constants too.
    if not are_concrete(arguments):
        return jax.jit(function, static_argnames=list(static))(*arguments, **static)
    size = max(each.size for each in jax.tree.leaves(arguments))
    return _jit(function, size > MAX_UNOPTIMISED, **static)(*arguments)


def padded(*arrays_and_fills: tuple[Any, Any]) -> list[Any]:
    """Arrays of one length, perhaps with more rows, of fills that the fit must ignore."""
    arrays = [array for array, _ in arrays_and_fills]
    count = len(arrays[0])
    extra = min((size for size in ROW_COUNTS if size >= count), default=padded_size(count)) - count
    if not extra or not are_concrete(arrays):
        return arrays
    return [
        np.concatenate([array, np.full((extra, *array.shape[1:]), fill, array.dtype)])
        for array, fill in arrays_and_fills
    ]


def first_rows(array: jax.Array, count: int) -> jax.Array:
    """Drops the padding on the host, because JAX would compile a slice for every count."""
    return jax.device_put(np.asarray(array)[:count]) if is_concrete(array) else array[:count]


def rounded_up(count: int, least: int) -> int:
    """To a power of two, so that a static size takes few values."""
    return max(1 << (count - 1).bit_length(), least)


def as_array(values: Any, kind: type) -> Any:
    """In JAX's default type of this kind, and on the host if concrete, where nothing compiles."""
    array = np.asarray(values) if is_concrete(values) else values
    with np.errstate(over="ignore"):
        return array.astype(jax.dtypes.canonicalize_dtype(kind), copy=False)


def are_concrete(arrays: Any) -> bool:
    return all(map(is_concrete, jax.tree.leaves(arrays)))


@lru_cache(MAX_PROGRAMS)
def _jit(function: Callable[..., Any], optimises: bool, **static: Any) -> BoundedJit:
    is_cpu = jax.default_backend() == "cpu"
    options = {"xla_backend_optimization_level": int(optimises)} if is_cpu else {}
    if is_cpu and jax.__version__.startswith("0.10."):  # Later ones lack the option.
        options["xla_cpu_use_fusion_emitters"] = False
    return BoundedJit(partial(function, **static), compiler_options=options)
