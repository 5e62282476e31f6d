"""Opens the report in a real browser."""

import csv

import numpy as np
import pytest
from sklearn.datasets import load_digits

import adareg
from experiments.datasets import flip_labels
from tests.examples import ANIMALS, QUICK, animals, ballots, prices
from tests.faults.examples import faulty_animals

SCRIPT = "<script>document.title='ran'</script><img src=x onerror=alert(1)>"


@pytest.fixture
def open_report(browser):
    page, requests, problems = (
        browser.new_page(viewport={"width": 390, "height": 800}, offline=True),
        [],
        [],
    )
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: problems.append(message.text))

    def open_(folder):
        page.goto((folder / "report.html").as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [page.url]
        assert not problems
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390  # It fits a phone.
        return page

    yield open_
    page.close()


def test_a_fit_report_starts_with_the_answer_and_has_every_part(animal_run, open_report):
    run, _ = animal_run
    page = open_report(run.folder)
    assert f"Check the {run.rows['flagged'].sum()} flagged rows" in page.inner_text("h1")
    assert "plain training" in page.inner_text("#answer") and "95% interval" in page.inner_text(
        "#answer"
    )
    top = run.rows.loc[run.rows["score"].idxmax()]
    first = page.locator("#suspects tbody tr").first.locator("td").all_inner_texts()
    assert first[:3] == [str(top["row"]), top["label"], top["suggested"]]
    assert page.locator("#classes tbody tr").count() == 3
    assert sum(map(int, page.locator(".matrix td").all_inner_texts())) == 240
    assert page.locator("#search tbody tr").count() == len(run.metrics["search"])
    for chart in ("difficulty", "Reliability", "raw and flooded", "validation loss"):
        assert page.get_by_alt_text(chart).count() == 1


def test_the_users_text_stays_text_in_the_page_and_the_csv(tmp_path, open_report):
    frame, true = animals()
    labels = frame["animal"].replace({"cat": SCRIPT, "dog": "=1+1"})
    frame = frame.assign(**{"animal": labels, SCRIPT: SCRIPT, "@note": "=1+1"})
    heldout = 0.05 + 0.85 * (true[:, None] == ["cat", "dog", "fox"])
    adareg.audit(frame, "animal", out=tmp_path, heldout=heldout)
    page = open_report(tmp_path)
    assert page.locator("script, img[src=x]").count() == 0 and page.title() != "ran"
    for part in ("#suspects thead", "#suspects tbody", "#classes", "#confusions"):
        assert SCRIPT in page.inner_text(part)
    assert "<script>" in page.inner_text("#notes")
    with (tmp_path / "rows.csv").open(newline="") as file:
        cells = {cell for line in csv.reader(file) for cell in line}
    assert {"'=1+1", "'@note"} <= cells and not any(cell.startswith(("=", "@")) for cell in cells)
    assert (adareg.load(tmp_path).rows["label"] == labels).all()


def test_each_fault_has_a_section_that_shows_its_rows_as_text(tmp_path, open_report):
    frame, test, heldout = faulty_animals()
    frame, test = (each.rename(columns={"zoo": SCRIPT}) for each in (frame, test))
    adareg.audit(frame, "animal", test=test, out=tmp_path, heldout=heldout)
    page = open_report(tmp_path)
    expected = {"duplicates": [6, 7, 0, 3], "leaks": [0, 20, 1, 21], "outliers": [12]}
    for section, rows in expected.items():
        assert [*map(int, page.locator(f"#{section} td:nth-child(2)").all_inner_texts())] == rows
    assert all(f"{SCRIPT} is 'Basel'" in page.inner_text(part) for part in ("#faults", "#slices"))
    assert page.locator("script, img[src=x]").count() == 0


@pytest.mark.parametrize("shape", [(8, 8), (64,), (1, 8, 8)])
def test_suspect_images_are_shown_as_pictures(tmp_path, open_report, shape):
    digits = load_digits()
    labels = flip_labels(digits.target, 0.01, 10, seed=0)
    heldout = 0.001 + 0.99 * np.eye(10)[digits.target]
    adareg.audit(digits.data.reshape(-1, *shape), labels, out=tmp_path, heldout=heldout)
    pictures = open_report(tmp_path).locator("#suspects img")
    shown = {int(each.get_attribute("alt").split()[1]) for each in pictures.all()}
    assert shown == set(np.flatnonzero(labels != digits.target))
    assert pictures.first.evaluate("image => image.naturalWidth") == 8


@pytest.mark.parametrize("audit", [True, False])
def test_a_regression_report_shows_its_warnings(tmp_path, open_report, audit):
    frame, _ = prices()
    frame.loc[:4, "price"] = None
    adareg.fit(frame, "price", out=tmp_path, **QUICK, method="plain", audit=audit)
    page = open_report(tmp_path)
    assert "5 rows without a label" in page.inner_text("#warnings")
    assert "RMSE" in page.inner_text("#model")
    assert page.get_by_alt_text("given values against predictions").count() == audit


def test_a_clean_table_has_no_suspects_but_rows_to_label_next(tmp_path, open_report):
    frame, true = animals(noise=0)
    heldout = np.random.default_rng(0).normal(8 * (true[:, None] == ANIMALS))
    frame.loc[:1, "animal"], heldout[1] = None, [1, 1.1, 1]
    adareg.audit(frame, "animal", out=tmp_path, heldout=heldout)
    page = open_report(tmp_path)
    assert "at least" in page.inner_text("#share") and "No single row" in page.inner_text(
        "#suspects"
    )
    assert page.locator("#suspects tbody tr").count() == 0
    assert page.locator("#next tbody td").all_inner_texts()[:3] == ["1", "", "dog"]
    assert page.locator("#next tbody tr").count() == 1


def test_annotators_are_listed_as_text_and_no_suspect_goes_to_its_own_label(tmp_path, open_report):
    frame, true = animals()
    votes = ballots(true).rename(columns={"guesser": SCRIPT})
    heldout = np.random.default_rng(0).normal(3 * (true[:, None] == ANIMALS))
    adareg.audit(frame[list("abcd")], votes=votes, out=tmp_path, heldout=heldout)
    page = open_report(tmp_path)
    assert page.locator("#annotators tbody td").first.inner_text() == SCRIPT
    assert "fox → dog" in page.inner_text("#annotators")
    lines = [
        each.locator("td").all_inner_texts() for each in page.locator("#suspects tbody tr").all()
    ]
    assert lines and all(label != guess for _, label, guess, *_ in lines)


def test_texts_are_whole_and_the_other_flagged_rows_have_a_place(tmp_path, open_report):
    frame, true = animals(400, noise=0.25)
    frame["story"] = [f"{'once upon a time ' * 40}the end of {row}" for row in range(400)]
    chances = 0.98 * (true[:, None] == ANIMALS) + 0.01
    options = {"heldout": chances, "ignore": "story", "progress": False}
    run = adareg.audit(frame, "animal", out=tmp_path / "run", **options)
    text = open_report(run.folder).inner_text("#suspects")
    assert frame["story"][run.rows["score"].idxmax()] in text
    assert f"the other {run.rows['flagged'].sum() - 60} flagged rows" in text
    assert "adareg review RUN" in text
