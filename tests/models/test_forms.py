"""Every form of a layer computes the same function, and the native ones suit accelerators."""

from types import SimpleNamespace

import chex
import jax
import jax.export
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

from adareg.errors import InputError
from adareg.models import attention
from adareg.models.convolution import Conv
from adareg.models.normalisation import BatchNorm
from adareg.models.pixels import tiles
from adareg.models.pooling import largest
from adareg.networks import adapters, as_network
from tests.built_in import BUILT_IN, KEY, RNG, random_variables, training_results

CUDNN = "jax._src.cudnn.fused_attention_stablehlo"


def derivatives(function, *arrays):
    """The value, a product with the Jacobian, and one with its transpose."""
    value, backward = jax.vjp(function, *arrays)
    return value, jax.jvp(function, arrays, arrays)[1], backward(jnp.cos(value))


@pytest.mark.parametrize(("size", "stride"), [(3, 1), (3, 2), (1, 2)])
def test_convolution_by_products_is_xlas(size, stride):
    graph, state = nnx.split(nnx.eval_shape(lambda: Conv(16, 5, size, stride, nnx.Rngs(0))))

    def ours(images, kernel):
        return nnx.merge(graph, jax.tree.map(lambda _: kernel, state))(images)

    def theirs(images, kernel):
        margins, axes = [(size // 2,) * 2] * 2, ("NHWC", "HWIO", "NHWC")
        return jax.lax.conv_general_dilated(
            images, kernel, (stride,) * 2, margins, dimension_numbers=axes
        )

    images = RNG.standard_normal((2, 4, 9, 11, 16), np.float32)  # For two trials.
    kernels = 0.1 * RNG.standard_normal((2, size, size, 16, 5), np.float32)
    both = jax.jit(jax.vmap(lambda *x: (derivatives(ours, *x), derivatives(theirs, *x))))
    chex.assert_trees_all_close(*both(images, kernels), atol=2e-4)


def test_pooling_breaks_ties_as_xla_does():
    images = RNG.integers(0, 3, (2, 5, 6, 2)).astype(np.float32)
    pools = (
        lambda x: largest(tiles(x, 2), (2, 4)),
        lambda x: nnx.max_pool(x, (2, 2), (2, 2), "SAME"),
    )
    chex.assert_trees_all_close(*jax.jit(lambda x: [derivatives(f, x) for f in pools])(images))


def test_batch_normalisation_is_flaxs():
    def results(x):
        rngs = nnx.Rngs(0)
        for norm in (BatchNorm(3, rngs), nnx.BatchNorm(3, momentum=0.9, rngs=rngs)):
            in_training = norm(x)
            norm.eval()
            yield in_training, norm(x), norm.mean[...], norm.var[...]

    x = 2 + RNG.standard_normal((4, 5, 3), np.float32)
    chex.assert_trees_all_close(*jax.jit(lambda x: [*results(x)])(x), atol=1e-5)


@pytest.mark.parametrize("name", ["cnn", "resnet", "bert", "thp+"])
def test_the_forms_agree_and_the_native_one_lowers_for_accelerators(name):
    config, inputs = BUILT_IN[name]
    native, matmul = (as_network(config, layers=layers) for layers in ("native", "matmul"))
    variables = random_variables(native, inputs)
    ours, theirs = (jax.jit(training_results(each)) for each in (matmul, native))
    chex.assert_trees_all_close(ours(variables, inputs), theirs(variables, inputs), atol=1e-4)
    text = jax.export.export(theirs, platforms=("cuda", "tpu"))(variables, inputs).mlir_module()
    is_of_images = name in ("cnn", "resnet")
    assert ("stablehlo.convolution" in text) == ("select_and_scatter" in text) == is_of_images
    assert "inlineable" not in text


@pytest.mark.parametrize(("platform", "convolves"), [("cpu", False), ("gpu", True), ("tpu", True)])
def test_auto_follows_the_device(monkeypatch, platform, convolves):
    monkeypatch.setattr(adapters, "target_device", lambda: SimpleNamespace(platform=platform))
    config, inputs = BUILT_IN["cnn"]
    cnn = as_network(config)
    jaxpr = jax.make_jaxpr(lambda: cnn.evaluate(cnn.init(KEY, inputs), inputs))()
    assert ("conv_general_dilated" in str(jaxpr)) == convolves


@pytest.mark.parametrize(
    ("precision", "capability", "for_wordreg", "fuses"),
    [
        ("bfloat16", "9.0", False, True),
        ("float32", "9.0", False, False),
        ("bfloat16", "7.5", False, False),
        ("bfloat16", "9.0", True, False),
    ],
)
def test_cudnn_is_used_where_its_conditions_hold(
    monkeypatch, precision, capability, for_wordreg, fuses
):
    client = SimpleNamespace(platform_version="cuda 13000")
    device = SimpleNamespace(client=client, compute_capability=capability)
    monkeypatch.setattr("adareg.models.forms.target_device", lambda: device)
    monkeypatch.setattr(f"{CUDNN}.check_cudnn_version", lambda: 91200)
    config, inputs = BUILT_IN["vit"]  # Of an odd length.
    vit = as_network(config, precision=precision, layers="native")
    shapes = jax.eval_shape(jax.vmap(lambda key: vit.init(key, inputs)), jax.random.split(KEY))
    run = (lambda v, x: vit.training_call(v, x, KEY)()) if for_wordreg else training_results(vit)
    traced = jax.jit(jax.vmap(run, (0, None))).trace(shapes, inputs)
    assert ("dot_product_attention_fwd" in str(traced.jaxpr)) == fuses
    if fuses:
        assert "cudnn$fmha" in traced.lower(lowering_platforms=("cuda",)).as_text()


def test_cudnn_is_given_lengths_that_hide_only_padding(monkeypatch):
    by_xla = jax.nn.dot_product_attention
    monkeypatch.setattr(
        jax.nn, "dot_product_attention", lambda *x, implementation, **rest: by_xla(*x, **rest)
    )
    x, present = RNG.standard_normal((3, 2, 5, 2, 8), np.float32), np.arange(5)[None] < [[5], [2]]

    @jax.jit
    def pairs(x):
        ours = attention._by_cudnn(*x, present, False), attention._by_cudnn(*x, None, True)
        return ours, (by_xla(*x, mask=present[:, None, None]), by_xla(*x, is_causal=True))

    chex.assert_trees_all_close(*pairs(x), atol=1e-5)


@pytest.mark.parametrize("option", [{"layers": "fast"}, {"precision": "float16"}])
def test_unknown_options_are_refused(option):
    with pytest.raises(InputError, match=f"--{next(iter(option))} cannot be .* Choose from"):
        as_network(BUILT_IN["mlp"][0], **option)
