"""What the image and text networks promise, whatever their weights."""

import json
from dataclasses import asdict, replace

import jax
import numpy as np
import pytest
import scipy.signal
from flax import nnx
from PIL import Image

from adareg.dropout.sites import dropout_sites
from adareg.errors import InputError
from adareg.models.attention import SelfAttention
from adareg.models.bert import BertConfig
from adareg.models.cnn import CNNConfig, ConvBlock
from adareg.models.pixels import prepare
from adareg.models.resnet import RESNETS, ResNetConfig
from adareg.models.transformer import Block
from adareg.models.vit import VITS, ViTConfig

TINY = {"width": 8, "depth": 1, "heads": 2, "hidden_width": 12}
BERT = BertConfig(3, **TINY, vocabulary_size=9, max_length=12)
FAMILIES = {
    "cnn": (CNNConfig(3, (9, 70, 3), widths=(4, 6), hidden_width=5), [6, 5]),
    "resnet": (ResNetConfig(3, (1, 1), (4, 6), stem="cifar", stem_width=4), [4, 6, 6]),
    "vit": (ViTConfig(3, **TINY, patch_size=4, image_size=8), [8, 8, 8]),
    "bert": (BERT, [8, 8, 8, 8]),
}


def abstract(config):
    return nnx.eval_shape(lambda: config(nnx.Rngs(0)))


def randomised(build):
    """A model in evaluation mode. NumPy draws its weights far sooner than JAX would compile to."""
    random = np.random.default_rng(0)
    graph, params, rest = nnx.split(abstract(build), (nnx.Param, nnx.BatchStat), ...)
    params = jax.tree.map(lambda x: random.normal(0, 0.5, x.shape).astype(np.float32), params)
    model = nnx.merge(graph, jax.device_put(params), rest)
    model.eval()
    return jax.jit(lambda *inputs: model(*inputs)), model


def batch(config, size, length, channels=3):
    random = np.random.default_rng(length)
    if not isinstance(config, BertConfig):
        return random.random((size, length, length + 1, channels), np.float32)
    tokens = random.integers(0, 9, (size, length), np.int32)
    return {"tokens": tokens, "segments": tokens % 2, "present": tokens >= 0}


@pytest.mark.parametrize(("config", "widths"), FAMILIES.values(), ids=FAMILIES)
def test_sites_do_not_depend_on_the_batch(config, widths, recwarn):
    _, model = randomised(config)
    model.train()
    sites = dropout_sites(model, batch(config, 2, 5))
    assert [site.width for site in sites] == widths
    assert sites == dropout_sites(model, batch(config, 1, 11, channels=1))
    assert not [warning for warning in recwarn if "dropout" in str(warning.message)]


@pytest.mark.parametrize("config", [config for config, _ in FAMILIES.values()], ids=FAMILIES)
def test_a_stored_config_builds_a_network_of_features(config):
    stored = json.loads(json.dumps(asdict(config)))
    fields = {name: tuple(x) if isinstance(x, list) else x for name, x in stored.items()}
    assert {type(config)(**fields)} == {config}
    headless = replace(config, num_outputs=0)
    features = jax.eval_shape(lambda: headless(nnx.Rngs(0))(batch(config, 2, 7)))
    assert features.shape == (2, config.feature_width)
    assert not hasattr(abstract(headless), "head")


def parameter_count(config):
    return sum(x.size for x in jax.tree.leaves(nnx.state(abstract(config), nnx.Param)))


LARGE = BertConfig(1, width=1024, depth=24, heads=16, hidden_width=4096)
ROBERTA = replace(LARGE, vocabulary_size=50265, max_length=514, num_segments=1)


@pytest.mark.parametrize(
    ("config", "published"),
    [
        # The published encoders have no head, and RoBERTa's has two positions that it never uses.
        (LARGE, 335_141_888 + 1025),
        (ROBERTA, 355_359_744 + 1025),
        (VITS["vit-l16"], 304_326_632),
        (RESNETS["resnet34"], 21_797_672),
        (RESNETS["resnet50"], 25_557_032),
        (replace(RESNETS["resnet18"], num_outputs=10, stem="cifar"), 11_173_962),
    ],
)
def test_published_parameter_counts(config, published):
    assert parameter_count(config) == published


