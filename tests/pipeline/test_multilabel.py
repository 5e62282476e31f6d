import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import adareg
from adareg.errors import InputError
from adareg.io import read_table, write_csv
from adareg.pipeline.exporting import export
from tests.lists import TOPICS, as_lists, topics

X, TRUE, GIVEN = topics()
CHANCES = pd.DataFrame(0.02 + 0.8 * expit(10 * (X.to_numpy() - 0.4)), columns=TOPICS)
WIDE = X.assign(**dict(zip(TOPICS, GIVEN.T.astype(int), strict=True)))
IS_WRONG = (GIVEN != TRUE).any(1)
QUIET = {"progress": False, "faults": False}
pytestmark = pytest.mark.filterwarnings("ignore::adareg.DataWarning")


def sets_in(cells):
    return [set() if cell == "[]" else set(cell.split("|")) for cell in cells]


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sets")
    write_csv(folder / "data.csv", WIDE)
    test = X.assign(**dict(zip(TOPICS, TRUE.T, strict=True)))
    options = {"epochs": 12, "learning_rate": 0.01, "gamma": 1, "folds": 2, "hidden": [32]}
    adareg.fit(
        folder / "data.csv", [*TOPICS], test=test, out=folder / "run", progress=False, **options
    )
    return folder


def test_the_default_finds_the_wrong_labels_and_predicts_the_true_sets(fitted):
    run = adareg.load(fitted / "run")
    rows, by_label = run.rows, pd.DataFrame(run.metrics["audit"]["labels"])
    assert run.metrics["task"] == "multilabel" and not set(TOPICS) & set(rows)
    assert np.mean(rows["flagged"] == IS_WRONG) > 0.85
    assert 0.12 < by_label["missing_rate"].mean() < 0.28 and by_label["spurious_rate"].mean() < 0.12
    found = run.label_scores[run.label_scores["flagged"]]
    cells = found["row"], pd.Index(TOPICS).get_indexer(found["class"])
    assert np.mean(TRUE[cells] == (found["fault"] == "missing")) > 0.8
    predicted = run.predict(X)
    assert (
        np.mean([set(a) == set(b) for a, b in zip(predicted, as_lists(TRUE), strict=True)]) > 0.75
    )
    assert sets_in(run.predict_table(X)["prediction"]) == list(map(set, predicted))
    assert run.metrics["test"]["micro_f1"] > run.metrics["versus_plain"]["plain"]["micro_f1"]
    page = (fitted / "run" / "report.html").read_text()
    assert "&lt;b&gt;sport" in page and "<b>sport" not in page and "Missing" in page


def test_every_form_of_the_target_gives_the_same_scores():
    def scores(*data, **options):
        return adareg.audit(*data, heldout=CHANCES, **QUIET, **options).rows["score"].tolist()

    joined = ["|".join(reversed(each)) for each in as_lists(GIVEN)]
    expected = scores(WIDE, [*TOPICS])
    assert scores(X, as_lists(GIVEN)) == scores(X.assign(labels=joined)) == expected
    assert scores(X, WIDE[TOPICS], task="multilabel") == expected
    with pytest.raises(InputError, match="Several targets are for multilabel"):
        scores(WIDE, [*TOPICS], task="regression")


def test_answers_and_edits_reach_the_export_and_the_next_run(fitted, tmp_path):
    folder, data = shutil.copytree(fitted / "run", tmp_path / "run"), fitted / "data.csv"
    review = adareg.Review(folder)
    first, second, *_ = review.next_rows(3)["row"]
    with pytest.raises(InputError, match="There is no label 'music'"):
        review.answer({first: ["music"]})
    review.answer({first: ["WAR", "art"], second: []})
    rows = read_table(folder / "rows.csv").cells
    third = int(np.flatnonzero(rows["flagged"] == "False")[0])
    rows.loc[third, "label"] = "Law|art|war"
    write_csv(folder / "rows.csv", rows)
    export(folder, str(data), tmp_path / "clean.csv")
    clean = pd.read_csv(tmp_path / "clean.csv").set_index("a")[TOPICS]
    expected = [[1, 0, 0, 1], [0, 0, 0, 0], [1, 1, 0, 1]]
    assert clean.loc[X["a"][[first, second, third]]].to_numpy().tolist() == expected
    again = adareg.audit(data, [*TOPICS], corrections=folder, heldout=folder, **QUIET)
    assert np.flatnonzero(again.rows["verified"]).tolist() == sorted([first, second, third])
    assert again.rows["label"][third] == "art|law|war"


def test_a_matrix_beside_arrays_is_exported_with_its_corrections(tmp_path):
    np.savez(tmp_path / "data.npz", x=X, y=GIVEN)
    run = adareg.audit(
        tmp_path / "data.npz", heldout=CHANCES.to_numpy(), out=tmp_path / "run", **QUIET
    )
    adareg.Review(run).answer(
        {int(row): np.flatnonzero(TRUE[row]) for row in np.flatnonzero(run.rows["flagged"])}
    )
    export(tmp_path / "run", str(tmp_path / "data.npz"), tmp_path / "clean.npz")
    expected = np.where(run.rows["flagged"].to_numpy()[:, None], TRUE, GIVEN)
    assert np.array_equal(np.load(tmp_path / "clean.npz")["y"], expected)


def test_votes_tell_a_careful_annotator_from_a_hasty_one_and_verified_rows_settle_the_share():
    draws = np.random.default_rng(1).random((2, *TRUE.shape))
    cast = {"careful": TRUE ^ (draws[0] < 0.02), "hasty": TRUE & (draws[1] < 0.4), "usual": GIVEN}
    votes = pd.concat(
        pd.DataFrame({"row": X.index, "annotator": who, "label": as_lists(own)})
        for who, own in cast.items()
    )
    verified = dict(enumerate(as_lists(TRUE)[:80]))
    run = adareg.audit(X, votes=votes, verified=verified, heldout=CHANCES, **QUIET)
    accuracy = run.annotators.set_index("annotator")["accuracy"]
    for who, own in cast.items():
        assert accuracy[who] == pytest.approx((own == TRUE).all(1).mean(), abs=0.05)
    true = list(map(set, as_lists(TRUE)))
    assert np.mean(np.array(sets_in(run.rows["consensus"])) == true) > 0.94
    low, high = run.metrics["audit"]["wrong_share_interval"]
    assert low < np.mean(np.array(sets_in(run.rows["original_label"])) != true) < high < 0.25
    assert run.metrics["audit"]["verified"]["random"] == 80


@pytest.mark.slow
def test_adaflood_and_wordreg_with_weights_and_rows_without_labels():
    labels = [None if row % 10 == 0 else each for row, each in enumerate(as_lists(GIVEN))]
    options = {"gamma": 0.1, "mu": 0.1, "epochs": 12, "learning_rate": 0.01, "baseline": False}
    weights, method = 1 + np.arange(len(X)) % 2, "adaflood+wordreg"
    run = adareg.fit(
        X, labels, method=method, heldout=CHANCES, sample_weight=weights, **options, **QUIET
    )
    last = run.history[0][-1]
    assert 0.05 < last["below_level"] < 0.95 and last["divergence"] > 0
    assert np.mean((run.predict_proba(X) > 0.5) == TRUE[:, np.argsort(TOPICS)]) > 0.85
