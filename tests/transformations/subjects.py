"""The public functions in a loss, each beside the same loss in plain `jax.numpy`.

A subject maps `(model, weights, batch, axis_name)` to a loss and any masks. Its reference takes the
number of shards in place of the axis, and never calls a model through adareg.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import adareg
from adareg.masks import dual
from adareg.masks.selection import random_masks

LAYERS, WIDTH, ROWS, SIGMA, DROPPED = 3, 8, 16, 0.4, 3
RNG, KEY = np.random.default_rng(0), jax.random.key(0)
WEIGHTS = RNG.normal(0, 0.6, (LAYERS, WIDTH, WIDTH)).astype(np.float32)
BATCH = {
    "x": RNG.normal(size=(ROWS, WIDTH)).astype(np.float32),
    "ids": RNG.permutation(ROWS).astype(np.int32),
    "labels": RNG.integers(WIDTH, size=ROWS, dtype=np.int32),
    "where": np.arange(ROWS) % 5 > 0,  # So the shards have unequal numbers of real rows.
}
LEVELS = RNG.uniform(1, 3, ROWS).astype(np.float32)
MASKS = RNG.permuted(np.tile(np.arange(WIDTH) < DROPPED, (LAYERS, 1)), axis=1).astype(np.float32)


def plain(weights, x, masks):
    for layer in range(LAYERS):
        kept = 1 - masks[..., layer, :]
        scale = jnp.broadcast_to(kept / kept.mean(-1, keepdims=True), x.shape)
        x = jnp.tanh(x @ weights[layer]) * scale
    return x


def first_pass(weights, x):
    """Stands for the pass with random dropout. It depends on the weights too."""
    return x @ weights[0]


def mean(values, where, shards):
    """Each shard's mean over its real rows, and then the mean of those."""
    values, where = values.reshape(shards, -1), where.reshape(shards, -1)
    return jnp.mean((values * where).sum(1) / where.sum(1))


def kl(a, b):
    a, b = jax.nn.log_softmax(a), jax.nn.log_softmax(b)
    return (jnp.exp(a) * (a - b)).sum(-1)


def highest(scores):
    return (scores.argsort(-1).argsort(-1) >= WIDTH - DROPPED).astype(jnp.float32)


def inputs(weights, batch):
    """With integers that the model needs, as tokens would be."""
    return (batch["x"] + batch["labels"][:, None] / 8).astype(weights.dtype)


def losses(model, weights, batch, axis_name):
    x, labels, where = inputs(weights, batch), batch["labels"], batch["where"]
    a, b, one_hot = first_pass(weights, x), x @ weights[1], jax.nn.one_hot(labels, WIDTH)
    own = adareg.posterior_loss(a, one_hot, where=where)
    table = adareg.LevelTable.create(np.arange(ROWS), LEVELS)
    parts = [
        adareg.iflood(own, 2.0, where=where),
        adareg.adaflood(own, table[batch["ids"]], where=where),
        adareg.adaflood(own, adareg.classification_levels(b, labels, 0.1, where=where)),
        adareg.regression_levels(a, b, 0.5, where=where).sum(-1),
        adareg.kl_consistency(a, b, where=where),
        adareg.squared_consistency(a, b, where=where) / 10,
    ]
    return adareg.masked_mean(sum(parts), where) + adareg.flood(own, 9.0, where=where), ()


def plain_losses(weights, batch, shards):
    x, labels, where = inputs(weights, batch), batch["labels"], batch["where"]
    a, b, stop = first_pass(weights, x), x @ weights[1], jax.lax.stop_gradient
    own = -jax.nn.log_softmax(a)[np.arange(ROWS), labels]
    held_out = stop(-jnp.log(0.9 * jax.nn.softmax(b)[np.arange(ROWS), labels] + 0.1))
    total = sum(
        abs(own - level) + level for level in (2.0, jnp.take(LEVELS, batch["ids"]), held_out)
    )
    distance = ((a - b) ** 2).sum(-1)
    total += stop(distance / 4) + kl(a, b) + distance / 10
    return mean(total, where, shards) + 18 - mean(own, where, shards), ()


def masked_pass(model, weights, batch, axis_name):
    call = model(weights, inputs(weights, batch))
    sites = adareg.dropout_sites(call.func, *call.args, **call.keywords)
    masks = {site.name: mask for site, mask in zip(sites, MASKS, strict=True)}
    outputs = adareg.run_with_masks(masks, call.func, *call.args, **call.keywords)
    return adareg.masked_mean(jnp.sin(outputs).sum(-1), batch["where"]), ()


def plain_masked_pass(weights, batch, shards):
    outputs = plain(weights, inputs(weights, batch), MASKS)
    return mean(jnp.sin(outputs).sum(-1), batch["where"], shards), ()


def wordreg(solver, model, weights, batch, axis_name):
    regulariser, x = (
        adareg.wordreg(SIGMA, solver=solver, axis_name=axis_name),
        inputs(weights, batch),
    )
    call = model(weights, x)
    state = regulariser.init(KEY, call.func, *call.args, **call.keywords)
    value, state = regulariser.step(
        state, first_pass(weights, x), call.func, *call.args, where=batch["where"], **call.keywords
    )
    return value, jnp.stack([*state.masks.values()])


def first_state(solver):
    return adareg.masks.SOLVERS[solver].init(KEY, (adareg.masks.Layers(LAYERS, WIDTH, DROPPED),))


def plain_wordreg(solver, weights, batch, shards):
    x, where, state = inputs(weights, batch), batch["where"], first_state(solver)
    reference, (masks,) = first_pass(weights, x), state.masks

    def divergence(masks, shards=1, reference=reference):
        return mean(kl(reference, plain(weights, x, masks)), where, shards)

    if solver == "ascent":  # The masks are those of the whole batch, however it is split.
        after = highest(jax.grad(divergence)(masks))
    elif solver == "random":
        after = adareg.masks.SOLVERS[solver].init(state.carry, (adareg.masks.Layers(3, 8, 3),))[0][
            0
        ]
    elif solver == "dual":
        empty, (duals,) = jnp.zeros_like(masks), state.carry
        hessian = jax.hessian(partial(divergence, reference=plain(weights, x, empty)))(empty)
        masks = after = jax.vmap(dual_step)(duals, jnp.tensordot(hessian, duals.vector[:, :-1]))
    else:
        key, size = jax.random.split(state.carry)[1], (ROWS // shards, LAYERS, WIDTH)
        keys = [jax.random.fold_in(key, each) for each in range(shards)] if shards > 1 else [key]
        drawn = jnp.concatenate([random_masks(each, size, DROPPED - 1) for each in keys])
        worst = jnp.where(drawn > 0, -jnp.inf, jax.grad(divergence)(drawn)).argmax(-1)
        masks, reference = drawn + jax.nn.one_hot(worst, WIDTH), jax.lax.stop_gradient(reference)
        after = masks[0]
    return divergence(jax.lax.stop_gradient(masks), shards, reference), after


def dual_step(state, product):
    units = state.vector[:-1]
    product *= jnp.linalg.norm(units - units.mean()) / jnp.linalg.norm(product)
    return dual.rounded(dual.step(state, product, 0 * product, DROPPED), DROPPED)


class Subject(NamedTuple):
    ours: Callable
    plain: Callable


SOLVERS = ("ascent", "dual", "random", "per-example")
SUBJECTS = {
    "Losses and levels": Subject(losses, plain_losses),
    "`run_with_masks`": Subject(masked_pass, plain_masked_pass),
    **{f"`{s}`": Subject(partial(wordreg, s), partial(plain_wordreg, s)) for s in SOLVERS},
}
