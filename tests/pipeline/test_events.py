import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import adareg
from adareg.pipeline.exporting import export
from tests.inputs import simulate

QUICK = {"hidden": 16, "epochs": 5, "learning_rate": 0.01, "batch_size": 8, "folds": 2}
QUICK |= {"model": "intensity-free", "strategy": "in_turn", "progress": False}
PLAIN = QUICK | {"method": "plain", "audit": False}
EVENTS = simulate()[0]


@pytest.mark.parametrize("model", ["thp+", "intensity-free"])
@pytest.mark.slow
def test_the_likelihood_of_a_simulated_process_is_recovered(model):
    test, of_times, of_marks = simulate(150, 20, seed=1)
    options = PLAIN | {"model": model, "epochs": 25}
    measured = adareg.fit(simulate(300, 20)[0], test=test, **options).metrics["test"]
    assert measured["time_nll"] == pytest.approx(of_times.mean(), abs=0.03)
    assert measured["nll"] - measured["time_nll"] == pytest.approx(of_marks.mean(), abs=0.03)


def test_the_unit_of_time_moves_the_nll_and_nothing_else():
    options = QUICK | {"method": "adaflood", "gamma": 0.1}
    seconds, milliseconds = (
        adareg.fit(EVENTS.assign(time=unit * EVENTS["time"]), **options) for unit in (1, 1000)
    )
    before, after = seconds.metrics["validation"], milliseconds.metrics["validation"]
    assert after["time_nll"] - before["time_nll"] == pytest.approx(np.log(1000), abs=1e-4)
    assert after["rmse"] == pytest.approx(1000 * before["rmse"], rel=1e-4)
    assert seconds.history[1][-1]["below_level"] > 0
    last = seconds.history[1][-1]
    shifted = last | {"validation_error": last["validation_error"] + np.log(1000)}
    assert milliseconds.history[1][-1] == pytest.approx(shifted, abs=1e-4)


def test_constant_gaps_are_predicted_from_one_long_sequence_of_dates():
    log = pd.DataFrame({"when": pd.date_range("2020-01-01", periods=200, freq="h")})
    run = adareg.fit(log, task="events", time="when", **PLAIN)
    assert_allclose(run.predict(log[:3]), 3600, rtol=0.02)
    assert list(run.predict_table(log[:1])) == [
        "row",
        "prediction",
        "median_gap",
        "mean_gap",
        "when",
    ]


def test_equal_times_and_very_unequal_lengths():
    short, long = simulate(12, 2)[0], simulate(12, 200, seed=1)[0]
    events = pd.concat([short, long.assign(sequence=long["sequence"] + 12)], ignore_index=True)
    events["time"] = events["time"].round()
    run = adareg.fit(events, test=events, **PLAIN)
    assert np.isfinite([*run.metrics["test"].values(), run.history[0][-1]["loss"]]).all()
    assert any("time of the event before" in note for note in run.metrics["notes"])


def test_an_audit_of_the_users_own_columns_in_any_order(tmp_path):
    events = simulate(100)[0].rename(columns={"sequence": "user", "time": "at", "mark": "did"})
    events.loc[17:23, "at"] += 5000  # One gap is far too long.
    events = events.sample(frac=1, random_state=0)
    events.to_csv(tmp_path / "log.csv", index=False)
    options = QUICK | {"task": "events", "group": "user", "time": "at", "epochs": 15}
    run = adareg.audit(tmp_path / "log.csv", "did", out=tmp_path / "run", **options)
    rows = adareg.load(tmp_path / "run").rows
    assert rows["label"].tolist() == events["did"].tolist()
    flagged = int(rows["flagged"].sum())
    assert events.index[rows["score"].idxmax()] == 17 and 1 <= flagged <= 3
    assert (rows["suggested"].isna() == (events["at"] == 0).to_numpy()).all()
    assert "events look out of place" in (tmp_path / "run" / "report.html").read_text()
    counts = export(tmp_path / "run", str(tmp_path / "log.csv"), tmp_path / "kept.csv")
    assert counts == (1200 - flagged, flagged, 0)

    options |= {"method": "adaflood", "gamma": 0.5, "event_levels": "paper", "epochs": 2}
    reused = adareg.fit(tmp_path / "log.csv", "did", heldout=tmp_path / "run", **options)
    assert reused.metrics["audit"]["heldout"]["nll"] == pytest.approx(
        run.metrics["audit"]["heldout"]["nll"], abs=1e-4
    )


def test_an_event_counts_as_much_in_a_long_sequence_as_in_a_short_one():
    # Half of the sequences go on with the mark a, and end there.
    marks = [*["a", "a"] * 200, *["a", *"b" * 40] * 200]
    lengths = np.repeat([2, 41], 200)
    events = pd.DataFrame({"sequence": np.repeat(np.arange(400), lengths), "mark": marks})
    events["time"] = np.random.default_rng(0).exponential(size=len(events)).cumsum()
    run = adareg.fit(events, **PLAIN | {"epochs": 15})
    assert run.predict_proba(events[:1])[0, 0] == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize(
    ("events", "options", "cause"),
    [
        (EVENTS.rename(columns={"time": "at"}), {"task": "events"}, "times with --time"),
        (EVENTS.assign(time=EVENTS["time"].mask(EVENTS.index == 3)), {}, "row 3: 'time' is empty"),
        (EVENTS.assign(time=0.0), {}, "No time passes"),
        (EVENTS[:12], {}, "too few to split"),
        (EVENTS, {"model": "cnn"}, "holds events.*thp\\+"),
        (EVENTS, {"image_size": 8}, "no use for --image-size"),
        (EVENTS, {"method": "posterior"}, "not for events"),
        (EVENTS, {"auxiliary": "ridge"}, "rows of numbers"),
        (EVENTS, {"class_weight": "balanced"}, "Leave out --class-weight"),
        (EVENTS, {"heldout": np.zeros((480, 3))}, "only an earlier run"),
    ],
)
def test_bad_input(events, options, cause):
    with pytest.raises(adareg.InputError, match=cause):
        adareg.fit(events, **PLAIN | options)


def test_a_verified_mark_replaces_the_given_one_and_is_never_flagged():
    other = next(mark for mark in EVENTS["mark"] if mark != EVENTS["mark"][5])
    row = adareg.audit(EVENTS, verified={5: other}, **QUICK).rows.iloc[5]
    assert (row["label"], row["score"], row["verified"]) == (other, 0, True)
