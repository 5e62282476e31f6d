"""What `auto` does around the search: every row, no harm, text, and thorough flags."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import adareg
from adareg import InputError
from adareg.methods.posterior import SoftTargets
from adareg.pipeline import search
from adareg.pipeline.evaluation import Split
from adareg.pipeline.harm import did_harm
from adareg.tasks import Classification, Targets
from tests.checkpoints import tiny_bert
from tests.examples import QUICK, animals, blobs

CLEAR = 4.0 * np.eye(3)


def test_the_kept_model_learns_from_the_validation_rows_but_is_not_measured_on_them():
    x, y = blobs()
    x[:40, 3], y[:40] = 12, (y[:40] + 1) % 3  # A region with other labels.
    options = QUICK | {"method": "plain", "audit": False, "validation": np.arange(80)}
    once, twice = (adareg.fit(x, y, refit=refit, **options) for refit in (None, True))
    assert twice.metrics["validation"] == once.metrics["validation"]
    assert (once.metrics["refitted"], twice.metrics["refitted"]) == (False, True)
    assert np.mean(once.predict(x[:40]) == y[:40]) < 0.5
    assert twice.predict_proba(x[:40])[range(40), y[:40]].mean() > (
        once.predict_proba(x[:40])[range(40), y[:40]].mean() + 0.05
    )


def test_auto_refits_and_reports_the_kept_models_test_score():
    (frame, true), (test, test_true) = animals(), animals(seed=1)
    frame.loc[200:, "animal"] = None
    heldout = CLEAR[np.arange(240) % 3]
    run = adareg.fit(frame, "animal", test=test.assign(animal=test_true), heldout=heldout, **QUICK)
    assert run.metrics["refitted"] and "trained again on every row" in str(run)
    assert run.metrics["test"]["accuracy"] == np.mean(run.predict(test) == test_true) > 0.95
    assert run.rows["suggested"][200:].tolist() == true[200:].tolist()


def test_auto_keeps_the_plain_model_if_its_own_method_did_harm(monkeypatch):
    mislead = lambda self, batch: batch._replace(targets=self.targets[batch.rows][:, ::-1])  # noqa: E731
    monkeypatch.setattr(SoftTargets, "batch", mislead)
    frame, true = animals()
    run = adareg.fit(frame, "animal", heldout=CLEAR[np.arange(240) % 3], **QUICK | {"hidden": (7,)})
    assert (run.metrics["method"], run.metrics["set_aside"]) == ("plain", "posterior")
    assert "did harm on the validation rows, so plain training is kept" in str(run)
    assert np.mean(run.predict(frame) == true) > 0.9


def test_disagreeing_with_labels_that_the_noise_model_explains_is_no_harm():
    true, task = np.arange(2000) % 2, Classification(2)
    transitions = np.array([[0.4, 0.6], [0.0, 1.0]])
    labels = np.where(np.random.default_rng(0).random(2000) < 0.6, 1, true)
    targets = Targets(labels, labels, np.arange(2000))
    validation = Split("validation", None, task, None, targets, np.arange(2000))
    method = SoftTargets(task, False, None, transitions.T[labels])
    outputs = 20.0 * np.eye(2)[true], np.log(transitions[true] + 1e-9)
    assert not did_harm(validation, (method,), *outputs, "accuracy", are_verified=False)
    assert did_harm(validation, (method,), *outputs, "accuracy", are_verified=True)


def test_clean_claims_are_not_flagged_and_their_mean_is_kept():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 4))
    y = (rng.random(600) < expit(x[:, 0] - 2.3)) * rng.gamma(2, 500, 600)
    run = adareg.fit(x, y, task="regression", **QUICK | {"learning_rate": 0.005})
    assert run.rows["flagged"].sum() <= 1
    assert run.predict(x).mean() == pytest.approx(y.mean(), rel=0.2)


def test_thorough_flags_add_the_disputed_labels_and_clearing_one_confirms_it(tmp_path):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 1.5, (600, 3))
    labels = (logits + rng.gumbel(size=(600, 3))).argmax(1)
    frame = pd.DataFrame({"x": rng.normal(size=600).round(4), "y": labels})
    options = {"heldout": logits, "progress": False}
    sure = adareg.audit(frame, "y", **options).rows
    run = adareg.audit(frame, "y", flags="thorough", out=tmp_path / "run", **options)
    rows = run.rows
    assert sure["flagged"].equals(sure["score"] > 0.5) and rows["score"].equals(sure["score"])
    assert np.mean(rows["flagged"] == (logits.argmax(1) != labels)) > 0.95
    assert rows["flagged"].equals(rows["suggested"] != rows["label"])
    assert run.metrics["audit"]["flagged"] == rows["flagged"].sum()
    cleared = rows.query("flagged and score < 0.5").index[0]
    rows.loc[cleared, "flagged"] = False
    rows.to_csv(tmp_path / "edited.csv", index=False)
    again = adareg.audit(
        frame, "y", flags="thorough", corrections=tmp_path / "edited.csv", **options
    )
    assert again.rows.query("verified").index.tolist() == [cleared]
    assert not again.rows["flagged"][cleared]


def reviews(count=400):
    rng, good = np.random.default_rng(0), np.arange(count) % 2
    filler = rng.choice(["the", "a", "film", "is", "very", "plot", "and"], (count, 7))
    texts = [" ".join([*words, ("bad", "good")[k]]) for words, k in zip(filler, good, strict=True)]
    return pd.DataFrame({"review": texts, "liked": np.array(["no", "yes"])[good]})


def test_the_sparse_auxiliary_finds_wrong_labels_from_text_alone():
    frame = reviews()
    frame.loc[:19, "liked"] = np.tile(["yes", "no"], 10)
    rows = adareg.audit(frame, "liked", auxiliary="sparse", progress=False).rows
    assert np.flatnonzero(rows["flagged"]).tolist() == list(range(20))
    with pytest.raises(InputError, match="a table's texts and large categories"):
        adareg.audit(animals()[0], "animal", auxiliary="sparse")


def test_a_stored_run_keeps_its_encoder(tmp_path):
    folder, frame = tiny_bert(tmp_path / "encoder", depth=1), reviews(120)
    options = QUICK | {"method": "plain", "audit": False, "encoder": folder}
    run = adareg.fit(frame, "liked", out=tmp_path / "run", **options)
    (tmp_path / "encoder").rename(tmp_path / "gone")
    assert json.loads((tmp_path / "run/model.json").read_bytes())["network"]["sentence_width"] == 16
    loaded = adareg.load(tmp_path / "run")
    np.testing.assert_allclose(loaded.predict_proba(frame), run.predict_proba(frame), atol=1e-6)
    assert np.mean(loaded.predict(frame) == frame["liked"]) > 0.95


def test_an_encoder_that_cannot_be_had_is_an_error_only_if_it_was_asked_for(tmp_path, monkeypatch):
    missing, options = str(tmp_path / "missing"), {"auxiliary": "sparse", "progress": False}
    monkeypatch.setenv("ADAREG_ENCODER", missing)
    notes = adareg.audit(reviews(), "liked", **options).metrics["notes"]
    assert any(note.startswith("Text is read as n-grams alone.") for note in notes)
    with pytest.raises(InputError, match="is not a folder"):
        adareg.audit(reviews(), "liked", encoder=missing, **options)
    with pytest.raises(InputError, match="no column of text for --encoder"):
        adareg.audit(animals()[0], "animal", encoder="minilm")


def epochs_of(**options):
    """The figures of each stage's and model's epochs, and the run."""
    seen = {}

    def note(logs):
        seen.setdefault((logs["stage"], logs["model"]), []).append(logs)

    options = QUICK | {"epochs": 30, "patience": 30, "learning_rate": 0.003, "gamma": 1} | options
    heldout = CLEAR[np.arange(240) % 3]
    return seen, adareg.fit(animals()[0], "animal", heldout=heldout, on_epoch=note, **options)


def test_a_quick_search_goes_on_from_the_plain_model_and_the_refit_from_its_choice(monkeypatch):
    monkeypatch.setattr(search, "MIN_ROWS_TO_GO_ON", 100)
    seen, run = epochs_of()
    plain, chosen = run.metrics["search"]
    fresh, candidate, refit = (own[0]["loss"] for own in seen.values())
    assert max(candidate, refit) < 0.7 * fresh
    assert chosen["after_plain_epochs"] == plain["best_epoch"]
    behind = plain["best_epoch"] + chosen["best_epoch"]
    assert len(seen["refit", "posterior gamma=1.0"]) == -(-behind // 5)


@pytest.mark.parametrize(
    ("options", "rows"),
    [({"search": "exhaustive"}, 100), ({"method": "posterior"}, 100), ({}, 200)],
    ids=str,
)
def test_other_searches_and_fewer_rows_start_every_model_afresh(options, rows, monkeypatch):
    monkeypatch.setattr(search, "MIN_ROWS_TO_GO_ON", rows)
    seen, run = epochs_of(refit=True, **options)
    fresh, candidate, refit = (own[0]["loss"] for own in seen.values())
    assert min(candidate, refit) > 0.7 * fresh
    assert len(seen["refit", "posterior gamma=1.0"]) == run.metrics["search"][1]["best_epoch"]
