import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import adareg
from adareg import DataWarning, InputError
from adareg.estimators import AdaRegRegressor
from adareg.pipeline.exporting import export
from tests.examples import ANIMALS, QUICK, animals, prices

FRAME, TRUE = animals()
FRAME = FRAME.assign(name=[f"{row:04}" for row in range(240)])
WRONG = (FRAME["animal"] != TRUE).to_numpy()
HELDOUT = np.random.default_rng(0).normal(5 * (TRUE[:, None] == ANIMALS))
DRAWN = np.random.default_rng(0).choice(240, 60, replace=False)
CHECKED = pd.DataFrame({"row": DRAWN, "label": TRUE[DRAWN]})


def audit(data=FRAME, **options):
    return adareg.audit(data, "animal", **{"heldout": HELDOUT, "progress": False} | options)


def edited(folder, change):
    rows = pd.read_csv(folder / "rows.csv", dtype={"name": str})
    change(rows)
    rows.to_csv(folder / "rows.csv", index=False)
    return folder / "rows.csv"


@pytest.fixture
def first(tmp_path):
    FRAME.to_csv(tmp_path / "data.csv", index=False)
    return audit(tmp_path / "data.csv", id="name", out=tmp_path / "first")


def test_verified_rows_get_their_labels_and_count_in_the_share(tmp_path):
    run = audit(verified=CHECKED, out=tmp_path)
    rows, found = adareg.load(tmp_path).rows, run.metrics["audit"]
    assert sorted(rows["row"][rows["verified"]]) == sorted(DRAWN)
    assert (rows["label"][DRAWN] == TRUE[DRAWN]).all()
    assert (rows["original_label"] == FRAME["animal"]).all()
    assert not rows.loc[DRAWN, ["flagged", "score", "priority"]].any(axis=None)
    assert found["verified"] == {"rows": 60, "random": 60, "wrong": WRONG[DRAWN].sum()}
    assert found["wrong_share"] == pytest.approx((rows["score"].sum() + WRONG[DRAWN].sum()) / 240)
    assert found["wrong_share_interval"][0] < 0.1 < found["wrong_share_interval"][1]
    assert "95% interval" in str(run) and "at least" not in str(run)


def test_verified_labels_in_every_form_give_the_same():
    expected = audit(verified=CHECKED).rows["score"]
    by_row = pd.Series(TRUE).where(np.isin(range(240), DRAWN))
    by_id = {
        int(name): label for name, label in zip(FRAME["name"][DRAWN], TRUE[DRAWN], strict=True)
    }
    for options in [
        {"verified": dict(zip(DRAWN, TRUE[DRAWN], strict=True))},
        {"verified": by_id, "id": "name"},
        {
            "verified": {(key, 1): each for key, each in by_id.items()},
            "id": ["name", "part"],
            "data": FRAME.assign(part=1),
        },
        {"verified": by_row},
        {"verified": by_row.fillna(-1).tolist()},
        {"verified": pd.concat([CHECKED, CHECKED[:3]]).set_axis(["Row", "Animal"], axis=1)},
    ]:
        assert_allclose(audit(**options).rows["score"], expected, atol=1e-4)


def test_the_rows_to_verify_settle_the_share_once_they_are_filled_in(first):
    assert 'read it as "at least"' in str(first) and "to_verify.csv" in str(first)
    data, sheet = first.folder.parent / "data.csv", first.folder / "to_verify.csv"
    with pytest.raises(InputError, match="no label filled in"):
        audit(data, verified=sheet)
    lines = pd.read_csv(sheet)
    lines.assign(label=np.where(lines.index < 50, TRUE[lines["row"]], None)).to_csv(
        sheet, index=False
    )
    second = audit(data, verified=sheet, id="name", heldout=first.folder)
    assert second.metrics["audit"]["verified"]["random"] == 50
    assert second.to_verify["label"].count() == 50 and second.to_verify["row"].nunique() == 150


def test_confirmed_rows_stay_verified_through_later_rounds_and_export(first, tmp_path):
    cleared, mended, ticked, *left = np.flatnonzero(first.rows["flagged"])

    def review(rows):
        rows.loc[cleared, "flagged"], rows.loc[ticked, "verified"] = False, True
        rows.loc[mended, "label"] = TRUE[mended]

    data, corrections = tmp_path / "data.csv", edited(first.folder, review)
    for name in ("second", "third"):
        run = audit(data, corrections=corrections, out=tmp_path / name)
        corrections = run.folder / "rows.csv"
        assert np.flatnonzero(run.rows["verified"]).tolist() == [cleared, mended, ticked]
        assert np.flatnonzero(run.rows["flagged"]).tolist() == left
        assert run.metrics["audit"]["wrong_share"] == pytest.approx(run.rows["score"].mean())
    assert export(run.folder, data, tmp_path / "clean.csv") == (240 - len(left), len(left), 1)
    as_data = audit(corrections)
    assert (as_data.rows["verified"] == run.rows["verified"]).all()
    assert list(as_data.rows) == list(run.rows)


