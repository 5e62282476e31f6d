"""Real processes of the command, which meet on this machine's loopback address."""

import json
import os
import socket
import subprocess
import sys
import time

import pytest
from numpy.testing import assert_allclose

import adareg
from adareg import InputError
from adareg.cli.distributed import join_processes
from tests.examples import QUICK, QUICK_FLAGS, animals

FRAME, _ = animals()
# With 4 devices in all, the 3 folds take one each, and a lone model splits its batches over both
# processes.
OPTIONS = {"method": "adaflood", "gamma": 0.1, "folds": 3}
FLAGS = [*QUICK_FLAGS, *(f"--{name}={value}" for name, value in OPTIONS.items()), "--strategy=mesh"]


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """Starts two processes in folders of their own, as on machines without a shared disk."""
    root, started = tmp_path_factory.mktemp("processes"), []
    FRAME.to_csv(root / "animals.csv", index=False)
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "2"}

    def start(out, *flags, second=()):
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            meeting = f"--coordinator=127.0.0.1:{free.getsockname()[1]}", "--processes=2"
        command = [sys.executable, "-m", "adareg", "fit", root / "animals.csv", "--target=animal"]
        for index, own in enumerate([(), second]):
            (root / str(index)).mkdir(exist_ok=True)
            process = subprocess.Popen(
                [*command, f"--out={out}", *FLAGS, *flags, *own, *meeting, f"--process-id={index}"],
                cwd=root / str(index),
                env=environment,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )
            started.append(process)
        return started[-2:], root / "0" / out

    yield start
    for process in started:
        process.kill()
        process.communicate()


def finish(processes, status=0):
    outputs = [process.communicate(timeout=300) for process in processes]
    assert [process.returncode for process in processes] == [status] * 2, outputs
    return outputs


@pytest.fixture(scope="module")
def whole(start):
    processes, folder = start("whole")
    return folder, finish(processes)


@pytest.mark.slow
def test_two_processes_give_the_single_device_result_and_one_writes_it(whole):
    folder, ((first, _), (second, _)) = whole
    run, alone = adareg.load(folder), adareg.fit(FRAME, "animal", **QUICK, **OPTIONS)
    assert_allclose(run.heldout.predictions, alone.heldout.predictions, atol=1e-3)
    assert_allclose(run.predict_proba(FRAME), alone.predict_proba(FRAME), atol=1e-4)
    assert "Chose adaflood" in first and "Chose" not in second
    assert not any((folder.parents[1] / "1").iterdir())


@pytest.mark.slow
def test_killed_processes_resume_exactly(start, whole):
    processes, folder = start("killed", "--checkpoint-seconds=0")
    stage = folder / ".unfinished" / "checkpoints" / "round0"
    while not any(stage.glob("[0-5]")):
        assert processes[0].poll() is None, processes[0].communicate()
        time.sleep(0.005)
    for process in processes:
        process.kill()
        process.wait()
    assert not (folder / "run.json").exists()
    finish(start("killed", "--resume")[0])
    for name in ("model.safetensors", "rows.csv", "history.json"):
        assert (folder / name).read_bytes() == (whole[0] / name).read_bytes()
    assert json.loads((folder / "metrics.json").read_text())["search"][0]["epochs"] == 8


@pytest.mark.slow
def test_processes_with_different_flags_all_stop_and_say_which(start):
    processes, folder = start("refused", second=["--seed=1"])
    for _, errors in finish(processes, status=2):
        assert "Process 1 differs from process 0 in: data, seed" in errors
    assert not folder.exists()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ((None, 2, None), "need --coordinator"),
        (("localhost", 2, 0), "HOST:PORT"),
        (("localhost:1234", None, 0), "--processes N"),
        (("localhost:1234", 2, 2), "from 0 to N-1"),
    ],
)
def test_incomplete_flags_are_refused(flags, cause):
    with pytest.raises(InputError, match=cause):
        join_processes(*flags)
