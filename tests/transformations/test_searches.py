"""The functions without a gradient, each on several problems at once."""

from functools import cache
from itertools import combinations

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P
from numpy.testing import assert_allclose

from adareg import InputError, estimate_noise, worst_case_mask
from tests.transformations.around import SHARDS, mesh
from tests.transformations.matrix import REFUSALS, cells

pytestmark = pytest.mark.slow

RNG = np.random.default_rng(0)
FACTORS = RNG.normal(size=(SHARDS, 8, 3)).astype(np.float32)
TRUE = RNG.integers(2, size=(SHARDS, 80))
LOGITS = (4 * np.eye(2)[TRUE] + RNG.normal(size=(SHARDS, 80, 2))).astype(np.float32)
PROBLEMS = {
    "`worst_case_mask`": (FACTORS @ FACTORS.swapaxes(1, 2),),
    "`estimate_noise`": (LOGITS, (TRUE ^ (RNG.random(TRUE.shape) < 0.2)).astype(np.int32)),
}
FUNCTIONS = {
    "`worst_case_mask`": lambda hessian: worst_case_mask(hessian, 3, jax.random.key(0)),
    "`estimate_noise`": lambda logits, labels: estimate_noise(logits, labels).score,
}


@cache
def expected(name):
    if name == "`estimate_noise`":  # On the host, with nothing traced.
        return np.stack([FUNCTIONS[name](*each) for each in zip(*PROBLEMS[name], strict=True)])
    masks = np.array([np.eye(8)[[*units]].sum(0) for units in combinations(range(8), 3)])
    return masks[np.einsum("mi,hij,mj->hm", masks, *PROBLEMS[name], masks).argmax(1)]


def each_alone(function):
    return lambda *problems: jnp.stack([function(*own) for own in zip(*problems, strict=True)])


def on_explicit_mesh(function):
    def run(*problems):
        with jax.set_mesh(own := mesh(AxisType.Explicit)):
            rows, jitted = NamedSharding(own, P("d")), jax.jit(function)
            return [jitted(*jax.device_put(each, rows)) for each in zip(*problems, strict=True)]

    return run


def by_shard_map(function):
    mapped = jax.shard_map(each_alone(function), mesh=mesh(), in_specs=P("d"), out_specs=P("d"))
    return jax.jit(mapped)


TRANSFORMS = {
    "`jit`": lambda f: each_alone(jax.jit(f)),
    "`vmap`": lambda f: jax.jit(jax.vmap(f)),
    "`scan`": lambda f: lambda *problems: jax.lax.map(lambda own: f(*own), problems),
    "`remat`": lambda f: each_alone(jax.jit(jax.checkpoint(f))),
    "`pmap`": jax.pmap,
    "`shard_map`": by_shard_map,
    "An explicit mesh": on_explicit_mesh,
}


@pytest.mark.parametrize(("row", "name"), cells("Around a search"))
def test_around_a_search(row, name):
    run = TRANSFORMS[row](FUNCTIONS[name])
    if refusal := REFUSALS.get((row, name)):
        with pytest.raises(InputError, match=refusal):
            run(*PROBLEMS[name])
    else:
        assert_allclose(run(*PROBLEMS[name]), expected(name), atol=5e-3)
