"""A minimiser of smooth functions that runs under `jit`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax.flatten_util import ravel_pytree

MAX_EVALUATIONS = 400
TOLERANCE = 1e-5  # Of the gradient's largest entry.
MODE_TOLERANCE = 1e-3
MIN_STEP = 1e-6


class _Search(NamedTuple):
    point: jax.Array
    value: Any
    gradient: jax.Array
    direction: jax.Array
    memory: Any
    result: Any
    step: Any = 1.0
    evaluations: Any = 0


def minimise(
    cost: Callable[[jax.Array], Any], start: jax.Array, like: Any, tolerance: float = TOLERANCE
) -> Any:
    """The result, shaped `like` this, at a local minimum of `cost(point) -> (value, result)`.

    The value and its curvature should be about 1. This is L-BFGS with its line search in the same
    loop, so that `cost` compiles once, where `optax.lbfgs` would compile it several times.
    """
    lbfgs = optax.scale_by_lbfgs()
    rounding = 4 * jnp.finfo(start.dtype).eps

    def advance(old: _Search) -> _Search:
        point = old.point - old.step * old.direction
        (value, result), gradient = jax.value_and_grad(cost, has_aux=True)(point)
        direction, memory = lbfgs.update(gradient, old.memory, point)
        # A negative curvature in the memory can point uphill.
        direction = jnp.where(direction @ gradient < 0, -direction, direction)
        moved = _Search(point, value, gradient, direction, memory, result)
        # Near the minimum the gradient still leads where rounding hides the cost's fall.
        falls = value <= old.value + rounding * jnp.abs(old.value)
        new = optax.tree.where(falls, moved, old._replace(step=old.step / 4))
        return new._replace(evaluations=old.evaluations + 1)

    def goes_on(search: _Search) -> jax.Array:
        is_steep = jnp.abs(search.gradient).max() > tolerance
        return is_steep & (search.step > MIN_STEP) & (search.evaluations < MAX_EVALUATIONS)

    first = _Search(start, jnp.inf, jnp.ones_like(start), 0 * start, lbfgs.init(start), like)
    return jax.lax.while_loop(goes_on, advance, first).result


def posterior_mode(
    log_likelihood: Callable[[Any], jax.Array],
    model_at: Callable[[dict[str, jax.Array]], Any],
    counts: dict[str, Any],
    deviations: dict[str, float],
    total: Any,
) -> Any:
    """The likeliest model, for named parameters that have normal priors around 0.

    `counts` has the parameters' shapes, and says roughly how many of the `total` observations bear
    on each. That sets their units, in which the cost curves about equally all round.
    """
    scales = {name: (each + deviations[name] ** -2) ** -0.5 for name, each in counts.items()}
    flat, unravel = ravel_pytree(scales)

    def cost(point: jax.Array) -> tuple[jax.Array, Any]:
        moves = unravel(point * flat * jnp.sqrt(total))
        penalty = sum(jnp.sum((moves[name] / each) ** 2) for name, each in deviations.items()) / 2
        model = model_at(moves)
        return (penalty - log_likelihood(model)) / total, model

    return minimise(cost, jnp.zeros_like(flat), model_at(scales), MODE_TOLERANCE)
