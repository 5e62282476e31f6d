import gzip
import io
import json

import openpyxl
import pandas as pd
import pytest

from adareg.errors import InputError
from adareg.io import read_table, table_from_frame

FRAME = pd.DataFrame(
    {
        "region": ["North East"] * 4 + ["South"] * 4,
        "age": [31, 45, 27, 52, 38, 61, 24, 42],
        "sales": [100.5, 220.25, 90.0, 310.17, 150.0, 400.5, 12.0, 200.0],
        "label": ["a", "a", "b", "b", "b", "a", "b", "a"],
    }
)
CSV = FRAME.to_csv(index=False)
HEADER, ROWS = [*FRAME], FRAME.to_numpy().tolist()
BODY = CSV.split("\n", 1)[1]


def assert_is_frame(table, frame=FRAME, extra=()):
    assert {*table.names} == {*frame, *extra}
    assert table.fingerprint(frame) == table_from_frame(frame).fingerprint(frame)


def sheet(rows, merged=()):
    book, output = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(output)
    return output.getvalue()


def by_pandas(frame, **options):
    output = io.BytesIO()
    frame.to_excel(output, **options)
    return output.getvalue()


MERGED = {
    "regions": lambda: sheet([HEADER, *ROWS], ["A2:A5", "A6:A9"]),
    "labels": lambda: sheet([HEADER, *ROWS], ["D2:D3", "D4:D6"]),
    "under a title": lambda: sheet([["Sales"], [], HEADER, *ROWS], ["A1:D2", "A4:A7"]),
    "an index of two levels": lambda: by_pandas(FRAME.set_index(["region", "age"])),
    "a tall header": lambda: sheet([HEADER, [], *ROWS], ["A1:A2", "B1:B2", "C1:C2", "A3:A6"]),
    "past the last row": lambda: sheet([HEADER, *ROWS], ["A6:A12"]),
}


@pytest.mark.parametrize("name", MERGED)
def test_merged_cells(read, name):
    assert_is_frame(read(MERGED[name]()))


def test_a_cell_merged_across_a_row_of_data(read):
    table = read(sheet([["a", "b", "c"], [1, 2, 3], [4, 5, 6]], ["B3:C3"]))
    assert table.values("c").tolist() == [3, 5]


LINES = CSV.splitlines(keepends=True)
EXTRAS = {
    "total and average": CSV + "Total sales,,1483.42,\nAverage,,185.43,\n",
    "source": CSV + "Source: CRM export\n",
    "statistics": CSV + "\nMean,40,185.4,\nMin,24,12,\nMax,61,400.5,\nCount,8,8,8\n",
    "unnamed total": CSV + ",,1483.42,\n",
    "subtotals": "".join(
        [*LINES[:5], "North East Total,,720.92,\n", *LINES[5:], "South Total,,762.5,\n"]
    )
    + "Grand Total,,1483.42,\n",
    "padded notes": CSV + ",,,\n* Provisional figures,,,\nAsk the office for more,,,\n",
    "count of rows": CSV + "\n(8 rows affected)\n",
    "total, then source": CSV + "TOTAL:,320,1483.42,\nSource: CRM export, March 2024\n",
    "total first": LINES[0] + "Total,,1483.42,\n" + BODY,
    "stale total": CSV + "Total,,1400,\n",
}


@pytest.mark.parametrize("name", EXTRAS)
def test_totals_and_footers(read, name):
    table = read(EXTRAS[name])
    assert_is_frame(table)
    assert "Skipped" in table.notes[0]


@pytest.mark.parametrize(
    "content",
    [
        "name,age,y\nAnn,30,0\nBob,35,1\nCy,20,1\nMax,35,1\n",
        "grade,n,y\nAverage,1,a\nGood,3,b\nPoor,2,a\nAverage,2,\n",
        "text,y\nit was very good,1\nit was so bad,0\nnot my kind,0\nNote: not seen yet,\n",
        "text,y\ngood,1\nbad,0\ntotal waste,1\nfine,0\ntotal mess,\n",
        "city,a,b\nOslo,1,2\nBonn,3,4\nRome,5,6\nNew York,,\n",
        "k,a,b\nx,1,0\ny,1,0\nz,0,1\n,2,5\n",
    ],
)
def test_rows_that_only_resemble_them_stay(read, content):
    assert len(read(content)) == content.count("\n") - 1


GROUPED = FRAME.set_axis(
    pd.MultiIndex.from_arrays([["Who", "Who", "What", "What"], HEADER]), axis=1
)
QUESTIONS = "Where do you live?,How old are you?,What did you sell?,Which one is it?\n"
HEADERS = {
    "groups": lambda: sheet([["Who", None, "What"], HEADER, *ROWS], ["A1:B1", "C1:D1"]),
    "some groups": lambda: sheet(
        [["region", "Figures", None, "label"], [None, "age", "sales"], *ROWS],
        ["A1:A2", "B1:C1", "D1:D2"],
    ),
    "the same as CSV": lambda: "region,Figures,,label\n,age,sales,\n" + BODY,
    "two levels": lambda: GROUPED.to_csv(index=False),
    "questions below": lambda: LINES[0] + QUESTIONS + BODY,
    "questions above": lambda: QUESTIONS + CSV,
    "one group": lambda: "region,Figures,,\n,age,sales,label\n" + BODY,
}


@pytest.mark.parametrize("name", HEADERS)
def test_two_header_rows(read, name):
    table = read(HEADERS[name]())
    assert_is_frame(table)
    assert table.notes


