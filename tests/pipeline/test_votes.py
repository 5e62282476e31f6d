import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import adareg
from adareg import DataWarning, InputError
from adareg.estimators import AdaRegClassifier
from adareg.pipeline.exporting import export
from tests.examples import ANIMALS, QUICK, animals, ballots, prices

FRAME, TRUE = animals()
X, WIDE = FRAME[list("abcd")], ballots(TRUE)
LONG = WIDE.rename_axis("row").melt(var_name="annotator", value_name="label", ignore_index=False)
LONG = LONG.dropna().reset_index()
HELDOUT = np.random.default_rng(0).normal(2 * (TRUE[:, None] == ANIMALS))


def audit(data=X, target=None, **options):
    return adareg.audit(data, target, **{"heldout": HELDOUT, "progress": False} | options)


@pytest.fixture(scope="module")
def voted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("voted")
    X.to_csv(folder / "data.csv", index=False)
    LONG.to_csv(folder / "votes.csv", index=False)
    return audit(folder / "data.csv", votes=folder / "votes.csv", out=folder / "run")


def test_the_label_is_the_most_voted_and_the_consensus_is_better(voted):
    rows, modes = pd.read_csv(voted.folder / "rows.csv"), WIDE.mode(axis=1)
    assert (modes.eq(rows["label"], axis=0).any(axis=1)).all()
    assert (rows["votes"] == WIDE.count(axis=1)).all()
    assert np.mean(rows["consensus"] == TRUE) > 0.95 > np.mean(rows["label"] == TRUE)
    low, high = voted.metrics["audit"]["wrong_share_interval"]
    assert low < np.mean(rows["label"] != TRUE) < high


def test_the_annotators_and_their_votes_are_judged(voted):
    judged = pd.read_csv(voted.folder / "annotators.csv", index_col="annotator")
    accuracy = WIDE.eq(TRUE, axis=0).sum() / WIDE.count()
    assert judged["votes"].to_dict() == WIDE.count().to_dict()
    assert accuracy[judged.index].between(judged["accuracy_low"], judged["accuracy_high"]).all()
    mistakes = voted.confusions.query("true != label").set_index(["annotator", "true", "label"])
    assert mistakes["rate"].idxmax() == ("rule_of_thumb", "fox", "dog")
    assert_frame_equal(voted.vote_scores.iloc[:, :3], LONG, check_dtype=False)
    assert (
        np.mean((voted.vote_scores["score"] > 0.5) == (LONG["label"] != TRUE[LONG["row"]])) > 0.95
    )


def test_a_stored_run_has_the_same_tables(voted):
    loaded = adareg.load(voted.folder)
    for name in ("annotators", "confusions", "vote_scores"):
        assert_frame_equal(getattr(loaded, name), getattr(voted, name), check_dtype=False)
    ours = ["label", "consensus", "confidence", "votes", "verified", "priority"]
    assert_frame_equal(loaded.rows[ours], voted.rows[ours], check_dtype=False)


def test_votes_in_every_form_give_the_same(voted, tmp_path):
    names = [f"n{row:03}" for row in range(240)]
    by_id = LONG.assign(row=np.take(names, LONG["row"])).sample(frac=1, random_state=0)
    by_id.set_axis(["Name", "Worker", "Vote"], axis=1).to_csv(
        tmp_path / "v.csv", sep=";", index=False
    )
    WIDE.to_csv(tmp_path / "indexed.csv")
    numbers = WIDE.map(list(ANIMALS).index, na_action="ignore")
    for data, options in [
        (X.join(WIDE), {"annotators": list(WIDE)}),
        (X.assign(name=names), {"votes": tmp_path / "v.csv", "id": "name"}),
        (X, {"votes": WIDE}),
        (X, {"votes": tmp_path / "indexed.csv"}),
        (X, {"votes": WIDE.assign(batch="first", remark=np.resize(["ok", "hard", None], 240))}),
        (X, {"votes": WIDE.reset_index(names="row")[::-1]}),
        (X.to_numpy(), {"votes": numbers}),
        (X.to_numpy(), {"votes": numbers.fillna(-1).to_numpy(int)}),
    ]:
        rows = audit(data, **options).rows
        assert_allclose(rows["confidence"], voted.rows["confidence"], atol=2e-3)
        assert_allclose(rows["score"], voted.rows["score"], atol=2e-3)


def test_a_target_beside_the_votes_is_judged_and_never_counted_twice(voted):
    own = audit(FRAME, "animal", votes=LONG)
    assert (own.rows["label"] == FRAME["animal"]).all()
    assert own.annotators.set_index("annotator").loc["(animal)", "accuracy"] == pytest.approx(
        0.9, abs=0.03
    )
    derived = audit(X.assign(animal=voted.rows["label"]), "animal", votes=LONG)
    assert_allclose(derived.rows["score"], voted.rows["score"], atol=1e-5)
    unnamed = audit(X.assign(label=TRUE), votes=LONG)
    assert (unnamed.rows["label"] == voted.rows["label"]).all()
    assert "Left out column 'label'" in " ".join(unnamed.metrics["notes"])


