"""Reads what a sentence-transformers model does after its encoder, which modules.json lists."""

import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from adareg.errors import DataWarning, InputError
from adareg.models.bert import BertConfig
from adareg.models.pretrained.fields import Fields
from adareg.models.pretrained.hub import damaged, read_json, read_tensors
from adareg.models.sentences import ACTIVATIONS, POOLS

MODULES = "modules.json"
ORDER = re.compile(r"(Transformer )?(Pooling (Dense )*(Normalize )?)?")
# Older releases have a switch for each pool, and join them in this order.
SWITCHES = {
    "cls": "pooling_mode_cls_token",
    "max": "pooling_mode_max_tokens",
    "mean": "pooling_mode_mean_tokens",
    "mean_sqrt_len_tokens": "pooling_mode_mean_sqrt_len_tokens",
    "weightedmean": "pooling_mode_weightedmean_tokens",
    "lasttoken": "pooling_mode_lasttoken",
}


def with_modules(config: BertConfig, folder: Path) -> BertConfig:
    """The config with the model's own pools, dense layers and normalising, if it lists any."""
    if not (folder / MODULES).exists():
        return config
    modules = _modules(folder)
    dense = [_settings(path) for path in modules["Dense"]]
    for path in modules["Normalize"]:
        _settings(path)
    return replace(
        config,
        pooling="mean",  # BERT's pooler was never trained with it.
        pools=next(map(_pools, modules["Pooling"]), config.pools),
        dense_widths=tuple(each.count("out_features") for each in dense),
        dense_activations=tuple(map(_activation, dense)),
        normalises=bool(modules["Normalize"]),
    )


def dense_tensors(folder: Path) -> dict[str, np.ndarray]:
    """The weights of the dense layers, by our paths."""
    tensors: dict[str, np.ndarray] = {}
    for index, path in enumerate(_modules(folder)["Dense"]):
        own = {name.removeprefix("linear."): each for name, each in read_tensors(path).items()}
        if not _settings(path).choice("bias", True, False):
            own["bias"] = np.zeros(len(own.get("weight", ())))
        tensors |= {f"dense/{index}/{name}": each for name, each in own.items()}
    return tensors


def _modules(folder: Path) -> dict[str, list[Path]]:
    """The folders of each kind of module, in order."""
    path = folder / MODULES
    try:
        listed = [
            (each["type"].rpartition(".")[2], folder / each["path"])
            for each in read_json(path, list)
        ]
    except (KeyError, TypeError, AttributeError) as error:
        raise damaged(path, f"an entry lacks its type or path: {error}") from None
    kinds = [kind for kind, _ in listed if kind != "Dropout"]  # The head has its own.
    if not ORDER.fullmatch("".join(f"{kind} " for kind in kinds)):
        raise InputError(
            f"{path} lists the modules {', '.join(kinds)}. adareg takes a Transformer, a Pooling, "
            "any Dense layers and a Normalize, in that order. Choose another model."
        )
    wanted = ("Pooling", "Dense", "Normalize")
    return {name: [own for kind, own in listed if kind == name] for name in wanted}


def _settings(module: Path) -> Fields:
    fields = Fields.of(module / "config.json")
    fields.choice("module_input_name", "sentence_embedding")
    fields.choice("module_output_name", "sentence_embedding")
    fields.choice("use_residual", False)
    return fields


def _pools(module: Path) -> tuple[str, ...]:
    def as_tuple(modes: Any) -> tuple[Any, ...]:
        return tuple(modes) if isinstance(modes, list) else (modes,)

    def valid(modes: Any) -> bool:
        return bool(modes) and all(mode in tuple(POOLS) for mode in as_tuple(modes))

    fields = _settings(module)
    if not fields.path.exists():
        message = f"{fields.path} is missing, so the encoder pools by the mean. Restore the file."
        warnings.warn(message, DataWarning, stacklevel=2)
    switched = [mode for mode, name in SWITCHES.items() if fields.values.get(name)]
    wanted = f"among {', '.join(POOLS)}"
    return as_tuple(fields.get("pooling_mode", wanted, valid, switched or "mean"))


def _activation(fields: Fields) -> str:
    def valid(name: Any) -> bool:
        return str(name).startswith("torch.nn.") and name.rpartition(".")[2] in ACTIVATIONS

    wanted = f"one of torch.nn's {', '.join(ACTIVATIONS)}"
    return fields.get("activation_function", wanted, valid, "torch.nn.Tanh").rpartition(".")[2]
