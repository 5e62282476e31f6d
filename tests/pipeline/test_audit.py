import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

import adareg
from adareg import DataWarning, InputError
from adareg.pipeline.exporting import export
from tests.examples import QUICK, animals, blobs, prices

FRAME, TRUE = animals()
WRONG = (FRAME["animal"] != TRUE).to_numpy()
PROBABILITIES = cross_val_predict(
    LogisticRegression(), FRAME[list("abcd")], FRAME["animal"], method="predict_proba"
)


@pytest.fixture
def audited(tmp_path):
    FRAME.to_csv(tmp_path / "data.csv", index=False, sep=";", decimal=",")
    adareg.audit(tmp_path / "data.csv", "animal", out=tmp_path / "run", heldout=PROBABILITIES)
    return tmp_path / "data.csv", tmp_path / "run"


def test_finds_the_wrong_labels_and_suggests_the_true_ones(tmp_path):
    frame = FRAME.assign(score=np.arange(240) % 2)
    run = adareg.audit(frame, "animal", out=tmp_path, **QUICK, ignore="score")
    rows = pd.read_csv(tmp_path / "rows.csv")
    first, last = ["row", "label", "suggested", "score", "flagged"], ["verified", "priority"]
    assert list(rows)[:12] == [*first, *"abcd", "score_2", *last]
    assert rows["row"].tolist() == list(range(240))
    assert (rows["label"] == FRAME["animal"]).all()
    assert (rows["flagged"] != WRONG).sum() <= 2
    assert (rows["suggested"] != TRUE).sum() <= 2
    assert run.metrics["audit"]["wrong_share"] == pytest.approx(0.1, abs=0.02)
    by_class = {each["label"]: each["flagged"] for each in run.metrics["audit"]["classes"]}
    assert by_class == rows.groupby("label")["flagged"].sum().to_dict()
    with pytest.raises(InputError, match="keeps no model"):
        run.predict(FRAME)


def test_finds_wrong_quantities_and_suggests_values_in_their_units():
    frame, true = prices()
    frame.loc[0, "price"] = 1e12
    rows = adareg.audit(frame, "price", **QUICK | {"epochs": 20}).rows
    assert rows["flagged"][::20].all() and rows["flagged"].sum() <= 14
    assert np.abs(rows["suggested"] - true)[::20].mean() < 1000


def test_a_class_of_one_is_warned_about_and_not_called_wrong():
    x, classes = blobs()
    rows = np.r_[np.flatnonzero(classes == 0)[:20], np.flatnonzero(classes == 1)[:20], 2]
    with pytest.warns(DataWarning, match="Rare classes.*'2'"):
        last = adareg.audit(x[rows], classes[rows], **QUICK).rows.iloc[-1]
    assert last["score"] <= 0.25 and not last["flagged"]


