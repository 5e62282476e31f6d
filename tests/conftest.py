import gc
import os
import shutil
import tempfile
from importlib import metadata
from pathlib import Path

# Tracing makes many short-lived objects, and each full collection walks all of JAX's caches.
gc.set_threshold(100_000, 50, 100)
# The tests run on every core, so further threads would only spin.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["ADAREG_ENCODER"] = "none"  # Only the tests that name an encoder load one.
os.environ["ADAREG_CACHE"] = "none"  # The commands leave the user's own cache alone.
# Set before JAX starts. Optimising tiny programs wastes time.
os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["JAX_NUMPY_RANK_PROMOTION"] = "raise"
os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"
if metadata.version("jaxlib").startswith("0.10."):  # Later ones lack the flag.
    os.environ["XLA_FLAGS"] = "--xla_cpu_use_fusion_emitters=false"
# The tests' processes share compiled code, in a folder that is not the user's own cache.
if "PYTEST_XDIST_WORKER" not in os.environ:
    COMPILED = tempfile.TemporaryDirectory()
    os.environ["JAX_COMPILATION_CACHE_DIR"] = os.environ.get("ADAREG_TESTS_CACHE", COMPILED.name)
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.1"

import jax
import pytest
from hypothesis import settings

from adareg.config import ReadOptions
from adareg.io.tables import read_table

# Training sees one device, as on most machines, except in the tests that ask for `eight_devices`.
jax.config.update("jax_num_cpu_devices", 8)
jax.local_device_count = lambda: 1

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    # The slowest files start first, so that no worker is left alone with one at the end.
    slow = {"pipeline", "cli", "experiments", "papers", "review", "transformations", "test_docs"}
    items.sort(key=lambda item: slow.isdisjoint((item.path.parent.name, item.path.stem)))
    for item in items:
        needs_data = {"shared_data", "fashion_mnist"} & set(item.fixturenames)
        if needs_data or item.path.name == "test_parity.py":
            item.add_marker("real")


def existing(folder, reason):
    if folder.is_dir():
        return folder
    if os.environ.get("ADAREG_REQUIRE_DATA"):
        pytest.fail(reason)
    return pytest.skip(reason)


@pytest.fixture
def eight_devices(monkeypatch):
    monkeypatch.setattr(jax, "local_device_count", jax.device_count)


@pytest.fixture
def optimised():
    """For tests that spend far longer running their programs than compiling them."""
    jax.config.update("jax_disable_most_optimizations", False)
    yield
    jax.config.update("jax_disable_most_optimizations", True)


@pytest.fixture(scope="session")
def shared_data():
    folder = os.environ.get("ADAREG_DATA", Path(__file__).parents[2] / "shared" / "data")
    return existing(Path(folder), "needs the public data sets: set ADAREG_DATA to their folder")


@pytest.fixture(scope="session")
def fashion_mnist():
    from experiments.datasets import FashionMNIST as fashion_mnist

    existing(fashion_mnist.FOLDER, "needs Debian's dataset-fashion-mnist, or FASHION_MNIST")
    return fashion_mnist


@pytest.fixture(scope="module")
def browser():
    path = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if path is None:
        (pytest.fail if os.environ.get("ADAREG_REQUIRE_DATA") else pytest.skip)("needs Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def read(tmp_path):
    """Saves text or bytes as a file, and reads it with these options."""

    def save_and_read(content, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, ReadOptions(**options))

    return save_and_read


@pytest.fixture
def column(read):
    """A table whose column x holds these cells."""

    def with_cells(cells, separator="\t", **options):
        escaped = (str(cell).replace('"', '""') for cell in cells)
        lines = [f'"{cell}"{separator}a' for cell in escaped]
        return read("\n".join([f"x{separator}y", *lines]), **options)

    return with_cells
