"""The same checkpoint gives the same outputs here and in PyTorch."""

import importlib
import json
import os
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy
from flax import nnx

from adareg.errors import InputError
from adareg.models.pretrained import ALIASES, load_pretrained
from tests.checkpoints import VOCABULARY, evaluate


def unavailable(reason):
    if os.environ.get("ADAREG_REQUIRE_DATA"):
        pytest.fail(reason)
    pytest.skip(reason, allow_module_level=True)


try:
    torch, transformers, tokenizers, hub = map(
        importlib.import_module, ("torch", "transformers", "tokenizers", "huggingface_hub")
    )
    sentence_transformers = importlib.import_module("sentence_transformers")
except ImportError:
    unavailable("needs pip install 'adareg[peers,pretrained]'")

large = pytest.mark.skipif(
    not os.environ.get("ADAREG_LARGE_MODELS"), reason="downloads 3 GB: set ADAREG_LARGE_MODELS"
)

SENTENCES = ["A good film.", "Not bad, but the naïve plot wears thin long before the end!", "No"]
PAIRS = list(zip(SENTENCES, ["It is very bad, and long.", "Films", "The plot"], strict=True))
ENCODER = {
    "hidden_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 24,
}


@pytest.fixture(autouse=True)
def without_gradients():
    with torch.no_grad():
        yield


def downloaded(name, num_outputs):
    try:
        return load_pretrained(name, num_outputs)
    except InputError as error:
        if "could not be downloaded" not in str(error):
            raise
        return unavailable(f"needs {name} from Hugging Face")


def assert_close(ours, theirs):
    print(f"largest difference: {np.abs(ours - theirs.numpy()).max():.1e}")
    np.testing.assert_allclose(ours, theirs.numpy(), atol=1e-4, rtol=0)


def saved(model, folder, **options):
    """Fresh models have zero biases and unit scales, which would hide mixed-up weights."""
    torch.manual_seed(0)
    for name, tensor in model.state_dict().items():
        if tensor.is_floating_point():
            tensor.uniform_(0.5, 1.5) if "running_var" in name else tensor.normal_(0, 0.4)
    model.eval().save_pretrained(folder, **options)
    (folder / "vocab.txt").write_text("\n".join(VOCABULARY))
    return model


def images(side, channels=3):
    return np.random.default_rng(0).random((2, side, side, channels), np.float32)


def standardised(pixels, mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225)):
    return torch.tensor((pixels - mean) / std, dtype=torch.float32).permute(0, 3, 1, 2)


def encoded(tokenizer_json, texts):
    """Padded with a word, since only `present` may say where a text ends."""
    tokenizer = tokenizers.Tokenizer.from_str(tokenizer_json)
    tokenizer.enable_padding(pad_id=7)
    rows = tokenizer.encode_batch(texts)
    return {
        "tokens": np.array([row.ids for row in rows], np.int32),
        "segments": np.array([row.type_ids for row in rows], np.int32),
        "present": np.array([row.attention_mask for row in rows], bool),
    }


def mean_of_tokens(outputs, mask):
    return (outputs.last_hidden_state * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=large) for name in ("bert-base-uncased", "roberta-base")]
)
def test_real_text_encoders(name):
    pretrained = downloaded(name, 0)
    texts = SENTENCES + PAIRS
    theirs = transformers.AutoTokenizer.from_pretrained(ALIASES[name])(
        texts, padding=True, return_tensors="pt"
    )
    outputs = transformers.AutoModel.from_pretrained(ALIASES[name])(**theirs)
    ours = evaluate(pretrained, encoded(pretrained.tokenizer, texts))
    assert_close(ours, mean_of_tokens(outputs, theirs["attention_mask"]))
    assert pretrained.config.max_length == 512
    assert pretrained.config.pooling == "cls"


@pytest.mark.parametrize(
    "name", ["all-MiniLM-L6-v2", pytest.param("sentence-transformers/LaBSE", marks=large)]
)
def test_real_sentence_encoders(name):
    pretrained = downloaded(name, 0)
    theirs = sentence_transformers.SentenceTransformer(ALIASES.get(name, name), device="cpu")
    ours = evaluate(pretrained, encoded(pretrained.tokenizer, SENTENCES))
    assert_close(ours, theirs.encode(SENTENCES, convert_to_tensor=True))


def test_real_dino_with_its_own_processor():
    from sklearn.datasets import load_sample_image

    pretrained, photo = downloaded("dinov2-small", 0), load_sample_image("china.jpg")
    model = transformers.AutoModel.from_pretrained("facebook/dinov2-small")
    processor = transformers.BitImageProcessorPil.from_pretrained("facebook/dinov2-small")
    ours = evaluate(pretrained, photo[None].astype(np.float32) / 255)
    theirs = dino_features(model(**processor(photo, return_tensors="pt"))).numpy()
    # Pillow rounds to bytes after scaling each axis, which is all that differs.
    assert np.linalg.norm(ours - theirs) < 0.02 * np.linalg.norm(theirs)
    uncropped = pretrained._replace(config=replace(pretrained.config, zoom=1.0))
    expected = dino_features(model(standardised(images(224))))
    np.testing.assert_allclose(evaluate(uncropped, images(224)), expected, atol=1e-3)