def test_names_that_recur_take_their_group(read):
    table = read("id,Before,,After,\n,low,high,low,high\n" + "1,2,3,4,5\n2,3,4,5,6\n" * 2)
    assert table.names == ["id", "Before low", "Before high", "After low", "After high"]


def test_a_formula_without_a_result_is_named(read):
    rows = [[*row[:2], f"=B{number}*2", row[3]] for number, row in enumerate(ROWS, 2)]
    table = read(sheet([HEADER, *rows]))
    assert "formula" in table.notes[0] and "'sales'" in table.notes[0]
    with pytest.raises(InputError, match=r"row 2, column 'sales'.*formula.*save"):
        table.require_results("sales")
    assert_is_frame(read(sheet([HEADER, *ROWS, ["Total", "=SUM(B2:B9)", "=SUM(C2:C9)"]])))


RECORDS = FRAME.to_dict("records")
DOCUMENTS = {
    "indented data": lambda: json.dumps({"data": RECORDS}, indent=2),
    "columns": FRAME.to_json,
    "split": lambda: FRAME.to_json(orient="split"),
    "index": lambda: FRAME.to_json(orient="index", indent=1),
    "lists": lambda: json.dumps(FRAME.to_dict("list")),
    "deep": lambda: json.dumps({"ok": True, "result": {"tags": ["x"], "records": RECORDS}}),
    "indented objects": lambda: "\n".join(json.dumps(row, indent=2) for row in RECORDS),
    "fenced": lambda: f"```json\n{json.dumps(RECORDS)}\n```\n",
    "commented": lambda: "// An export\n" + "".join(f"{json.dumps(row)},\n" for row in RECORDS),
    "table": lambda: FRAME.to_json(orient="table", index=False),
    "rows as lists": lambda: json.dumps([HEADER, *ROWS]),
    "named rows": FRAME.set_axis(list("abcdefgh")).to_json,
    "rows by name": lambda: FRAME.set_axis(list("abcdefgh")).to_json(orient="index"),
}


@pytest.mark.parametrize("name", DOCUMENTS)
def test_json_documents(read, name):
    assert_is_frame(read(DOCUMENTS[name](), "t.json"))


def test_one_line_of_lists_is_one_row(read):
    assert len(read('{"tokens": ["a", "b"], "tags": [0, 1]}\n', "t.jsonl")) == 1


def by_r(frame, separator=" ", quote='"'):
    def line(cells):
        return separator.join(f"{quote}{x}{quote}" if isinstance(x, str) else str(x) for x in cells)

    rows = [[str(name), *row] for name, row in zip(frame.index, ROWS, strict=True)]
    return "\n".join(map(line, [HEADER, *rows])) + "\n"


NUMBERED, NAMED = FRAME.set_axis(range(1, 9)), FRAME.set_axis([f"s{i}" for i in range(8)])


@pytest.mark.parametrize(
    "content",
    [
        by_r(NUMBERED),
        by_r(NUMBERED, "\t"),
        by_r(NAMED, "\t", ""),
        by_r(NAMED, ","),
        by_r(NUMBERED, ",", ""),
        by_r(NUMBERED, ";").replace(".", ","),
    ],
    ids=range(6),
)
def test_a_header_that_lacks_the_row_names(read, content):
    assert_is_frame(read(content, "t.txt"), extra=["column_1"])


def test_quotes_behind_backslashes(read):
    table = read('"text","y"\n"say \\"hi\\", then",1\n"C:\\new",0\n')
    assert table.values("text").tolist() == ['say "hi", then', "C:\\new"]


HALVES = FRAME[:4], FRAME[4:]
FOLDERS = {
    "parquet": lambda: {f"part-{i}.snappy.parquet": x.to_parquet() for i, x in enumerate(HALVES)},
    "partitions": lambda: {
        f"region={x.region.iloc[0].replace(' ', '%20')}/0a1.parquet": x.iloc[:, 1:].to_parquet()
        for x in HALVES
    },
    "csv": lambda: {f"part-{i}.csv": x.to_csv(index=False).encode() for i, x in enumerate(HALVES)},
    "json": lambda: {
        f"part-{i}.json.gz": gzip.compress(x.to_json(orient="records", lines=True).encode())
        for i, x in enumerate(HALVES)
    },
    "past nine": lambda: {f"part.{i + 6}.parquet": FRAME[i : i + 1].to_parquet() for i in range(8)},
    "empty parts": lambda: {
        "part-0.parquet": FRAME[:0].to_parquet(),
        "part-1.parquet": FRAME.to_parquet(),
    },
}


def saved(parts, folder):
    for name, content in (parts | {"_SUCCESS": b"", ".part-0.crc": b"crc"}).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


@pytest.mark.parametrize("name", FOLDERS)
def test_a_folder_of_parts(tmp_path, name):
    assert_is_frame(read_table(saved(FOLDERS[name](), tmp_path)))


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ({"train-0.parquet": FRAME, "test-0.parquet": FRAME}, "cannot be read"),
        ({"part-0.parquet": FRAME, "part-1.parquet": FRAME[["age"]]}, "part-1.*other columns"),
    ],
)
def test_other_tables_in_a_folder_are_not_joined(tmp_path, parts, cause):
    with pytest.raises(InputError, match=cause):
        read_table(saved({name: frame.to_parquet() for name, frame in parts.items()}, tmp_path))
