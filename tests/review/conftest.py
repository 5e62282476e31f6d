import shutil

import pytest

import adareg
from tests.review.runs import CHANCES, FRAME, VOTES


@pytest.fixture(scope="session")
def audited(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reviewed")
    FRAME.to_csv(folder / "data.csv", index=False)
    options = {"heldout": CHANCES, "ignore": "note", "progress": False}
    adareg.audit(folder / "data.csv", "animal", out=folder / "run", **options)
    adareg.audit(folder / "data.csv", "animal", votes=VOTES, out=folder / "voted", **options)
    return folder


@pytest.fixture
def folder(audited, tmp_path, monkeypatch):
    """The working directory, with its own copy of data.csv and of its audits `run` and `voted`."""
    monkeypatch.chdir(shutil.copytree(audited, tmp_path, dirs_exist_ok=True))
    return tmp_path
