"""Arrays on a caller's mesh, for searches that need the whole of their input."""

from typing import Any

import jax
import jax.numpy as jnp


def replicated(tree: Any) -> Any:
    """Gathers the arrays that are sharded over a mesh's explicit axes, and leaves all else."""

    def gathered(leaf: Any) -> Any:
        if not isinstance(leaf, jax.Array) or not any((own := jax.typeof(leaf).sharding).spec):
            return leaf
        return jax.sharding.reshard(leaf, own.update(spec=jax.P()))

    return jax.tree.map(gathered, tree)


def varies_by_device(tree: Any) -> bool:
    """Whether, inside a `shard_map`, any of these arrays is a device's own."""
    traced = [leaf for leaf in jax.tree.leaves(tree) if isinstance(leaf, jax.core.Tracer)]
    if not traced or not jax.sharding.get_abstract_mesh().manual_axes:
        return False
    shared = jax.typeof(jnp.zeros((), bool))
    return any(jax.typeof(jnp.zeros_like(leaf, bool, shape=())) != shared for leaf in traced)
