"""Runs networks without dropout over any rows, in batches of a few shapes."""

import math
import os
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from adareg.batching import Batch, Batcher, as_batcher
from adareg.batching.residence import host_batches
from adareg.jaxprs import equations
from adareg.networks.adapters import Network, Variables
from adareg.programs import BoundedJit
from adareg.progress import progress_bar
from adareg.tasks import Task
from adareg.threads import in_threads

MAX_BATCH = 2048
CPU_ACTIVATIONS = 2**22  # Values in a batch's largest array. More only falls out of the cache.
ACCELERATOR_ACTIVATIONS = 2**26
HEAVY_ACTIVATIONS = 2**13
AMORTISING_BATCH = 16  # A smaller batch spends much of its time on laying the weights out.
MAX_HEAVY_THREADS = 4  # Each holds a batch's activations in memory.


class Footprint(NamedTuple):
    """What a pass over one example takes."""

    largest: int  # Values in its largest array.
    convolves: bool

    @property
    def batch_size(self) -> int:
        budget = CPU_ACTIVATIONS if jax.default_backend() == "cpu" else ACCELERATOR_ACTIVATIONS
        least = np.clip(8 * budget // self.largest, 4, AMORTISING_BATCH)
        return min(1 << int(max(budget // self.largest, least)).bit_length() - 1, MAX_BATCH)

    @property
    def is_light(self) -> bool:
        return not self.convolves and self.largest < HEAVY_ACTIVATIONS

    @property
    def threads(self) -> int:
        """On a CPU one call does not keep the cores busy, so several run side by side."""
        if jax.default_backend() != "cpu":
            return 1
        cores = os.cpu_count() or 1
        # Light ones spend much of their time in Python, and further threads fill those gaps.
        return 4 * cores if self.is_light else min(cores, MAX_HEAVY_THREADS)


def footprint(network: Network, variables: Variables, batcher: Batcher) -> Footprint:
    arguments = network, None, variables, batcher.sample().inputs, None
    steps = list(equations(_outputs.jitted_for(*arguments).trace(*arguments).jaxpr))
    weights = {leaf.shape for leaf in jax.tree.leaves(variables)}
    shapes = {getattr(v.aval, "shape", ()) for each in steps for v in each.outvars}
    sizes = [math.prod(own) for own in shapes if not any(_are_alike(own, w) for w in weights)]
    convolves = any(each.primitive.name == "conv_general_dilated" for each in steps)
    return Footprint(max([1, *sizes]), convolves)


def _are_alike(shape: tuple[int, ...], other: tuple[int, ...]) -> bool:
    """As a weight and its transposed or reshaped copy are."""
    return math.prod(shape) == math.prod(other) and not set(shape).isdisjoint(other)


def predict(
    network: Network,
    variables: Variables,
    inputs: Any,
    rows: np.ndarray | None = None,
    *,
    task: Task | None = None,
    targets: np.ndarray | None = None,
    title: str | None = None,
) -> np.ndarray:
    """The outputs for these rows, by default all, or with a `task`, its summary of them.

    Batches are gathered on the host, so their shapes do not depend on how many rows there are.
    """
    batcher, variables = as_batcher(inputs), jax.device_put(variables)
    rows = np.arange(batcher.num_rows) if rows is None else rows
    cost = footprint(network, variables, batcher)
    batch_size = cost.batch_size
    if not cost.is_light and len(batcher.units(rows)) <= 4:
        batch_size = 4

    def results(batch: Batch) -> Any:
        own = None if targets is None else targets[batch.rows]
        found = _outputs(network, task, variables, batch.inputs, own), batch.rows, batch.where
        return jax.tree.map(lambda array: np.asarray(array)[None], found)

    def run(units: np.ndarray, sizes: np.ndarray) -> Generator[Any, None, None]:
        with closing(host_batches(batcher, units[0], sizes)) as batches:
            yield from map(results, islice(batches, 1))  # Compiles for all.
            yield from in_threads(results, batches, cost.threads)

    return sweep(run, batcher, [rows], batch_size, title)[0]


def sweep(
    run: Callable[[np.ndarray, np.ndarray], Generator[Any, None, None]],
    batcher: Batcher,
    rows: Sequence[np.ndarray],
    batch_size: int,
    title: str | None = None,
) -> list[np.ndarray]:
    """Collects each trial's results for its own rows, with zeros for a row that has no output.

    `run` takes `(trials, steps, batch_size)` units and the steps' sizes. For each step it yields
    the results, their rows and the mask of padding, each with the trials along its first axis.
    """
    units = [batcher.units(own) for own in rows]
    steps = max(-(-max(map(len, units)) // batch_size), 1)
    batches, sizes = batcher.plan(
        [np.resize(own, (steps, batch_size)).astype(np.int32) for own in units]
    )
    slots = np.full((len(rows), batcher.num_rows), -1, np.int32)
    for trial, own in enumerate(rows):
        slots[trial, own] = np.arange(len(own))
    collected: list[np.ndarray] = []
    with progress_bar(title, steps) as show, closing(run(batches, sizes)) as by_step:
        for step, (results, owners, where) in enumerate(by_step):
            shape = results.shape[owners.ndim :]
            collected = collected or [np.zeros((len(own), *shape), results.dtype) for own in rows]
            for trial, kept in enumerate(collected):
                at = slots[trial, owners[trial]]
                wanted = at >= 0 if where is None else (at >= 0) & where[trial]
                kept[at[wanted]] = results[trial][wanted]
            show(step + 1)
    return collected


@partial(BoundedJit, static=2)
def _outputs(
    network: Network, task: Task | None, variables: Variables, inputs: Any, targets: Any
) -> jax.Array:
    outputs = network.evaluate(variables, inputs).astype(jnp.float32)
    return outputs if task is None else task.summarise(outputs, targets)
