import json
import subprocess
import sys

import pytest

from adareg import InputError
from experiments.accelerator import steps

PROGRAMS = {
    "check:a": "print('agrees')",
    "bench:lacking": "raise SystemExit(2)",
    "bench:endless": "import time; time.sleep(60)",
    "check:wrong": "raise SystemExit(1)",
    "run:endless": "import time; time.sleep(60)",
}


@pytest.fixture
def work(monkeypatch, tmp_path):
    start = subprocess.Popen

    def program_for(command, **options):
        return start([sys.executable, "-c", PROGRAMS[":".join(command[3:5])]], **options)

    monkeypatch.setattr(subprocess, "Popen", program_for)
    monkeypatch.setattr(steps, "STEPS", tuple(PROGRAMS))
    monkeypatch.setattr(steps, "MIN_SECONDS", 0)

    def piece(*chosen, seconds=30, first=None):
        went_well = steps.work(tmp_path, seconds / 60, chosen, first)
        return went_well, list(json.loads((tmp_path / "progress.json").read_text()).values())

    return piece


def test_each_piece_goes_on_where_the_last_ended(work, tmp_path):
    done = ["done", "left out, as the log explains"]
    assert work("check:a", "bench:lacking") == (True, done)
    assert work(seconds=0.1) == (True, done := [*done, "too long"])
    assert work() == (False, done := [*done, "FAILED"])  # And it stops there.
    assert work(seconds=0.1) == (True, done)  # The experiment will resume.
    assert (tmp_path / "log.txt").read_text().count("agrees") == 1


def test_a_fresh_machine_can_start_at_any_step(work):
    assert work(first="check:wrong") == (False, ["FAILED"])
    with pytest.raises(InputError, match="Choose from check:a"):
        work("nothing")
