import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import accuracy_score, log_loss

import adareg
from adareg import InputError
from adareg.estimators import AdaRegClassifier
from adareg.pipeline.job import read_job
from tests.examples import QUICK, animals

FRAME, TRUE = animals(noise=0)
ROWS = np.arange(len(FRAME))
WEIGHTS = np.random.default_rng(0).integers(1, 6, len(FRAME))
PLAIN = QUICK | {"method": "plain", "audit": False}


def dataset(frame=FRAME, **options):
    return read_job("fit", frame, target="animal", **PLAIN | options).dataset


def test_the_heavier_of_two_labels_wins_though_it_is_the_rarer():
    is_odd = (TRUE == "cat") & (ROWS % 9 == 0)  # A third of the cats.
    x, y = FRAME[list("abcd")], np.where(is_odd, "dog", TRUE)
    settings = {name: value for name, value in QUICK.items() if name != "progress"}
    model = AdaRegClassifier("plain", **settings).fit(x, y, np.where(is_odd, 10, 1))
    assert np.mean(model.predict(x[TRUE == "cat"]) == "dog") > 0.9


def test_metrics_are_weighted_and_the_column_is_no_feature():
    frame, test = animals()[0].assign(w=WEIGHTS), animals(seed=1)[0].assign(w=WEIGHTS - 1)
    run = adareg.fit(frame, "animal", weight="w", test=test, validation=ROWS[:48], **PLAIN)
    for name, rows in {"validation": frame[:48], "test": test}.items():
        chances, known = run.predict_proba(rows.drop(columns="w")), rows["animal"]
        expected = {
            "nll": log_loss(known, chances, sample_weight=rows["w"]),
            "accuracy": accuracy_score(known, run.predict(rows), sample_weight=rows["w"]),
        }
        assert {key: run.metrics[name][key] for key in expected} == pytest.approx(expected, 1e-4)
    best = run.history[0][run.metrics["search"][0]["best_epoch"] - 1]
    assert -best["validation_error"] == pytest.approx(run.metrics["validation"]["accuracy"])


def test_rows_of_weight_zero_change_nothing_and_are_still_scored():
    weights, options = WEIGHTS * (ROWS % 8 > 0), QUICK | {"auxiliary": ["network", "linear"]}
    spoilt = FRAME.assign(animal=np.where(weights, TRUE, np.roll(TRUE, 1)))
    clean, dirty = (
        adareg.fit(each, "animal", sample_weight=weights, **options) for each in (FRAME, spoilt)
    )
    assert dirty.metrics["refitted"]
    assert_array_equal(dirty.predict_proba(FRAME), clean.predict_proba(FRAME))
    assert dirty.metrics["validation"] == clean.metrics["validation"]
    assert dirty.rows["score"][weights == 0].min() > dirty.rows["score"][weights > 0].median()


@pytest.mark.parametrize(
    "given",
    [
        WEIGHTS * 1e300,
        WEIGHTS * 1e-300,
        WEIGHTS.tolist(),
        pd.Series(WEIGHTS, ROWS[::-1], "Int64"),
        WEIGHTS.astype(object),
    ],
    ids=["huge", "tiny", "list", "nullable", "objects"],
)
def test_neither_the_unit_nor_the_type_of_the_weights_matters(given):
    data = dataset(sample_weight=given)
    assert_allclose(data.examples.weights, WEIGHTS / WEIGHTS[data.training_rows].mean(), 1e-5)


def test_class_weights_multiply_them_in_the_loss_alone():
    examples = dataset(sample_weight=WEIGHTS, class_weight={"cat": 3}).examples
    ratios = examples.weights / examples.sample_weights
    assert_allclose(ratios / ratios.min(), np.where(TRUE == "cat", 3, 1), 1e-5)


def test_a_mask_leaves_rows_out_and_an_unlabelled_row_needs_no_weight():
    frame = FRAME.assign(animal=FRAME["animal"].mask(ROWS == 0), w=ROWS % 4 != 1)
    frame["w"] = frame["w"].astype("boolean").mask(ROWS == 0)
    for data in dataset(frame, weight="w"), dataset(frame, sample_weight=frame["w"]):
        assert_array_equal(data.on_every_row().training_rows, ROWS[ROWS % 4 != 1][1:])


@pytest.mark.parametrize(
    ("cell", "message"),
    [("-2", "is -2"), ("", "is missing"), ("inf", ""), ("heavy", "not a number")],
)
def test_a_bad_weight_is_refused_by_its_place(tmp_path, cell, message):
    FRAME.assign(w=np.where(ROWS == 5, cell, "1")).to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(InputError, match=f"a.csv, line 7, column 'w'.*{message}"):
        dataset(tmp_path / "a.csv", weight="w")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_weight": WEIGHTS[1:]}, "each of the 240 rows"),
        ({"sample_weight": "a"}, "give `weight`"),
        ({"sample_weight": np.where(ROWS == 5, np.inf, 1)}, "row 5: the weight is inf"),
        ({"sample_weight": 0 * WEIGHTS}, "0 samples with a label and a weight above zero"),
        ({"sample_weight": WEIGHTS, "weight": "a"}, "not both"),
        ({"weight": "animal"}, "is the target"),
        ({"weight": "w"}, "no column 'w'"),
    ],
)
def test_other_mistakes_are_named(options, message):
    with pytest.raises(InputError, match=message):
        dataset(**options)


def test_events_cannot_be_weighted():
    events = pd.DataFrame({"sequence": ROWS // 12, "time": ROWS**1.5})
    with pytest.raises(InputError, match="cannot weigh its rows"):
        adareg.fit(events, sample_weight=WEIGHTS)


def test_a_weight_that_outweighs_all_others_gets_a_warning():
    data = dataset(sample_weight=np.where(ROWS == 0, 1e6, 1), validation=ROWS[-40:])
    assert ["200 training rows count as about 1," in each for each in data.warnings] == [True]


def test_a_run_does_not_resume_with_other_weights(tmp_path, monkeypatch):
    monkeypatch.setattr("adareg.pipeline.report.render", lambda *_: "")  # It is slow.
    options = PLAIN | {"out": tmp_path, "resume": True}
    adareg.fit(FRAME, "animal", sample_weight=WEIGHTS, **options)
    with pytest.raises(InputError, match="differs in: weights"):
        adareg.fit(FRAME, "animal", sample_weight=WEIGHTS[::-1], **options)
