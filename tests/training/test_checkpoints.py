import resource
import tracemalloc
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
import orbax.checkpoint as ocp
import pytest
from flax import nnx

from adareg.networks import Variables
from adareg.training import Checkpoints, Result


class State(NamedTuple):
    step: Any
    own: Any


@jax.tree_util.register_dataclass
@dataclass
class Pair:
    first: Any
    second: Any


OWN_STATES = {
    "none": lambda n: None,
    "empty": lambda n: ((), {}, [], optax.EmptyState()),
    "keys": lambda n: [jax.random.key(n), jax.random.split(jax.random.key(n, impl="rbg"), 3)],
    "dtypes": lambda n: {t: jnp.full(2, n / 3, t) for t in ("bfloat16", "bool", "int8")},
    "zero size": lambda n: (
        np.zeros((0, 3)),
        np.full(2, n),
        jax.random.split(jax.random.key(n), 0),
    ),
    "nodes": lambda n: Pair({2: np.float32(n), 10: np.int32(-n)}, Pair(None, np.full(1, np.nan))),
    "nnx": lambda n: nnx.state(nnx.Sequential(*[nnx.Linear(2, 2, rngs=nnx.Rngs(n))] * 2)),
}


def some_trials(numbers, own=OWN_STATES["none"]):
    states = {index: State(np.int32(n), own(n)) for index, n in enumerate(numbers)}
    return states, [Result(Variables({"w": np.full(2, n, np.float32)}, {})) for n in numbers]


def shapes(own=OWN_STATES["none"]):
    states, results = some_trials([0], own)
    return jax.tree.map(
        lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype), (states[0], results[0].variables)
    )


def contents(tree):
    def content(leaf):
        is_key = jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)
        numbers = np.asarray(jax.random.key_data(leaf) if is_key else leaf)
        return str(leaf.dtype), leaf.shape, numbers.tobytes()

    return jax.tree.structure(tree), list(map(content, jax.tree.leaves(tree)))


@pytest.mark.parametrize("kind", OWN_STATES)
def test_any_pytree_comes_back_bit_for_bit(tmp_path, kind):
    states, results = some_trials([4, 5, 6], OWN_STATES[kind])
    results[1] = replace(
        results[1], history=[{"loss": 0.1}], best_epoch=1, stopped=True, cut="time"
    )
    live = {2: states[2], 0: states[0]}
    Checkpoints(tmp_path, 0).save(3, live, results)
    restored, recorded = Checkpoints(tmp_path, 0).restore(*shapes(OWN_STATES[kind]))
    assert contents(restored) == contents(live)
    for ours, theirs in zip(recorded, results, strict=True):
        assert contents(ours.variables) == contents(theirs.variables)
        assert replace(ours, variables=None) == replace(theirs, variables=None)


def test_orbax_alone_opens_a_checkpoint(tmp_path):
    Checkpoints(tmp_path, 0).save(3, *some_trials([4, 5]))
    with ocp.CheckpointManager(tmp_path) as manager:
        saved = manager.restore(3)
    assert saved.arrays["states"]["step"].tolist() == [4, 5]
    assert saved.arrays["variables"]["params"]["w"].tolist() == [[4, 4], [5, 5]]
    assert [record["stopped"] for record in saved.records] == [False, False]


def test_saving_a_model_makes_no_copy_of_it(tmp_path):
    states, results = some_trials([4], lambda n: [np.zeros(2**20, np.float32) for _ in range(8)])
    checkpoints = Checkpoints(tmp_path, 0)
    checkpoints.save(0, *some_trials([4]))  # Its imports take memory too.
    tracemalloc.start()
    try:
        checkpoints.save(1, states, results)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 0.5 * sum(each.nbytes for each in states[0].own)


def test_a_finished_some_trials_has_only_results(tmp_path):
    checkpoints, first = Checkpoints(tmp_path / "stage", 0), shapes()
    assert checkpoints.num_trials() == 0 and checkpoints.restore(*first) is None
    checkpoints.save(0, {}, [replace(result, stopped=True) for result in some_trials([4, 5])[1]])
    states, results = checkpoints.restore(*first)
    assert checkpoints.num_trials() == 2 and states == {}
    assert [result.variables.params["w"].tolist() for result in results] == [[4, 4], [5, 5]]


def test_a_save_without_room_fails_and_leaves_the_one_before(tmp_path):
    def noise(n):
        return np.random.default_rng(n).random(2**15)  # Does not compress.

    checkpoints, limits = Checkpoints(tmp_path, 0), resource.getrlimit(resource.RLIMIT_FSIZE)
    checkpoints.save(0, *some_trials([4], noise))
    with pytest.raises(OSError, match="Cannot write a checkpoint"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**16, limits[1]))
        try:
            checkpoints.save(1, *some_trials([5], noise))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert checkpoints.restore(*shapes(noise))[0][0].step == 4
