import os
from pathlib import Path

import pytest
from hypothesis import settings

# Set before JAX starts. Several devices let the tests shard; optimising tiny programs wastes time.
os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["JAX_NUM_CPU_DEVICES"] = "4"
os.environ["JAX_NUMPY_RANK_PROMOTION"] = "raise"
os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def existing(folder, reason):
    if folder.is_dir():
        return folder
    if os.environ.get("ADAREG_REQUIRE_DATA"):
        pytest.fail(reason)
    return pytest.skip(reason)


@pytest.fixture(scope="session")
def shared_data():
    folder = os.environ.get("ADAREG_DATA", Path(__file__).parents[2] / "shared" / "data")
    return existing(Path(folder), "needs the public data sets: set ADAREG_DATA to their folder")


@pytest.fixture(scope="session")
def fashion_mnist():
    from experiments import fashion_mnist

    existing(fashion_mnist.FOLDER, "needs Debian's dataset-fashion-mnist, or FASHION_MNIST")
    return fashion_mnist
