"""Drives the page in Chromium by keyboard."""

import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from threading import Thread

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from werkzeug.serving import make_server

import adareg
from adareg.pipeline.labelling.answers import AnswerLog
from adareg.review.server import app_for
from tests import lists
from tests.examples import prices
from tests.review.runs import CHANCES, FRAME, SCRIPT, TRUE

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.slow


class Page:
    def __init__(self, browser, address):
        self.tab, self.problems = browser.new_page(viewport={"width": 390, "height": 800}), []
        self.tab.on("pageerror", self.problems.append)
        self.tab.on("request", lambda r: r.url.startswith(address) or self.problems.append(r.url))
        self.tab.goto(address)
        self.press()

    def press(self, *keys):
        for key in keys:
            self.tab.keyboard.press(key)
            self.press()
        self.tab.wait_for_selector("body[aria-busy=false]")

    def text(self, part):
        return self.tab.inner_text(part)

    @property
    def row(self):
        return int(self.tab.get_attribute("#single", "data-row"))


def answers_in(folder):
    log = AnswerLog(Path(folder), adareg.load(folder)._plan["source"])
    return {row: (each.action, each.label) for row, each in log.answers.items()}


@pytest.fixture
def opened(browser, folder):
    """Starts `adareg review` and opens its page. `restart` kills it, and starts it on that port."""
    processes, pages = [], []

    def start(run, port):
        command = [sys.executable, "-m", "adareg", "review", run, "--port", str(port)]
        processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return re.search(r"http://127\.0\.0\.1:(\d+)/", processes[-1].stdout.readline())

    def open_(run):
        address = start(run, 0)
        page = Page(browser, address[0])

        def restart():
            processes[-1].kill()
            processes[-1].wait()
            page.press("k")
            assert "not saved" in page.text("#message")
            start(run, address[1])
            page.tab.reload()
            page.press()

        pages.append(page)
        return page, restart

    yield open_
    for process in processes:
        process.kill()
        process.communicate()
    for page in pages:
        assert not page.problems and page.tab.title() == "adareg review"
        assert page.tab.evaluate("document.documentElement.scrollWidth") <= 390  # It fits a phone.
        page.tab.close()


def test_a_table(opened):
    page, restart = opened("voted")
    assert FRAME["note"][page.row] in page.text("#cells") and SCRIPT in page.text("#neighbours")
    assert "rule_of_thumb" in page.text("#votes")
    rows = []
    for key in "akds1":
        rows.append(page.row)
        page.press(key)
    expected = [("change", TRUE[rows[0]]), ("keep", FRAME["animal"][rows[1]]), ("drop", None)]
    expected = dict(zip(rows, [*expected, ("skip", None), ("change", TRUE[rows[4]])], strict=True))
    restart()
    assert answers_in("voted") == expected and "3\nin 4 answers" in page.text("#found")
    page.press("u")
    assert page.row == rows[4] and expected.pop(rows[4]) and answers_in("voted") == expected

    page.press("l")
    page.tab.select_option("[name=confusion]", label="cat → dog")
    page.press()
    listed = page.tab.locator("#rows li").count()
    page.press("x", "a")
    added = {row: each for row, each in answers_in("voted").items() if row not in expected}
    assert len(added) == listed > 1 and set(added.values()) == {("change", "dog")}
    page.press("u")
    assert answers_in("voted") == expected


def test_texts_of_many_classes(opened):
    true, names = np.arange(240) % 30, np.array([f"topic {SCRIPT} {k:02}" for k in range(30)])
    texts = [f"On subject{k}, {'and so on, ' * 60}\nto the end of {r}" for r, k in enumerate(true)]
    given = np.where(np.arange(240) % 23 == 0, (true + 1) % 30, true)
    pd.DataFrame({"text": texts, "label": names[given]}).to_csv("texts.csv", index=False)
    adareg.audit("texts.csv", heldout=8.0 * np.eye(30)[true] - 1, out="texts", progress=False)
    page, restart = opened("texts")
    row = page.row
    assert (
        texts[row] in page.tab.text_content("#cells") and page.text("#label") == names[given[row]]
    )
    assert f"subject{true[row]}," in page.text("#neighbours li")
    page.press("c", "k", "Backspace", "1", "7")  # Keys that are typed into the box answer nothing.
    assert page.text("#matches") == names[17]
    page.press("Enter")
    restart()
    assert answers_in("texts") == {row: ("change", names[17])} and page.row != row


