import numpy as np
import pandas as pd
import pytest

from adareg.config import ColumnOptions
from adareg.io import Source, table_from_frame
from adareg.tasks import TASKS
from adareg.tasks.classes import ClassLabels
from adareg.tasks.detection import task_of
from adareg.tasks.imbalance import class_weights

RNG = np.random.default_rng(0)
MIXED = ["Yes", "Yes", "yes", "YES ", "No"]


def table(cells, name="y"):
    return table_from_frame(pd.DataFrame({name: cells}))


def labels(cells, **options):
    return ClassLabels.read(Source(table(cells)), "y", ColumnOptions(**options))


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (MIXED, ["No", "Yes"]),
        (["not spam", "not  spam", "Not Spam", "not spam", "spam"], ["not spam", "spam"]),
        (["Straße", "STRASSE", "Straße", "Weg"], ["Straße", "Weg"]),
        (["cat ", "cat", " cat", "cat ", "dog"], ["cat", "dog"]),
        (["ＯＫ", "OK", "OK", "NG"], ["NG", "OK"]),
        (["y", "Y", "Y", "n", "N", "N"], ["N", "Y"]),
    ],
)
def test_spellings_of_a_label_are_one_class(cells, classes):
    found = labels(cells)
    assert found.classes.labels == classes
    assert "--keep-spellings" in found.warnings[0]
    assert labels(cells, keep_spellings=True).classes.labels == sorted(set(cells))


def test_the_letters_of_an_alphabet_keep_their_case():
    assert labels([*"abcdeABCDE"]).classes.labels == [*"ABCDEabcde"]


def test_other_files_and_settings_find_the_class():
    found = labels(MIXED)
    assert found.read_like(table(["YES", "no", "Eh"]), "y").values.tolist() == ["Yes", "No", "Eh"]
    weights = class_weights("yes=3", found.classes, np.array([1, 1]))
    assert weights.tolist() == [0.5, 1.5]


@pytest.mark.parametrize(
    ("classes", "expected"),
    [(["No", "Yes"], ["Yes"] * 4 + ["No"]), (sorted(set(MIXED)), MIXED)],
    ids=["joined", "apart"],
)
def test_a_stored_run_reads_its_data_with_its_own_classes(classes, expected):
    target = {"column": "y", "unlabelled": [], "classes": {"labels": classes, "label_type": "text"}}
    assert TASKS["classification"].stored_labels(table(MIXED), target).values.tolist() == expected


CODES = 101 + 7 * np.arange(30)
SKEWED = RNG.choice(CODES, 900, p=(weights := 1 / np.arange(1, 31)) / weights.sum())


@pytest.mark.parametrize(
    "make",
    [
        lambda read: table(np.repeat(CODES, 10).astype(str)),
        lambda read: table(SKEWED.astype(str)),
        lambda read: table(np.repeat(np.arange(101, 131), 10).astype(str)),
        lambda read: read(pd.DataFrame({"y": SKEWED.astype(str)}).to_parquet()),
        lambda read: read("".join(f'{{"y": "{code}"}}\n' for code in SKEWED)),
        lambda read: table(SKEWED, "product_category"),
    ],
)
def test_codes_are_classes(read, make):
    codes = make(read)
    assert task_of(codes, codes.names[0]) == "classification"


@pytest.mark.parametrize(
    "cells",
    [
        RNG.poisson(30, 900).astype(str),
        RNG.lognormal(3, 1, 900).astype(int).astype(str),
        (RNG.lognormal(3, 0.5, 900).astype(int) * 50).astype(str),
        [f"03:{minute:02}:10" for minute in range(60)],
        SKEWED,
    ],
    ids=range(5),
)
def test_quantities_are_not(cells):
    assert task_of(table(cells), "y") == "regression"
