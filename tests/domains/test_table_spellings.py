"""What is the same to a reader is the same to the encoder, and to the splits."""

import json

import numpy as np
import pandas as pd
import pytest

from adareg.config import ReadOptions
from adareg.domains.base import Intake
from adareg.domains.tables import Tables
from adareg.domains.tables.encoder import TableEncoder
from adareg.domains.tables.leakage import leakage_warnings
from adareg.domains.tables.selection import notes_on_guesses
from adareg.io import Source, table_from_frame

RNG = np.random.default_rng(0)


def table(cells):
    return table_from_frame(pd.DataFrame({"x": cells}))


def fitted(cells):
    encoder = TableEncoder.fit(table(cells), ["x"], range(len(cells)))
    return TableEncoder.from_json(json.loads(json.dumps(encoder.to_json(), allow_nan=False)))


def assert_alike(trained, given):
    encoder = fitted(trained)
    expected = encoder.transform(table(trained))["numbers"][: len(given)]
    np.testing.assert_allclose(encoder.transform(table(given))["numbers"], expected, atol=1e-6)
    assert encoder.unseen(table(given)) == []


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        ([True, False], [1, 0]),
        ([1, 0], [True, False]),
        (["yes", "no"], [True, False]),
        ([True, False], ["Y", "N"]),
        (["Red", "dark blue"], ["RED", "Dark  Blue"]),
        (["007", "010"], [7, 10]),
    ],
)
def test_categories_in_another_spelling(trained, given):
    assert_alike(trained, given)


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        (["1.2 s", "350 ms", "2 s"], ["1.2 s"]),
        (["$2 million", "$3 million"], ["$2000k"]),
        (["90 min", "30 min"], ["1h 30m"]),
        (["5 kg", "7 kg"], [5]),
        (["24-02-15", "99-12-31"], ["24-02-15"]),
    ],
)
def test_a_short_file_is_read_as_training_was(trained, given):
    assert_alike(trained, given)


def test_another_unit_is_reported():
    assert "'°F'" in fitted(["20 °C", "30 °C"]).unseen(table(["70 °F"]))[0]


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("colour", ["red", "Red", "blue"] * 9, "category"),
        ("shop", ["101", "108", "115"] * 9, "category"),
        ("store_id", [1, 2, 3] * 9, "number"),
        ("order_date", [45322, 45323, 45400], "date"),
    ],
)
def test_a_guess_is_told_with_the_kind_that_undoes_it(name, cells, kind):
    frame = pd.DataFrame({name: cells})
    (note,) = notes_on_guesses(table_from_frame(frame), [name])
    assert f"--kind '{name}={kind}'" in note
    stated = table_from_frame(frame, options=ReadOptions(kinds={name: kind}))
    assert notes_on_guesses(stated, [name]) == []


def test_a_stored_model_keeps_its_century():
    codec = {"centre": 0.0, "spread": 1e9, "marks_missing": False, "periods": []}
    feature = {"column": "dob", "kind": "date", "style": "dmy", "codec": codec}
    encoder = TableEncoder.from_json({"version": 1, "features": [feature]})
    rows = table_from_frame(pd.DataFrame({"dob": ["13/03/45", "13/03/2045"]}))
    short, long = encoder.transform(rows)["numbers"]
    assert short == long


def test_a_vector_is_as_good_as_its_columns():
    vectors = RNG.normal(size=(50, 3)) * [1, 100, 0.01] + [0, 5, -7]
    columns = table_from_frame(vectors)
    expected = TableEncoder.fit(columns, columns.names, range(50)).transform(columns)
    inputs = fitted(list(vectors)).transform(table(list(map(str, vectors.tolist()))))
    np.testing.assert_array_equal(inputs["numbers"], expected["numbers"])
    assert inputs["tokens"] == ()


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "cells",
    [
        [1.7e308, -1.7e308] * 15,
        [1.7e308, -1.7e308, *range(28)],
        [1.7e308] * 29 + [-1.7e308],
        [5e-324, 0.0] * 15,
        [f"{sign}1.7e308 kg" for sign in "+-" * 15],
        [[1.7e308, 1.0], [-1.7e308, 2.0]] * 15,
    ],
    ids=range(6),
)
def test_the_ends_of_the_floats(cells):
    inputs = fitted(cells).transform(table(cells))
    assert np.isfinite(inputs["numbers"]).all() and inputs["numbers"].std(axis=0).min() > 0
    both = table_from_frame(pd.DataFrame({"x": cells, "z": range(30), "y": RNG.random(30)}))
    assert leakage_warnings(both, ["x", "z"], "y", classification=False) == []


TEXTS = [f"Story {i} was a good one" for i in range(40)]
NUMBERS = RNG.normal(size=40).round(3)


@pytest.mark.parametrize(
    "copies",
    [
        {"x": [*TEXTS, *map(str.lower, TEXTS), *(x.replace(" ", "  ") for x in TEXTS)]},
        {"x": [*TEXTS, *(f'"{x}"' for x in TEXTS), *(x.replace("S", "Ｓ") for x in TEXTS)]},
        {"x": [*NUMBERS] * 3, "c": ["red"] * 40 + ["Red"] * 40 + ["RED"] * 40},
        {"x": [*NUMBERS, *(NUMBERS + 0.1 - 0.1), *(NUMBERS * 3 / 3)]},
        {"x": [*NUMBERS] * 3, "c": [f"c{i % 40}" if i % 40 < 20 else f"r{i}" for i in range(120)]},
        {"x": [f(row) for f in (str, repr, list) for row in np.c_[NUMBERS, -NUMBERS]]},
    ],
    ids=range(6),
)
def test_rows_that_the_model_cannot_tell_apart_share_a_key(copies):
    source = Source(table_from_frame(pd.DataFrame(copies)))
    keys = Tables.keys(Intake(source, None, None, None, tuple(copies)))
    assert keys.tolist() == [*range(40)] * 3
