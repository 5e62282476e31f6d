"""The solvers that run during training, each as an `init` and a `step` that takes one batch."""

import math
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from adareg.masks import dual
from adareg.masks.gradients import stopped_grad, value_and_stopped_grad
from adareg.masks.selection import random_mask, random_masks, top_k_mask, with_highest

# One (layers, width) array for each set of equally wide layers, which the solvers vmap over.
# With a mask for each example, the examples come before those two axes.
Masks = tuple[jax.Array, ...]

ADVERSARIAL_SHARE = 0.01  # Of a layer's units, in a mask for each example.


class Layers(NamedTuple):
    """Equally wide layers."""

    count: int  # type: ignore[assignment]
    width: int
    dropped: int


class Problem(NamedTuple):
    """One batch, as a solver sees it."""

    divergence: Callable[[Masks], jax.Array]
    # Multiplies by the divergence's Hessian at the empty mask. Kept units are rescaled, so
    # dropping a little of every unit changes nothing: the Hessian's rows sum to 0.
    hessian_product: Callable[[Masks], Masks]
    examples: int = 1
    # Weighs this device's derivatives in the mask, and lifts them above float16's underflow.
    factor: jax.Array | float = 1.0
    axis_name: Hashable = None  # Of the devices that share the batch and the masks.

    def over_devices(self, own: Masks) -> Masks:
        return own if self.axis_name is None else jax.lax.psum(own, self.axis_name)


class SolverState(NamedTuple):
    masks: Masks  # The worst masks known.
    carry: Any


class Solver(NamedTuple):
    """`step` returns the divergence reached, which is differentiable, and the next state."""

    init: Callable[[jax.Array, tuple[Layers, ...]], SolverState]
    step: Callable[[SolverState, Problem, tuple[Layers, ...]], tuple[jax.Array, SolverState]]
    stops_reference: bool = False  # Then only the masked pass moves, towards the random one.


def _per_layer(make: Callable[..., Any], key: jax.Array, layers: tuple[Layers, ...]) -> Any:
    return tuple(
        jax.vmap(partial(make, group))(jax.random.split(group_key, group.count))
        for group, group_key in zip(layers, jax.random.split(key, len(layers)), strict=True)
    )


def _random_masks(key: jax.Array, layers: tuple[Layers, ...]) -> Masks:
    return _per_layer(lambda group, key: random_mask(key, group.width, group.dropped), key, layers)


def _random_init(key: jax.Array, layers: tuple[Layers, ...]) -> SolverState:
    key, mask_key = jax.random.split(key)
    return SolverState(_random_masks(mask_key, layers), key)


def _random_step(
    state: SolverState, problem: Problem, layers: tuple[Layers, ...]
) -> tuple[jax.Array, SolverState]:
    return problem.divergence(state.masks), _random_init(state.carry, layers)


def _ascent_init(key: jax.Array, layers: tuple[Layers, ...]) -> SolverState:
    return SolverState(_random_masks(key, layers), None)


def _ascent_step(
    state: SolverState, problem: Problem, layers: tuple[Layers, ...]
) -> tuple[jax.Array, SolverState]:
    divergence, gradients = value_and_stopped_grad(problem.divergence, state.masks, problem.factor)
    masks = tuple(
        jax.vmap(partial(top_k_mask, count=group.dropped))(gradient)
        for gradient, group in zip(problem.over_devices(gradients), layers, strict=True)
    )
    return divergence, SolverState(masks, None)


def _dual_init(key: jax.Array, layers: tuple[Layers, ...]) -> SolverState:
    duals = _per_layer(lambda group, key: dual.init(key, group.width), key, layers)
    return SolverState(_random_masks(key, layers), duals)


def _dual_step(
    state: SolverState, problem: Problem, layers: tuple[Layers, ...]
) -> tuple[jax.Array, SolverState]:
    products = problem.hessian_product(tuple(group.vector[:, :-1] for group in state.carry))
    products = problem.over_devices(jax.lax.stop_gradient(products))
    solved = [
        jax.vmap(partial(_dual_layer_step, count=group.dropped))(duals, product)
        for duals, product, group in zip(state.carry, products, layers, strict=True)
    ]
    masks, carry = zip(*solved, strict=True)
    return problem.divergence(masks), SolverState(masks, carry)


def _dual_layer_step(
    state: dual.DualState, product: jax.Array, count: int
) -> tuple[jax.Array, dual.DualState]:
    # |Hu| / |u| estimates the norm of H on this batch, at no cost.
    units = state.vector[:-1]
    norm = jnp.linalg.norm(product) / jnp.linalg.norm(units - units.mean())
    product = jnp.where(norm > 0, product / norm, 0.0)
    state = dual.step(state, product, jnp.zeros_like(product), count)
    return dual.rounded(state, count), state


def _per_example_step(
    state: SolverState, problem: Problem, layers: tuple[Layers, ...]
) -> tuple[jax.Array, SolverState]:
    """Each example drops units at random, and then the few whose loss would hurt it most.

    A mask that is all adversarial does so much damage that agreeing with it means underfitting.
    """
    key, *keys = jax.random.split(state.carry, len(layers) + 1)
    device = 0 if problem.axis_name is None else jax.lax.axis_index(problem.axis_name)
    if problem.axis_name is not None:
        keys = [jax.random.fold_in(own, device) for own in keys]
    worst = [min(math.ceil(ADVERSARIAL_SHARE * group.width), group.dropped) for group in layers]
    drawn = tuple(
        random_masks(own, (problem.examples, group.count, group.width), group.dropped - count)
        for own, group, count in zip(keys, layers, worst, strict=True)
    )
    gradients = stopped_grad(problem.divergence, drawn, problem.factor)
    masks = tuple(map(with_highest, drawn, gradients, worst))
    # The state's shape cannot depend on the batch's, so it shows the very first example's masks.
    shown = problem.over_devices(tuple(each[0] * (device == 0) for each in masks))
    return problem.divergence(masks), SolverState(shown, key)


SOLVERS = {
    "ascent": Solver(_ascent_init, _ascent_step),
    "dual": Solver(_dual_init, _dual_step),
    "random": Solver(_random_init, _random_step),
    "per-example": Solver(_random_init, _per_example_step, stops_reference=True),
}
