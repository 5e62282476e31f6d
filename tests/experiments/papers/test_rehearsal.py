"""A rehearsal trains on made-up data of the real shape, and notices a resume that is not one."""

import json
from dataclasses import replace

import jax
import numpy as np
import pytest

from adareg.io.sources import SEQUENCE
from adareg.training import Checkpoints
from experiments.papers.harness import catalogue, rehearsal, store
from experiments.papers.harness.design import PLAIN, Design, Setup, Training, flooding
from experiments.papers.harness.made_up import of_real_shape
from experiments.papers.harness.optimisers import Optimiser
from experiments.papers.harness.problems import DataSet
from experiments.papers.harness.running import rehearse
from experiments.papers.harness.selection import Selection

ABSENT = DataSet("Absent", "images", lambda: pytest.fail("It was read."), 12, (4, 4, 1))
TRAINING = Training("mlp", Optimiser("adamw", 0.02), 300, 128, hidden=(4,))
SETUP = Setup("First", ABSENT, TRAINING, (PLAIN,), seeds=3)


def test_each_stage_is_resumed_and_alike_set_ups_share_the_work(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("experiments.papers.harness.running.keep_freed_memory", lambda: None)
    first = replace(SETUP, methods=flooding((0.1, 0.2), (0.3, 0.4), folds=5))
    second = replace(first, name="Second", data=replace(ABSENT, name="Other"), seeds=1)
    rehearse(Selection("mine", "paper", "", Design((first, second)), [], None), tmp_path)

    assert capsys.readouterr().out.splitlines() == [
        "First, adaflood: trained and resumed",
        "Second, adaflood: trained and resumed",
    ]
    (record,) = (tmp_path / "runs").iterdir()
    resumed = json.loads(record.read_text())["results"]["resumed"]
    assert {stage: each["epoch"] for stage, each in resumed.items()} == {"heldout": 2, "search": 2}


def starts_again(states, results):
    return None


def loses_the_optimisers_state(states, results):
    states = {
        index: state._replace(optimiser_state=jax.tree.map(np.zeros_like, state.optimiser_state))
        for index, state in states.items()
    }
    return states, results


@pytest.mark.filterwarnings("ignore::adareg.DataWarning")
@pytest.mark.parametrize("fault", [starts_again, loses_the_optimisers_state])
def test_a_faulty_resume_is_noticed(fault, tmp_path, monkeypatch):
    restore = Checkpoints.restore
    monkeypatch.setattr(
        Checkpoints, "restore", lambda *given: (saved := restore(*given)) and fault(*saved)
    )
    with pytest.raises(rehearsal.BadResumeError, match=r"stopped at .*'epoch': 2"):
        rehearsal.run(rehearsal.rehearsal_of(SETUP), tmp_path)


def test_the_made_up_data_has_the_real_shape():
    def made_up(name, index):
        setup = Selection.of(name, "paper").design.setups[index]
        return rehearsal.rehearsal_of(setup).setup.data.load()[0]

    photos, labels = made_up("wordreg_images", -1)
    assert photos[0].shape == (384, 384, 3) and len(set(labels)) == 1000
    texts, labels = made_up("glue", 0)
    assert texts.map(lambda text: len(text.split()) >= 128).all(axis=None)
    assert texts.shape[1] == 2 and set(labels) == {0, 1, 2}
    assert set(made_up("events", 0).inputs[SEQUENCE].value_counts()) == {2977}


@pytest.mark.parametrize("name", ["MUTAG", "PROTEINS", "D&D"])
def test_a_made_up_graph_is_as_large_as_the_real_ones(name, shared_data):
    real = catalogue.graphs(name, 1)
    ours, theirs = (
        data.load()[0].inputs.graphs for data in (of_real_shape(real, None, 20, 2), real)
    )
    assert ours.node_counts[0] == round(theirs.node_counts.mean())
    assert ours.edge_counts[0] == round(theirs.edge_counts.mean())
    assert len(set(ours.node_labels)) == len(set(theirs.node_labels))


def test_set_ups_of_different_shapes_get_different_rehearsals(tmp_path):
    setups = Selection.of("graphs", "paper").design.setups
    paths = {store.path_of(rehearsal.rehearsal_of(each), tmp_path) for each in setups}
    assert (len(setups), len(paths)) == (60, 6)