def test_groups_and_repeated_rows_stay_in_one_fold():
    frame = pd.concat([FRAME[:120].assign(farm=np.arange(120) // 4), FRAME[:120].assign(farm=None)])
    folds = adareg.audit(frame, "animal", group="farm", **QUICK).heldout.folds
    assert (folds.reshape(2, 30, 4) == folds[:120:4, None]).all()


def test_the_users_own_predictions_in_any_form(tmp_path):
    expected = adareg.audit(FRAME, "animal", heldout=PROBABILITIES).rows
    assert (expected["flagged"] != WRONG).sum() <= 2
    table = pd.DataFrame(PROBABILITIES, columns=["p_cat", "p_dog", "p_fox"]).reset_index(
        names="row"
    )
    table.iloc[::-1, ::-1].to_csv(tmp_path / "reversed.csv", index=False)
    np.save(tmp_path / "logits.npy", np.log(PROBABILITIES) + 3)
    for heldout in (
        table,
        100 * PROBABILITIES,
        0.8 * PROBABILITIES,
        tmp_path / "reversed.csv",
        tmp_path / "logits.npy",
    ):
        scores = adareg.audit(FRAME, "animal", heldout=heldout).rows["score"]
        assert_allclose(scores, expected["score"], atol=0.01)
    frame, true = prices()
    assert adareg.audit(frame, "price", heldout=true).rows["flagged"].tolist() == [
        i % 20 == 0 for i in range(240)
    ]


@pytest.mark.parametrize(
    ("heldout", "cause"),
    [
        (PROBABILITIES[:-1], r"shape \(240, 3\).*'cat', 'dog', 'fox'"),
        (np.where(np.arange(240)[:, None] == 7, np.nan, PROBABILITIES), "row 7"),
        (pd.DataFrame({"p_cat": PROBABILITIES[:, 0]}), "'p_dog', 'p_fox'"),
    ],
)
def test_predictions_that_do_not_fit_are_refused(heldout, cause):
    with pytest.raises(InputError, match=cause):
        adareg.audit(FRAME, "animal", heldout=heldout)


def test_predictions_without_skill_get_a_warning():
    with pytest.warns(DataWarning, match="predict the labels poorly"):
        adareg.audit(FRAME, "animal", heldout=np.random.default_rng(0).uniform(0.3, 0.4, (240, 3)))


def test_training_on_a_corrected_sorted_and_shortened_rows_file(audited):
    data, run = audited
    rows = pd.read_csv(run / "rows.csv", dtype=str).assign(label=TRUE)
    rows.to_csv(run / "whole.csv", index=False)
    rows[WRONG].sort_values("score").to_csv(run / "rows.csv", index=False)
    options = QUICK | {"method": "plain", "audit": False}
    expected = adareg.fit(FRAME.assign(animal=TRUE), "animal", **options).history
    assert adareg.fit(data, "animal", corrections=run / "rows.csv", **options).history == expected
    assert adareg.fit(run / "whole.csv", "animal", decimal=",", **options).history == expected
    with pytest.raises(InputError, match="belongs to other data"):
        adareg.fit(FRAME[::-1], "animal", corrections=run / "rows.csv", **options)
    with pytest.raises(InputError, match="its own input"):
        adareg.fit(data, "animal", corrections=run / "rows.csv", out=run, overwrite=True, **options)


def test_export_keeps_corrected_and_cleared_rows_and_drops_the_other_flagged_ones(audited):
    data, run = audited
    rows = pd.read_csv(run / "rows.csv", dtype=dict.fromkeys("abcd", str))
    mended, cleared, *dropped = rows["row"][rows["flagged"]]
    rows.loc[mended, "label"], rows.loc[cleared, "flagged"] = TRUE[mended], False
    rows.to_csv(run / "rows.csv", index=False)
    assert export(run, data, run / "clean.csv") == (240 - len(dropped), len(dropped), 1)
    expected = FRAME.copy()
    expected.loc[mended, "animal"] = TRUE[mended]
    exported = pd.read_csv(run / "clean.csv", decimal=",", sep=None, engine="python")
    pd.testing.assert_frame_equal(exported, expected.drop(dropped).reset_index(drop=True))


def test_export_of_arrays(tmp_path):
    x, y = FRAME[list("abcd")].to_numpy(), FRAME["animal"].to_numpy(str)
    np.savez(tmp_path / "data.npz", x=x, y=y, source=np.arange(240))
    run = adareg.audit(tmp_path / "data.npz", out=tmp_path / "run", heldout=PROBABILITIES)
    export(tmp_path / "run", tmp_path / "data.npz", tmp_path / "clean.npz")
    with np.load(tmp_path / "clean.npz") as clean:
        kept = np.flatnonzero(~run.rows["flagged"])
        assert (clean["source"] == kept).all() and (clean["y"] == y[kept]).all()
        assert (clean["x"] == x[kept]).all()


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_what_a_spreadsheet_does_on_saving_is_no_correction(tmp_path, task):
    frame, heldout = (
        FRAME.assign(score=FRAME["animal"] == "cat"),
        (PROBABILITIES @ [[0, 1], [1, 0], [1, 0]]),
    )
    if task == "regression":
        frame, heldout = FRAME.assign(score=prices()[0]["price"] / 7), prices()[1] / 7
    data, run = tmp_path / "data.csv", tmp_path / "run"
    frame.to_csv(data, index=False)
    flagged = adareg.audit(data, "score", out=run, heldout=heldout).rows["flagged"].sum()
    saved = pd.read_csv(run / "rows.csv").to_csv(index=False, float_format="%.9g")
    (run / "rows.csv").write_text(saved.replace("True", "TRUE").replace("False", "FALSE"))
    assert flagged > 5
    assert export(run, data, tmp_path / "clean.csv") == (240 - flagged, flagged, 0)
    again = adareg.audit(run / "rows.csv", "score", heldout=heldout)
    assert again.metrics["target"]["column"] == "label"


def test_export_refuses_data_whose_labels_have_changed_since(audited):
    data, run = audited
    FRAME.assign(animal=TRUE).to_csv(data, index=False)
    with pytest.raises(InputError, match="belongs to other data"):
        export(run, data, run / "clean.csv")
