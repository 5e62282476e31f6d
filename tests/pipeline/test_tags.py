import html
import shutil

import numpy as np
import pandas as pd
import pytest

import adareg
from adareg.cli.commands import predict
from adareg.errors import InputError
from adareg.io import read_table, write_csv
from adareg.io.formats import conll
from adareg.pipeline.exporting import export
from experiments.benchmarks.tasks.mistakes import with_wrong_entities
from tests.checkpoints import tiny_bert
from tests.lists import chances_of, tagged

FRAME, TRUE = tagged()
CHANCES, TEXTS = chances_of(TRUE), [" ".join(tags) for tags in TRUE]
IS_WRONG = np.array([given != true for given, true in zip(FRAME["tags"], TRUE, strict=True)])
QUIET = {"progress": False, "faults": False}
pytestmark = pytest.mark.filterwarnings("ignore::adareg.DataWarning")


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tags")
    conll.write(folder / "train.txt", FRAME)
    FRAME.assign(tags=TRUE).to_json(folder / "test.jsonl", orient="records", lines=True)
    options = {"epochs": 4, "learning_rate": 0.01, "gamma": 1, "folds": 2, "progress": False}
    adareg.fit(folder / "train.txt", test=folder / "test.jsonl", out=folder / "run", **options)
    return folder


def test_the_default_finds_the_wrong_tags_and_predicts_the_true_ones(fitted):
    run = adareg.load(fitted / "run")
    rows, tokens = run.rows, run.tokens
    assert run.metrics["rows"]["all"] == len(rows) == len(FRAME)
    assert [*tokens][:7] == ["row", "position", "token", "label", "suggested", "score", "flagged"]
    assert tokens["token"].tolist() == FRAME["tokens"].sum()
    assert (
        np.mean(rows["flagged"] == IS_WRONG) > 0.95 and np.mean(rows["suggested"] == TEXTS) > 0.95
    )
    assert np.mean(tokens["flagged"] == (tokens["label"] != np.concatenate(TRUE))) > 0.99
    assert run.metrics["audit"]["wrong_share"] == pytest.approx(IS_WRONG.mean(), abs=0.03)
    kinds = pd.DataFrame(run.metrics["audit"]["entities"]).sum()
    assert kinds["missed"] > kinds["wrong_type"] > 3 > kinds["spurious"] and kinds["wrong_ends"] > 3
    assert run.metrics["test"]["f1"] > 0.97
    new = [["we", "met", "Bo", "Li", "today"], [], ["Oslo", "is", "far"]]
    expected = [["O", "O", "B-PER", "I-PER", "O"], [], ["B-LOC", "O", "O"]]
    assert run.predict(new).tolist() == run.predict([*map(" ".join, new)]).tolist() == expected
    assert [each.shape for each in run.predict_proba(new)] == [(5, 5), (0, 5), (3, 5)]
    assert run.predict_table(fitted / "train.txt").columns.tolist() == [
        "row",
        "prediction",
        "tokens",
    ]
    page = (fitted / "run" / "report.html").read_text()
    assert "&lt;i&gt;Di&lt;/i&gt; (PER)" in page and "<i>Di" not in page and "Wrong ends" in page


def test_the_report_shows_a_list_of_tokens_as_a_sentence(tmp_path):
    run = adareg.audit(FRAME, heldout=CHANCES, out=tmp_path / "run", **QUIET)
    sentence = " ".join(FRAME["tokens"][run.rows["score"].idxmax()])
    assert html.escape(sentence) in (tmp_path / "run" / "report.html").read_text()


def test_the_command_tags_a_conll_file(fitted, tmp_path):
    (tmp_path / "new.conll").write_text("we\nmet\nAnn\ntoday\n\n")
    predict(run=fitted / "run", data=str(tmp_path / "new.conll"), out=tmp_path / "out.conll")
    assert (tmp_path / "out.conll").read_text() == "we\tO\nmet\tO\nAnn\tB-PER\ntoday\tO\n\n"


def test_right_tags_are_not_flagged_and_every_form_gives_the_same_scores():
    def audited(data, **options):
        return adareg.audit(data, heldout=CHANCES, **QUIET, **options).rows

    assert audited(FRAME.assign(tags=TRUE))["score"].max() < 0.05
    texts = FRAME.map(" ".join).set_axis(["sentence", "ner_tags"], axis=1)
    iob1 = texts.assign(ner_tags=texts["ner_tags"].str.replace("O B-", "O I-"))
    assert (
        audited(texts)["score"].tolist()
        == audited(iob1)["score"].tolist()
        == audited(FRAME)["score"].tolist()
    )
    lines = FRAME.explode(["tokens", "tags"]).set_axis(["Word", "Tag"], axis=1)
    lines["Sentence #"] = np.where(lines.index.duplicated(), None, lines.index.astype(str))
    assert audited(lines, task="tags")["score"].tolist() == audited(FRAME)["score"].tolist()
    assert not audited(iob1)["suggested"].str.contains("O B-").any()