def test_corrections_follow_the_id_into_new_and_reordered_data(first, tmp_path):
    _, cleared, mended, *left = np.flatnonzero(first.rows["flagged"])

    def review(rows):
        rows.loc[cleared, "flagged"], rows.loc[mended, "label"] = False, TRUE[mended]
        rows["name"] = rows["name"].astype(int)  # As a spreadsheet does.

    corrections, order = edited(first.folder, review), np.r_[239:0:-1, 1, 2]
    new = FRAME.iloc[order].reset_index(drop=True)
    new.loc[239:, "name"] = ["new", "newer"]
    untouched = np.flatnonzero(~WRONG[order])[0]
    new.loc[untouched, "animal"] = relabelled = (
        "cat" if new["animal"][untouched] != "cat" else "dog"
    )
    new.to_csv(tmp_path / "new.csv", index=False)
    run = audit(tmp_path / "new.csv", corrections=corrections, id="name", heldout=HELDOUT[order])
    verified = run.rows[run.rows["verified"]].set_index("name")["label"].to_dict()
    assert verified == {f"{cleared:04}": FRAME["animal"][cleared], f"{mended:04}": TRUE[mended]}
    assert run.rows["label"][untouched] == relabelled

    with pytest.warns(DataWarning, match="no line for 2 rows"):
        export(first.folder, tmp_path / "new.csv", tmp_path / "clean.csv")
    clean = pd.read_csv(tmp_path / "clean.csv", dtype=str, index_col="name")["animal"]
    assert set(clean.index) == set(new["name"]) - set(FRAME["name"][left])
    assert clean[f"{mended:04}"] == TRUE[mended]


def test_the_users_own_columns_named_like_ours_are_kept_apart(tmp_path):
    frame = FRAME.assign(verified=True, priority=np.arange(240) % 4, original_label="Felis")
    audit(frame, out=tmp_path)
    corrections = edited(tmp_path, lambda rows: rows.update(pd.DataFrame({"verified_2": [True]})))
    rows = audit(frame, corrections=corrections).rows
    assert rows["verified_2"].sum() == 1 and (rows["priority"] == frame["priority"]).all()


def test_export_refuses_a_typo_and_reads_another_letter_case(first, tmp_path):
    def exported(label, **options):
        edited(first.folder, lambda rows: rows.update(pd.DataFrame({"label": [label]})))
        export(first.folder, tmp_path / "data.csv", tmp_path / "clean.csv", **options)
        return pd.read_csv(tmp_path / "clean.csv")["animal"][0]

    with pytest.raises(InputError, match=r"rows\.csv, line 2: the label 'dgo' .* typo of 'dog'"):
        exported("dgo")
    assert not (tmp_path / "clean.csv").exists()
    with pytest.warns(DataWarning, match="line 2: read 'Dog' as the class 'dog'"):
        assert exported("Dog") == "dog"
    for label, options in {"wolf": {}, "dgo": {"keep_spellings": True}}.items():
        with pytest.warns(DataWarning, match=f"line 2: '{label}' is a new class"):
            assert exported(label, **options) == label


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"verified": {240: "cat"}}, "row 0: data has no row 240"),
        ({"verified": {"x": "cat"}, "id": "name"}, "no row with the id 'x'"),
        ({"verified": {"x": "cat"}, "id": "name", "data": FRAME.assign(name="x")}, "or repeated"),
        ({"verified": {"row": [1, 1], "label": ["cat", "dog"]}}, "'dog' here, but 'cat' in row 0"),
        ({"verified": {3: "caat"}}, "typo of 'cat'"),
        ({"verified": CHECKED.rename(columns={"label": "gold"})}, "no column label"),
        ({"verified": CHECKED.assign(random="perhaps")}, "random is 'perhaps'"),
        ({"verified": FRAME[::-1].reset_index(drop=True).reset_index(names="row")}, "other cells"),
        (
            {"verified": np.full(240, -1), "data": FRAME.assign(animal=2 * WRONG - 1)},
            "-1 is a class",
        ),
        ({"verified": [1, 2, 3]}, "a label for each of the 240 rows"),
    ],
)
def test_verified_rows_that_cannot_be_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        audit(**options)


def test_a_whole_rows_file_is_not_taken_for_verified_and_must_agree_with_it(first):
    with pytest.raises(InputError, match="Give it as --corrections"):
        audit(verified=first.folder / "rows.csv")
    corrections = edited(first.folder, lambda rows: rows.update(pd.DataFrame({"verified": [True]})))
    with pytest.raises(InputError, match="'cat' here, but the corrections make it 'fox'"):
        audit(corrections=corrections, verified={0: "cat"}, id="name")


def test_rows_that_cannot_speak_for_the_others_are_named():
    suspects = audit().rows.nlargest(40, "score")["row"]
    with pytest.warns(DataWarning, match="40 verified rows cannot tell.*unlike a random draw"):
        found = audit(verified={row: TRUE[row] for row in suspects}).metrics["audit"]
    assert found["wrong_share"] == pytest.approx(0.1, abs=0.01)
    with pytest.warns(DataWarning, match="All 60 verified rows agree with the data"):
        audit(FRAME.assign(animal=TRUE), verified=CHECKED)
    found = audit(verified=~WRONG & (np.arange(240) < 100)).metrics["audit"]
    assert found["verified"]["random"] == 0 and found["wrong_share"] > 0.08


