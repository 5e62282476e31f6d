import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import adareg
from adareg import InputError, Review
from adareg.pipeline.exporting import export
from tests.examples import prices
from tests.review.runs import CHANCES, FRAME, TRUE, WRONG

pytestmark = pytest.mark.usefixtures("folder")
RIGHT = np.setdiff1d(FRAME.index, WRONG)


def answer_truly(review, count):
    rows = review.next_rows(count)
    review.answer(dict(zip(rows["row"], TRUE[rows["row"]], strict=True)))
    return rows


def test_suspects_come_first_one_row_in_ten_is_random_and_review_stops_paying():
    review = Review("run", seed=0)
    rows = answer_truly(review, 20)
    assert rows["random"].tolist() == ([False] * 9 + [True]) * 2
    suspects = rows[~rows["random"]]
    assert set(suspects["row"]) <= set(WRONG)
    assert_array_equal(suspects["suggested"], TRUE[suspects["row"]])
    assert_array_equal(rows["note"], FRAME["note"][rows["row"]])
    assert review.progress.pays and review.progress.left_interval is None

    for _ in range(4):
        answer_truly(review, 10)
    progress = review.progress
    assert (progress.answered, progress.found, progress.drawn) == (60, len(WRONG), 6)
    assert progress.recent == (0, 20) and not progress.pays and progress.left_interval[0] == 0


def test_answers_outlive_the_process_and_a_line_that_was_cut_short():
    review = Review("run")
    review.answer({WRONG[0]: TRUE[WRONG[0]].upper(), RIGHT[0]: TRUE[RIGHT[0]]})
    review.skip(WRONG[1])
    review.answer({WRONG[2]: None})
    with Path("run/review.jsonl").open("a") as file:
        file.write('{"by": "python", "answers": [{"ro')
    again = Review("run")
    assert again.progress[:2] == (3, 2)
    assert not {*WRONG[:3], RIGHT[0]} & set(again.next_rows(240)["row"])
    assert again.undo() == [WRONG[2]] and again.next_rows(1)["row"][0] == WRONG[2]
    assert review.progress[:2] == (2, 1)  # The first one sees it too.
    with pytest.raises(InputError, match="answered already"):
        review.answer({WRONG[0]: None})


def test_answers_feed_export_and_the_next_round():
    review, (changed, dropped, kept, skipped) = Review("run"), WRONG[:4]
    review.answer({changed: TRUE[changed], dropped: None, kept: FRAME["animal"][kept]})
    review.skip(skipped)
    export(Path("run"), "data.csv", Path("first.csv"))
    first = pd.read_csv("first.csv").set_index("note")["animal"]
    assert len(first) == len(RIGHT) + 2
    assert first[FRAME["note"][[changed, kept]]].tolist() == [TRUE[changed], FRAME["animal"][kept]]

    options = {"heldout": "run", "ignore": "note", "progress": False}
    with pytest.warns(adareg.DataWarning, match="1 row without a label"):
        second = adareg.audit("data.csv", "animal", corrections="run", out="second", **options)
    assert np.flatnonzero(second.rows["verified"]).tolist() == [changed, kept]
    review = Review(second)
    assert not {changed, dropped, kept} & set(review.next_rows(240)["row"])
    review.answer({skipped: TRUE[skipped]})
    export(Path("second"), "data.csv", Path("second.csv"))
    both = pd.read_csv("second.csv").set_index("note")["animal"]
    assert both[first.index].equals(first) and both[FRAME["note"][skipped]] == TRUE[skipped]
    assert FRAME["note"][dropped] not in both


def test_a_sorted_rows_file_is_fine_and_one_that_contradicts_an_answer_is_not():
    Review("run").answer({WRONG[0]: TRUE[WRONG[0]]})
    rows = pd.read_csv("run/rows.csv")
    rows.sort_values("score").to_csv("run/rows.csv", index=False)
    assert export(Path("run"), "data.csv", Path("out.csv"))[2] == 1
    rows.loc[WRONG[0], "label"] = "wolf"
    rows.to_csv("run/rows.csv", index=False)
    with pytest.raises(InputError, match=f"'wolf' here, but '{TRUE[WRONG[0]]}' in the review"):
        export(Path("run"), "data.csv", Path("out.csv"))


def test_quantities_in_arrays():
    frame, true = prices()
    x, y = frame.to_numpy()[:, :4], frame["price"].to_numpy()
    run = adareg.audit(x, y, heldout=true, out="prices", progress=False)
    review = Review(run, x, y)
    rows = review.next_rows(9)
    assert (rows["row"] % 20 == 0).all() and np.allclose(rows["suggested"], true[rows["row"]])
    review.answer({0: 51_000.5, 1: y[1]})
    assert review.progress[:2] == (2, 1)
    with pytest.raises(InputError, match="'cheap' is no number"):
        review.answer({20: "cheap"})
    again = adareg.audit(x, y, heldout=run.heldout, corrections="prices", progress=False)
    assert again.rows["label"][0] == 51_000.5 and again.rows["verified"].sum() == 2


def test_a_class_keeps_its_own_spelling():
    frame = FRAME.assign(animal=FRAME["animal"].replace({"cat": " cat"}))
    options = {"heldout": CHANCES, "ignore": "note", "progress": False}
    review = Review(adareg.audit(frame, "animal", out="spaced", **options), frame)
    first, second = np.flatnonzero(frame["animal"] == " cat")[:2]
    review.answer({first: " cat", second: "Cat"})
    assert review.progress[:2] == (2, 0)


def test_mistakes_are_named(folder):
    review = Review("run")
    for labels, message in [({240: "cat"}, "no row 240"), ({0: "cow"}, "no class 'cow'")]:
        with pytest.raises(InputError, match=message):
            review.answer({1: None} | labels)
    assert review.progress.answered == 0
    for other in (FRAME[:-1], FRAME.assign(animal=TRUE), FRAME.assign(a=0, b=0, c=0)):
        with pytest.raises(InputError, match="other data"):
            Review("run", other)
    with pytest.raises(InputError, match="`out`"):
        Review(adareg.audit(FRAME, "animal", heldout=CHANCES, ignore="note", progress=False))

    adareg.audit("data.csv", "animal", heldout=CHANCES, ignore="note", out="local", progress=False)
    Path("data.csv").rename("moved.csv")
    with pytest.raises(InputError, match=r"not at hand.*adareg review local DATA"):
        Review("local")
    review.skip(0)
    Path("run/review.jsonl").write_text(Path("run/review.jsonl").read_text() + "oops\n")
    with pytest.raises(InputError, match="line 3: this line is damaged"):
        Review("run", "moved.csv")


@pytest.mark.parametrize("name", ["table", "frozen-resnet"])
def test_a_run_of_the_first_release_can_be_reviewed(name, monkeypatch):
    stored = Path(__file__).parents[1] / "pipeline" / "stored" / "format_1" / name
    monkeypatch.chdir(shutil.copytree(stored, "old"))
    rows = Review("run").next_rows(1)
    assert rows["score"][0] == adareg.load("run").rows["score"].max()
