"""Minute checkpoint folders with random weights, laid out as transformers saves them."""

import json
from itertools import pairwise
from pathlib import Path

import jax
import numpy as np
import safetensors.numpy
from flax import nnx

SPECIAL_TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
WORDS = ["good", "bad", "film", "the", "a", "is", "not", "very", "plot", "and", "##s", ".", ","]
VOCABULARY = SPECIAL_TOKENS + WORDS


def tiny_bert(folder, width=16, depth=2, max_length=64):
    layers = {
        "embeddings.word_embeddings": (len(VOCABULARY), width),
        "embeddings.position_embeddings": (max_length, width),
        "embeddings.token_type_embeddings": (2, width),
        "embeddings.LayerNorm": (width,),
        "pooler.dense": (width, width),
    }
    block = {
        **{f"attention.self.{name}": (width, width) for name in ("query", "key", "value")},
        "attention.output.dense": (width, width),
        "attention.output.LayerNorm": (width,),
        "intermediate.dense": (2 * width, width),
        "output.dense": (width, 2 * width),
        "output.LayerNorm": (width,),
    }
    for index in range(depth):
        layers |= {f"encoder.layer.{index}.{name}": shape for name, shape in block.items()}
    config = {
        "model_type": "bert",
        "vocab_size": len(VOCABULARY),
        "hidden_size": width,
        "num_hidden_layers": depth,
        "num_attention_heads": 2,
        "intermediate_size": 2 * width,
        "max_position_embeddings": max_length,
        "hidden_dropout_prob": 0.1,
    }
    tokenizer = {
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {token: index for index, token in enumerate(VOCABULARY)},
        },
    }
    return write_checkpoint(folder, layers, config=config, tokenizer=tokenizer)


def tiny_resnet(folder, widths=(8, 16), image_size=16):
    convolutions = {"embedder.embedder": (widths[0], 3, 7, 7)}
    for stage, (before, width) in enumerate(pairwise((widths[0], *widths))):
        block = f"encoder.stages.{stage}.layers.0"
        convolutions[f"{block}.layer.0"] = (width, before, 3, 3)
        convolutions[f"{block}.layer.1"] = (width, width, 3, 3)
        if stage:
            convolutions[f"{block}.shortcut"] = (width, before, 1, 1)
    layers = {f"{name}.convolution": shape for name, shape in convolutions.items()}
    layers |= {f"{name}.normalization": shape[:1] for name, shape in convolutions.items()}
    config = {
        "model_type": "resnet",
        "layer_type": "basic",
        "embedding_size": widths[0],
        "hidden_sizes": widths,
        "depths": [1] * len(widths),
    }
    return write_checkpoint(folder, layers, config=config, preprocessor_config={"size": image_size})


def tiny_dino(folder, width=8):
    block = {
        **{f"attention.attention.{name}": (width, width) for name in ("query", "key", "value")},
        **dict.fromkeys(("attention.output.dense", "mlp.fc1", "mlp.fc2"), (width, width)),
        **dict.fromkeys(("norm1", "norm2"), (width,)),
    }
    layers = {f"encoder.layer.0.{name}": shape for name, shape in block.items()}
    layers |= {"embeddings.patch_embeddings.projection": (width, 3, 4, 4), "layernorm": (width,)}
    bare = {f"encoder.layer.0.layer_scale{index}.lambda1": (width,) for index in (1, 2)}
    bare |= {
        "embeddings.cls_token": (1, 1, width),
        "embeddings.position_embeddings": (1, 26, width),
    }
    config = {"model_type": "dinov2", "hidden_size": width, "mlp_ratio": 1, "num_hidden_layers": 1}
    config |= {"num_attention_heads": 2, "patch_size": 4, "image_size": 20}
    processor = {"size": {"shortest_edge": 10}, "crop_size": {"height": 8, "width": 8}}
    return write_checkpoint(folder, layers, bare, config=config, preprocessor_config=processor)


def write_checkpoint(folder, layers, bare=(), **json_files):
    random = np.random.default_rng(0)
    tensors = {name: random.normal(0, 0.1, shape) for name, shape in dict(bare).items()}
    for name, shape in layers.items():
        weight = random.normal(size=shape) / np.sqrt(np.prod(shape[1:]))
        tensors[f"{name}.weight"] = np.ones(shape) if len(shape) == 1 else weight
        if not name.endswith(("_embeddings", "convolution")):
            tensors[f"{name}.bias"] = np.zeros(shape[0])
        if name.endswith("normalization"):
            tensors[f"{name}.running_mean"] = np.zeros(shape)
            tensors[f"{name}.running_var"] = np.ones(shape)
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    tensors = {name: tensor.astype(np.float32) for name, tensor in tensors.items()}
    safetensors.numpy.save_file(tensors, folder / "model.safetensors")
    for name, content in json_files.items():
        (folder / f"{name}.json").write_text(json.dumps(content, indent=2))
    return folder


def evaluate(pretrained, inputs):
    """The outputs of a loaded checkpoint, which must hold every weight of its network."""

    def outputs(weights, inputs):
        model = nnx.eval_shape(lambda: pretrained.config(nnx.Rngs(0)))
        for path, variable in nnx.to_flat_state(nnx.state(model, (nnx.Param, nnx.BatchStat))):
            variable.set_value(weights["/".join(map(str, path))])
        model.eval()
        return model(inputs)

    return np.asarray(jax.jit(outputs)(pretrained.weights, inputs))
