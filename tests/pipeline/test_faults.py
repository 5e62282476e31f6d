"""Near-duplicates, leaks, outliers and slices, as a user of `audit` and `fit` meets them."""

import numpy as np
import pandas as pd
import pytest

import adareg
from adareg import DataWarning, InputError
from adareg.pipeline.exporting import export
from adareg.pipeline.job import read_job
from adareg.tasks.rows_file import FAULT_COLUMNS
from tests.examples import ANIMALS, QUICK, prices
from tests.faults.examples import faulty_animals

FRAME, TEST, HELDOUT = faulty_animals()
OPTIONS = {"heldout": HELDOUT, "progress": False}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return adareg.audit(FRAME, "animal", test=TEST, out=tmp_path_factory.mktemp("run"), **OPTIONS)


def test_each_fault_is_in_the_rows_the_metrics_and_the_summary(run):
    rows, audit = run.rows, run.metrics["audit"]
    assert rows["duplicate_group"].dropna().to_dict() == {0: 0, 3: 0, 6: 6, 7: 6}
    assert rows.query("duplicate_conflict").index.tolist() == [6, 7]
    assert rows.query("outlier").index.tolist() == [12]
    assert rows["leak"].dropna().to_dict() == {20: "test", 21: "test"}
    assert rows["slice"].notna().tolist() == (FRAME["zoo"] == "Basel").tolist()
    assert audit["leaks"] == {"test": {"rows": 2, "of": 5, "pairs": [[0, 20], [1, 21]]}}
    assert [*audit["duplicates"].values()] == [4, 2, 2, 1] and audit["outliers"] == {"rows": 1}
    for part in (
        "2 of the 5 test rows",
        "2 groups",
        "conflict in 1 of",
        "1 outlier",
        "zoo is 'Basel'",
    ):
        assert part in str(run)
    stored = adareg.load(run.folder).rows
    pd.testing.assert_frame_equal(stored[[*FAULT_COLUMNS]], rows[[*FAULT_COLUMNS]])


@pytest.mark.parametrize("deleted", [[], ["duplicate_group", "slice"]])
def test_our_columns_never_become_features(run, deleted):
    rows = pd.read_csv(run.folder / "rows.csv").drop(columns=deleted)
    assert read_job("audit", rows).dataset.columns == (*"abcdef", "zoo")


def test_the_groups_can_keep_copies_together(run):
    groups = read_job("fit", run.folder / "rows.csv", group="duplicate_group").dataset.groups
    assert groups[6] == groups[7] and len(set(groups)) == 238


@pytest.mark.parametrize("faults", [True, False])
def test_the_users_columns_of_the_same_names_stay_theirs(tmp_path, faults):
    frame = FRAME.rename(columns={"f": "outlier", "zoo": "slice"})
    rows = adareg.audit(frame, "animal", out=tmp_path / "run", faults=faults, **OPTIONS).rows
    assert rows["slice"].tolist() == frame["slice"].tolist()
    assert ("outlier_2" in rows and rows["outlier_2"][12]) == faults
    stored = tmp_path / "run" / "rows.csv"
    assert read_job("audit", stored).dataset.columns == (*"abcde", "outlier", "slice")
    assert read_job("audit", frame, target="animal", corrections=stored).dataset.rows.size == 240
    export(tmp_path / "run", frame, tmp_path / "clean.csv")
    assert [*pd.read_csv(tmp_path / "clean.csv")] == [*frame]


def test_an_array_of_test_rows_needs_no_labels(tmp_path):
    rows = FRAME[[*"abcdef"]].to_numpy()
    run = adareg.audit(rows, FRAME["animal"], test=rows[[30]], out=tmp_path, **OPTIONS)
    assert run.metrics["audit"]["leaks"]["test"]["pairs"] == [[0, 30]]


def test_they_can_be_turned_off():
    with pytest.warns(DataWarning, match="--test has no effect"):
        run = adareg.audit(FRAME, "animal", faults=False, test=TEST, **OPTIONS)
    assert run.rows.columns[-1] == "priority" and "duplicates" not in run.metrics["audit"]


def test_a_test_file_without_a_feature_is_refused_before_any_work():
    with pytest.raises(InputError, match="no column 'b'"):
        read_job("audit", FRAME, target="animal", test=TEST.drop(columns="b"))


def test_a_column_that_is_ignored_can_still_name_a_slice():
    run = adareg.audit(FRAME.assign(remark=None), "animal", ignore="zoo", **OPTIONS)
    assert [each["where"] for each in run.metrics["audit"]["slices"]] == ["zoo is 'Basel'"]


def test_a_row_without_a_label_conflicts_with_nothing_and_gives_nothing_away():
    frame = FRAME.assign(animal=FRAME["animal"].mask(FRAME.index.isin([7, 20])))
    with pytest.warns(DataWarning, match="without a label"):
        audit = adareg.audit(frame, "animal", test=TEST, **OPTIONS).metrics["audit"]
    assert audit["duplicates"]["conflicting_rows"] == 0
    assert audit["leaks"]["test"]["pairs"] == [[1, 21]]


def test_quantities_conflict_only_if_they_are_far_apart():
    frame, true = prices()
    frame.loc[[2, 4], [*"abcd"]] = frame.loc[[1, 3], [*"abcd"]].to_numpy()
    frame.loc[[2, 4], "price"] = frame["price"][[1, 3]].to_numpy() + np.array([100, 8000])
    rows = adareg.audit(frame, "price", heldout=true, progress=False).rows
    assert rows["duplicate_group"][:5].tolist()[1:] == [1, 1, 3, 3]
    assert rows.query("duplicate_conflict").index.tolist() == [3, 4]


def test_sets_of_labels_conflict_if_any_label_differs():
    sets = [
        f"{first}|{second}"
        for first, second in zip(FRAME["animal"], np.roll(ANIMALS, 1).tolist() * 80, strict=True)
    ]
    sets[0], sets[3], sets[6], sets[7] = "cat|dog", "dog|cat", "cat|dog", "cat"
    options = OPTIONS | {"task": "multilabel"}
    rows = adareg.audit(FRAME.assign(animal=sets), "animal", **options).rows
    assert rows.query("duplicate_conflict").index.tolist() == [6, 7]


def test_a_fit_finds_copies_across_its_validation_split():
    frame = FRAME.drop(columns=["e", "f", "zoo"])
    options = QUICK | OPTIONS | {"method": "plain", "validation": np.arange(7, 240, 5)}
    run = adareg.fit(frame, "animal", **options)
    assert run.metrics["audit"]["leaks"] == {"validation": {"rows": 1, "of": 47, "pairs": [[7, 6]]}}
