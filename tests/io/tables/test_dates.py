import datetime as dt
import io

import numpy as np
import pandas as pd
import pytest

from adareg.errors import InputError

MOMENT = "2022-01-13 01:02:03"


def seconds(*moments):
    return [pd.Timestamp(moment, tz="UTC").timestamp() for moment in moments]


def saved(cells, suffix):
    frame, output = pd.DataFrame({"x": cells, "y": "a"}), io.BytesIO()
    if suffix == "parquet":
        return frame.to_parquet()
    import openpyxl

    book = openpyxl.Workbook()
    for row in [("x", "y"), *((cell, "a") for cell in cells)]:
        book.active.append(row)
    book.save(output)
    return output.getvalue()


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("2022-01-13 01:02:03 EST", "2022-01-13 06:02:03"),
        ("2022/01/13 01:02:03 AM GMT+1", "2022-01-13 00:02:03"),
        ("Thu Jan 13 01:02:03 2022", MOMENT),
        ("13/Jan/2022:01:02:03 +0100", "2022-01-13 00:02:03"),
        ("Thu Jan 13 01:02:03 +0000 2022", MOMENT),
        ("January 13, 2022 at 3 p.m.", "2022-01-13 15:00"),
        ("13. März 2022, 01:02", "2022-03-13 01:02"),
        ("20220113T010203Z", MOMENT),
        (
            "Thu Jan 13 2022 01:02:03 GMT+0100 (Central European Standard Time)",
            "2022-01-13 0:02:03",
        ),
        ("2022-01-13_01-02-03", MOMENT),
        ("20220113 01:02:03", MOMENT),
        ("1:02 AM - 13 Jan 2022", "2022-01-13 01:02"),
        ("2022年1月13日 1時02分", "2022-01-13 01:02"),
        ("13 Jan 2022 01.02", "2022-01-13 01:02"),
        ("13 01 2022", "2022-01-13"),
        ("2022:01:13 01:02:03", MOMENT),
        ("13JAN2022:01:02:03", MOMENT),
        ("13 de enero de 2022", "2022-01-13"),
        ("2022-07-13 01:02:03 CEST", "2022-07-12 23:02:03"),
        ("2022-01-13 01:02:03 +0530 IST", "2022-01-12 19:32:03"),
    ],
)
def test_spellings(column, cell, moment):
    table = column([cell], header=True)
    assert (table.kind("x"), table.values("x").tolist()) == ("date", seconds(moment))


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("Jan-22", "2022-01-01"),
        ("01/2022", "2022-01-01"),
        ("01:02:03", "1970-01-01 01:02:03"),
        ("1:02 PM", "1970-01-01 13:02"),
        ("10h19", "1970-01-01 10:19"),
        ("10:19:07+01:00", "1970-01-01 09:19:07"),
        ("2022M03", "2022-03-01"),
        ("2022Q3", "2022-07-01"),
        ("2022-W05", "2022-01-31"),
        ("2022 Mar", "2022-03-01"),
        ("13-Mar", "2000-03-13"),
    ],
)
def test_parts_of_dates(column, cell, moment):
    table = column([cell], header=True)
    assert (table.kind("x"), table.values("x").tolist()) == ("date", seconds(moment))


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_typed_times_and_durations(read, suffix):
    table = read(saved([dt.time(1, minute, 3) for minute in range(30)], suffix))
    assert (table.kind("x"), table.values("x")[2]) == ("date", 3723)
    table = read(saved([dt.timedelta(hours=hours, seconds=1) for hours in range(30)], suffix))
    assert table.kind("x") == "number"
    assert table.values("x").tolist() == [3600 * hours + 1 for hours in range(30)]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0 days 01:02:03", "2 days 00:00:00.5"], [3723, 172800.5]),
        (["37:30:00", "1:02:03"], [135000, 3723]),
        (["1h 30m", "45m", "2h"], [5400, 2700, 7200]),
        (["PT1H2M3S", "PT45S"], [3723, 45]),
        (["59:30", "1:02:03", "3:45.5"], [3570, 3723, 225.5]),
    ],
)
def test_durations(column, cells, expected):
    table = column(cells, header=True)
    assert (table.kind("x"), table.values("x").tolist()) == ("number", expected)


@pytest.mark.parametrize(
    "cells",
    [
        ["24-01-31", "24-02-15", "24-03-01"],
        ["24/01/31", "24/02/15", "24/03/01"],
        ["24.01.31", "24.02.15", "24.03.01"],
        ["24-01-31 08:00", "24-02-15 09:30", "24-03-01 10:00"],
        ["12-01-31", "12-02-15", "12-03-01"],
        ["23-12-30", "24-01-15", "n/a", "24-03-01"],
    ],
)
def test_a_year_that_may_come_first_is_asked_for(column, cells):
    with pytest.raises(InputError, match=r"line 2.*--date-order.*ymd"):
        column(cells).values("x")
    day = column(cells, date_order="ymd").values("x")[-1] // 86400 * 86400
    assert [day] == seconds(f"20{cells[-1][:2]}-03-01")


@pytest.mark.parametrize(
    "cells", [["31-01-24", "15-02-24", "01-03-24"], ["99-12-31", "00-02-15", "24-03-01"]]
)
def test_two_digit_years_whose_place_is_clear(column, cells):
    assert [column(cells).values("x")[-1]] == seconds("2024-03-01")


@pytest.mark.parametrize(
    ("name", "cell", "day"),
    [
        ("birth_date", "13/03/45", "1945-03-13"),
        ("DOB", "3/13/62", "1962-03-13"),
        ("dateOfBirth", "13-Mar-58", "1958-03-13"),
        ("Geburtsdatum", "13.03.45", "1945-03-13"),
        ("born", "Mar-51", "1951-03-01"),
        ("birthday", "13/03/05", "2005-03-13"),
    ],
)
def test_nobody_is_born_in_the_future(read, name, cell, day):
    assert read(f"{name},y\n{cell},a\n", header=True).values(name).tolist() == seconds(day)


@pytest.mark.parametrize(
    ("cell", "note"),
    [("13/03/45", "1969 to 2068"), ("2022-01-13 01:02 XYZT", "'XYZT'"), ("3:45", "times of day")],
)
def test_guesses_are_told(column, cell, note):
    assert note in " ".join(column([cell], header=True).notes)


@pytest.mark.parametrize(
    "cell", ["1.2.10", "May", "Mon 10:00", "1234-05", "10 20 30", "A1 2022", "2-3", "9:00-11:00"]
)
def test_what_is_no_date(column, cell):
    assert column([cell] * 3, header=True).kind("x") == "category"


@pytest.mark.parametrize("cell", ["45322.5", "1706702400", "1706702400000", "1706702400000000000"])
def test_numbers_that_are_said_to_be_dates(column, cell):
    table = column([cell], header=True, kinds={"x": "date"})
    assert table.values("x").tolist() == seconds("2024-01-31 12:00")


def test_the_last_day_that_databases_know(column):
    assert column(["9999-12-31"]).values("x") == np.datetime64("9999-12-31", "s").astype(int)
