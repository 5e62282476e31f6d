import errno
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock
from numpy.testing import assert_allclose, assert_array_equal

import adareg
from adareg import InputError
from adareg.pipeline.store import Destination, locate, read_manifest
from adareg.training import Checkpoints
from tests.examples import QUICK, animals

FRAME, _ = animals()
PLAIN = QUICK | {"method": "plain", "audit": False}
STORED = Path(__file__).parent / "stored"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture
def copied(animal_run, tmp_path):
    return Path(shutil.copytree(animal_run[0].folder, tmp_path / "run"))


@pytest.mark.parametrize(
    "folder", sorted(STORED.glob("format_*/*")), ids=lambda p: f"{p.parent.name}-{p.name}"
)
def test_runs_stored_by_earlier_releases_open_whole(folder):
    """Never regenerate these folders. A new format version adds its own."""
    run, data = adareg.load(folder / "run"), next(folder.glob("data.*"))
    expected = pd.read_csv(folder / "predictions.csv")
    predicted = pd.read_csv(io.StringIO(run.predict_table(data).to_csv(index=False)))
    pd.testing.assert_frame_equal(predicted, expected, check_dtype=False, atol=1e-4)
    assert run.metrics == json.loads((folder / "run" / "metrics.json").read_text())
    assert len(run.history) == len(run.metrics["search"])
    target = run.metrics["target"]["column"]
    again = adareg.audit(data, target, heldout=folder / "run", progress=False)
    assert_array_equal(again.heldout.predictions, run.heldout.predictions)
    assert again.rows["label"].tolist() == run.rows["label"].tolist()


def test_a_stored_run_of_each_kind_exists():
    assert {path.name for path in (STORED / "format_1").iterdir()} == {
        *("table", "arrays", "cnn", "frozen-resnet", "vit", "bert", "gcn", "gin"),
        *("thp", "intensity-free"),
    }


def test_repeating_a_released_command_with_resume_opens_its_run(tmp_path):
    folder = Path(shutil.copytree(STORED / "format_1" / "arrays", tmp_path / "arrays"))
    before = contents(folder / "run")
    options = {"method": "plain", "model": "mlp", "hidden": 4, "dropout": 0.2, "epochs": 3}
    options |= {"learning_rate": 0.03, "out": folder / "run", "resume": True, "progress": False}
    assert adareg.fit(folder / "data.npz", **options).metrics == json.loads(before["metrics.json"])
    with pytest.raises(InputError, match="differs in: folds"):
        adareg.fit(folder / "data.npz", folds=3, **options)
    assert contents(folder / "run") == before


def test_a_loaded_run_equals_the_one_returned(animal_run):
    run, loaded = animal_run[0], adareg.load(animal_run[0].folder)
    assert (loaded.metrics, loaded.history, str(loaded)) == (run.metrics, run.history, str(run))
    assert_array_equal(loaded.predict_proba(FRAME), run.predict_proba(FRAME))
    pd.testing.assert_frame_equal(loaded.rows, run.rows, check_dtype=False)
    assert {path.suffix for path in run.folder.iterdir()} == {
        ".json",
        ".safetensors",
        ".csv",
        ".html",
    }


def test_held_out_predictions_are_reused_on_the_same_data_in_any_format(animal_run, monkeypatch):
    run, _ = animal_run
    monkeypatch.setattr("adareg.pipeline.api.train_folds", None)
    again = adareg.fit(FRAME, "animal", heldout=run.folder, **QUICK, method="adaflood")
    assert again.history == run.history
    assert_allclose(again.rows["score"], run.rows["score"])


@pytest.mark.parametrize(
    "other",
    [
        FRAME[::-1],
        FRAME[1:],
        FRAME.assign(a=FRAME["a"] + 1),
        FRAME.assign(animal=np.roll(FRAME["animal"], 1)),
    ],
    ids=["reordered", "shorter", "features", "labels"],
)
def test_held_out_predictions_are_refused_on_other_data(animal_run, other):
    with pytest.raises(InputError, match="made for other data"):
        adareg.fit(other, "animal", heldout=animal_run[0].folder, **QUICK)


def test_nothing_is_overwritten_unasked(copied):
    before = contents(copied)
    with pytest.raises(InputError, match=r"another run.*--overwrite"):
        adareg.fit(FRAME, "animal", out=copied, **PLAIN)
    with pytest.raises(InputError, match=r"differs in: .*method"):
        adareg.fit(FRAME, "animal", out=copied, resume=True, **PLAIN)
    assert contents(copied) == before
    (copied / "run.json").unlink()
    with pytest.raises(InputError, match=r"a file metrics\.json"):
        adareg.fit(FRAME, "animal", out=copied, resume=True, **PLAIN)