def dino_features(outputs):
    return torch.cat([outputs.pooler_output, outputs.last_hidden_state[:, 1:].mean(1)], dim=1)


@large
def test_real_vit():
    pretrained, pixels = downloaded("vit-base-patch16-224", None), images(224)
    model = transformers.ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
    assert_close(evaluate(pretrained, pixels), model(standardised(pixels, 0.5, 0.5)).logits)


def timm_resnet18(weights, x):
    """The network of timm and torchvision, in PyTorch's own operations."""
    functional = torch.nn.functional

    def layer(x, conv, norm, stride=1):
        kernel = weights[f"{conv}.weight"]
        x = functional.conv2d(x, kernel, None, stride, kernel.shape[-1] // 2)
        parts = ("running_mean", "running_var", "weight", "bias")
        return functional.batch_norm(x, *(weights[f"{norm}.{part}"] for part in parts))

    x = functional.max_pool2d(layer(x, "conv1", "bn1", 2).relu(), 3, 2, 1)
    for block in (f"layer{stage}.{index}" for stage in "1234" for index in "01"):
        shrinks = f"{block}.downsample.0.weight" in weights
        inner = layer(x, f"{block}.conv1", f"{block}.bn1", 1 + shrinks).relu()
        if shrinks:
            x = layer(x, f"{block}.downsample.0", f"{block}.downsample.1", 2)
        x = (x + layer(inner, f"{block}.conv2", f"{block}.bn2")).relu()
    return functional.linear(x.mean((2, 3)), weights["fc.weight"], weights["fc.bias"])


def test_real_resnet():
    pretrained, pixels = downloaded("resnet18.a1_in1k", None), images(224)
    file = hub.hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    weights = {name: torch.tensor(x) for name, x in safetensors.numpy.load_file(file).items()}
    assert_close(evaluate(pretrained, pixels), timm_resnet18(weights, standardised(pixels)))


@pytest.mark.parametrize(
    ("kind", "segments"),
    [
        ("BertForSequenceClassification", 2),
        ("BertForPreTraining", 2),
        ("RobertaForSequenceClassification", 1),
        ("XLMRobertaForMaskedLM", 1),
    ],
)
def test_text_layouts(tmp_path, kind, segments):
    build = getattr(transformers, kind)
    config = build.config_class(vocab_size=len(VOCABULARY), type_vocab_size=segments, **ENCODER)
    model = saved(build(config), tmp_path, max_shard_size="20KB")
    assert not (tmp_path / "model.safetensors").exists()
    pretrained = load_pretrained(str(tmp_path), None)
    inputs = encoded(pretrained.tokenizer, PAIRS)
    tokens, types, mask = (torch.tensor(array).long() for array in inputs.values())
    # RoBERTa finds its positions from the padding id, which is our unknown word.
    tokens = torch.where(tokens == 1, 5, tokens)
    theirs = {"attention_mask": mask, "token_type_ids": types * (segments - 1)}
    if "Classification" in kind:
        expected = model(tokens, **theirs).logits
    else:
        expected = mean_of_tokens(model.base_model(tokens, **theirs), mask)
    assert_close(evaluate(pretrained, inputs | {"tokens": tokens.int().numpy()}), expected)


def vit_config(image_size=12, **changes):
    return transformers.ViTConfig(image_size=image_size, patch_size=4, **ENCODER, **changes)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_vit_classifier_in_half_precision(tmp_path, dtype):
    model = transformers.ViTForImageClassification(vit_config(num_labels=5))
    model = saved(model.to(getattr(torch, dtype)), tmp_path).float()
    (tmp_path / "preprocessor_config.json").write_text(json.dumps({"image_mean": [0.1, 0.2, 0.3]}))
    pretrained, grey = load_pretrained(str(tmp_path), None), images(12, channels=1)
    assert {array.dtype for array in pretrained.weights.values()} == {np.dtype("float32")}
    assert_close(evaluate(pretrained, grey), model(standardised(grey, (0.1, 0.2, 0.3), 0.5)).logits)


@pytest.mark.parametrize("side", [8, 20])
def test_vit_features_at_another_size(tmp_path, side):
    model = saved(transformers.ViTModel(vit_config()), tmp_path)
    positions = model.embeddings.position_embeddings
    grid = positions[:, 1:].reshape(1, 3, 3, -1).permute(0, 3, 1, 2)
    grid = torch.nn.functional.interpolate(grid, side // 4, mode="bicubic", antialias=True)
    resized = transformers.ViTModel(vit_config(side))
    positions = torch.cat([positions[:, :1], grid.flatten(2).mT], dim=1)
    resized.load_state_dict(model.state_dict() | {"embeddings.position_embeddings": positions})
    expected = resized.eval()(standardised(images(side), 0.5, 0.5)).last_hidden_state[:, 0]
    pretrained = load_pretrained(str(tmp_path), 0, image_size=side)
    assert_close(evaluate(pretrained, images(side)), expected)


@pytest.mark.parametrize("layer_type", ["basic", "bottleneck"])
def test_resnet_layouts(tmp_path, layer_type):
    config = transformers.ResNetConfig(
        embedding_size=4, hidden_sizes=[8, 16], depths=[1, 2], layer_type=layer_type
    )
    model = saved(transformers.ResNetForImageClassification(config), tmp_path)
    pretrained = load_pretrained(str(tmp_path), None, image_size=21)
    assert_close(evaluate(pretrained, images(21)), model(standardised(images(21))).logits)


def dino_config(**changes):
    sizes = {name: size for name, size in ENCODER.items() if name != "intermediate_size"}
    return transformers.Dinov2Config(image_size=20, patch_size=4, mlp_ratio=2, **sizes, **changes)


@pytest.mark.parametrize("side", [8, 20, 28])
def test_dino_interpolates_its_positions(tmp_path, side):
    model = saved(transformers.Dinov2ForImageClassification(dino_config(num_labels=3)), tmp_path)
    transformers.BitImageProcessorPil(do_center_crop=False).save_pretrained(tmp_path)
    statistics = transformers.image_utils.OPENAI_CLIP_MEAN, transformers.image_utils.OPENAI_CLIP_STD
    pixels = standardised(images(side), *statistics)
    for outputs, expected in (None, model(pixels).logits), (0, dino_features(model.dinov2(pixels))):
        pretrained = load_pretrained(str(tmp_path), outputs, image_size=side)
        assert_close(evaluate(pretrained, images(side)), expected)


@pytest.mark.parametrize("shape", [(9, 9), (30, 41), (35, 18)])
def test_dino_scales_and_crops_as_its_processor_does(tmp_path, shape):
    sizes = {"size": {"shortest_edge": 15}, "crop_size": {"height": 12, "width": 12}}
    processor = transformers.BitImageProcessorPil(**sizes)
    saved(transformers.Dinov2Model(dino_config()), tmp_path)
    processor.save_pretrained(tmp_path)
    config = load_pretrained(str(tmp_path), 0).config
    photo = np.random.default_rng(0).integers(60, 200, (*shape, 3), np.uint8)
    theirs = processor(photo, do_normalize=False, return_tensors="pt").pixel_values
    ours = config(nnx.Rngs(0)).framed(photo[None].astype(np.float32) / 255)
    np.testing.assert_allclose(ours, theirs.permute(0, 2, 3, 1), atol=1.5 / 255)


@pytest.mark.parametrize(
    ("pools", "dense", "normalises"),
    [
        ("cls", [], True),
        ("max", [(8, "Tanh", True)], False),
        ("mean", [(24, "GELU", False), (4, "Identity", True)], True),
        (("lasttoken", "weightedmean", "mean_sqrt_len_tokens"), [(8, "ReLU", True)], False),
    ],
)
def test_sentence_modules(tmp_path, pools, dense, normalises):
    modules = importlib.import_module("sentence_transformers.sentence_transformer.modules")
    config = transformers.BertConfig(vocab_size=len(VOCABULARY), **ENCODER)
    saved(transformers.BertModel(config), tmp_path / "bert")
    layers = [modules.Transformer(str(tmp_path / "bert")), modules.Pooling(16, pools)]
    for width, activation, bias in dense:
        before = layers[-1].get_embedding_dimension()
        layers.append(modules.Dense(before, width, bias, getattr(torch.nn, activation)()))
    layers += [modules.Normalize()] * normalises
    model = sentence_transformers.SentenceTransformer(modules=layers, device="cpu")
    model.save(str(tmp_path / "model"), create_model_card=False)
    expected = model.encode(SENTENCES, convert_to_tensor=True)

    frozen = load_pretrained(str(tmp_path / "model"), 0)
    inputs = encoded(frozen.tokenizer, SENTENCES)
    assert_close(evaluate(frozen, inputs), expected)
    width = expected.shape[1]
    tuned = load_pretrained(str(tmp_path / "model"), width)
    head = np.eye(width, dtype=np.float32) / (width**0.5 if normalises else 1)
    tuned.weights.update({"head/kernel": head, "head/bias": 0 * head[0]})
    assert_close(evaluate(tuned, inputs), expected)
