import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from adareg.io import read_table, table_from_frame, write_csv

LISTS = {
    "tokens": [["=A1", "it's", 'a "b"', "é"], [], [f"w{i}" for i in range(2000)]],
    "tags": [[3, 0, 0, 1], [], list(range(2000))],
}


def saved(way, folder):
    frame = pd.DataFrame(LISTS)
    if way == "parquet":
        frame.to_parquet(folder / "a")
    elif way == "jsonl":
        frame.to_json(folder / "a", orient="records", lines=True)
    elif way == "arrow":
        return table_from_frame(pa.table(LISTS).to_pandas(types_mapper=pd.ArrowDtype))
    else:
        as_cell = {"lists": list, "arrays": np.array, "scalars": lambda x: list(np.array(x))}[way]
        return table_from_frame(frame.map(as_cell))
    return read_table(folder / "a")


@pytest.mark.parametrize("way", ["lists", "arrays", "scalars", "arrow", "parquet", "jsonl"])
def test_lists_of_words_and_integers_stay_whole_and_are_written_as_json(way, tmp_path):
    table = saved(way, tmp_path)
    write_csv(tmp_path / "again.csv", table.cells)
    again = read_table(tmp_path / "again.csv")
    for name, lists in LISTS.items():
        assert [json.loads(x) if isinstance(x, str) else x for x in table.cells[name]] == lists
        assert list(map(json.loads, table.words(name))) == lists
        assert list(map(json.loads, again.cells[name])) == lists
        assert table.kind(name) != "vector"
