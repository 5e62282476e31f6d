import json
import pickle

import numpy as np
import pandas as pd
import pytest

from adareg.domains.tables.encoder import TableEncoder
from adareg.errors import InputError
from adareg.io.tables import table_from_frame

ROWS = 200


def fitted(frame, rows=None):
    table = table_from_frame(pd.DataFrame(frame))
    return TableEncoder.fit(table, table.names, range(len(table)) if rows is None else rows)


def encoded(encoder, frame):
    return encoder.transform(table_from_frame(pd.DataFrame(frame)))


def assert_same(actual, expected, rows=slice(None)):
    np.testing.assert_array_equal(actual["numbers"], expected["numbers"][rows])
    for ours, theirs in zip(actual["tokens"], expected["tokens"], strict=True):
        np.testing.assert_array_equal(ours, theirs[rows])


@pytest.fixture(scope="module")
def frame():
    rows = np.arange(ROWS)
    return pd.DataFrame(
        {
            "size": np.where(rows % 10, rows * 1.5, np.nan),
            "colour": np.array(["red", "None", "7"])[rows % 3],
            "shop": [f"shop{row % 50}" for row in rows],
            "day": pd.date_range("2024-01-01", periods=ROWS, freq="5h"),
            "review": [f"a {('good', 'bad')[row % 2]} film number{row}" for row in rows],
        }
    )


def test_shapes_and_types(frame):
    encoder = fitted(frame)
    inputs = encoded(encoder, frame)
    assert (inputs["numbers"].shape, inputs["numbers"].dtype) == ((ROWS, 2 + 3 + 5), np.float32)
    assert (encoder.width, encoder.vocabulary_sizes) == (10, (51, 10, 315))
    assert [(each.shape, each.dtype) for each in inputs["tokens"]] == [
        ((ROWS, 1), np.int32),
        ((ROWS, 6), np.int32),
        ((ROWS, encoder.features[-1].codec.length), np.int32),
    ]


def test_only_training_rows_count(frame):
    assert fitted(frame, range(100)) == fitted(frame[:100])


def test_normal_values_are_standardised_and_tails_are_bounded():
    values = np.random.default_rng(0).normal(50, 4, 5000)
    values[:3] = 1e6, 1e300, -1e300
    numbers = encoded(fitted({"x": values}), {"x": values})["numbers"][:, 0]
    assert np.abs(numbers).max() <= 8
    bulk = np.abs(values - 50) < 10
    np.testing.assert_allclose(numbers[bulk], (values[bulk] - 50) / 4, atol=0.12)


def test_a_column_of_mostly_zeros_keeps_its_signal():
    values = [0.0] * 99 + [1e-6]
    assert encoded(fitted({"x": values}), {"x": [0, 1e-6]})["numbers"].tolist() == [[0], [2]]


def test_the_same_hour_and_weekday_have_the_same_phase(frame):
    days = pd.to_datetime(["2024-01-02 09:00", "2024-01-09 09:00", "2024-01-09 21:00"])
    numbers = encoded(fitted(frame[["day"]]), {"day": days})["numbers"]
    np.testing.assert_allclose(numbers[0, 1:], numbers[1, 1:], atol=1e-6)
    np.testing.assert_allclose(numbers[1, 1:3], -numbers[2, 1:3], atol=1e-6)


@pytest.mark.parametrize("row", [0, 1, 2])
def test_one_row_in_a_file_of_another_layout(frame, read, row):
    encoder = fitted(frame)
    other = frame.iloc[[row], ::-1].assign(extra="x").rename(columns=str.upper)
    assert_same(encoder.transform(read(other.to_csv(index=False))), encoded(encoder, frame), [row])


def test_training_conventions_settle_a_short_file(read):
    train = read("x;day\n1.234;01/02/2024\n2,5;31/01/2024\n900;15/03/2024\n")
    encoder = TableEncoder.fit(train, ["x", "day"], [0, 1, 2])
    for new in ("x;day\n1.234;01/02/2024\n", "x,day\n1234.0,2024-02-01\n"):
        assert_same(encoder.transform(read(new)), encoder.transform(train), [0])


def test_training_markers_hold_for_new_rows(read):
    train = read("x,y\n-999,a\n2,a\n5,b\n", missing=("-999",))
    encoder = TableEncoder.from_json(TableEncoder.fit(train, ["x"], [0, 1, 2]).to_json())
    assert encoded(encoder, {"x": [-999]})["numbers"].tolist() == [[0, 1]]


def test_new_categories_are_unknown_and_reported(frame):
    encoder = fitted(frame[["colour", "shop"]])
    table = table_from_frame(pd.DataFrame({"colour": ["mauve", None], "shop": ["new", None]}))
    inputs = encoder.transform(table)
    assert not inputs["numbers"].any() and not inputs["tokens"][0].any()
    assert "1 row: 'mauve'" in encoder.unseen(table)[0]
    assert encoder.unseen(table_from_frame(frame)) == []


def test_a_missing_column_or_a_bad_cell_is_named(frame):
    with pytest.raises(InputError, match="no column 'shop'"):
        encoded(fitted(frame), frame.drop(columns="shop"))
    with pytest.raises(InputError, match="column 'size': 'big' is not a number"):
        encoded(fitted(frame), frame.assign(size="big"))


def test_empty_columns_at_predict_time(frame):
    inputs = encoded(fitted(frame), {name: [np.nan] for name in frame})
    assert inputs["numbers"].tolist() == [[0, 1] + [0] * 8]


def test_json_and_pickle(frame):
    encoder = fitted(frame)
    stored = json.loads(json.dumps(encoder.to_json(), allow_nan=False))
    assert TableEncoder.from_json(stored) == encoder == pickle.loads(pickle.dumps(encoder))
    for damaged in (stored | {"version": 99}, {"version": 1}, []):
        with pytest.raises(InputError, match="stored encoder"):
            TableEncoder.from_json(damaged)


def test_format_1_stays_readable():
    codecs = {
        "number": {"centre": 10.0, "spread": 2.0, "marks_missing": True, "periods": []},
        "date": {"centre": 0.0, "spread": 86400.0, "marks_missing": False, "periods": [86400.0]},
        "category": {"labels": ["false", "true"], "one_hot": True, "rare": []},
        "text": {"words": ["good", "!", "好", "अच्छा"], "length": 5},
    }
    features = [{"column": k, "kind": k, "style": None, "codec": v} for k, v in codecs.items()]
    encoder = TableEncoder.from_json({"version": 1, "features": features})
    row = {
        "number": 18,
        "date": "1970-01-01 06:00",
        "category": "TRUE",
        "text": "So GOOD! 很好 अच्छा",
    }
    inputs = encoded(encoder, [row])
    expected = [[3 + np.log(2), 0, 0.25, 1, 0, 0, 1]]
    np.testing.assert_allclose(inputs["numbers"], expected, atol=1e-6)
    assert inputs["tokens"][0].tolist() == [[1, 2, 3, 4, 0]]