def test_images(opened):
    rng, true = np.random.default_rng(0), np.arange(60) % 2
    given = np.where(np.arange(60) < 4, 1 - true, true)
    for row in range(60):
        Path("photos", "ab"[given[row]]).mkdir(parents=True, exist_ok=True)
        pixels = rng.integers(0, 50, (90, 120, 3), np.uint8) + np.uint8(200 * true[row])
        Image.fromarray(pixels).save(f"photos/{'ab'[given[row]]}/{true[row]}-{row:02}.png")
    order = np.array([int(path.name[0]) for path in sorted(Path("photos").glob("*/*"))])
    heldout = 0.98 * np.eye(2)[order] + 0.01
    adareg.audit("photos", heldout=heldout, image_size=16, out="images", progress=False)
    page, restart = opened("images")
    row = page.row
    expect(page.tab.locator("#image")).to_have_js_property("naturalWidth", 120)  # The file's own.
    expect(page.tab.locator("#neighbours img").first).to_have_js_property("naturalWidth", 120)
    page.press("a")
    restart()
    assert answers_in("images") == {row: ("change", "ab"[order[row]])}


@contextmanager
def served(browser, review):
    server = make_server("127.0.0.1", 0, app_for(review._session), threaded=True)
    Thread(target=server.serve_forever, daemon=True).start()
    yield Page(browser, f"http://127.0.0.1:{server.port}/")
    server.shutdown()


def test_a_quantity_has_a_number_field(browser, folder):
    frame, true = prices()
    run = adareg.audit(frame, "price", heldout=true, out="prices", progress=False)
    with served(browser, adareg.Review(run, frame)) as page:
        row = page.row
        page.press("c", "Enter")
        assert "no number" in page.text("#message")
        page.press(*"12.5", "Enter")
    assert answers_in("prices") == {row: ("change", 12.5)}


def test_a_digit_key_means_the_class_of_that_name(browser, folder):
    frame, numbers = (
        FRAME.assign(animal=FRAME["animal"].map({"cat": 2, "dog": 5, "fox": 7})),
        np.array([2, 5, 7]),
    )
    options = {"heldout": CHANCES, "ignore": "note", "progress": False}
    run = adareg.audit(frame, "animal", out="digits", **options)
    with served(browser, adareg.Review(run, frame)) as page:
        row, other = page.row, str(numbers[numbers != frame["animal"][page.row]][-1])
        page.press("1", other)
    assert answers_in("digits") == {row: ("change", other)}


def test_a_set_of_labels_has_a_box_for_each(browser, folder):
    x, true, given = lists.topics()
    heldout = pd.DataFrame(0.02 + 0.8 * true, columns=lists.TOPICS)
    run = adareg.audit(x, lists.as_lists(given), heldout=heldout, out="sets", progress=False)
    with served(browser, adareg.Review(run, x, lists.as_lists(given))) as page:
        first = page.row
        page.press("a")
        second, boxes = page.row, page.tab.locator("#each input")
        toggled = boxes.first.get_attribute("value")
        page.press("1", "c", "w", "a", "r", "Enter", "Enter")
    changed = set(lists.as_lists(given)[second]) ^ {toggled} | {"war"}
    expected = {first: lists.as_lists(true)[first], second: changed}
    assert answers_in("sets") == {r: ("change", "|".join(sorted(v))) for r, v in expected.items()}


def test_each_token_has_a_menu_of_tags(browser, folder):
    frame, true = lists.tagged()
    run = adareg.audit(frame, heldout=lists.chances_of(true), out="tags", progress=False)
    with served(browser, adareg.Review(run, frame)) as page:
        first = page.row
        page.press("a")
        second, tags = page.row, list(frame["tags"][page.row])
        assert (
            page.tab.locator("#each label > bdi:first-child").all_inner_texts()
            == frame["tokens"][second]
        )
        page.press("c")
        doubted = page.tab.evaluate(
            "[...document.querySelectorAll('#each select')].indexOf(document.activeElement)"
        )
        assert tags[doubted] != true[second][doubted]
        page.tab.locator("#each select").first.select_option("B-PER")
        page.press("Enter")
        assert (
            not page.problems and page.tab.evaluate("document.documentElement.scrollWidth") <= 390
        )
    expected = {first: true[first], second: ["B-PER", *tags[1:]]}
    assert answers_in("tags") == {row: ("change", " ".join(own)) for row, own in expected.items()}
