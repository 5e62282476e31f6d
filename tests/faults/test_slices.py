import numpy as np
import pytest
from numpy.testing import assert_array_equal

from adareg.faults import conditions, find_slices
from adareg.faults.views.tables import Column
from tests.faults.examples import sentences

COUNT = 2000
RNG = np.random.default_rng(0)
AGE = np.where(RNG.random(COUNT) < 0.1, np.nan, RNG.integers(1, 11, COUNT) * 10.0)
SHOP = RNG.choice(np.array(["north", "south", "east", "west", None]), COUNT)
DAY = 1_700_006_400 + 86_400.0 * RNG.integers(5, size=COUNT)  # From 15 November 2023.
IS_QUESTION = RNG.random(COUNT) < 0.08
TEXTS = np.array(sentences(COUNT), object)
TEXTS[IS_QUESTION] = [f"{text[:17]} why {text[18:]}" for text in TEXTS[IS_QUESTION]]
TEXTS[~IS_QUESTION] += RNG.choice(["", " and", " or so"], (~IS_QUESTION).sum())
COLUMNS = (
    *(Column("age", "number", AGE), Column("shop", "category", SHOP)),
    *(Column("day", "date", DAY), Column("note", "text", TEXTS)),
)


@pytest.fixture(scope="module")
def known():
    of_columns = [each for column in COLUMNS for each in conditions.on_column(column)]
    return [*of_columns, conditions.on_position(COUNT)]


def wrong_at(rates, seed=1):
    return (np.random.default_rng(seed).random(COUNT) < rates).astype(float)


@pytest.mark.parametrize(
    ("description", "inside"),
    [
        ("shop is 'east'", SHOP == "east"),
        ("shop is empty", np.equal(SHOP, None)),
        ("age is empty", np.isnan(AGE)),
        ("age is up to 20", AGE <= 20),
        ("age is from 50 to 60", (AGE >= 50) & (AGE <= 60)),
        ("day is 2023-11-19", DAY.max() == DAY),
        ("note contains 'why'", IS_QUESTION),
        ("the row is from 600 to 799", np.arange(COUNT) // 200 == 3),
        ("shop is 'west' and age is 70 or more", (SHOP == "west") & (AGE >= 70)),
    ],
)
def test_a_slice_is_told_in_the_users_words(known, description, inside):
    (found,) = find_slices(known, wrong_at(np.where(inside, 0.6, 0.04)), np.ones(COUNT))
    assert set(found.description.split(" and ")) == set(description.split(" and "))
    assert_array_equal(found.rows, np.flatnonzero(inside))


def test_a_second_slice_is_sought_among_the_rest(known):
    rates = np.where(SHOP == "east", 0.6, np.where(IS_QUESTION, 0.5, 0.03))
    first, second = find_slices(known, wrong_at(rates), np.ones(COUNT))
    assert (first.description, second.description) == ("shop is 'east'", "note contains 'why'")
    assert_array_equal(second.rows, np.flatnonzero(IS_QUESTION & (SHOP != "east")))


def test_errors_that_fall_at_random_make_no_slice(known):
    draws = (wrong_at(rate, seed) for rate in (0.02, 0.1, 0.3) for seed in range(1, 11))
    assert not any(find_slices(known, scores, np.ones(COUNT)) for scores in draws)


def test_copies_of_one_wrong_row_make_no_slice(known):
    are_copies = np.arange(COUNT) < 100
    scores = np.maximum(wrong_at(0.05), are_copies)
    assert find_slices(known, scores, np.ones(COUNT))
    assert not find_slices(known, scores, np.where(are_copies, 1 / 100, 1))


def test_examples_without_words_are_told_by_one_of_their_kind():
    kinds = np.arange(400) % 4
    points = 10 * np.eye(4)[kinds] + np.random.default_rng(0).normal(size=(400, 4))
    found = find_slices([conditions.on_looks(points)], 0.9 * (kinds == 2), np.ones(400))
    assert all(kinds[int(each.description.split()[-1])] == 2 for each in found)
    assert np.isin(np.flatnonzero(kinds == 2), np.concatenate([each.rows for each in found])).all()
