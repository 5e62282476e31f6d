"""A known table, saved in random ordinary styles, reads back equal."""

import csv
import datetime as dt
import gzip
import io
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from babel.dates import format_date
from babel.numbers import format_currency, format_decimal
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

quick = settings(
    max_examples=14,
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
ROWS = 6
LOCALES = ["en_US", "en_GB", "en_IN", "de_DE", "de_CH", "fr_FR", "es_ES", "it_IT", "pt_BR", "sv_SE"]
WORDS = ["São Paulo", "a, b", 'say "hi"', "x;y", "two\nlines", "l'été", "None", "100% so"]
MOMENTS = [
    *("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%Y/%m/%d %I:%M:%S %p", "%d/%m/%Y %H:%M:%S"),
    *("%m/%d/%Y %I:%M:%S %p", "%d.%m.%Y, %H:%M:%S", "%a %b %d %H:%M:%S %Y", "%d-%b-%y %H:%M:%S"),
    *("%a, %d %b %Y %H:%M:%S +0000", "%B %d, %Y at %I:%M:%S %p UTC", "%Y%m%dT%H%M%S"),
]


def rows_of(elements):
    return st.lists(elements, min_size=ROWS - 1, max_size=ROWS - 1)


@st.composite
def tables(draw):
    """Its first row shows the decimal mark and the order of day and month."""
    seconds = draw(rows_of(st.integers(0, 2 * 10**9)))
    return {
        "amount": [1234.5, *(x / 100 for x in draw(rows_of(st.integers(-(10**9), 10**9))))],
        "when": [
            dt.datetime(1970, 1, 1) + dt.timedelta(seconds=each) for each in (1706706245, *seconds)
        ],
        "place": ["Köln, Düsseldorf und München", *draw(rows_of(st.sampled_from(WORDS)))],
        "vector": [
            [0.5, -1.25],
            *draw(rows_of(st.lists(st.integers(-9, 9), min_size=2, max_size=2))),
        ],
    }


def assert_reads_back(table, known):
    assert sorted(table.names) == sorted(known)
    assert [table.kind(name) for name in ("amount", "when", "vector")] == [
        "number",
        "date",
        "vector",
    ]
    assert table.values("amount").tolist() == known["amount"]
    assert table.values("when").tolist() == [
        each.replace(tzinfo=dt.UTC).timestamp() for each in known["when"]
    ]
    assert table.values("place").tolist() == known["place"]
    assert table.vectors("vector").tolist() == known["vector"]


@st.composite
def spelled(draw, known):
    locale, moment = draw(st.sampled_from(LOCALES)), draw(st.sampled_from(MOMENTS))
    amount = draw(
        st.sampled_from(
            [
                repr,
                lambda x: format_decimal(x, locale=locale),
                lambda x: format_decimal(x, locale=locale) + " kg",
                lambda x: format_currency(x, "EUR", locale=locale),
                lambda x: format_currency(x, "USD", locale=locale, format_type="accounting"),
            ]
        )
    )
    vector = draw(st.sampled_from([json.dumps, lambda x: str(np.array(x)), lambda x: str((*x,))]))
    spellings = {"amount": amount, "when": lambda x: x.strftime(moment), "vector": vector}
    names = draw(st.permutations(list(known)))
    columns = [map(spellings.get(name, str), known[name]) for name in names]
    return [names, *map(list, zip(*columns, strict=True))]


def surrounded(draw, rows):
    above = draw(st.sampled_from([[], [["Sales report"], []], [["# exported by a tool"]]]))
    below = draw(st.sampled_from([[], [[], ["Source: CRM export"]], [[], []]]))
    return [*above, *rows, *below]


@quick
@given(known=tables(), data=st.data())
def test_delimited_text(read, known, data):
    def choose(*options):
        return data.draw(st.sampled_from(options))

    output = io.StringIO()
    writer = csv.writer(
        output,
        delimiter=choose(*",;\t|"),
        quoting=choose(csv.QUOTE_MINIMAL, csv.QUOTE_ALL),
        lineterminator=choose("\n", "\r\n"),
    )
    writer.writerows(surrounded(data.draw, data.draw(spelled(known))))
    text, encoding = output.getvalue(), choose("utf-8", "utf-8-sig", "utf-16", "cp1252")
    content = text.replace("\u202f", "\xa0").replace("\u2212", "-").encode(encoding)
    assert_reads_back(read(choose(bytes, gzip.compress)(content)), known)


@settings(quick, max_examples=5)
@given(known=tables(), data=st.data())
def test_workbooks(read, known, data):
    typed = pd.DataFrame(known).astype({"vector": str})
    rows = data.draw(st.just([list(typed), *typed.to_numpy().tolist()]) | spelled(known))
    book, output, margin = openpyxl.Workbook(), io.BytesIO(), data.draw(st.integers(0, 2))
    for row in surrounded(data.draw, rows):
        book.active.append([None] * margin + row)
    book.save(output)
    assert_reads_back(read(output.getvalue()), known)


@settings(quick, max_examples=8)
@given(known=tables(), data=st.data())
def test_json_and_parquet(read, known, data):
    header, *rows = data.draw(spelled(known))
    frame = data.draw(st.sampled_from([pd.DataFrame(known), pd.DataFrame(rows, columns=header)]))
    shape = data.draw(st.sampled_from(["parquet", "lines", "records", "columns", "index", "split"]))
    if shape == "parquet":
        content = frame.to_parquet(compression=data.draw(st.sampled_from([None, "snappy", "zstd"])))
    else:
        options = {"orient": shape, "indent": data.draw(st.sampled_from([0, 2]))}
        options = {"orient": "records", "lines": True} if shape == "lines" else options
        content = frame.to_json(date_format="iso", double_precision=2, **options)
    assert_reads_back(read(content, "table"), known)


@pytest.mark.parametrize("locale", [*LOCALES, "nl_NL", "da_DK", "pl_PL", "ru_RU", "tr_TR", "ja_JP"])
def test_days_as_each_language_writes_them(column, locale):
    days = [dt.date(2023, month, 12 + month) for month in range(1, 13)]
    cells = [
        format_date(day, style, locale) for style in ("medium", "long", "full") for day in days
    ]
    seconds = [(day - dt.date(1970, 1, 1)).total_seconds() for day in days]
    assert column(cells, header=True).values("x").tolist() == seconds * 3
