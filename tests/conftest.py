import os
from pathlib import Path

import pytest

# Set before JAX starts. Several devices let the tests shard; optimising tiny programs wastes time.
os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["JAX_NUM_CPU_DEVICES"] = "4"
os.environ["JAX_NUMPY_RANK_PROMOTION"] = "raise"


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
