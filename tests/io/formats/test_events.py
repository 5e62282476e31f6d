import gzip
import json
import pickle

import numpy as np
import pandas as pd
import pytest

from adareg.errors import DataWarning, InputError
from adareg.tasks.events.timeline import EventLog

TIMES, MARKS = [[0.5, 1325476708.16], [3.0]], [[2, 1], [7]]
TABLE = {"sequence": [0, 0, 1], "time": [0.5, 1325476708.16, 3.0], "mark": [2, 1, 7]}
RMTPP = {"time-train.txt": "0.5 1325476708.16 \r\n3\r\n", "event-train.txt": "2 1\n7\n\n"}


def assert_is_table(source, columns=("sequence", "time", "mark")):
    assert source.table.cells.to_dict("list") == {name: TABLE[name] for name in columns}
    assert (source.task, source.target) == ("events", "mark" if "mark" in columns else None)


@pytest.mark.parametrize(
    ("name", "sequences", "events", "marks"),
    [
        ("stack_overflow", 3142, 230254, 22),
        ("stack_overflow@test", 1326, 97233, 22),
        ("stack_overflow/time-1-test.txt", 1326, 97233, 22),
        ("easytpp_taxi", 1400, 51854, 10),
        ("easytpp_taxi@validation", 200, 7404, 10),
        ("easytpp_taxi/test.pkl", 400, 14820, 10),
        ("ifl_tpp/wikipedia.npz", 1000, 157471, 8227),
        ("tritpp/reddit_askscience_comments.pkl", 1356, 400935, None),
        ("tritpp/taxi.pkl", 182, 17904, None),
    ],
)
def test_published_counts(read, shared_data, name, sequences, events, marks):
    cells = read(shared_data / name).table.cells
    assert (cells["sequence"].nunique(), len(cells)) == (sequences, events)
    assert cells["mark"].nunique() <= marks if marks else "mark" not in cells
    assert cells.groupby("sequence")["time"].is_monotonic_increasing.all()


def test_rmtpp(read, save):
    folder = save(RMTPP | {"time-test.txt.gz": gzip.compress(RMTPP["time-train.txt"].encode())})
    assert_is_table(read(folder))
    assert_is_table(read(folder / "event-train.txt"))
    assert_is_table(read(f"{folder}@test"), ["sequence", "time"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"event-train.txt": "2 1\n7 7"}, "event-train.txt, line 2: the number of marks"),
        ({"event-train.txt": "2 1"}, "has 1 sequences, but .* has 2"),
        ({"event-train.txt": "2 1\n\n7.5"}, "line 3: a mark is 7.5"),
        ({"time-train.txt": "0,5 1\n3"}, "line 1: '0,5' is not a finite number"),
        ({"time-train.txt": "0 1\nnan"}, "line 2: 'nan' is not a finite number"),
    ],
)
def test_faults_name_their_line(read, save, change, message):
    with pytest.raises(InputError, match=message):
        read(save(RMTPP | change))


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_easytpp_pickles(read, save, protocol):
    sequences = [
        [{"time_since_start": np.float64(t), "type_event": m} for t, m in zip(*pair, strict=True)]
        for pair in zip(TIMES, MARKS, strict=True)
    ]
    stored = {"dim_process": 8, "args": None, "train": [], "dev": sequences, "test": []}
    assert_is_table(read(save({"dev.pkl": pickle.dumps(stored, protocol)}) / "dev.pkl"))


def test_easytpp_json(read, save):
    rows = [{"time_since_start": t, "type_event": m} for t, m in zip(TIMES, MARKS, strict=True)]
    lines = "\n".join(map(json.dumps, rows))
    folder = save({"train.json": json.dumps(rows, indent=1), "test.json": lines})
    assert_is_table(read(folder))
    assert_is_table(read(folder / "test.json"))


def test_object_arrays(read, tmp_path):
    times = np.array([np.array(each) for each in TIMES], object)
    np.savez(tmp_path / "a.npz", arrival_times=times, marks=np.array(MARKS, object))
    assert_is_table(read(tmp_path / "a.npz"))
    np.savez_compressed(tmp_path / "b.npz", arrival_times=times)
    assert_is_table(read(tmp_path / "b.npz"), ["sequence", "time"])


@pytest.mark.parametrize("zipped", [False, True])
def test_both_layouts_of_torch_save(read, tmp_path, zipped):
    torch = pytest.importorskip("torch")
    shared = torch.tensor([9, 2, 9, 1, 7])
    sequences = [
        {"arrival_times": torch.tensor(times, dtype=torch.float64), "marks": marks}
        for times, marks in zip(TIMES, [shared[1::2], shared[4:]], strict=True)
    ]
    torch.save({"sequences": sequences}, tmp_path / "s.pkl", _use_new_zipfile_serialization=zipped)
    assert_is_table(read(tmp_path / "s.pkl"))


def test_meta_tpp(read, tmp_path):
    # It holds gaps, and each sequence's last one ends in no event.
    path, masks = tmp_path / "reddit.npz", np.tile([[1, 1, 1], [1, 1, 0]], (5, 1))
    gaps = np.tile([[*np.diff([0, *TIMES[0]]), 0.1], [3, 0.2, 0]], (5, 1))
    np.savez(path, times=gaps, marks=np.tile([[2.0, 1, 1], [7, 1, 0]], (5, 1)), masks=masks)
    parts = {"": range(6), "@dev": [6, 7], "@test": [8, 9], "@all": range(10)}
    for part, numbers in parts.items():
        cells = read(f"{path}{part}").table.cells
        assert cells["sequence"].unique().tolist() == list(numbers)
        assert cells["time"].tolist() == TABLE["time"] * (len(numbers) // 2)
        assert cells["mark"].tolist() == TABLE["mark"] * (len(numbers) // 2)
    assert "as gaps" in read(path).table.notes[0] and "6 of 10" in read(path).table.notes[1]
    np.savez(path, times=gaps, marks=masks, masks=masks)
    assert read(path).target is None
    np.savez(path, times=gaps - 1, masks=masks)
    with pytest.raises(InputError, match="sequence 0: a gap is -"):
        read(path)


def test_meta_tpp_times_that_always_rise_are_moments(read, tmp_path):
    times = np.random.default_rng(0).exponential(size=(5, 20)).cumsum(axis=1)
    np.savez(tmp_path / "own.npz", times=times)
    table = read(f"{tmp_path / 'own.npz'}@all").table
    assert table.cells["time"].tolist() == times.ravel().tolist() and "moments" in table.notes[0]


def test_falling_times_are_not_sorted_in_silence(read, tmp_path):
    np.savez(tmp_path / "own.npz", arrival_times=np.array([[1.0, 2, 3], [4, 1, 2]]))
    with pytest.warns(DataWarning, match="sequence 1: the times fall"):
        table = read(tmp_path / "own.npz").table
    assert EventLog.read(table, "sequence", "time").count_falls() == 1


def test_a_plain_table(read, save):
    frame = pd.DataFrame(TABLE)
    assert_is_table(read(frame))
    assert read(save({"e.csv": frame.to_csv(index=False)}) / "e.csv").task == "events"
    assert read(frame.assign(price=1)).task is None
