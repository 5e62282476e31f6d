"""Networks. They use ordinary Flax dropout, and know nothing of the methods."""

from dataclasses import asdict
from typing import Any

from adareg.models.bert import BertConfig
from adareg.models.cnn import CNNConfig
from adareg.models.events import IntensityFreeConfig, THPConfig
from adareg.models.graphs import GraphNetworkConfig
from adareg.models.mlp import MLP, MLPConfig
from adareg.models.resnet import ResNetConfig
from adareg.models.sparse import SparseMLPConfig
from adareg.models.tagger import TaggerConfig
from adareg.models.vit import DinoConfig, ViTConfig

# Stored runs hold these names, and the configs' fields.
CONFIGS: dict[str, Any] = {
    "mlp": MLPConfig,
    "sparse-mlp": SparseMLPConfig,
    "cnn": CNNConfig,
    "resnet": ResNetConfig,
    "vit": ViTConfig,
    "dinov2": DinoConfig,
    "bert": BertConfig,
    "tagger": TaggerConfig,
    "graph": GraphNetworkConfig,
    "intensity-free": IntensityFreeConfig,
    "thp+": THPConfig,
}


def config_to_json(config: Any) -> dict[str, Any]:
    return {
        "name": next(k for k, kind in CONFIGS.items() if type(config) is kind),
        **asdict(config),
    }


def config_from_json(value: dict[str, Any]) -> Any:
    fields = {name: tuple(each) if isinstance(each, list) else each for name, each in value.items()}
    return CONFIGS[fields.pop("name")](**fields)  # type: ignore[index]