def test_rows_without_a_vote_get_a_consensus_and_a_priority():
    heldout = HELDOUT.copy()
    heldout[:2] = [[6, 0, 0], [0.1, 0.2, 0.1]]
    with pytest.warns(DataWarning, match="2 rows without a label"):
        rows = audit(votes=LONG.query("row >= 2"), heldout=heldout).rows
    assert rows["label"][:2].isna().all() and rows["consensus"][0] == "cat"
    assert rows["priority"][0] < 0.1 < 0.4 < rows["priority"][1]


def test_a_class_that_is_always_outvoted_stays_a_class(tmp_path):
    votes = LONG.copy()
    votes.loc[votes.query("row == 5").index[0], "label"] = "unicorn"
    with pytest.warns(DataWarning, match="Rare classes.*unicorn"):
        run = audit(votes=votes, heldout=np.c_[HELDOUT, np.full(240, -4)], out=tmp_path)
    assert run.classes.tolist() == [*ANIMALS, "unicorn"] and run.rows["consensus"][5] == TRUE[5]


def test_export_writes_the_voted_labels(voted, tmp_path):
    export(voted.folder, voted.folder.parent / "data.csv", tmp_path / "clean.csv")
    expected = X.assign(label=voted.rows["label"])[~voted.rows["flagged"]]
    assert_frame_equal(pd.read_csv(tmp_path / "clean.csv"), expected.reset_index(drop=True))


def test_ratings_are_judged_in_their_units():
    frame, true = prices()
    noise = np.random.default_rng(0).normal([0, 1500, -1500], [300, 300, 2000], (240, 3))
    ratings = pd.DataFrame(true[:, None] + noise, columns=["exact", "high", "low"])
    run = audit(frame[list("abcd")], votes=ratings, heldout=true + noise[::-1, 2] + 1500)
    assert (run.rows["label"] == ratings.median(axis=1)).all()
    assert np.std(run.rows["consensus"] - true) < 0.5 * np.std(ratings.mean(axis=1) - true)
    judged = run.annotators.set_index("annotator").loc[list(ratings)]
    assert_allclose(judged["bias"], [0, 1500, -1500], atol=250)
    assert_allclose(judged["rmse"], np.sqrt(np.mean(noise**2, 0)), atol=350)


def test_an_estimator_trains_on_the_consensus_and_unlearns_a_shared_mistake():
    x, true = animals(seed=1)
    two = WIDE[["careful", "rule_of_thumb"]]
    model = AdaRegClassifier(**QUICK).fit(X, votes=two)
    assert model.classes_.tolist() == list(ANIMALS) and model.score(x[list("abcd")], true) > 0.95


def test_another_letter_case_is_the_same_class_and_is_named(voted):
    votes = LONG.copy()
    votes.loc[3, "label"] = votes["label"][3].upper()
    with pytest.warns(DataWarning, match=f"row 3: read '{votes['label'][3]}' as the class"):
        assert_allclose(audit(votes=votes).rows["score"], voted.rows["score"], atol=1e-6)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("240,careful,cat", r"line 2: data has no row 240\. Rows count from 0 to 239"),
        (",careful,cat", "line 2: 'row' is empty"),
        (
            "{},{},dog".format(*LONG.iloc[0]),
            "line 3: 'careful' voted on this row before, in line 2",
        ),
        ("0,newcomer,cta", "line 2: the label 'cta' is no class, and looks like a typo of 'cat'"),
    ],
)
def test_a_bad_vote_is_refused_by_its_line(tmp_path, line, cause):
    header, rest = LONG.to_csv(index=False).split("\n", 1)
    (tmp_path / "votes.csv").write_text(f"{header}\n{line}\n{rest}")
    with pytest.raises(InputError, match=cause):
        audit(votes=tmp_path / "votes.csv")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target": np.ones((240, 4), int)}, "annotators' votes, give it as `votes=`"),
        ({"target": np.eye(3)[np.arange(240) % 3]}, "one-hot, so give `y.argmax"),
        ({"votes": WIDE[:100]}, "has 100 rows, and data has 240"),
        ({"votes": LONG.rename(columns={"annotator": "who"})}, "no column annotator"),
        ({"votes": LONG.rename(columns={"row": "item"})}, "does not say which rows it means"),
        ({"votes": WIDE.assign(id=range(240, 0, -1))}, "'id' seems to name rows"),
        ({"votes": LONG.assign(label=None)}, "holds no vote"),
        ({"votes": LONG, "annotators": "a"}, "both give the votes"),
        ({"annotators": ["a", "a"]}, "names 'a' twice"),
        ({"votes": LONG, "task": "events"}, "not events"),
    ],
)
def test_votes_in_no_known_form_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        audit(**options)


def test_a_run_resumes_only_with_the_same_votes(voted):
    data, options = voted.folder.parent / "data.csv", {"out": voted.folder, "resume": True}
    assert audit(data, votes=LONG, **options).metrics["audit"] == voted.metrics["audit"]
    unanimous = LONG["row"] == WIDE.query("careful == fair == guesser == rule_of_thumb").index[0]
    with pytest.raises(InputError, match="differs in: votes or verified rows"):
        audit(data, votes=LONG.drop(unanimous.idxmax()), **options)


def test_minus_one_is_a_vote_where_it_is_a_class_of_the_target():
    codes = np.searchsorted(ANIMALS, TRUE) - 1
    frame = X.assign(mood=codes, first=codes, second=np.roll(codes, 3))
    assert (audit(frame, "mood", annotators=["first", "second"]).rows["votes"] == 2).all()
