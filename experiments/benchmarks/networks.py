"""Times the trainer's own step on each kind of network against PyTorch, in interleaved rounds."""

from collections.abc import Callable
from importlib import import_module

import jax
import numpy as np
import optax

from adareg.batching import as_batcher
from adareg.cli.allocator import keep_freed_memory
from adareg.methods import Flooding
from adareg.networks import as_network
from adareg.training import Trainer, Trial
from experiments.benchmarks.harness.timing import race
from experiments.benchmarks.harness.workloads import WORKLOADS, Workload

WARM_UPS = 3  # The heap takes a few steps to reach its size.
PARTS = {name: each for name, each in WORKLOADS.items() if name != "mlp"}  # `step` has the MLP.


def main(*parts: str) -> None:
    keep_freed_memory()  # As the command does. PyTorch gains by it too.
    print(f"On {jax.devices()[0].device_kind}. Ratios are medians over rounds, with quartiles.")
    for name in parts or PARTS:
        _compare(PARTS[name]())


def our_epoch(workload: Workload, **options: str) -> Callable[[], object]:
    """One call of the step for each batch, which gathers it from data on the device."""
    trainer = Trainer(workload.task, as_network(workload.config, **options), optax.adam(1e-3))
    batcher, plan = as_batcher(workload.examples.inputs), workload.plan()
    trial = Trial(
        0,
        np.arange(batcher.num_rows),
        np.arange(0),
        (Flooding.of(workload.task, batcher.num_rows),),
    )
    state = jax.jit(trainer.init)(trial.key(), batcher.sample().inputs, trial.methods)
    methods, examples = jax.device_put((trial.methods, workload.examples))
    step = jax.jit(trainer.step, static_argnums=4, donate_argnums=0)

    def epoch() -> object:
        nonlocal state
        for units, size in plan:
            state, _ = step(state, methods, examples, units, size)
        return jax.block_until_ready(state)

    return epoch


def peer_epochs(workload: Workload) -> dict[str, Callable[[], object]]:
    module, kind = workload.peer.split(".")
    try:
        build = getattr(import_module(f"experiments.baselines.pytorch.{module}"), kind)
    except ModuleNotFoundError as error:
        print(f"{error.name} is not installed, so PyTorch is left out.")
        return {}
    from experiments.baselines.pytorch.training import device_like, peer_epoch

    device = device_like(jax.default_backend())
    if device is None:
        print("PyTorch cannot use this device, so it is left out.")
        return {}
    gathered = (workload.examples.batch(units, size) for units, size in workload.plan())
    batches = [(batch.inputs, batch.targets) for batch in gathered]
    peers = {f"pytorch, {each}": build(workload.config, each) for each in workload.variants}
    peers = peers or {"pytorch": build(workload.config)}
    return {name: peer_epoch(peer, batches, device) for name, peer in peers.items()}


def _compare(workload: Workload) -> None:
    steps = len(workload.plan())
    print(f"\n{workload.title}, batch {workload.batch_size}, {steps} to a round", flush=True)
    epochs, peers = {"adareg": our_epoch(workload)}, peer_epochs(workload)
    if jax.default_backend() != "cpu":
        epochs["adareg, bfloat16"] = our_epoch(workload, precision="bfloat16")
    race(epochs, peers, steps, workload.target, WARM_UPS)
