from contextlib import ExitStack

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from adareg.threads import in_threads, thread_pool


def in_pool(task):
    with thread_pool(1) as pool:
        return pool.submit(task).result()


def contexts():
    return {
        "precision": jax.default_matmul_precision("highest"),
        "x64": jax.enable_x64(True),
        "ranks": jax.numpy_rank_promotion("allow"),
        "dtypes": jax.numpy_dtype_promotion("strict"),
        "nans": jax.debug_nans(True),
        "device": jax.default_device(jax.devices()[3]),
        "generator": jax.default_prng_impl("rbg"),
    }


def test_tasks_compute_under_the_contexts_of_the_pools_maker():
    def compute():
        total = jnp.ones((2, 2)) + jnp.ones(2)
        return total, str(jax.make_jaxpr(jnp.dot)(total, total))

    with ExitStack() as stack:
        for context in contexts().values():
            stack.enter_context(context)
        total, program = in_pool(lambda: in_pool(compute))
    assert total.dtype == np.float64 and total.devices() == {jax.devices()[3]}
    assert "HIGHEST" in program


def test_checks_raise_in_tasks():
    with jax.debug_nans(True), pytest.raises(FloatingPointError):
        in_pool(lambda: jnp.log(-1.0))
    with jax.transfer_guard("disallow"), pytest.raises(RuntimeError, match="Disallowed"):
        in_pool(lambda: jnp.sin(np.ones(3)))


def test_tasks_run_without_jit():
    with jax.disable_jit():
        assert in_pool(lambda: jax.jit(lambda x: x if x > 0 else -x)(-2.0)) == 2


def test_only_the_contexts_at_the_making_of_a_pool_count():
    with jax.enable_x64(True):
        wide = thread_pool(1)
    with wide:
        assert wide.submit(jnp.ones, 1).result().dtype == np.float64
        assert jnp.ones(1).dtype == in_pool(lambda: jnp.ones(1)).dtype == np.float32
    with thread_pool(1) as narrow, jax.enable_x64(True):
        assert narrow.submit(jnp.ones, 1).result().dtype == np.float32


@pytest.mark.parametrize("name", [None, *contexts()])
def test_tasks_reuse_what_the_maker_compiled(name, caplog):
    square, x = jax.jit(lambda x: x @ x), np.eye(2, dtype=np.float32)
    with contexts().get(name, ExitStack()), jax.log_compiles(), thread_pool(3) as pool:
        square(x)
        list(pool.map(square, [x] * 6))
        assert caplog.text.count("Compiling") == 1
        pool.submit(square, x[:1, :1]).result()
        assert caplog.text.count("Compiling") == 2


def test_results_come_in_order_and_few_items_are_taken_ahead():
    items = iter(range(100))
    results = in_threads(lambda item: item**2, items, 3)
    assert [next(results), next(results)] == [0, 1]
    assert next(items) == 5
    assert list(results) == [item**2 for item in range(2, 100) if item != 5]
