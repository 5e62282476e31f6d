"""The CNN and the ResNet, in either memory format."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from adareg.models import CNNConfig, ResNetConfig
from adareg.networks import Weights
from experiments.baselines.pytorch.training import Peer

LAYOUTS = {"channels last": torch.channels_last, "contiguous": torch.contiguous_format}
THEIR_NAMES = {"kernel": "weight", "scale": "weight", "mean": "running_mean", "var": "running_var"}


class ImagePeer(Peer):
    def __init__(self, config: CNNConfig | ResNetConfig, layout: str) -> None:
        super().__init__()
        self.config, self.layout = config, LAYOUTS[layout]

    def collate(self, inputs: Any) -> tuple[torch.Tensor]:
        images = (torch.tensor(inputs) - torch.tensor(self.config.mean)) / torch.tensor(
            self.config.std
        )
        return (images.permute(0, 3, 1, 2).clone(memory_format=self.layout),)


class CNN(ImagePeer):
    def __init__(self, config: CNNConfig, layout: str) -> None:
        super().__init__(config, layout)
        *sides, channels = config.image_shape
        widths = pairwise((channels, *config.widths))
        self.blocks = nn.ModuleList(nn.Conv2d(a, b, 3, padding=1) for a, b in widths)
        cells = math.prod(math.ceil(side / 2 ** len(config.widths)) for side in sides)
        self.dropout = nn.Dropout(config.dropout)
        self.hidden = nn.Linear(cells * config.widths[-1], config.hidden_width)
        self.head = nn.Linear(config.hidden_width, config.num_outputs)
        self.to(memory_format=self.layout)  # type: ignore[call-overload]

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        for block in self.blocks:
            x = functional.max_pool2d(block(x), 2, ceil_mode=True).relu_()
        x = self.dropout(x.permute(0, 2, 3, 1).flatten(1))
        return self.head(self.dropout(self.hidden(x).relu_()))


class ConvNorm(nn.Module):
    def __init__(self, in_width: int, width: int, size: int, stride: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(in_width, width, size, stride, size // 2, bias=False)
        self.norm = nn.BatchNorm2d(width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.norm(self.conv(x))


class ResidualBlock(nn.Module):
    def __init__(self, in_width: int, width: int, stride: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            [ConvNorm(in_width, width, 3, stride), ConvNorm(width, width, 3, 1)]
        )
        self.dropout = nn.Dropout(dropout)
        reshapes = stride > 1 or in_width != width
        self.shortcut = ConvNorm(in_width, width, 1, stride) if reshapes else nn.Identity()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        first, last = self.layers
        return last(self.dropout(first(x).relu_())).add_(self.shortcut(x)).relu_()


class ResNet(ImagePeer):
    def __init__(self, config: ResNetConfig, layout: str) -> None:
        super().__init__(config, layout)
        self.shrinks = config.stem == "imagenet"
        self.stem = ConvNorm(
            config.channels, config.stem_width, *(7, 2) if self.shrinks else (3, 1)
        )
        self.stages = nn.ModuleList()
        for index, (a, b) in enumerate(pairwise((config.stem_width, *config.widths))):
            shapes = [(a, b, 2 if index else 1), *[(b, b, 1)] * (config.depths[index] - 1)]
            blocks = nn.Sequential(*(ResidualBlock(*shape, config.dropout) for shape in shapes))
            self.stages.append(nn.ModuleDict({"blocks": blocks}))
        self.dropout, outputs = nn.Dropout(config.dropout), config.num_outputs
        self.head = nn.Linear(config.feature_width, outputs) if outputs else nn.Identity()
        self.to(memory_format=self.layout)  # type: ignore[call-overload]

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.stem(x).relu_()
        if self.shrinks:
            x = functional.max_pool2d(x, 3, 2, 1)
        for stage in self.stages:
            x = stage.get_submodule("blocks")(x)
        return self.head(self.dropout(x.mean((2, 3))))


def frozen_resnet(
    config: ResNetConfig, weights: Weights, layout: str, pixels: np.ndarray, batch_size: int
) -> Callable[[], np.ndarray]:
    """A function that gives the features of these images of bytes, with our weights."""
    model, state = ResNet(config, layout).eval(), {}
    for path, weight in weights.items():
        *layer, name = path.split("/")
        own = torch.tensor(weight.transpose(3, 2, 0, 1) if name == "kernel" else weight)
        state[".".join([*layer, THEIR_NAMES.get(name, name)])] = own
    model.load_state_dict(state)

    @torch.inference_mode()
    def features() -> np.ndarray:
        batches = np.split(pixels, range(batch_size, len(pixels), batch_size))
        return torch.cat(
            [model(*model.collate(each / np.float32(255))) for each in batches]
        ).numpy()

    return features
