"""Which devices train which trials, and moving arrays between them and the host."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import jax
import numpy as np
from jax.experimental.multihost_utils import process_allgather
from jax.sharding import Mesh, NamedSharding, PartitionSpec, Sharding

from adareg.config.groups import STRATEGIES
from adareg.errors import InputError
from adareg.networks.adapters import is_key
from adareg.training import hosts
from adareg.training.keys import allow_several_devices

ACROSS_DEVICES = ("shard_map", "mesh")
TRIALS, BATCH = "trials", "batch"  # The axes of a mesh.


def resolve_strategy(strategy: str, is_light: bool) -> str:
    if strategy not in STRATEGIES:
        raise InputError(f"There is no strategy {strategy!r}. Choose from {', '.join(STRATEGIES)}.")
    if strategy != "auto":
        if jax.process_count() > 1 and strategy not in ACROSS_DEVICES:
            raise InputError(f"{strategy} uses one process. Give --strategy shard_map or mesh.")
        return strategy
    if jax.local_device_count() > 1 or jax.process_count() > 1:
        # A light step is over before its gradients could be exchanged.
        return "shard_map" if is_light else "mesh"
    # On a CPU vmap is no faster, and cannot skip trials that have stopped.
    return "in_turn" if jax.default_backend() == "cpu" else "vmap"


def mesh_shape(trials: int, devices: int, batch_size: int, use_all: bool) -> tuple[int, int]:
    """Trials come first, because they need no communication. Spare devices split batches evenly.

    Processes must `use_all` their devices, so some may have to repeat a trial.
    """
    if use_all:
        splits = math.gcd(devices, batch_size)
        parts = max(n for n in _divisors(splits) if n == 1 or devices // n >= trials)
        return devices // parts, parts
    needed = math.ceil(trials / math.ceil(trials / devices))
    return needed, max(n for n in _divisors(batch_size) if n * needed <= devices)


def device_mesh(strategy: str, trials: int, batch_size: int) -> Mesh | None:
    if strategy not in ACROSS_DEVICES:
        return None
    allow_several_devices()
    # A process's devices lie side by side, so that a batch is split within one machine first.
    devices = sorted(jax.devices(), key=lambda device: device.process_index)
    divisible = batch_size if strategy == "mesh" else 1
    shape = mesh_shape(trials, len(devices), divisible, use_all=jax.process_count() > 1)
    return Mesh(np.array(devices[: math.prod(shape)]).reshape(shape), (TRIALS, BATCH))


def sharding(mesh: Mesh | None, *axes: str | None) -> Sharding:
    if mesh is None:
        return _first_device()
    return NamedSharding(mesh, PartitionSpec(*axes))


def assemble(shape: tuple[int, ...], where: Sharding, part: Callable[[Any], Any]) -> jax.Array:
    """`part` gives the values at a tuple of slices, and is asked only for this process's own."""
    return jax.make_array_from_callback(shape, where, part)


def place(tree: Any, where: Sharding) -> Any:
    """Every process has all of `tree`, and sends its own devices their parts."""
    if where.num_devices == 1:  # Several times quicker, which a light model's epoch notices.
        return jax.device_put(tree, where)

    def placed(leaf: Any) -> jax.Array:
        array = np.asarray(leaf)
        return assemble(array.shape, where, array.__getitem__)

    return jax.tree.map(placed, tree)


def place_trials(trees: Sequence[Any], mesh: Mesh | None) -> Any:
    """Stacks them along a first axis, without any device having to hold them all."""

    def stacked(*leaves: Any) -> jax.Array:
        arrays = list(map(as_numbers, leaves))
        shape, where = (len(arrays), *arrays[0].shape), sharding(mesh, TRIALS)
        joined = assemble(shape, where, lambda at: np.stack(arrays[at[0]]))
        return as_type_of(leaves[0], joined)

    return jax.tree.map(stacked, *trees)


def fetch(tree: Any) -> Any:
    """All of some small results, on every process."""
    return process_allgather(tree, tiled=True) if jax.process_count() > 1 else jax.device_get(tree)


def fetch_trial(stacked: Any, trial: int) -> Any:
    """On the host of every process. On a CPU it shares the stack's memory, so copy what is kept."""

    def holds(index: tuple[slice, ...], count: int) -> bool:
        return trial in range(count)[index[0]]

    def own_part(array: jax.Array) -> np.ndarray:
        shard = next(each for each in array.addressable_shards if holds(each.index, len(array)))
        return np.asarray(shard.data)[trial - (shard.index[0].start or 0), ...]

    leaves, structure = jax.tree.flatten(stacked)
    arrays = [jax.random.key_data(leaf) if is_key(leaf) else leaf for leaf in leaves]
    indices = arrays[0].sharding.devices_indices_map(arrays[0].shape)
    owner = min(d.process_index for d, index in indices.items() if holds(index, len(arrays[0])))
    parts = hosts.on_process(owner, lambda: list(map(own_part, arrays)))
    return jax.tree.unflatten(structure, map(as_type_of, leaves, parts))


def as_numbers(leaf: Any) -> np.ndarray:
    return np.asarray(jax.random.key_data(leaf) if is_key(leaf) else leaf)


def as_type_of(leaf: Any, numbers: Any) -> Any:
    """Undoes `as_numbers`."""
    if not is_key(leaf):
        return numbers
    return jax.random.wrap_key_data(numbers, impl=jax.random.key_impl(leaf))


@cache
def _first_device() -> Sharding:
    """The JAX releases that we support construct such a sharding in different ways."""
    return jax.device_put(0, jax.local_devices()[0]).sharding


def _divisors(number: int) -> list[int]:
    return [each for each in range(1, number + 1) if number % each == 0]
