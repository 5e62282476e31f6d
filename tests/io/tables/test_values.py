from datetime import UTC, datetime

import numpy as np
import pytest

from adareg.errors import InputError

NAN = np.nan


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "-", "n/a", "2.5", "", "#DIV/0!", "inf"], [1, NAN, NAN, 2.5, NAN, NAN, NAN]),
        (["1,234.5", "12", "1,000,000"], [1234.5, 12, 1e6]),
        (["1.234,5", "1.000", ",5"], [1234.5, 1000, 0.5]),
        (["1\u202f234,5", "0,125"], [1234.5, 0.125]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["$1,200.50", "-$3", "($4)", "$-5", "6"], [1200.5, -3, -4, -5, 6]),
        (["R$ 1.200,50", "R$ 3"], [1200.5, 3]),
        (["12%", "0.5 %", "0"], [12, 0.5, 0]),
        (["70 kg", "81.5kg"], [70, 81.5]),
        (['="243.5"', '="-7"', "'0.25", "'12"], [243.5, -7, 0.25, 12]),
        (
            ["5'11\"", "6' 0''", "5 ft 2.5 in", "5\u20324\u2033", "5'3", "6 feet 0 inches"],
            [71, 72, 62.5, 64, 63, 72],
        ),
        (["\u22123", "4-", "１２", "+1e-3", ".5", "5."], [-3, -4, 12, 0.001, 0.5, 5]),
        (["1.234", "5.000"], [1.234, 5]),
        (["0.30000000000000004", "1e300"], [0.1 + 0.2, 1e300]),
    ],
)
def test_numbers(column, cells, expected):
    table = column(cells)
    np.testing.assert_array_equal(table.values("x"), expected)
    assert table.columns["x"].kind == "number"
    assert table.columns["x"].missing == np.isnan(expected).sum()


@pytest.mark.parametrize(("mark", "separator"), [(",", "\t"), (".", ";")])
def test_an_ambiguous_number_raises_only_when_asked_for(column, mark, separator):
    cells = ["7", f"1{mark}234"]
    table = column(cells, separator)
    assert "unclear" in table.columns["x"].detail
    assert table.values("y").tolist() == ["a", "a"]
    with pytest.raises(InputError, match=r"line 3, column 'x'.*--decimal"):
        table.values("x")
    assert column(cells, separator, decimal=mark).values("x")[1] == 1.234
    assert column(cells, separator, decimal=".,".replace(mark, "")).values("x")[1] == 1234


def test_other_columns_settle_an_ambiguous_one(read):
    table = read("a;b;c;d\n1.234;0,5;01/02/2024;31/01/2024\n")
    assert table.values("a")[0] == 1234
    assert table.values("c")[0] - table.values("d")[0] == 86400


def test_thousands_between_commas_are_assumed_aloud(column):
    table = column(["1,234", "5"], ",")
    assert table.values("x")[0] == 1234
    assert "--decimal comma" in table.notes[0]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["1", "2", "3", "about 4"], "line 5.*'about 4' is not a number.*--missing"),
        (["1.5", "2.5", "3,5"], "line 4.*decimal mark"),
        (["$1", "€2"], "line 3.*one unit"),
        (["10%", "0.5"], "line 3.*one unit"),
        (["01/02/2024", "03/04/2024"], "line 2.*--date-order"),
        (["31/01/2024", "30/01/2024", "01/31/2024"], "line 4.*order of day and month"),
        (["2024-01-01", "2024-01-02", "2024-01-03", "2023-02-29"], "line 5.*not a date"),
    ],
)
def test_cells_that_do_not_fit_their_column(column, cells, cause):
    with pytest.raises(InputError, match=cause):
        column(cells, encoding="utf-8").values("x")


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        *[
            (cell, (2024, 1, 31))
            for cell in (
                *("2024-01-31", "2024/1/31", "31/01/2024", "1/31/24", "31.01.2024", "31-Jan-24"),
                *("31 January 2024", "Wed, Jan 31st, 2024", "2024年1月31日"),
            )
        ],
        ("2024-01-31T13:05:09.25Z", (2024, 1, 31, 13, 5, 9, 250000)),
        ("2024-01-31 13:05:00-03:30", (2024, 1, 31, 16, 35)),
        ("1/31/2024 12:05 AM", (2024, 1, 31, 0, 5)),
        ("1/31/2024 1:05:00 PM", (2024, 1, 31, 13, 5)),
        ("01.02.1950", (1950, 2, 1)),
        ("2024-02", (2024, 2, 1)),
        ("March 2024", (2024, 3, 1)),
    ],
)
def test_dates(column, cell, moment):
    table = column([cell, "n/a"], header=True)
    assert table.columns["x"].kind == "date"
    expected = datetime(*moment, tzinfo=UTC).timestamp()
    np.testing.assert_array_equal(table.values("x"), [expected, NAN])


