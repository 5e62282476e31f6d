"""Fits the tensors of a checkpoint to a network, and accounts for every one."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from flax import nnx

from adareg.errors import InputError
from adareg.models.bert import BertConfig
from adareg.models.pretrained.configs import Config, describe, usual_image_size
from adareg.models.pretrained.hub import (
    DESCRIPTION_FILES,
    WEIGHT_FILES,
    folder_with,
    read_tensors,
)
from adareg.models.pretrained.layouts import Layout
from adareg.models.pretrained.positions import regridded
from adareg.models.pretrained.sentence_modules import dense_tensors
from adareg.models.pretrained.tokenizer import read_tokenizer
from adareg.models.vit import ViTConfig

Arrays = dict[str, np.ndarray]

POSITIONS = "embeddings/positions"


class Pretrained(NamedTuple):
    config: Config
    weights: Arrays  # By path, as in "blocks/0/attention/query/kernel".
    tokenizer: str | None  # The text of a tokenizer.json, for text models.


def load_pretrained(
    name_or_folder: str, num_outputs: int | None, *, image_size: int | None = None
) -> Pretrained:
    """Reads a checkpoint from a folder, or from Hugging Face by its name or one of `ALIASES`.

    The weights leave out the head, and BERT's pooler if the checkpoint has none: those start fresh.
    `num_outputs=0` gives a network of features. None keeps the checkpoint's classifier, if any.
    """
    # The small files come first, so that a model which cannot be used is not downloaded.
    folder = folder_with(name_or_folder, DESCRIPTION_FILES)
    config, layout = describe(folder)
    tokenizer = None
    if isinstance(config, BertConfig):
        tokenizer = read_tokenizer(folder, config.vocabulary_size)

    folder = folder_with(name_or_folder, WEIGHT_FILES)
    tensors = _by_path(read_tensors(folder), layout, folder)
    if isinstance(config, BertConfig):
        tensors |= dense_tensors(folder)
        if "head/weight" in tensors:  # A classifier is trained through its pooler.
            config = replace(config, pooling="cls")
    if num_outputs is None:
        num_outputs = len(tensors.get("head/weight", ()))
    else:
        tensors = _without("head", tensors)
    config = replace(config, num_outputs=num_outputs)
    pretrained = Pretrained(config, _fitted(tensors, config, folder), tokenizer)
    image_size = usual_image_size(config, folder) if image_size is None else image_size
    return pretrained if image_size is None else _resized(pretrained, image_size)


def _resized(pretrained: Pretrained, image_size: int) -> Pretrained:
    old, weights, _ = pretrained
    if isinstance(old, BertConfig):
        raise InputError("A text model has no image size. Leave it out, or choose an image model.")
    if image_size < 1:
        raise InputError(f"The image size must be a positive number of pixels, not {image_size}.")
    new = replace(old, image_size=image_size)
    if isinstance(new, ViTConfig):
        weights = weights | {POSITIONS: regridded(weights[POSITIONS], new)}
    return Pretrained(new, weights, None)


def _by_path(tensors: Arrays, layout: Layout, folder: Path) -> Arrays:
    paths = {name: layout.path(name) for name in tensors if not layout.drops(name)}
    _refuse(folder, "has weights of an unknown kind", [name for name in paths if not paths[name]])
    sources = {path: name for name, path in paths.items() if path}
    _refuse(folder, "has two weights for one place", paths.keys() - sources.values())
    whole = [name for name in paths if np.issubdtype(tensors[name].dtype, np.integer)]
    _refuse(folder, "has quantised weights, where floats are needed", whole)
    by_path = {path: tensors[name] for path, name in sources.items()}
    if (table := f"{POSITIONS}/weight") in by_path:
        by_path[table] = by_path[table][layout.unused_positions :]
    return by_path


def _fitted(tensors: Arrays, config: Config, folder: Path) -> Arrays:
    model = nnx.eval_shape(lambda: config(nnx.Rngs(0)))
    state = nnx.to_flat_state(nnx.state(model, (nnx.Param, nnx.BatchStat)))
    shapes = {"/".join(map(str, path)): variable.shape for path, variable in state}
    if "pooler/kernel" not in shapes:
        tensors = _without("pooler", tensors)
    if "head/weight" not in tensors:
        for fresh in {"head", "pooler"} - {path.split("/")[0] for path in tensors}:
            shapes = _without(fresh, shapes)

    paths = {re.sub("/(kernel|scale|embedding)$", "/weight", path): path for path in shapes}
    _refuse(folder, "has weights that its config has no place for", tensors.keys() - paths.keys())
    _refuse(folder, "lacks weights", paths.keys() - tensors.keys())
    weights = {path: _converted(path, tensors[name]) for name, path in paths.items()}
    misfits = [
        f"{path} is {weights[path].shape} and not {shape}"
        for path, shape in shapes.items()
        if weights[path].shape != shape
    ]
    _refuse(folder, "has weights of the wrong shape", misfits)
    return weights


def _converted(path: str, tensor: np.ndarray) -> np.ndarray:
    if path.endswith("/kernel"):
        # PyTorch orders the axes as (out, in, *window), and Flax as (*window, in, out).
        tensor = tensor.transpose(2, 3, 1, 0) if tensor.ndim == 4 else tensor.T
    if path == "embeddings/patches/kernel":
        tensor = tensor.reshape(-1, tensor.shape[-1])
    return np.ascontiguousarray(tensor, np.float32)


def _without(layer: str, by_path: dict[str, Any]) -> dict[str, Any]:
    return {path: value for path, value in by_path.items() if not path.startswith(f"{layer}/")}


def _refuse(folder: Path, problem: str, culprits: Collection[str]) -> None:
    if culprits:
        more = f" and {len(culprits) - 3} more" if len(culprits) > 3 else ""
        raise InputError(
            f"{folder} {problem}: {', '.join(sorted(culprits)[:3])}{more}. Check that config.json "
            "and the weights come from one model, saved as an encoder or a classifier."
        )