@pytest.mark.parametrize(("count", "judges"), [(80, "validation"), (300, "verified")])
def test_a_fit_unlearns_a_mistake_that_follows_the_features(count, judges):
    frame, true = animals(720, noise=0)
    frame.loc[(true == "fox") & (frame["d"] > -0.6), "animal"] = "dog"
    rows = np.random.default_rng(0).choice(720, count, replace=False)
    options = QUICK | {"heldout": 4.0 * (frame[["animal"]].to_numpy() == ANIMALS)}
    run = adareg.fit(frame, "animal", verified=dict(zip(rows, true[rows], strict=True)), **options)
    test, expected = animals(noise=0, seed=1)
    assert np.mean(run.predict(test) == expected) > 0.97
    assert run.metrics["chosen_on"] == judges
    # Against the wrong labels it looks worse than plain training, which must not be the verdict.
    assert run.metrics["versus_plain"]["verdict"] == {80: "unfair", 300: "better"}[count]


def test_verified_rows_weigh_most_and_are_never_flooded():
    frame = pd.DataFrame({"x": np.arange(200) % 2, "y": np.arange(200) // 2 % 2})
    options = QUICK | {"method": "adaflood", "gamma": 0.5, "heldout": np.full((200, 2), 0.5)}
    options |= {
        "baseline": False,
        "audit": False,
        "metric": "nll",
        "validation": [1, 2, 3, 6, 7, 11],
    }
    run = adareg.fit(frame, "y", verified=frame["y"] == 1, **options)
    # Twice the weight gives class 1 two thirds. With floods, neither class would gain on the other.
    assert_allclose(run.predict_proba(frame[:2])[:, 1].mean(), 2 / 3, atol=0.06)


def test_a_regressor_takes_verified_values():
    frame, true = prices()
    verified = np.where(np.arange(240) < 60, true, np.nan)
    model = AdaRegRegressor("plain", audit=True, **QUICK)
    rows = model.fit(frame[list("abcd")], frame["price"], verified=verified).run_.rows
    assert_allclose(rows["label"][:60], true[:60], rtol=1e-5)
    assert np.flatnonzero(rows["flagged"]).tolist() == list(range(60, 240, 20))


def test_an_id_called_row_is_not_taken_for_the_position():
    frame = FRAME.assign(row=np.arange(240, 0, -1))
    sheet = audit(frame, id="row").to_verify
    found = audit(frame, id="row", verified=sheet.assign(label=TRUE[sheet["row"]])).metrics["audit"]
    assert found["verified"]["wrong"] == WRONG[sheet["row"]].sum()


def test_rows_counted_from_one_draw_a_warning():
    with pytest.warns(DataWarning, match="fit the rows just before theirs"):
        audit(verified=CHECKED.assign(row=DRAWN + 1).query("row < 240"))


def test_a_confirmation_survives_moved_and_deleted_columns_and_can_be_taken_back(first, tmp_path):
    data, row = tmp_path / "data.csv", first.rows["flagged"].idxmax()

    def review(rows):
        rows.insert(2, "verified", rows.pop("verified") | (rows["row"] == row))
        rows["priority"] = "my own note"
        rows.rename(columns={"priority": "note"}, inplace=True)

    second = audit(data, corrections=edited(first.folder, review), out=tmp_path / "second")
    assert np.flatnonzero(second.rows["verified"]).tolist() == [row]
    kept, *_ = export(second.folder, data, tmp_path / "clean.csv")
    edited(second.folder, lambda rows: rows.update(pd.DataFrame({"flagged": True}, [row])))
    assert export(second.folder, data, tmp_path / "clean.csv")[0] == kept - 1
    edited(second.folder, lambda rows: rows.pop("flagged"))
    with pytest.raises(InputError, match="no column 'flagged'"):
        export(second.folder, data, tmp_path / "clean.csv")


def test_a_stale_rows_file_never_undoes_changes_to_the_data(first, tmp_path):
    mended = FRAME.assign(animal=TRUE)
    assert (
        not audit(mended, id="name", corrections=first.folder / "rows.csv").rows["verified"].any()
    )
    audit(out=tmp_path / "without_id")
    for data, run in [
        (mended, "without_id"),
        (FRAME.assign(animal=np.char.add(TRUE, "s")), "first"),
    ]:
        with pytest.raises(InputError, match="belongs to other data"):
            audit(data, id="name", corrections=tmp_path / run / "rows.csv")


def test_an_earlier_runs_predictions_serve_when_verified_rows_change_the_classes():
    frame = FRAME.assign(animal=["ant", *FRAME["animal"][1:]])
    earlier = audit(frame, heldout=np.c_[np.full(240, -3), HELDOUT]).heldout
    run = audit(frame, heldout=earlier, verified={0: "cat", 1: "bee"})
    assert run.classes.tolist() == ["bee", *ANIMALS]
    assert_allclose(run.heldout.predictions[:, 1:], HELDOUT, atol=1e-6)
    assert (run.heldout.predictions.argmin(1) == 0).all()
