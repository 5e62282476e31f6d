"""Joins this process to the others of a `jax.distributed` job."""

import os

import jax

from adareg.errors import InputError

LOOPBACK = ("localhost", "127.0.0.1", "[::1]")


def join_processes(coordinator: str | None, processes: int | None, process_id: int | None) -> None:
    if coordinator is None:
        if (processes, process_id) != (None, None):
            raise InputError("--processes and --process-id need --coordinator HOST:PORT. Add it.")
        return
    if coordinator == "auto":
        try:
            jax.distributed.initialize(None, processes, process_id, _all_gpus_under_slurm())
        except ValueError:
            raise InputError(
                "JAX finds no cluster here, such as Slurm's or a TPU pod's. "
                "Give --coordinator HOST:PORT, --processes and --process-id."
            ) from None
        return
    host, _, port = coordinator.rpartition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 2**16):
        raise InputError(f"--coordinator cannot be {coordinator!r}. Give HOST:PORT, or auto.")
    if processes is None or process_id is None or not 0 <= process_id < processes:
        raise InputError("Give --processes N, and each process its own --process-id from 0 to N-1.")
    # JAX would otherwise listen to the whole network, even for a job on one machine.
    listen_on = coordinator if host in LOOPBACK else None
    jax.distributed.initialize(
        coordinator,
        processes,
        process_id,
        cluster_detection_method="deactivate",
        coordinator_bind_address=listen_on,
    )


def _all_gpus_under_slurm() -> list[int] | None:
    """JAX gives each task one GPU, so a machine's only task would leave the others idle."""
    tasks, machines = (os.environ.get(f"SLURM_{name}") for name in ("NTASKS", "STEP_NUM_NODES"))
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if tasks and tasks == machines and visible and "JAX_LOCAL_DEVICE_IDS" not in os.environ:
        return list(range(len(visible.split(","))))
    return None