@pytest.mark.parametrize("shape", [(8, 8, 1), (33, 33, 3), (224, 224, 3), (1, 500, 1)])
def test_the_cnn_stays_small_at_any_size(shape):
    config = CNNConfig(10, shape)
    outputs = jax.eval_shape(lambda: config(nnx.Rngs(0))(np.zeros((2, *shape), np.float32)))
    assert outputs.shape == (2, 10)
    assert parameter_count(config) < 600_000


def test_the_cnn_block_is_a_convolution_and_a_pool():
    call, block = randomised(lambda rngs: ConvBlock(2, 1, rngs))
    image = np.random.default_rng(0).normal(size=(5, 6, 2)).astype(np.float32)
    kernel = np.reshape(block.conv.kernel[...], (3, 3, 2))
    full = sum(scipy.signal.correlate2d(image[..., c], kernel[..., c], "same") for c in range(2))
    full = np.maximum(full + float(block.bias[0]), 0)
    pooled = [[full[i : i + 2, j : j + 2].max() for j in (0, 2, 4)] for i in (0, 2, 4)]
    np.testing.assert_allclose(call(image[None])[0, ..., 0], pooled, atol=1e-5)


@pytest.mark.parametrize("size", [(4, 5), (20, 17)])
def test_images_are_greyed_and_resized_as_pillow_does(size):
    pixels = np.random.default_rng(0).integers(0, 256, (9, 11, 3), np.uint8)
    expected = Image.fromarray(pixels).convert("F").resize(size[::-1], Image.Resampling.BICUBIC)
    ours = prepare(pixels[None] / np.float32(255), (*size, 1), (0.5,), (2.0,))
    np.testing.assert_allclose(ours[0, ..., 0], (np.asarray(expected) / 255 - 0.5) / 2, atol=1e-5)


@pytest.mark.parametrize("pooling", ["cls", "mean"])
def test_padding_changes_no_result(pooling):
    call, _ = randomised(replace(BERT, pooling=pooling))
    padded = batch(BERT, 3, 12) | {"present": np.arange(12) < np.array([[4], [12], [0]])}
    outputs = call(padded)
    alone = call({name: array[:1, :4] for name, array in padded.items()})
    np.testing.assert_allclose(outputs[:1], alone, atol=1e-5)
    assert np.isfinite(outputs).all()


def test_a_model_of_one_segment_ignores_the_segment_ids():
    call, _ = randomised(replace(BERT, num_segments=1))
    pairs = batch(BERT, 2, 6)
    np.testing.assert_array_equal(call(pairs), call(pairs | {"segments": 0 * pairs["segments"]}))


@pytest.mark.parametrize("length", [64, 131])
def test_causal_attention_in_blocks_equals_jaxs(length):
    layer, rng = SelfAttention(8, 2, nnx.Rngs(0), causal=True), np.random.default_rng(0)
    x, present = (
        rng.standard_normal((2, length, 8), np.float32),
        np.arange(length)[None] < [[length], [40]],
    )
    ours = nnx.jit(SelfAttention.__call__)(layer, x, present)
    layer.native = True
    np.testing.assert_allclose(ours, nnx.jit(SelfAttention.__call__)(layer, x, present), atol=1e-5)


def test_a_causal_mask_hides_the_future():
    call, _ = randomised(lambda rngs: Block(8, 2, 12, 0.1, rngs, norm_first=True, causal=True))
    x = np.random.default_rng(0).normal(size=(2, 5, 8)).astype(np.float32)
    np.testing.assert_allclose(call(x)[:, :3], call(x[:, :3]), atol=1e-5)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: replace(BERT, pooling="max"), "'cls' or 'mean'"),
        (lambda: abstract(replace(BERT, heads=3)), "multiple of the 3 heads"),
        (lambda: randomised(BERT)[0](batch(BERT, 1, 13)), "12 tokens at most"),
        (lambda: ResNetConfig(2, stem="mnist"), "'cifar' or 'imagenet'"),
        (lambda: ViTConfig(2, image_size=100), "such as 96"),
        (lambda: prepare(np.zeros((2, 3, 8, 8)), (8, 8, 3), (0,), (1,)), "channels last"),
        (lambda: prepare(np.zeros((2, 8, 8, 3), np.uint8), (8, 8, 3), (0,), (1,)), "by 255"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()
