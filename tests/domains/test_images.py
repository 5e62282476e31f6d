import re

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from adareg.domains.augmentation import Augmentation
from adareg.domains.images import ImageEncoder
from adareg.errors import InputError

IMAGE = np.random.default_rng(0).uniform(0.3, 0.5, (8, 8, 3)).astype(np.float32)


def augmented(name):
    return np.asarray(jax.jit(Augmentation((name,)))(jax.random.key(0), np.stack([IMAGE] * 200)))


def test_a_crop_is_one_of_the_shifted_images():
    padded = np.pad(IMAGE, ((1, 1), (1, 1), (0, 0)))
    shifts = {padded[i : i + 8, j : j + 8].tobytes() for i in range(3) for j in range(3)}
    assert {image.tobytes() for image in augmented("crop")} == shifts


def test_about_half_are_mirrored():
    images = augmented("flip")
    mirrored, kept = ((images == each).all(axis=(1, 2, 3)) for each in (IMAGE[:, ::-1], IMAGE))
    assert (mirrored ^ kept).all() and 70 < mirrored.sum() < 130


def test_jitter_scales_brightness_by_up_to_two_fifths():
    brightness = augmented("jitter").mean(axis=(1, 2, 3)) / IMAGE.mean()
    assert 0.599 < brightness.min() < 0.65 and 1.35 < brightness.max() < 1.401


@pytest.mark.parametrize(
    "stored",
    [
        lambda x: x,
        lambda x: x / 255,
        lambda x: x.astype(float),
        lambda x: x / 127.5 - 1,
        lambda x: x / 12750,
        lambda x: 50 + x * 80.0 / 255,
        lambda x: 270 + x.astype(np.uint16),
        lambda x: x.transpose(0, 3, 1, 2),
    ],
)
def test_images_reach_the_network_alike_however_they_were_stored(stored):
    pixels = np.random.default_rng(0).integers(0, 256, (30, 6, 5, 3), dtype=np.uint8)
    encoder = ImageEncoder.fit(stored(pixels), np.arange(30), "x")
    batch = encoder.transform(stored(pixels), "x", False).gather(np.arange(30), 0)
    assert_allclose(batch.inputs, pixels / 255, atol=1e-6)


def test_rows_of_numbers_are_no_images():
    with pytest.raises(InputError, match=r"shape \(7,\).*--model mlp"):
        ImageEncoder.fit(np.ones((9, 7)), np.arange(9), "x")


def test_a_marker_of_no_data_is_black_and_sets_no_range():
    shares = np.linspace(0, 1, 9 * 36).reshape(9, 6, 6, 1)
    values, shares[4, :3] = 270 + 40 * shares, 0
    values[4, :3] = -9999
    batch = ImageEncoder.fit(values, np.arange(9), "x").transform(values, "x", False).arrays
    assert_allclose(batch, shares, atol=1e-5)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda x: x / 255, "from 0 to 1, but the model was trained on 0 to 255"),
        (lambda x: (x - 127.5) / 63.75, "from -2 to 2, but"),
        (lambda x: x - 128.0, "from -128 to 127, but"),
        (lambda x: x.swapaxes(1, 2), "8 high and 6 wide.*swap them back"),
    ],
)
def test_images_that_are_stored_otherwise_are_warned_of(change, cause):
    pixels = np.resize(np.arange(256, dtype=np.uint8), (9, 6, 8))
    encoder = ImageEncoder.fit(pixels, np.arange(9), "x")
    (remark,) = encoder.differences(change(pixels), "x")
    assert re.search(cause, remark) and not encoder.differences(pixels[:2] // 2, "x")
