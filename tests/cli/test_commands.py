import json
import random
import subprocess
import sys
import time
import warnings

import numpy as np
import pandas as pd
import pytest

import adareg
from adareg.cli import main
from tests.examples import QUICK_FLAGS, animals

FRAME, TRUE = animals()
FIT = ["fit", "data.csv", "--target", "animal", *QUICK_FLAGS]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("data.csv", index=False)
    return tmp_path


@pytest.fixture
def command(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["adareg", *map(str, arguments)])
        with warnings.catch_warnings(), pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def start(*arguments, prefix=()):
    return subprocess.Popen(
        [*prefix, sys.executable, "-m", "adareg", *arguments],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    errors = process.communicate()[1]
    return process.returncode, errors


def test_fit_predict_audit_and_export(command):
    status, printed, progress = command(
        *FIT, "--out", "run", "--method", "iflood", "--b", 0.3, "--test", "data.csv"
    )
    assert status == 0
    assert "* iflood" in printed and "classification of 'animal' into 3 classes" in progress
    assert command("predict", "run", "data.csv", "--out", "new/predictions.csv")[0] == 0
    predictions = pd.read_csv("new/predictions.csv")
    assert list(predictions) == ["row", "prediction", "p_cat", "p_dog", "p_fox"]
    assert np.mean(predictions["prediction"] == TRUE) > 0.95
    assert np.allclose(predictions.iloc[:, 2:].sum(axis=1), 1)
    assert (
        command("audit", "data.csv", "--target", "animal", "--out", "audit", "--heldout", "run")[0]
        == 0
    )
    assert command("export", "audit", "data.csv", "--out", "clean.csv")[0] == 0
    assert len(pd.read_csv("clean.csv")) == 240 - pd.read_csv("audit/rows.csv")["flagged"].sum()
    status, _, error = command("predict", "run", "data.csv", "--out", "data.csv")
    assert status == 2 and "would replace" in error


def test_inspect(command, folder):
    (folder / "t.csv").write_text(
        "id;price;day;kind\nA1;1,5;2024-01-31;x\nA2;-;2024-02-01;x\nA3;2,25;;y\n"
    )
    described = json.loads(command("inspect", "t.csv", "--json", "--kind", "kind=text")[1])
    columns = [(each["name"], each["kind"], each["missing"]) for each in described["columns"]]
    assert described["rows"] == 3
    assert columns == [
        ("id", "id", 0),
        ("price", "number", 1),
        ("day", "date", 1),
        ("kind", "text", 0),
    ]
    assert "separator ';'" in command("inspect", "t.csv")[1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["fit", "absent.csv", "--out", "run"], "absent.csv"),
        (["fit", "short.csv", "--target", "b", "--out", "run"], "line 3"),
        (["fit", "objects.npz", "--out", "run"], "y.astype(str)"),
        (["fit", "unnamed.npz", "--out", "run"], "no array 'x'"),
        (["fit", "infinite.npz", "--out", "run"], "row 1"),
        (["fit", "text.npz", "--out", "run"], "not an .npz"),
        ([*FIT, "--out", "data.csv"], "a file is in the way"),
        ([*FIT, "--out", "run", "--method", "magic"], "adaflood+wordreg"),
        (["predict", "run", "data.csv", "--out", "p.csv"], "holds no run"),
        (["inspect", "data.csv", "--kind", "a"], "COLUMN=KIND"),
    ],
)
def test_bad_input_exits_with_status_2_and_its_cause(command, folder, arguments, cause):
    (folder / "short.csv").write_text("a,b,c\n1,2,3\n4,5\n6,7,8\n")
    (folder / "text.npz").write_text("a,b")
    np.savez("objects.npz", x=np.eye(2), y=np.array([{}, {}]))
    np.savez("unnamed.npz", np.eye(2))
    np.savez("infinite.npz", x=[[0.0], [np.inf]], y=[0, 1])
    status, printed, error = command(*arguments)
    assert (status, printed) == (2, "")
    assert error.startswith("error: ") and cause in error
    assert not (folder / "run").exists()


@pytest.mark.slow
def test_a_run_that_is_killed_or_runs_out_of_disk_resumes_to_the_same_weights(folder):
    fit = [*FIT, "--method", "adaflood+wordreg", "--gamma", "0.2", "--mu", "0.5", "--resume"]
    assert finish(start(*fit, "--out", "whole"))[0] == 0

    fit += ["--out", "cut"]
    status, error = finish(start(*fit, prefix=["sh", "-c", 'ulimit -f 4; exec "$@"', "sh"]))
    assert status == 1 and "--resume" in error and "Traceback" not in error

    moments = random.Random(0)
    for stage in ("heldout", "round1"):
        process = start(*fit, "--checkpoint-seconds", "0")
        while not list(folder.glob(f"cut/.unfinished/checkpoints/{stage}/[1-9]")):
            assert process.poll() is None, finish(process)
            time.sleep(0.005)
        time.sleep(moments.uniform(0, 0.1))  # Saving takes most of the time, so it often cuts one.
        process.kill()
        assert finish(process)[0] == -9
    assert finish(start(*fit))[0] == 0
    for name in ("model.safetensors", "heldout.safetensors", "history.json", "rows.csv"):
        assert (folder / "cut" / name).read_bytes() == (folder / "whole" / name).read_bytes()


@pytest.mark.parametrize(
    ("name", "target", "rows", "metric", "floor"),
    [
        ("wine_quality/winequality-red.csv", "quality", 1599, "accuracy", 0.52),
        ("brazilian_houses/houses_to_rent_v2.csv", "rent amount (R$)", 10692, "r2", 0.9),
        ("nyc_taxi/taxis_2019-03_sample.csv", "tip_amount", 6500, "r2", 0.5),
        ("glue/SST-2/train.tsv", "label", 67349, "accuracy", 0.8),
    ],
)
@pytest.mark.usefixtures("optimised")
def test_public_tables_as_they_are(command, shared_data, name, target, rows, metric, floor):
    data, quick = (
        shared_data / name,
        ["--epochs=3", "--folds=2", "--strategy=in_turn", "--learning-rate=0.005"],
    )
    assert (
        command("fit", data, "--target", target, "--out", "run", "--method", "plain", *quick)[0]
        == 0
    )
    assert adareg.load("run").metrics["validation"][metric] > floor
    assert command("predict", "run", data, "--out", "predictions.csv")[0] == 0
    assert len(pd.read_csv("predictions.csv")) == len(pd.read_csv("run/rows.csv")) == rows


def test_the_rare_grades_of_real_wine_are_not_flagged_for_being_rare(shared_data):
    data = shared_data / "wine_quality" / "winequality-red.csv"
    rows = adareg.audit(data, "quality", strategy="in_turn", progress=False).rows
    assert rows["flagged"][rows["label"].isin([3, 4, 8])].mean() < 0.05