@pytest.mark.parametrize(
    ("cell", "options"),
    [
        ("01/02/03", {"date_order": "ymd"}),
        ("02/03/01", {"date_order": "mdy"}),
        ("03/02/01", {"date_order": "dmy"}),
        ("20010203", {"kinds": {"x": "date"}}),
    ],
)
def test_stated_date_forms(column, cell, options):
    assert column([cell], **options).values("x")[0] == datetime(2001, 2, 3, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["None", "Mild", "NA", ""], ["None", "Mild", "NA", None]),
        (["-", "+", " + "], ["-", "+", "+"]),
        (["1.0", "-1", "1", "n/a", "2.50"], ["1", "-1", "1", None, "2.5"]),
        (["TRUE", "True", "TRUE", "FALSE"], ["TRUE", "TRUE", "TRUE", "FALSE"]),
        (["007", "7", "010"], ["007", "7", "010"]),
        (["10%", "20%"], ["10%", "20%"]),
        (["1", "2", "3", "many"], ["1", "2", "3", "many"]),
        (["12345678901234567891", "12345678901234567892"],) * 2,
    ],
)
def test_labels(column, cells, labels):
    assert column(cells).values("x", "category").tolist() == labels


def test_a_dash_among_numeric_codes_is_no_class(read):
    table = read("class_id\n1\n2\n1\n2\n-\n")
    assert table.kind("class_id") == "category"
    assert table.values("class_id").tolist() == ["1", "2", "1", "2", None]


def test_extra_missing_markers(column):
    table = column(["1", "-999.0", "refused"], missing=("-999", "refused"))
    np.testing.assert_array_equal(table.values("x"), [1, NAN, NAN])
    assert column(["cat", "NA"], missing=("NA",)).values("x").tolist() == ["cat", None]


@pytest.mark.parametrize(
    ("cells", "note"),
    [
        (["cat", "NA"], "--missing 'NA'"),
        (["cat", "cat.", "dog"], "typed in two ways"),
        ([*range(20), *["refused"] * 9], "mixed with 'refused'"),
    ],
)
def test_doubtful_labels_are_reported(column, cells, note):
    assert note in " ".join(column(cells).notes)


def test_cells_stay_as_written(column):
    cells = ["$1,200.50", " 7 ", "n/a"]
    assert column(cells).cells["x"].tolist() == cells


def test_an_unknown_column_gets_a_suggestion(read):
    with pytest.raises(InputError, match=r"no column 'lable'. Did you mean 'Label'.*'x'"):
        read("x,Label\n1,2\n").require("lable")


def test_repeated_rows_share_a_key(read):
    table = read("a,b,c\n1,x,1\n1.0,x,2\n,x,3\n1,,4\nn/a,x,5\n")
    assert table.row_keys(["a", "b"]).tolist() == [0, 0, 1, 2, 1]


def test_the_fingerprint_sees_values_and_order(read):
    bodies = ["1,x\n2,y", "2,y\n1,x", "1,x\n2,z", "1,x\n3,y", "1,x\n2,"]
    assert len({read(f"a,b\n{body}").fingerprint("ab") for body in bodies}) == len(bodies)
