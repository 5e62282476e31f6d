import numpy as np
import pytest

from adareg.errors import InputError


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["83.75ms", "9ms"], [83.75, 9]),
        (["$83.8k", "$950", "$1.2M"], [83800, 950, 1.2e6]),
        (["48 years", "1 year"], [48, 1]),
        (["1.2 GB", "350 MB"], [1200, 350]),
        (["1.2M views", "300K views", "950 views"], [1.2e6, 3e5, 950]),
        (["1,200.5 sq ft", "950 sq ft"], [1200.5, 950]),
        (["7.5/10", "8/10"], [7.5, 8]),
        (["<0.5", *map(str, range(1, 30)), "30+"], [0.5, *range(1, 31)]),
        (["5 kg", "500 g", "2 KG"], [5000, 500, 2000]),
        (["12,5 k€", "900 €"], [12500, 900]),
        (["$2.5 million", "$1.1 billion", "$900,000.5"], [2.5e6, 1.1e9, 900000.5]),
        (["1st", "22nd", "103rd", "4th"], [1, 22, 103, 4]),
        (["300 K", "280 K"], [300, 280]),
        (["1.75m", "1.8"], [1.75, 1.8]),
    ],
)
def test_units(column, cells, expected):
    table = column(cells, header=True)
    assert table.kind("x") == "number"
    np.testing.assert_allclose(table.values("x"), expected, rtol=1e-14)


@pytest.mark.parametrize(
    ("amount", "zero"),
    [
        (" $1,200.50 ", " $-   "),
        (" 1,200.50 ", " -   "),
        (" 1.200,50 € ", " -   € "),
        (" £ 1,200.50 ", " £ -   "),
        (" R$ 1.200,50 ", " R$ - "),
        (" CHF 1'200.50 ", " CHF -   "),
    ],
)
def test_the_zero_of_accounts(column, amount, zero):
    assert column([amount, zero] * 9).values("x").tolist() == [1200.5, 0] * 9


@pytest.mark.parametrize(
    "cells",
    [
        ["<=50K", ">50K"],
        ["< 1 year", "1 year", "2 years", "10+ years"],
        ["1B", "2B", "3B"] * 9,
        ["(1, 2]", "(2, 5]"] * 9,
        ["12A", "12B", "14C"],
        ["3G", "4G", "5G"] * 9 + ["LTE"],
    ],
)
def test_few_labels_with_digits_stay_labels(column, cells):
    table = column(cells, header=True)
    assert (table.kind("x"), table.values("x").tolist()) == ("category", cells)


def test_classes_keep_their_abbreviations(column):
    assert column(["5k", "10k"]).values("x", "category").tolist() == ["5k", "10k"]


@pytest.mark.parametrize(
    ("cells", "stray"),
    [([*range(30), "1O"], "1O"), ([f"{i}.5" if i % 4 else f"E{i}" for i in range(40)], "E0")],
)
def test_a_stray_cell_is_neither_a_unit_nor_a_sign_of_ids(column, cells, stray):
    with pytest.raises(InputError, match=f"'{stray}' is not a number"):
        column(cells, header=True).values("x")


def test_the_fingerprint_as_words_is_that_of_categories(column):
    cells = ["1 star", "2 stars"]
    labels = column(cells, kinds={"x": "category"}).fingerprint("x")
    assert column(cells).fingerprint("x", as_words=True) == labels != column(cells).fingerprint("x")
