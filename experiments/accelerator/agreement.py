"""Checks that training and the mask kernel on an accelerator give the CPU's result."""

from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context

import jax
import numpy as np
import optax
from jax.flatten_util import ravel_pytree

from adareg import worst_case_mask
from adareg.batching import as_batcher
from adareg.methods import Flooding
from adareg.methods.consistency import WordReg
from adareg.networks import as_network
from adareg.training import Schedule, Trainer, Trial, train
from experiments.benchmarks.harness.workloads import WORKLOADS

STEPS, BATCH_SIZE, TRIALS = 2, 16, 2
# Of the size of the weights' change. bfloat16 has three digits, and flips ReLUs near zero.
# The default is float32 with rounded products: to TensorFloat-32 on a GPU, and bfloat16 on a TPU.
TOLERANCES = {"float32": 0.02, "default": 0.5, "bfloat16": 0.5}
MASK_WIDTHS, MASK_TOLERANCE = (7, 100, 600), 0.02  # The last is past `MAX_SORTED_WIDTH`.


def check(name: str) -> bool:
    """Of "masks" or a workload. Without an accelerator, it runs that one's code on the CPU."""
    devices = jax.devices()
    print(f"{len(devices)} x {devices[0].device_kind}, JAX {jax.__version__}, against the CPU.")
    print(f"{'':<34}{'error':>9}{'allowed':>9}")
    with ProcessPoolExecutor(1, get_context("spawn"), initializer=_use_cpu) as cpu:
        errors = _mask_errors(cpu) if name == "masks" else _training_errors(cpu, name)
        agrees = True
        for title, error, tolerance in errors:
            agrees &= (is_close := bool(error <= tolerance))
            print(f"{title:<34}{error:>9.1e}{tolerance:>9}{'' if is_close else '  DIFFERS'}")
    return agrees


def _training_errors(cpu: Executor, name: str) -> Iterator[tuple[str, float, float]]:
    pending = cpu.submit(weight_change, name, "float32", "auto", "in_turn")
    for precision, tolerance in TOLERANCES.items():
        change = weight_change(
            name, precision, "native", "auto" if jax.device_count() > 1 else "vmap"
        )
        distance = np.linalg.norm(change - pending.result()) / np.linalg.norm(pending.result())
        yield f"{name}, {precision}", float(distance), tolerance


def _mask_errors(cpu: Executor) -> Iterator[tuple[str, float, float]]:
    pending = cpu.submit(mask_values)
    for title, value in mask_values().items():
        yield title, abs(value / pending.result()[title] - 1), MASK_TOLERANCE


def mask_values() -> dict[str, float]:
    """The objective that the kernel reaches at default precision, or NaN for a wrong count."""
    values, rng = {}, np.random.default_rng(0)
    for width in MASK_WIDTHS:
        factor, count = rng.normal(size=(width, 8)), width // 3
        # An identity is all ties, among which rounding could make the search cycle.
        hessians = {"identity": np.eye(width), "rank 8": factor @ factor.T}
        search = jax.vmap(partial(worst_case_mask, num_dropped=count, key=jax.random.key(0)))
        masks = np.asarray(search(jax.numpy.asarray(np.stack([*hessians.values()]))), float)
        for (title, hessian), mask in zip(hessians.items(), masks, strict=True):
            is_valid = mask.sum() == count
            values[f"mask, {title}, width {width}"] = mask @ hessian @ mask if is_valid else np.nan
    return values


def weight_change(name: str, precision: str, layers: str, strategy: str) -> np.ndarray:
    """What a few steps of AdaFlood with WordReg do to the weights of each trial."""
    workload = WORKLOADS[name]()
    network = as_network(
        workload.config, precision=precision.replace("default", "float32"), layers=layers
    )
    # Adam would blow the rounding errors of a zero gradient up to full steps.
    trainer = Trainer(workload.task, network, optax.sgd(1e-3))
    batcher = as_batcher(workload.examples.inputs)
    # A fresh ResNet's second step magnifies the first one's rounding.
    rows = np.arange(BATCH_SIZE * (1 if name == "resnet" else STEPS))
    levels = np.linspace(0, 0.5, batcher.num_rows)
    methods = (
        Flooding.of(workload.task, len(levels), levels),
        WordReg(0.5, workload.task, sigma=0.3),
    )
    first = Trial(0, rows, rows[:0], methods)
    trials = [replace(first, seed=seed) for seed in range(TRIALS)]
    # By default, accelerators round the factors of a float32 product.
    with jax.default_matmul_precision("highest" if precision == "float32" else "default"):
        schedule = Schedule(1, BATCH_SIZE, strategy=strategy)
        results = train(trainer, workload.examples, trials, schedule)
        init = jax.jit(trainer.init)
        before = [init(each.key(), batcher.sample().inputs).variables.params for each in trials]
    after = [result.variables.params for result in results]
    return np.asarray(ravel_pytree(after)[0] - ravel_pytree(before)[0])


def _use_cpu() -> None:
    jax.config.update("jax_platforms", "cpu")
