"""Takes a fixed number of rows, without a random key."""

import jax
import jax.numpy as jnp


def spread_rows(where: jax.Array, most: int) -> jax.Array:
    """At most so many rows' numbers, with those in `where` first, spread by Fibonacci hashing."""
    if len(where) <= most:
        return jnp.arange(len(where))
    hashes = jnp.cumsum(where, dtype=jnp.uint32) * jnp.uint32(2654435769)
    return jnp.lexsort((hashes, ~where))[:most]
