"""The random keys of training: Philox, which gives the same bits under every strategy.

On a CPU, Threefry is slower to run and to compile. `rbg` gives other bits under `vmap`.
"""

from functools import cache

import jax
import numpy as np
from jax._src.interpreters import mlir

HAS_PHILOX = jax.__version_info__ >= (0, 10, 2)  # Earlier releases draw other numbers, by Threefry.


def training_key(seed: int) -> jax.Array:
    return jax.random.key(seed, impl="philox2x32" if HAS_PHILOX else "threefry2x32")


@cache
def allow_several_devices() -> None:
    """Before 0.12.1, JAX cannot compile Philox's `mulhi` for a mesh. A wide product equals it."""
    if HAS_PHILOX and jax.__version_info__ < (0, 12, 1):
        native, wide = mlir._lowerings[jax.lax.mulhi_p].rule, mlir.lower_fun(_high_word)
        mlir.register_lowering(
            jax.lax.mulhi_p,
            lambda ctx, *xs: (wide if ctx.avals_out[0].dtype == np.uint32 else native)(ctx, *xs),
        )


def _high_word(x: jax.Array, y: jax.Array) -> list[jax.Array]:
    with jax.enable_x64(True):
        return [(x.astype(np.uint64) * y.astype(np.uint64) >> 32).astype(np.uint32)]
