"""Times frozen encoders against sentence-transformers and PyTorch, and again from the cache."""

import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np

import adareg
from adareg.cli.allocator import keep_freed_memory
from adareg.config import Config
from adareg.domains.frozen import Frozen
from adareg.io import Source
from adareg.io.opening import open_source
from adareg.models.pretrained import ALIASES
from experiments.benchmarks.harness.timing import interleaved
from experiments.datasets import CifarN, RealNoise
from experiments.jobs import job_for

PARTS = ("minilm", "resnet")
TEXTS, IMAGES, IMAGE_SIZE, ROUNDS = 1000, 128, 224, 3
PEER_BATCH = 32  # The default of sentence-transformers.

Encode = Callable[[], np.ndarray]


def main(*parts: str) -> None:
    keep_freed_memory()  # As the command does. PyTorch gains by it too.
    for part in parts or PARTS:
        {"minilm": _texts, "resnet": _images}[part]()


def _texts() -> None:
    from sentence_transformers import SentenceTransformer

    frame = RealNoise.load("agnews").inputs[:TEXTS]
    frozen, source = _frozen(frame, model="minilm")
    peer, texts = SentenceTransformer(ALIASES["minilm"]), frame["text"].tolist()
    peer.max_seq_length = frozen.inner.encoder.max_length
    peers = {"sentence-transformers": lambda: peer.encode(texts, batch_size=PEER_BATCH)}
    _compare(f"MiniLM on {TEXTS:,} news items", frozen, source, peers)


def _images() -> None:
    from PIL import Image

    from experiments.baselines.pytorch.images import frozen_resnet

    small = map(Image.fromarray, CifarN.images()[:IMAGES])
    images = np.stack([np.asarray(each.resize((IMAGE_SIZE, IMAGE_SIZE))) for each in small])
    frozen, source = _frozen(images, model="resnet18.a1_in1k")
    network = frozen.config, frozen.pretrained
    peers = {
        f"pytorch, {layout}, {size}": frozen_resnet(*network, layout, images, size)
        for layout in ("channels last", "contiguous")
        for size in (4, PEER_BATCH)
    }
    _compare(f"ResNet-18 on {IMAGES} images of {IMAGE_SIZE} pixels", frozen, source, peers)


def _frozen(inputs: Any, **options: Any) -> tuple[Frozen, Source]:
    domain = job_for(inputs[:20], np.arange(20) % 2, frozen=True, **options).dataset.domain
    assert isinstance(domain, Frozen)
    return domain, open_source(inputs, Config.of().reading)


def _compare(title: str, frozen: Frozen, source: Source, peers: dict[str, Encode]) -> None:
    """Each side starts from texts or pixels. A first run also fills an empty cache."""
    found: dict[str, np.ndarray] = {}

    def kept(name: str, encode: Encode) -> Callable[[], None]:
        return lambda: found.update({name: encode()})

    def ours(cache: str) -> np.ndarray:
        adareg.use_cache(cache)
        return frozen.encoder_features(frozen.encode(source))

    with tempfile.TemporaryDirectory() as scratch:
        contenders = {
            "adareg": lambda: ours(tempfile.mkdtemp(dir=scratch)),
            "adareg, again": lambda: ours(scratch),
        } | peers
        timings = interleaved({name: kept(name, each) for name, each in contenders.items()}, ROUNDS)
    count = len(found["adareg"])
    print(f"\n{title}")
    for name, features in found.items():
        error = np.median(np.abs(features - found["adareg"]).max(axis=1))
        print(f"{name:<30}{count / timings.median(name):>8.1f} a second, differing by {error:.0e}")
    for peer in peers:
        print(f"{timings.ratio(peer, 'adareg')}; target at least 1")
    print(f"{timings.ratio('adareg', 'adareg, again')}; target at least 10", flush=True)