@pytest.mark.parametrize(
    ("tags", "message"),
    [
        (["O"], "row 7: the tags of this sentence number 1"),
        (None, "row 7: .* hold 'PER', which is no tag"),
    ],
)
def test_tags_that_do_not_fit_are_refused_by_their_place(tags, message):
    given = [*FRAME["tags"]]
    given[7] = tags or ["PER", *given[7][1:]]
    with pytest.raises(InputError, match=message):
        adareg.audit(FRAME.assign(tags=given), **QUIET)


def test_answers_and_edited_tokens_reach_the_export_and_the_next_run(fitted, tmp_path):
    folder, data = shutil.copytree(fitted / "run", tmp_path / "run"), fitted / "train.txt"
    review = adareg.Review(folder)
    first, second, third = review.next_rows(3)["row"]
    with pytest.raises(InputError, match="tokens, and the answer 1 tag"):
        review.answer({first: ["O"]})
    review.answer({first: TRUE[first]})
    tokens = read_table(folder / "tokens.csv").cells
    tokens.loc[tokens["row"] == str(second), "label"] = [tag.lower() for tag in TRUE[second]]
    tokens.loc[tokens["row"] == str(third), "flagged"] = "FALSE"
    write_csv(folder / "tokens.csv", tokens.sort_values("score"))
    again = adareg.audit(data, corrections=folder / "tokens.csv", heldout=folder, **QUIET)
    checked = again.rows[again.rows["verified"]]["label"].to_dict()
    assert checked == {
        first: TEXTS[first],
        second: TEXTS[second],
        third: " ".join(FRAME["tags"][third]),
    }
    export(folder, str(data), tmp_path / "clean.conll")
    kept = again.rows[~adareg.load(folder).rows["flagged"] | again.rows["verified"]]
    conll.write(tmp_path / "expected.conll", kept[["tokens", "label"]])
    assert (tmp_path / "clean.conll").read_text() == (tmp_path / "expected.conll").read_text()


def test_votes_tell_a_careful_annotator_from_a_hasty_one():
    noises = {"careful": (0.03, 0.01, 0.01), "hasty": (0.7, 0, 0), "vague": (0.1, 0.2, 0.3)}
    cast = {
        who: with_wrong_entities(TRUE, *own, seed) for seed, (who, own) in enumerate(noises.items())
    }
    data = FRAME[["tokens"]].assign(**cast)
    data.loc[::3, "careful"] = None
    run = adareg.audit(
        data, annotators=[*cast], verified=dict(enumerate(TRUE[:60])), heldout=CHANCES, **QUIET
    )
    accuracy = run.annotators.set_index("annotator")["accuracy"]
    for who, own in cast.items():
        assert accuracy[who] == pytest.approx(
            np.mean(pd.Series(own).map(" ".join) == TEXTS), abs=0.04
        )
    assert np.mean(run.rows["consensus"] == TEXTS) > 0.98


@pytest.mark.slow
def test_plain_tags_are_judged_token_by_token():
    def plain(tags):
        return [{"O": "WORD"}.get(tag, tag[2:]) for tag in tags]

    chances = np.c_[CHANCES[:, 1:3].sum(1), CHANCES[:, 3:].sum(1), CHANCES[:, 0]]
    run = adareg.audit(FRAME.assign(tags=FRAME["tags"].map(plain)), heldout=chances, **QUIET)
    assert run.metrics["target"]["scheme"]["name"] == "plain"
    assert np.mean(run.tokens["suggested"] == plain(np.concatenate(TRUE))) > 0.99


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [{"frozen": True}, {"method": "adaflood+wordreg", "gamma": 0.1, "mu": 0.1}]
)
def test_an_encoder_tags_every_word_of_long_sentences(tmp_path, options):
    pytest.importorskip("tokenizers")
    words = np.random.default_rng(0).choice(["films", "plot", "good", "is", "."], (60, 12))
    true = np.select([words == "films", words == "plot"], ["B-a", "B-b"], "O")
    data = pd.DataFrame({"tokens": words.tolist(), "tags": true.tolist()})
    heldout = 0.05 + 0.75 * (true.reshape(-1, 1) == ["O", "B-a", "I-a", "B-b", "I-b"])
    options = {"method": "plain", "max_length": 8, "epochs": 8, "learning_rate": 0.01} | options
    options |= {"model": tiny_bert(tmp_path / "bert", depth=1), "baseline": False, "audit": False}
    run = adareg.fit(data, heldout=heldout, out=tmp_path / "run", progress=False, **options)
    assert any("60 long sentences in overlapping windows" in note for note in run.metrics["notes"])
    assert adareg.load(tmp_path / "run").predict(data).tolist() == true.tolist()
    assert (
        "frozen" in options
        or run.history[0][-1]["below_level"] > 0 < run.history[0][-1]["divergence"]
    )
