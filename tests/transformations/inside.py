"""One network, written with each transformation inside it. Each gives its call as a `partial`."""

from functools import partial

import jax
import jax.numpy as jnp
from flax import linen, nnx
from jax.sharding import PartitionSpec as P

from adareg import maskable_dropout
from tests.transformations.around import mesh
from tests.transformations.subjects import KEY, LAYERS, WIDTH

RATE = 0.1


def layer(x, weights):
    return maskable_dropout(jnp.tanh(x @ weights), RATE, KEY)


def in_turn(layer, weights, x):
    for own in weights:
        x = layer(x, own)
    return x


def plain_function(transform=lambda layer: layer):
    wrapped = transform(layer)  # Once, so that any cache of its traces is used again.
    return lambda weights, x: partial(partial(in_turn, wrapped), weights, x)


def by_scan(weights, x):
    step = jax.checkpoint(lambda x, own: (layer(x, own), None))
    return partial(lambda weights, x: jax.lax.scan(step, x, weights)[0], weights, x)


def in_cond(layer):
    return lambda x, own: jax.lax.cond(own.sum() < 99, layer, lambda x, _: x, x, own)


def in_time_scan(layer):
    def over_time(x, own):
        return jax.lax.scan(lambda _, step: (None, layer(step, own)), None, x[None])[1][0]

    return over_time


def as_derivative(layer):
    """The layer's output, as the slope at 0 of a function that scales it."""
    return lambda x, own: jax.grad(lambda t: (t * layer(x, own)).sum())(jnp.zeros_like(x))


def in_custom_vjp(layer):
    wrapped = jax.custom_vjp(layer)
    wrapped.defvjp(lambda *operands: jax.vjp(layer, *operands), lambda pull, change: pull(change))
    return wrapped


def in_shard_map(layer):
    return lambda *a: jax.shard_map(layer, mesh=mesh(), in_specs=(P("d"), P()), out_specs=P("d"))(
        *a
    )


class LinenBlock(linen.Module):
    @linen.compact
    def __call__(self, x, _=None):
        x = jnp.tanh(x @ self.param("kernel", linen.initializers.zeros, (WIDTH, WIDTH)))
        return linen.Dropout(RATE, deterministic=False)(x), None


def lifted(transform):
    block = transform(LinenBlock)

    class Net(linen.Module):
        @linen.compact
        def __call__(self, x):
            for index in range(LAYERS):
                x, _ = block(name=str(index))(x)
            return x

    def call(weights, x):
        params = {str(index): {"kernel": own} for index, own in enumerate(weights)}
        return partial(Net().apply, {"params": params}, x, rngs={"dropout": KEY})

    return call


def linen_scan(weights, x):
    axes = {"variable_axes": {"params": 0}, "split_rngs": {"params": True, "dropout": True}}
    scanned = linen.scan(linen.remat(LinenBlock), **axes, length=LAYERS)()

    def apply(weights, x):
        return scanned.apply({"params": {"kernel": weights}}, x, None, rngs={"dropout": KEY})[0]

    return partial(apply, weights, x)


class NNXBlock(nnx.Module):
    def __init__(self, kernel, key):
        self.kernel, self.dropout = nnx.Param(kernel), nnx.Dropout(RATE, rngs=nnx.Rngs(key))

    def __call__(self, x):
        return self.dropout(jnp.tanh(x @ self.kernel[...]))


def of_nnx(transform):
    run = transform(lambda block, x: block(x))

    def network(*blocks_and_x):
        *blocks, x = blocks_and_x
        return in_turn(lambda x, block: run(block, x), blocks, x)

    return lambda weights, x: partial(network, *(NNXBlock(own, KEY) for own in weights), x)


def nnx_scan(weights, x):
    blocks = nnx.vmap(NNXBlock)(weights, jax.random.split(KEY, LAYERS))
    scanned = nnx.scan(lambda block, x: block(x), in_axes=(0, nnx.Carry), out_axes=nnx.Carry)
    return partial(scanned, blocks, x)


def of_equinox(weights, x):
    import equinox

    class Net(equinox.Module):
        weights: jax.Array

        @equinox.filter_jit
        def __call__(self, x):
            return in_turn(layer, self.weights, x)

    return partial(equinox.filter_vmap(Net(weights)), x)


SHARED = {"variable_axes": {"params": None}, "split_rngs": {"params": False, "dropout": True}}
INSIDE = {
    "`jit`": plain_function(jax.jit),
    "`remat`": plain_function(jax.checkpoint),
    "`vmap` over examples": plain_function(partial(jax.vmap, in_axes=(0, None))),
    "`scan` over layers": by_scan,
    "`scan` over time": plain_function(in_time_scan),
    "`cond`": plain_function(in_cond),
    "`grad`": plain_function(as_derivative),
    "`shard_map`": plain_function(in_shard_map),
    "`custom_vjp`": plain_function(in_custom_vjp),
    "`linen.jit`": lifted(linen.jit),
    "`linen.remat`": lifted(linen.remat),
    "`linen.vmap`": lifted(partial(linen.vmap, **SHARED)),
    "`linen.scan`": linen_scan,
    "`nnx.jit`": of_nnx(nnx.jit),
    "`nnx.remat`": of_nnx(nnx.remat),
    "`nnx.scan`": nnx_scan,
    "Equinox's `filter_jit` and `filter_vmap`": of_equinox,
}
