"""Keeps only the compiled programs that were used last, so that a process can fit without end.

`jax.jit` keeps thousands for as long as their function lives. A train step holds megabytes and
hundreds of memory maps, and Linux kills a process that has more than 65,530 of those.
"""

from collections.abc import Callable, Hashable
from functools import lru_cache, partial
from typing import Any

import jax

MAX_PROGRAMS = 64  # A fit of a table uses about ten.
MAX_PADDED_ROWS = 2**16  # With more, compiling is a small part of the work.


def padded_size(rows: int) -> int:
    """One of four sizes to a doubling, so that a program serves other data with about as many."""
    step = 1 << max(rows.bit_length() - 3, 0)
    return rows + -rows % step if rows < MAX_PADDED_ROWS else rows


class BoundedJit:
    """Like `jax.jit(function, **options)`, for arguments that are given by position."""

    def __init__(self, function: Callable[..., Any], static: int = 0, **options: Any) -> None:
        """The first `static` arguments are static."""
        self.function, self.static, self.options = function, static, options

    def __call__(self, *arguments: Any) -> Any:
        return self.jitted_for(*arguments)(*arguments)

    def jitted_for(self, *arguments: Any) -> Any:
        leaves, structure = jax.tree.flatten(arguments[self.static :])
        shapes = tuple(getattr(leaf, "shape", ()) for leaf in leaves)
        return _jitted(self, (arguments[: self.static], structure, shapes))


@lru_cache(MAX_PROGRAMS)
def _jitted(owner: BoundedJit, signature: Hashable) -> Any:
    # JAX's caches refer weakly to this new function, so its traces and programs go when it does.
    return jax.jit(partial(owner.function), static_argnums=range(owner.static), **owner.options)
