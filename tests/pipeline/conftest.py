import pytest

import adareg
from tests.examples import QUICK, animals


@pytest.fixture(scope="session")
def animal_run(tmp_path_factory):
    """A stored run, and the CSV file that it came from. Tests must not change either."""
    folder = tmp_path_factory.mktemp("animals")
    animals()[0].to_csv(folder / "animals.csv", index=False)
    test, true = animals(seed=1)
    options = QUICK | {"method": "adaflood", "test": test.assign(animal=true)}
    return adareg.fit(
        folder / "animals.csv", "animal", out=folder / "run", **options
    ), folder / "animals.csv"
