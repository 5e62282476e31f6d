import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from adareg.errors import InputError
from adareg.io import table_from_frame

VECTORS = np.random.default_rng(0).integers(-999, 999, (30, 24)) / 8
FRAME = pd.DataFrame({"x": VECTORS.tolist(), "y": "a"})


def as_csv(spell):
    return FRAME.assign(x=list(map(spell, VECTORS))).to_csv(index=False)


FILES = {
    "parquet": FRAME.to_parquet,
    "jsonl": lambda: FRAME.to_json(orient="records", lines=True),
    "lists": lambda: FRAME.to_csv(index=False),
    "NumPy's print": lambda: as_csv(str),
    "NumPy's scalars": lambda: as_csv(lambda row: str(list(row.astype(np.float32)))),
    "PostgreSQL": lambda: as_csv(lambda row: "{" + ",".join(map(str, row)) + "}"),
    "spaces": lambda: as_csv(lambda row: " ".join(map(str, row))),
    "matrices": lambda: as_csv(lambda row: repr(row.reshape(4, 6).astype(np.float32))),
}


@pytest.mark.parametrize("name", FILES)
def test_vectors_in_files(read, name):
    table = read(FILES[name]())
    assert table.columns["x"].kind == "vector"
    np.testing.assert_array_equal(table.vectors("x"), VECTORS)
    assert table.fingerprint("x") == table_from_frame(FRAME).fingerprint("x")


@pytest.mark.parametrize("cell", [list, tuple, np.float32, lambda row: row.reshape(2, -1)])
def test_vectors_in_frames(cell):
    table = table_from_frame(pd.DataFrame({"x": [None, *map(cell, VECTORS)]}))
    assert (table.columns["x"].kind, table.columns["x"].missing) == ("vector", 1)
    np.testing.assert_array_equal(table.vectors("x"), [[np.nan] * 24, *VECTORS])


def test_arrow_lists_of_a_fixed_size():
    lists = pa.FixedSizeListArray.from_arrays(VECTORS.ravel(), 24)
    np.testing.assert_array_equal(table_from_frame(pa.table({"x": lists})).vectors("x"), VECTORS)


@pytest.mark.parametrize("form", ["{}.5, {}.5", "POINT ({}.5 {}.5)", "{}/{}", "{}x{}"])
def test_pairs(column, form):
    pairs = np.arange(100, 160).reshape(30, 2)
    table = column([form.format(*pair) for pair in pairs], header=True)
    assert table.kind("x") == "vector"
    np.testing.assert_array_equal(table.vectors("x"), pairs + 0.5 * ("." in form))


def test_gaps(column):
    vectors = column(["[1.5, null]", "[]", "", "[nan, 2]"]).vectors("x")
    np.testing.assert_array_equal(np.nan_to_num(vectors), [[1.5, 0], [0, 0], [0, 0], [0, 2]])


def test_a_vector_that_was_cut_short_is_named(column):
    with pytest.raises(InputError, match=r"line 2.*cut short"):
        column([str(np.arange(2000.0) + row) for row in range(3)], header=True).vectors("x")
    with pytest.raises(InputError, match=r"line 32.*1 number.*24"):
        column([*VECTORS.tolist(), [0.5]]).vectors("x")


def test_ragged_lists_are_words_with_a_note(column):
    table = column([str(list(range(count))).replace(" ", "") for count in range(1, 30)])
    assert table.kind("x") == "text"
    assert "lengths" in table.notes[0]
