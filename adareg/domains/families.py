"""What `--model` names, and the settings that suit it."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from adareg.errors import InputError
from adareg.models import BertConfig, DinoConfig
from adareg.models.pretrained import ALIASES, Pretrained, load_pretrained


class Defaults(NamedTuple):
    """None is chosen from the number of rows, or for dropout, is the network's own rate."""

    learning_rate: float
    epochs: int
    patience: int | None
    batch_size: int | None
    dropout: float | None = None
    augment: tuple[str, ...] = ()
    largest_batch: int = 1024


SMALL = Defaults(1e-3, 100, None, None, 0.2)


@dataclass(frozen=True)
class Family:
    name: str
    defaults: Defaults
    pretrained: Pretrained | None = None
    own: Any = None

    @property
    def reads_text(self) -> bool:
        return self.pretrained is not None and isinstance(self.pretrained.config, BertConfig)

    def fingerprint(self, image_size: int | None) -> str | None:
        """Of what shapes the network, and is no setting."""
        if self.pretrained is None:
            return str(image_size) if image_size else None
        config, weights, tokenizer = self.pretrained
        digest = hashlib.sha256(repr((config, tokenizer)).encode())
        for name in sorted(weights):
            digest.update(np.ascontiguousarray(weights[name]).data)
        return digest.hexdigest()


def pretrained_family(
    name: str, built_in: list[str], frozen: bool, image_size: int | None
) -> Family:
    if name not in ALIASES and "/" not in name and not Path(name).is_dir():
        raise InputError(
            f"--model cannot be {name!r}. Choose from {', '.join(built_in)}; or give a pretrained "
            f"model's folder, its Hugging Face name as OWNER/NAME, or one of {', '.join(ALIASES)}."
        )
    pretrained = load_pretrained(name, 0 if frozen else 1, image_size=image_size)
    config = pretrained.config
    rate, epochs = 2e-5 if isinstance(config, DinoConfig) else 1e-4, 10
    if isinstance(config, BertConfig):
        # A wider encoder needs smaller steps: 1e-4 for MiniLM, 2.5e-5 for a base model.
        rate, epochs = min(1e-4 * (384 / config.width) ** 2, 1e-4), 3
    defaults = SMALL if frozen else Defaults(rate, epochs, 3, 32)
    return Family(name, defaults, pretrained)
