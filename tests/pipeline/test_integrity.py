import json
import shutil
import sys
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

import adareg
from adareg import DataWarning, HeldOut, InputError
from adareg.cli import main
from tests.examples import QUICK, animals

FRAME, _ = animals()
PLAIN = QUICK | {"method": "plain", "audit": False}
OLD = Path(__file__).parent / "stored" / "format_1"
NEEDED = ["run.json", "metrics.json", "model.json", "model.safetensors"]


@pytest.fixture
def copied(animal_run, tmp_path):
    return Path(shutil.copytree(animal_run[0].folder, tmp_path / "run"))


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    """A run with the same columns, classes and shapes."""
    folder = tmp_path_factory.mktemp("other")
    return adareg.fit(animals(seed=2)[0], "animal", out=folder, method="adaflood", **QUICK).folder


def zero_the_end(path):
    path.write_bytes(path.read_bytes()[:-100] + bytes(100))


def edit(path, change):
    content = json.loads(path.read_bytes())
    change(content)
    path.write_text(json.dumps(content))


def test_weights_whose_end_is_zeroed_are_named(copied):
    zero_the_end(copied / "model.safetensors")
    with pytest.raises(InputError, match=r"model\.safetensors is damaged"):
        adareg.load(copied)


@pytest.mark.parametrize("name", NEEDED)
def test_a_file_from_another_run_is_named(copied, other, name):
    shutil.copy(other / name, copied)
    with pytest.raises(InputError, match=f"{name} is damaged, .*from another run"):
        adareg.load(copied)


def test_classes_that_were_put_in_another_order_never_predict(copied):
    edit(copied / "model.json", lambda model: model["target"]["labels"].reverse())
    with pytest.raises(InputError, match=r"model\.json is damaged"):
        adareg.load(copied)


@pytest.mark.parametrize("key", ["version", "files", "layout", "settings"])
def test_a_manifest_that_lacks_an_entry_is_named(copied, key):
    edit(copied / "run.json", lambda manifest: manifest.pop(key))
    with pytest.raises(InputError, match=r"run\.json is damaged"):
        adareg.load(copied).predict_table(FRAME)


def test_a_manifest_that_describes_other_columns_is_named(copied):
    edit(copied / "run.json", lambda manifest: manifest["columns"].reverse())
    with pytest.raises(InputError, match=r"run\.json is damaged or was edited"):
        adareg.load(copied)


@pytest.mark.filterwarnings("error")
def test_a_thinned_folder_that_git_or_an_editor_has_reformatted_predicts(copied, animal_run):
    for path in copied.iterdir():
        if path.name not in NEEDED:
            path.unlink()
        elif path.suffix == ".json":
            text = json.dumps(json.loads(path.read_bytes()), indent=4)
            path.write_text(text, "utf-8-sig", newline="\r\n")
    assert_array_equal(adareg.load(copied).predict_proba(FRAME), animal_run[0].predict_proba(FRAME))


@pytest.mark.parametrize(
    ("name", "part"), [("history.json", "history"), ("heldout.safetensors", "heldout")]
)
@pytest.mark.parametrize("is_cut", [True, False], ids=["cut", "another"])
def test_a_model_predicts_without_a_damaged_file_that_it_does_not_need(
    copied, other, animal_run, name, part, is_cut
):
    content = (other / name).read_bytes()
    (copied / name).write_bytes(content[:200] if is_cut else content)
    with pytest.warns(DataWarning, match=f"{name} is damaged"):
        run = adareg.load(copied)
    assert not getattr(run, part)
    assert_array_equal(run.predict_proba(FRAME), animal_run[0].predict_proba(FRAME))


def test_damaged_held_out_predictions_are_not_reused(copied):
    zero_the_end(copied / "heldout.safetensors")
    with pytest.raises(InputError, match=r"heldout\.safetensors is damaged"):
        adareg.audit(FRAME, "animal", heldout=copied)
    with pytest.raises(InputError, match=r"heldout\.safetensors is damaged"):
        HeldOut.load(copied / "heldout.safetensors")


def test_the_scores_of_a_larger_run_are_named(copied):
    lines = (copied / "rows.csv").read_bytes()
    (copied / "rows.csv").write_bytes(lines + lines.splitlines(True)[-1].replace(b"239", b"240", 1))
    with pytest.raises(InputError, match=r"rows\.csv .*another run"):
        _ = adareg.load(copied).rows


@pytest.mark.parametrize(
    ("name", "origin"), [("metrics.json", "thp"), ("metrics.json", "gin"), ("run.json", "arrays")]
)
def test_runs_without_checksums_are_checked_against_themselves(tmp_path, name, origin):
    folder = shutil.copytree(OLD / "table" / "run", tmp_path / "run")
    shutil.copy(OLD / origin / "run" / name, folder)
    with pytest.raises(InputError, match=f"{name}.* different runs"):
        adareg.load(folder)


def empty_all(work):
    for path in (work / "checkpoints").rglob("*"):
        if path.is_file():
            path.write_bytes(b"")


def each_data_file(change):
    """Which of them are read depends on how TensorStore happened to batch its writes."""

    def damage(work):
        for path in work.glob("checkpoints/**/d/*"):
            path.write_bytes(change(path.read_bytes()))

    return damage


def change_a_record(work):
    (path,) = work.glob("checkpoints/round0/*/records/metadata")
    edit(path, lambda records: records[0].update(best_epoch=1))


DAMAGES = {
    "empty": empty_all,
    "cut": each_data_file(lambda content: content[:50]),
    "zeroed": each_data_file(lambda content: content[:200] + bytes(400) + content[600:]),
    "record": change_a_record,
    "plan": lambda work: (work / "plan.json").write_text('{"comm'),
}


@pytest.fixture(scope="module")
def unfinished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unfinished")

    def interrupt(figures):
        if figures["epoch"] == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        adareg.fit(FRAME, "animal", out=folder, on_epoch=interrupt, checkpoint_seconds=0, **PLAIN)
    return folder


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_checkpoint_gives_a_fresh_start_and_the_same_model(
    unfinished, animal_run, tmp_path, monkeypatch, damage
):
    monkeypatch.setattr("adareg.pipeline.report.render", lambda *_: "")  # It is slow.
    folder = Path(shutil.copytree(unfinished, tmp_path / "run"))
    DAMAGES[damage](folder / ".unfinished")
    with pytest.warns(DataWarning, match="is damaged.*start"):
        run = adareg.fit(FRAME, "animal", out=folder, resume=True, **PLAIN)
    assert run.history[0] == animal_run[0].history[0]


def test_memory_that_runs_out_while_reading_is_named(tmp_path, monkeypatch, capsys):
    def exhausted(*_):
        raise MemoryError

    FRAME.to_csv(tmp_path / "data.csv")
    monkeypatch.setattr("adareg.io.tables.table.Table.__init__", exhausted)
    monkeypatch.setattr(sys, "argv", ["adareg", "inspect", str(tmp_path / "data.csv")])
    with pytest.raises(SystemExit, match="1"):
        main()
    assert "error: Out of memory. Close other programs" in capsys.readouterr().err
