import struct
import zlib

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from adareg.errors import DataWarning, InputError
from adareg.io.opening import image_options

pytestmark = pytest.mark.filterwarnings("error::adareg.errors.DataWarning")

SHARES = np.random.default_rng(0).permutation(np.arange(6 * 8 * 8) % 81 / 80).reshape(6, 8, 8)


def write(folder, images, suffix="tif", **options):
    folder.mkdir()
    for index, image in enumerate(images):
        Image.fromarray(image).save(folder / f"{index}.{suffix}", **options)
    return folder


def colour_png(values):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    height, width, channels = values.shape
    header = struct.pack(">IIBBBBB", width, height, 16, {3: 2, 4: 6}[channels], 0, 0, 0)
    lines = zlib.compress(b"".join(b"\0" + line.astype(">u2").tobytes() for line in values))
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", lines) + chunk(b"IEND", b"")
    )


def colour_tiff(values, compression):
    height, width, _ = values.shape
    body = values.astype("<u2").tobytes()
    body = zlib.compress(body) if compression == 8 else body
    tags = {256: width, 257: height, 258: 16, 259: compression, 262: 2, 273: 122, 277: 3}
    tags |= {278: height, 279: len(body)}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    return b"II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(4) + body


@pytest.mark.parametrize(
    ("low", "high", "dtype", "suffix"),
    [
        (50, 130, "u2", "tif"),
        (270, 310, "f4", "tif"),
        (0, 4000, "u2", "png"),
        (-1000, 600, "i4", "tif"),
        (-1, 1, "f4", "tif"),
        (0, 255, "f4", "tif"),
    ],
)
def test_any_range_fills_the_bytes(read, tmp_path, low, high, dtype, suffix):
    values = (low + (high - low) * SHARES).round(4).astype(dtype)
    source = read(write(tmp_path / "a", values, suffix))
    assert_allclose(source.array[..., 0], 255 * SHARES, atol=0.51)
    assert f"Read {low} as black and {high} as white" in source.table.notes[0]


@pytest.mark.parametrize("stray", [-9999, 65535, np.nan, np.inf])
def test_markers_of_no_data_set_no_range(read, tmp_path, stray):
    values = np.float32(270 + 40 * SHARES)
    values[0, :4] = stray
    assert_allclose(read(write(tmp_path / "a", values)).array[1:, ..., 0], 255 * SHARES[1:], atol=1)


def test_a_dark_image_stays_dark_among_floats(read, tmp_path):
    values = np.float32([255 * SHARES[0], SHARES[1]])
    assert read(write(tmp_path / "a", values)).array[1].max() == 1


@pytest.mark.parametrize(
    "encode", [colour_png, lambda x: colour_tiff(x, 1), lambda x: colour_tiff(x, 8)]
)
def test_colours_keep_their_low_bytes(read, save, encode):
    shares = SHARES.reshape(8, 16, 3)
    folder = save({"a/0.tif": encode(np.round(200 + 160 * shares))})
    assert_allclose(read(folder).array[0], 255 * shares, atol=0.51)


def test_deep_colours_are_white_where_they_are_transparent(read, save):
    values = np.array([[[50, 50, 50, 65535], [130, 50, 90, 65535], [50, 50, 50, 0]]])
    pixels = read(save({"a/0.png": colour_png(values)})).array[0, 0]
    assert pixels.tolist() == [[0, 0, 0], [255, 0, 128], [255, 255, 255]]


def test_new_images_and_arrays_are_read_by_the_range_of_training(read, tmp_path):
    values = np.float32(270 + 40 * SHARES)
    trained = read(write(tmp_path / "old", values))
    options, new = image_options(trained.table.layout), values.clip(280, 300)
    expected = trained.array.clip(64, 191)
    assert_array_equal(read(write(tmp_path / "new", new), **options).array, expected)
    assert_array_equal(read(new, **options).array, expected[..., 0])
    with pytest.warns(DataWarning, match="from -3 to 37, but the model was trained on 270 to 310"):
        read(write(tmp_path / "celsius", values - 273), **options)
    with pytest.warns(DataWarning, match="has 8-bit images"):
        read(write(tmp_path / "bytes", np.uint8(255 * SHARES)), **options)


def test_a_run_that_stored_no_range_reads_by_the_type(read, tmp_path):
    values = np.uint16(16000 * SHARES)
    source = read(write(tmp_path / "a", values), **image_options({"format": "images"}))
    assert_array_equal(source.array[..., 0], np.round(values / 257))


def test_the_users_own_range(read, tmp_path):
    folder = write(tmp_path / "a", np.uint16(np.round(80 * SHARES)))
    assert_allclose(read(folder, pixel_range=(0, 160)).array[..., 0], 127.5 * SHARES, atol=0.51)
    with pytest.raises(InputError, match="leave out --pixel-range"):
        read({"a": [1, 2]}, pixel_range="0,1")
