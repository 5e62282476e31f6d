"""Finds the files of a checkpoint, and reads its JSON and its tensors."""

import importlib
import json
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from adareg.errors import InputError

ALIASES = {
    "bert-base-uncased": "google-bert/bert-base-uncased",
    "bert-large-uncased": "google-bert/bert-large-uncased",
    "roberta-base": "FacebookAI/roberta-base",
    "roberta-large": "FacebookAI/roberta-large",
    "all-MiniLM-L6-v2": "sentence-transformers/all-MiniLM-L6-v2",
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "vit-base-patch16-224": "google/vit-base-patch16-224",
    "vit-large-patch16-224": "google/vit-large-patch16-224",
    "dinov2-small": "facebook/dinov2-small",
    "dinov2-base": "facebook/dinov2-base",
    "dinov2-large": "facebook/dinov2-large",
    "resnet18.a1_in1k": "timm/resnet18.a1_in1k",
    "resnet34.a1_in1k": "timm/resnet34.a1_in1k",
}

MODULE_FOLDERS = "[0-9]*_*"  # Of sentence-transformers, such as 1_Pooling.
DESCRIPTION_FILES = (
    *("config.json", "preprocessor_config.json"),
    *("modules.json", "sentence_bert_config.json", f"{MODULE_FOLDERS}/config.json"),
    *("tokenizer.json", "tokenizer_config.json", "vocab.txt", "vocab.json", "merges.txt"),
)
SINGLE_FILE, SHARD_INDEX = "model.safetensors", "model.safetensors.index.json"
WEIGHT_FILES = (
    SINGLE_FILE,
    SHARD_INDEX,
    "model-*-of-*.safetensors",
    f"{MODULE_FOLDERS}/{SINGLE_FILE}",
)


def folder_with(name_or_folder: str, files: tuple[str, ...]) -> Path:
    """The folder itself, or the one in Hugging Face's cache with those of `files` that exist."""
    path = Path(name_or_folder).expanduser()
    if path.is_dir():
        return path
    if path.exists() or path.is_absolute() or name_or_folder.startswith("."):
        raise InputError(
            f"{path} is not a folder. Give the folder that holds config.json and {SINGLE_FILE}."
        )
    return _download(ALIASES.get(name_or_folder, name_or_folder), files)


def import_extra(module: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"This pretrained model needs {module}. Run: pip install 'adareg[pretrained]'"
        ) from error


def read_json(path: Path, kind: type = dict) -> Any:
    """The object or list in a JSON file, which is empty if there is no such file."""
    try:
        content = json.loads(path.read_bytes()) if path.exists() else kind()
    except (OSError, ValueError) as error:
        raise damaged(path, error) from error
    if not isinstance(content, kind):
        raise damaged(path, f"it holds no JSON {'list' if kind is list else 'object'}")
    return content


def read_tensors(folder: Path) -> dict[str, np.ndarray]:
    import safetensors.numpy

    if (folder / SINGLE_FILE).exists():
        files = [SINGLE_FILE]
    else:
        files = sorted(set(read_json(folder / SHARD_INDEX).get("weight_map", {}).values()))
    if not files:
        raise InputError(
            f"{folder} has no {SINGLE_FILE}. Pickles such as pytorch_model.bin can run code, so "
            "they are never read: load one that you trust with transformers, and write it again "
            "with `save_pretrained`. If a download was cut short, go online and try again."
        )
    tensors: dict[str, np.ndarray] = {}
    for file in files:
        try:
            tensors |= safetensors.numpy.load_file(folder / file)
        except (OSError, TypeError, AttributeError, safetensors.SafetensorError) as error:
            raise damaged(folder / file, error) from error
    return tensors


def damaged(path: Path, cause: object) -> InputError:
    return InputError(f"{path} is missing or damaged ({cause}). Download or save it again.")


def _download(name: str, files: tuple[str, ...]) -> Path:
    hub = import_extra("huggingface_hub")
    errors = import_extra("huggingface_hub.errors")
    try:
        return Path(hub.snapshot_download(name, allow_patterns=list(files)))
    except (errors.HFValidationError, errors.RepositoryNotFoundError) as error:
        raise InputError(
            f"{name!r} is neither a folder nor a Hugging Face model that you may read. Give a "
            f"folder, a full name such as 'owner/model', or one of {', '.join(ALIASES)}. "
            "For a private or gated model, set HF_TOKEN."
        ) from error
    except Exception as error:  # The hub's HTTP client, and so its errors, vary with its release.
        raise InputError(
            f"{name!r} is not in the cache, and could not be downloaded from Hugging Face "
            f"({type(error.__cause__ or error).__name__}). Check the name, the connection and the "
            "disk space, or download it elsewhere and give its folder."
        ) from error
