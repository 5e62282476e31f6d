"""Ten auxiliaries trained from scratch against fine-tuned ones, with the CNN on Fashion-MNIST."""

import time

import jax
import numpy as np
from scipy.stats import spearmanr

import adareg
from adareg.models import CNNConfig
from experiments import fashion_mnist

IMAGES = 3000
RETRAINED = ("last", "hidden", "blocks/1")


def main() -> None:
    pixels, labels = fashion_mnist.load("train", IMAGES)
    images, network = (pixels[..., None] / 255).astype(np.float32), CNNConfig(10, (28, 28, 1))

    def losses_and_seconds(retrain: str | None) -> tuple[np.ndarray, float]:
        jax.clear_caches()  # Each pays for its own compilation.
        start = time.perf_counter()
        held_out = adareg.cross_fit(
            network, images, labels, folds=10, epochs=20, patience=3, batch_size=64, retrain=retrain
        )
        losses = adareg.classification_levels(held_out.predictions, labels, gamma=0.0)
        return np.asarray(losses), time.perf_counter() - start

    reference, reference_seconds = losses_and_seconds(None)
    print(f"from scratch: {reference_seconds:.0f} s, mean held-out loss {reference.mean():.3f}")
    for retrain in RETRAINED:
        losses, seconds = losses_and_seconds(retrain)
        print(
            f"from {retrain}: {seconds:.0f} s, {seconds / reference_seconds:.2f} of the cost; mean "
            f"loss {losses.mean():.3f}; rank correlation {spearmanr(losses, reference)[0]:.2f}"
        )
