"""What releases after the first can store beside a run. Never regenerate these files."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from scipy.special import softmax

import adareg
from adareg.pipeline.exporting import export

STORED = Path(__file__).parent / "stored"
ADDITIONS = STORED / "format_1_additions"


def test_a_stored_run_of_each_kind_exists():
    assert {each.name for each in ADDITIONS.iterdir()} == {
        "multilabel",
        "reviewed",
        "sentences",
        "sparse",
        "tagger",
        "tags",
    }


def test_a_runs_further_tables_open():
    for folder, names in {
        ADDITIONS / "tags": ["tokens", "to_verify"],
        ADDITIONS / "multilabel": ["label_scores"],
        STORED / "votes": ["annotators", "confusions", "vote_scores"],
    }.items():
        run = adareg.load(folder / "run")
        for name in names:
            written = pd.read_csv(folder / "run" / f"{name}.csv")
            opened = getattr(run, name)
            assert len(written) and (opened.shape, [*opened]) == (written.shape, [*written])
            numbers = [*written.select_dtypes("number").dropna(axis=1)]
            assert_allclose(opened[numbers].astype(float), written[numbers])


def test_a_run_of_votes_predicts_and_lends_its_held_out_predictions():
    folder, run = STORED / "votes", adareg.load(STORED / "votes" / "run")
    expected = pd.read_csv(folder / "predictions.csv")
    assert_allclose(run.predict_proba(folder / "data.csv"), expected.filter(like="p_"), atol=1e-4)
    annotators = sorted(run.annotators["annotator"])
    again = adareg.audit(
        folder / "data.csv", annotators=annotators, heldout=folder / "run", progress=False
    )
    assert_allclose(again.heldout.predictions, run.heldout.predictions)


def test_a_reviews_answers_still_count(tmp_path):
    """It changed row 2, kept 0 and a random row, dropped 1, skipped 3, and took 15 back."""
    folder = Path(shutil.copytree(ADDITIONS / "reviewed", tmp_path / "reviewed"))
    review = adareg.Review(folder / "run", folder / "data.csv")
    assert (review.progress.answered, review.progress.drawn) == (4, 1)
    waiting = set(review.next_rows(60)["row"])
    assert 15 in waiting and not waiting & {0, 1, 2, 3}

    export(folder / "run", str(folder / "data.csv"), tmp_path / "clean.csv")
    before = pd.read_csv(folder / "data.csv").set_index("a")["animal"]
    after = pd.read_csv(tmp_path / "clean.csv").set_index("a")["animal"]
    assert (before.iloc[2], after[before.index[2]]) == ("dog", "fox")
    assert before.index[0] in after and before.index[1] not in after


def test_held_out_files_of_version_2_give_their_levels():
    folder = STORED / "heldout_2"
    tokens, tags, where, logits = np.load(folder / "data.npz").values()
    outputs, losses = (
        adareg.HeldOut.load(folder / f"{n}.safetensors") for n in ("outputs", "losses")
    )
    of_outputs = np.take_along_axis(softmax(logits, -1), tags[..., None], -1)[..., 0]
    for heldout, chances in ((outputs, of_outputs), (losses, np.exp(-losses.predictions))):
        levels = heldout.levels(tokens, tags, 0.25)[np.arange(len(tags))]
        assert_allclose(levels, -np.log(0.75 * chances + 0.25) * where, atol=1e-5)
