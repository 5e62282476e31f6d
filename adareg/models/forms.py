"""Layers that compute one function in several ways, of which the backend decides the fastest."""

from collections.abc import Callable, Iterable
from typing import Any

import jax
from flax import nnx
from jax.experimental.xla_metadata import set_xla_metadata

AMPERE = 8.0


class HasForms(nnx.Module):
    """The form is no weight and no part of a config, so it can change after training."""

    native: bool = False  # Uses XLA's own operation, in place of matrix products that suit a CPU.
    needs_forward_mode: bool = True  # Rules out kernels that can only be differentiated in reverse.


def layer_list(layers: Iterable[Any]) -> Any:
    """Flax 0.12 wants layers in its own kind of list, which 0.11 does not have."""
    return getattr(nnx, "List", list)(layers)


def target_device() -> Any:
    """Where what is being traced will run. It follows `jax.default_device`."""
    chosen = jax.config.jax_default_device  # type: ignore[attr-defined]
    return chosen if isinstance(chosen, jax.Device) else jax.local_devices(backend=chosen)[0]


def cuda_capability() -> float | None:
    """The compute capability, if the target is one of NVIDIA's GPUs."""
    device = target_device()
    return float(device.compute_capability) if "cuda" in device.client.platform_version else None


def multiplies_bfloat16() -> bool:
    """Before Ampere, as on a T4, XLA refuses the products that JAX's attention asks for."""
    return (cuda_capability() or AMPERE) >= AMPERE


def unfused(function: Callable[..., Any], *arrays: Any) -> Any:
    """Asks XLA to compile the call, and its gradient, apart from what surrounds it.

    On a CPU, a copy that is fused with a reshape of its last axis is not vectorised.
    """

    def inner(*arrays: Any) -> Any:
        with set_xla_metadata(inlineable="true"):
            return function(*arrays)

    with set_xla_metadata(inlineable="false"):
        return jax.jit(inner)(*arrays)
