"""WordReg as an `init` and a pure `step` for any train step."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from adareg.dropout.curvature import gauss_newton_product, per_layer_product
from adareg.dropout.sites import Site, dropout_sites
from adareg.dropout.traced import TracedCall
from adareg.errors import InputError
from adareg.losses import kl_consistency, masked_mean, zero_padding
from adareg.masks import SOLVERS, Layers, Masks, Problem, SolverState, num_dropped

Divergence = Callable[[Any, Any], jax.Array]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class WordRegState:
    """What the mask search carries from batch to batch. It is a pytree."""

    solver: SolverState
    sites: tuple[Site, ...] = field(metadata={"static": True})

    @property
    def masks(self) -> dict[str, jax.Array]:
        """The worst mask known for each site, or the first example's; 1 means dropped."""
        return _by_name(self.sites, self.solver.masks)


@dataclass(frozen=True)
class WordReg:
    """Made by `wordreg`, which describes the settings."""

    sigma: float
    solver: str
    divergence: Divergence
    sites: tuple[str, ...]
    cross_layer: bool
    axis_name: Hashable = None

    def init(
        self, key: jax.Array, model: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> WordRegState:
        """Finds the dropout sites of `model(*args, **kwargs)`, and lists them in `state.sites`."""
        sites = _matching(dropout_sites(model, *args, **kwargs), self.sites)
        return WordRegState(SOLVERS[self.solver].init(key, self._layers(sites)), sites)

    def step(
        self,
        state: WordRegState,
        reference: Any,
        model: Callable[..., Any],
        /,
        *args: Any,
        where: ArrayLike | None = None,
        **kwargs: Any,
    ) -> tuple[jax.Array, WordRegState]:
        """Runs the model under its worst-case masks, and improves them. Call it inside your loss.

        Args:
            state: From `init` or the last step.
            reference: The outputs of your own pass, with random dropout.
            model: An NNX module or one of its methods, a Linen module's `apply`, or any function
                that uses `maskable_dropout`.
            *args: The arguments of your own pass.
            where: True for real examples and false for padding.
            **kwargs: The keyword arguments of your own pass.

        Returns:
            The mean divergence over this device's examples, to be multiplied by mu and added to
            the loss, and the next state.
        """
        solver, call = SOLVERS[self.solver], TracedCall(model, *args, **kwargs)
        if solver.stops_reference:
            reference = jax.lax.stop_gradient(reference)

        def outputs_under(masks: Masks) -> Any:
            return call.under(_by_name(state.sites, masks))

        def mean_divergence(first: Any, second: Any) -> jax.Array:
            return masked_mean(self.divergence(*_without_padding((first, second), where)), where)

        first, *others = jax.tree.leaves(reference)
        if others:  # Then only the divergence knows which of the outputs are by example.
            masks = state.solver.masks
            first = jax.eval_shape(lambda: self.divergence(reference, outputs_under(masks)))
        examples = (*getattr(first, "shape", ()), 1)[0]
        factor: Any = 2.0 ** examples.bit_length()  # A power of 2 changes no rounding.
        if self.axis_name is not None and where is not None:
            factor *= jnp.mean(jnp.asarray(where).astype(bool), dtype=jnp.float32)
        product = partial(
            gauss_newton_product, outputs_under, lambda *pair: factor * mean_divergence(*pair)
        )
        problem = Problem(
            lambda masks: mean_divergence(reference, outputs_under(masks)),
            product if self.cross_layer else partial(per_layer_product, product),
            examples,
            factor,
            self.axis_name,
        )
        value, after = solver.step(state.solver, problem, self._layers(state.sites))
        if self.solver == "per-example" and self.axis_name is None:
            _refuse_unnamed_devices(value, state)
        return value, replace(state, solver=after)

    def _layers(self, sites: tuple[Site, ...]) -> tuple[Layers, ...]:
        return tuple(
            Layers(len(names), width, num_dropped(self.sigma, width))
            for width, names in _by_width(sites).items()
        )


def wordreg(
    sigma: float = 0.3,
    *,
    solver: str = "ascent",
    divergence: Divergence = kl_consistency,
    sites: str | Sequence[str] = "*",
    cross_layer: bool = True,
    axis_name: Hashable = None,
) -> WordReg:
    """Worst-case drop regularisation, for a model with Flax's dropout or `maskable_dropout`.

    Args:
        sigma: The worst-case mask drops `floor(sigma * width)` units at each site.
            The model's own dropout rates stay as they are.
        solver: `"ascent"` climbs the true divergence, `"dual"` is the paper's solver, and
            `"random"` is a control. These share one mask within a batch. `"per-example"` gives each
            example a random mask plus its own worst units, and gives the reference no gradient.
        divergence: Compares two passes per example. Use `squared_consistency` for regression.
        sites: Patterns, as for file names, that select the sites to mask. One that matches a
            scanned site's name without its `@` part selects all its layers.
        cross_layer: For `"dual"`, take one Hessian product through all layers at once.
            If false, take one per layer, as the paper does.
        axis_name: The axis of `pmap`, `shard_map` or `vmap` over which the batch is split. All its
            devices then search for one mask together, so give them the same state.

    Example:
        >>> from flax import nnx
        >>> rngs, x = nnx.Rngs(0), jax.numpy.ones((8, 4))
        >>> first, head = nnx.Linear(4, 10, rngs=rngs), nnx.Linear(10, 3, rngs=rngs)
        >>> model = nnx.Sequential(first, nnx.Dropout(0.1, rngs=rngs), head)
        >>> regulariser = wordreg(sigma=0.3)
        >>> state = regulariser.init(jax.random.key(0), model, x)
        >>> divergence, state = regulariser.step(state, model(x), model, x)
        >>> state.sites, int(state.masks["layers/1"].sum())
        ((Site(name='layers/1', width=10, rate=0.1),), 3)
    """
    if solver not in SOLVERS:
        raise InputError(f"There is no solver {solver!r}. Choose from {', '.join(SOLVERS)}.")
    num_dropped(sigma, 1)  # Refuses a bad sigma now rather than at `init`.
    patterns = (sites,) if isinstance(sites, str) else tuple(sites)
    return WordReg(sigma, solver, divergence, patterns, cross_layer, axis_name)


def _without_padding(outputs: Any, where: ArrayLike | None) -> Any:
    """Outputs that are not by example, such as an auxiliary loss, have no padding."""
    if where is None:
        return outputs

    def cleared(each: jax.Array) -> jax.Array:
        by_example = jnp.shape(each)[: jnp.ndim(where)] == jnp.shape(where)
        return zero_padding(each, where) if by_example else each

    return jax.tree.map(cleared, outputs)


def _refuse_unnamed_devices(divergence: jax.Array, state: WordRegState) -> None:
    """The shards' examples would share their masks, and search them by a summed gradient."""
    if jax.sharding.get_abstract_mesh().manual_axes:
        shared = state.solver.masks[0].sum()
        if jax.typeof(shared + divergence.astype(shared.dtype)) != jax.typeof(shared):
            raise InputError(
                'Under `shard_map`, the solver "per-example" must know the axis that splits the '
                "batch. Pass it as `wordreg(axis_name=...)`."
            )


def _matching(sites: tuple[Site, ...], patterns: tuple[str, ...]) -> tuple[Site, ...]:
    def matches(site: Site, pattern: str) -> bool:
        return fnmatchcase(site.name, pattern) or fnmatchcase(site.name.split("@")[0], pattern)

    for pattern in patterns or ("",):
        if not any(matches(site, pattern) for site in sites):
            names = ", ".join(site.name for site in sites)
            raise InputError(f"No dropout site matches {pattern!r}. The model has: {names}.")
    return tuple(site for site in sites if any(matches(site, each) for each in patterns))


def _by_width(sites: tuple[Site, ...]) -> dict[int, list[str]]:
    groups: dict[int, list[str]] = {}
    for site in sites:
        groups.setdefault(site.width, []).append(site.name)
    return groups


def _by_name(sites: tuple[Site, ...], masks: Masks) -> dict[str, jax.Array]:
    return {
        name: group[..., layer, :]
        for names, group in zip(_by_width(sites).values(), masks, strict=True)
        for layer, name in enumerate(names)
    }
