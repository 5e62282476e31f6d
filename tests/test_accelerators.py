"""What differs on a GPU or TPU, emulated on the CPU or lowered for them."""

from functools import partial
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx
from numpy.testing import assert_allclose, assert_array_equal

from adareg import LevelTable, wordreg, worst_case_mask
from adareg.cli.distributed import join_processes
from adareg.masks import dense
from adareg.models import convolution, forms
from adareg.networks import as_network
from tests.built_in import BUILT_IN, KEY, training_results
from tests.rounding import MANTISSA_BITS, rounded_products
from tests.transformations import inside
from tests.transformations.subjects import BATCH, WEIGHTS

each_rounding = pytest.mark.parametrize("kind", MANTISSA_BITS)
RNG = np.random.default_rng(0)


@pytest.mark.parametrize(("kind", "nearest"), [("tensorfloat32", 1 + 2**-10), ("bfloat16", 1)])
def test_the_emulation_rounds_only_at_default_precision(kind, nearest):
    a, b = np.full((1, 1), 1 + 2**-10 + 2**-13, np.float32), np.ones((1, 1), np.float32)
    with rounded_products(kind):
        assert jnp.matmul(a, b) == nearest and jnp.matmul(a, b, precision="highest") == a
    assert jnp.matmul(a, b) == a


@each_rounding
def test_the_mask_kernel_is_as_good_with_rounded_products(kind):
    factor = RNG.normal(size=(12, 4))
    hessians = jnp.array([np.eye(12), factor @ factor.T])
    search = jax.vmap(partial(worst_case_mask, num_dropped=4, key=KEY))
    with rounded_products(kind):
        rounded = search(hessians)
    assert_array_equal(rounded, search(hessians))


def test_swaps_end_even_if_rounding_makes_each_look_like_a_gain():
    width = 9
    hessian = jnp.eye(width) * (1 + 2**-9)  # A product rounds this down, and the diagonal stays.
    with rounded_products("bfloat16"):
        assert jax.jit(dense._swapped)(hessian, jnp.eye(width)[:3].sum(0)).sum() == 3


@each_rounding
def test_winograd_is_exact_with_rounded_products(kind):
    images, kernel = (RNG.normal(size=s).astype("f") for s in [(2, 8, 8, 16), (3, 3, 16, 4)])
    layout = ("NHWC", "HWIO", "NHWC")

    def native(images, kernel):
        return jax.lax.conv_general_dilated(
            images, kernel, (1, 1), "SAME", dimension_numbers=layout
        )

    def with_gradient(function):
        return jax.jit(jax.value_and_grad(lambda k: jnp.sin(function(images, k) / 9).sum()))(kernel)

    with rounded_products(kind):
        ours = with_gradient(convolution._winograd)
    for own, true in zip(ours, with_gradient(native), strict=True):
        assert_allclose(own, true, atol=1e-3)


@pytest.mark.parametrize("solver", ["ascent", "dual", "per-example"])
def test_wordreg_and_the_kernel_lower_for_accelerators(solver):
    def loss(weights):
        call, regulariser = inside.by_scan(weights, BATCH["x"]), wordreg(solver=solver)
        state = regulariser.init(KEY, call.func, *call.args)
        return regulariser.step(state, call(), call.func, *call.args)

    def both(weights):
        return jax.grad(loss, has_aux=True)(weights), worst_case_mask(weights[0], 3, KEY)

    for platform in ("cuda", "tpu"):
        text = jax.jit(both).trace(WEIGHTS).lower(lowering_platforms=(platform,)).as_text()
        assert "precision = [HIGHEST, HIGHEST]" in text and "callback" not in text


def test_levels_need_no_cpu_backend(monkeypatch):
    table = LevelTable.create(np.array([7, 3]), np.array([0.5, 2.0]))
    monkeypatch.setattr(type(jax.config), "jax_platforms", "cuda")
    look_up = jax.jit(lambda ids: table[ids])
    lowered = look_up.trace(np.array([3, 4])).lower(lowering_platforms=("cuda",))
    assert "callback" not in lowered.as_text()
    assert_array_equal(look_up(np.array([3, 4])), [2.0, np.nan])


class FlaxAttention(nnx.Module):
    def __init__(self, rngs):
        self.attention = nnx.MultiHeadAttention(2, 4, decode=False, rngs=rngs)

    def __call__(self, x):
        return self.attention(x).mean(1)


@pytest.mark.parametrize("model", [BUILT_IN["bert"], (FlaxAttention, np.ones((2, 3, 4), "f"))])
@pytest.mark.parametrize(("capability", "asks"), [("7.5", False), ("8.0", True)])
def test_a_t4_is_not_asked_for_bfloat16_products(monkeypatch, model, capability, asks):
    client = SimpleNamespace(platform_version="cuda 12080")
    device = SimpleNamespace(client=client, compute_capability=capability)
    monkeypatch.setattr(forms, "target_device", lambda: device)
    monkeypatch.setattr("adareg.models.attention._suits_cudnn", lambda query: False)
    network = as_network(model[0], precision="bfloat16", layers="native")
    traced = jax.jit(training_results(network)).trace(
        jax.eval_shape(network.init, KEY, model[1]), model[1]
    )
    assert ("algorithm = <" in traced.lower(lowering_platforms=("cuda",)).as_text()) == asks


@pytest.mark.parametrize(("tasks", "devices"), [("2", [0, 1, 2, 3]), ("8", None)])
def test_under_slurm_a_machines_only_task_takes_all_its_gpus(monkeypatch, tasks, devices):
    calls = []
    monkeypatch.setattr(jax.distributed, "initialize", lambda *given: calls.append(given))
    monkeypatch.setenv("SLURM_NTASKS", tasks)
    monkeypatch.setenv("SLURM_STEP_NUM_NODES", "2")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1,2,3")
    join_processes("auto", None, None)
    assert calls == [(None, None, None, devices)]
