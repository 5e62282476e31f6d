"""Transformations around a loss. Each gives its value, its masks and its gradient."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P

SHARDS = 4
with_gradient = partial(jax.value_and_grad, has_aux=True)


def mesh(kind=AxisType.Auto):
    return jax.make_mesh((SHARDS,), ("d",), axis_types=(kind,), devices=jax.devices()[:SHARDS])


def split(batch):
    return jax.tree.map(lambda rows: rows.reshape(SHARDS, -1, *rows.shape[1:]), batch)


def agreed(results):
    """The first device's, made NaN where another's differ."""
    return jax.tree.map(lambda a: jnp.where((a == a[:1]).all(0), a[0], jnp.nan), results)


def averaged(loss):
    def over_devices(weights, batch):
        value, masks = loss(weights, batch, "d")
        return jax.lax.pmean(value, "d"), masks

    return over_devices


def averaged_gradient(loss):
    def over_devices(weights, batch):
        (value, masks), gradient = with_gradient(loss)(weights, batch, "d")
        return (jax.lax.pmean(value, "d"), masks), jax.lax.pmean(gradient, "d")

    return over_devices


def on_shards(function, **options):
    return jax.shard_map(function, mesh=mesh(), in_specs=(P(), P("d")), out_specs=P(), **options)


def forward_mode(loss, weights, batch):
    gradient, masks = jax.jacfwd(loss, has_aux=True)(weights, batch)
    return (loss(weights, batch)[0], masks), gradient


def over_models(loss, weights, batch):
    results = jax.vmap(with_gradient(loss), (0, None))(jnp.stack([weights / 2, weights]), batch)
    return jax.tree.map(lambda stacked: stacked[1], results)


def over_steps(loss, weights, batch):
    def total(weights):
        def step(so_far, batch):
            value, masks = loss(weights, batch)
            return so_far + value / 2, masks

        return jax.lax.scan(step, 0.0, jax.tree.map(lambda a: jnp.stack([a, a]), batch))

    (value, masks), gradient = with_gradient(total)(weights)
    return (value, agreed(masks)), gradient


def by_vmap(loss, weights, batch):
    return agreed(
        jax.vmap(averaged_gradient(loss), (None, 0), axis_name="d")(weights, split(batch))
    )


def by_pmap(loss, weights, batch):
    mapped = jax.pmap(averaged_gradient(loss), "d", in_axes=(None, 0))
    return agreed(jax.device_get(mapped(weights, split(batch))))


def on_mesh(kind, loss, weights, batch):
    with jax.set_mesh(own := mesh(kind)):
        weights = jax.device_put(weights, NamedSharding(own, P()))
        batch = jax.device_put(batch, NamedSharding(own, P("d")))
        return jax.jit(with_gradient(loss))(weights, batch)


def loss_scaled(loss, weights, batch, scale=2.0**10):
    def scaled(weights):
        value, masks = loss(weights.astype(jnp.float16), batch)
        return scale * value, masks

    (value, masks), gradient = with_gradient(scaled)(weights)
    return (value / scale, masks), gradient / scale


class Around(NamedTuple):
    run: Callable
    shards: int = 1
    tolerance: float = 1e-4


def jitted(run):
    return lambda loss, *arguments: jax.jit(partial(run, loss))(*arguments)


def of(transform):
    return jitted(lambda loss, *arguments: transform(loss)(*arguments))


AROUND = {
    "`jit` of `grad`": Around(of(with_gradient)),
    "`grad` of `jit`, with integer inputs": Around(of(lambda f: with_gradient(jax.jit(f)))),
    "`jacfwd`": Around(jitted(forward_mode)),
    "`vmap` over models": Around(jitted(over_models)),
    "`vmap` over shards": Around(jitted(by_vmap), SHARDS),
    "`grad` of `scan` over steps": Around(jitted(over_steps)),
    "`remat`": Around(of(lambda f: with_gradient(jax.checkpoint(f)))),
    "`pmap`": Around(by_pmap, SHARDS),
    "`shard_map` of `grad`": Around(of(lambda f: on_shards(with_gradient(averaged(f)))), SHARDS),
    "`grad` of `shard_map`": Around(of(lambda f: with_gradient(on_shards(averaged(f)))), SHARDS),
    "`shard_map` with `check_vma=False`": Around(
        of(lambda f: on_shards(averaged_gradient(f), check_vma=False)), SHARDS
    ),
    "A mesh with automatic axes": Around(partial(on_mesh, AxisType.Auto)),
    "A mesh with explicit axes": Around(partial(on_mesh, AxisType.Explicit)),
    "float16 with a loss scale": Around(jitted(loss_scaled), tolerance=2e-2),
}