def test_overwriting_leaves_none_of_the_old_run_and_all_of_the_users_files(copied):
    (copied / "notes.txt").write_text("mine")
    adareg.fit(FRAME, "animal", out=copied, overwrite=True, **PLAIN)
    names = {path.name for path in copied.iterdir()}
    assert "notes.txt" in names and not names & {"rows.csv", "heldout.safetensors", ".unfinished"}
    assert adareg.load(copied).metrics["method"] == "plain"


def test_a_full_disk_keeps_the_old_run_and_the_new_one_resumes(copied, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = contents(copied)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr("adareg.pipeline.workspace.write_bytes", full)
        adareg.fit(FRAME, "animal", out=copied, overwrite=True, checkpoint_seconds=0, **PLAIN)
    assert contents(copied) == before
    monkeypatch.setattr("adareg.training.stack.advance", None)  # Nothing is trained again.
    assert (
        adareg.fit(FRAME, "animal", out=copied, resume=True, **PLAIN).metrics["method"] == "plain"
    )


@pytest.mark.parametrize("moves", range(8))
def test_a_save_cut_at_any_rename_leaves_one_whole_run(tmp_path, monkeypatch, moves):
    def save(name, files):
        plan = dict.fromkeys(("source", "columns", "settings", "read", "layout"), ()) | {
            "command": name
        }
        destination = Destination(tmp_path, resume=False, overwrite=True)
        with destination.working(plan), destination.committing(plan) as staging:
            for file in files:
                (staging / file).write_text(name)

    def limited(move):
        def move_or_die(*paths):
            if not next(allowed, False):
                raise KeyboardInterrupt
            return move(*paths)

        return move_or_die

    def stored():
        manifest = read_manifest(tmp_path)
        return {manifest["command"], *(locate(tmp_path, f).read_text() for f in manifest["files"])}

    save("old", ["metrics.json", "model.json", "rows.csv"])
    allowed = iter([True] * moves)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", limited(Path.rename))
        patch.setattr(Path, "replace", limited(Path.replace))
        try:
            save("new", ["metrics.json", "rows.csv", "report.html"])
        except KeyboardInterrupt:
            assert moves < 7
    assert stored() == {"old" if moves < 3 else "new"}
    save("last", ["metrics.json"])
    assert {path.name for path in tmp_path.iterdir()} == {"metrics.json", "run.json"}


@pytest.mark.parametrize("stage", ["heldout", "round1"])
def test_resuming_either_stage_gives_the_same_run(animal_run, tmp_path, monkeypatch, stage):
    save, options = Checkpoints.save, QUICK | {"method": "adaflood", "out": tmp_path}

    def interrupted(self, epoch, *arguments):
        if self.folder.name == stage and epoch == 3:
            raise KeyboardInterrupt
        if epoch in (2, 7):
            save(self, epoch, *arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoints, "save", interrupted)
        adareg.fit(FRAME, "animal", checkpoint_seconds=0, **options)
    with pytest.raises(InputError, match="--resume"):
        adareg.load(tmp_path)
    with pytest.raises(InputError, match="unfinished run"):
        adareg.fit(FRAME, "animal", **options)
    with pytest.raises(InputError, match="differs in: data"):
        adareg.fit(FRAME[1:], "animal", resume=True, **options)
    with pytest.raises(InputError, match="differs in: data"):
        adareg.fit(FRAME.iloc[:, ::-1], "animal", resume=True, **options)
    for _resumed_then_complete in range(2):
        resumed = adareg.fit(FRAME, "animal", resume=True, **options)
        assert_array_equal(resumed.predict_proba(FRAME), animal_run[0].predict_proba(FRAME))
        assert resumed.history == animal_run[0].history


def test_two_runs_cannot_share_a_folder(tmp_path):
    (tmp_path / ".unfinished").mkdir()
    with (
        FileLock(tmp_path / ".unfinished" / "lock"),
        pytest.raises(InputError, match="in progress"),
    ):
        adareg.fit(FRAME, "animal", out=tmp_path, overwrite=True, **PLAIN)


@pytest.mark.parametrize("name", ["run.json", "metrics.json", "model.json", "model.safetensors"])
@pytest.mark.parametrize("content", [b"{}", b'{"form'])
def test_a_damaged_file_is_named(copied, name, content):
    (copied / name).write_bytes(content)
    with pytest.raises(InputError, match=r"damaged|not written by adareg"):
        adareg.load(copied)


def test_a_run_from_a_later_release_asks_for_an_upgrade(copied):
    (copied / "run.json").write_text(json.dumps(read_manifest(copied) | {"version": 99}))
    with pytest.raises(InputError, match="Upgrade adareg"):
        adareg.load(copied)
