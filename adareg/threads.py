"""Thread pools that keep JAX's configuration contexts, which are local to a thread."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

# `jax.config.values` is public, but most of the matching context managers are not.
from jax._src.config import config_states


def thread_pool(workers: int) -> ThreadPoolExecutor:
    """A pool whose tasks run under the contexts active here, such as `jax.enable_x64`."""
    # Only those that differ, so that the rest still follow `jax.config.update`.
    contexts = [
        (option, option.value)
        for option in config_states.values()
        if option.value != option.get_global()
    ]

    def enter_contexts() -> None:
        for option, value in contexts:
            option(value).__enter__()  # They end with the thread.

    return ThreadPoolExecutor(workers, initializer=enter_contexts)


def in_threads(function: Callable[[Any], Any], items: Iterable[Any], workers: int) -> Iterator[Any]:
    """Like `map`. Unlike a pool's own, it takes only as many items ahead as it has workers."""
    pending: deque[Future[Any]] = deque()
    with thread_pool(workers) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
