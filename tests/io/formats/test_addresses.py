import gzip
import hashlib
import json
import os
import threading

import numpy as np
import pytest

from adareg.config.reading import FORMATS, TABLE_FORMATS
from adareg.errors import InputError

CSV = "a,b\n1,x\n2,y\n"


def test_real_paths_win(read, save, monkeypatch):
    monkeypatch.chdir(save({"mutag": CSV, "me@test": CSV, "me": "c\n1\n", "openml:1": CSV}))
    for name in ("mutag", "me@test", "openml:1"):
        assert read(name).table.names == ["a", "b"]
    with pytest.raises(InputError, match="has no parts"):
        read("me@train")
    with pytest.raises(InputError, match="No such file"):
        read("absent@train")


def test_a_missing_set_says_where_to_get_it_and_where_to_put_it(read, tmp_path, monkeypatch):
    monkeypatch.setenv("ADAREG_DATA", str(tmp_path))
    with pytest.raises(InputError, match=rf"https://.*{tmp_path}/meta_tpp/uber_drop\.npz"):
        read("uber@test")
    monkeypatch.delenv("ADAREG_DATA")
    with pytest.raises(InputError, match=r"FOLDER/glue/SST-2.*--data-dir"):
        read("sst2")


@pytest.mark.parametrize("file_format", sorted(set(FORMATS) - set(TABLE_FORMATS)))
def test_a_wrong_format_is_an_input_error(read, save, file_format):
    folder = save({"t.csv": CSV, "u.csv": ""})
    any_text = [] if file_format == "conll" else [folder / "t.csv"]  # It takes any line as a token.
    for path in (folder, *any_text, folder / "u.csv"):
        with pytest.raises(InputError, match=folder.name):
            read(path, format=file_format)


def test_a_folder_of_something_else(read, save):
    with pytest.raises(InputError, match=r"It holds 't\.csv'"):
        read(save({"t.csv": CSV}))


def test_a_pipe_is_read_once(read, tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    threading.Thread(target=path.write_text, args=[CSV], daemon=True).start()
    assert len(read(path).table) == 2


def test_x_and_y_come_before_other_arrays(read, tmp_path):
    np.savez(tmp_path / "a.npz", x=np.eye(2), y=[0, 1], times=[5, 6])
    assert read(tmp_path / "a.npz").table.layout == {"format": "arrays"}
    with pytest.raises(InputError, match="--target"):
        read(tmp_path / "a.npz", labels="y")


@pytest.mark.parametrize(
    ("kind", "rows"), [("ARFF", "1.5,no\n0,yes\n"), ("Sparse_ARFF", "{0 1.5}\n{1 yes}\n")]
)
def test_openml_through_scikit_learns_cache(read, save, kind, rows):
    arff = f"@relation t\n@attribute a numeric\n@attribute c {{no,yes}}\n@data\n{rows}".encode()
    plain = {"is_ignore": "false", "is_row_identifier": "false", "number_of_missing_values": "0"}
    features = [
        plain | {"index": "0", "name": "a", "data_type": "numeric", "is_target": "false"},
        plain | {"index": "1", "name": "c", "data_type": "nominal", "is_target": "true"},
    ]
    description = {"id": "7", "status": "active", "format": kind, "description": ""}
    description |= {
        "url": "https://openml.invalid/t",
        "md5_checksum": hashlib.md5(arff).hexdigest(),
    }
    qualities = [{"name": "NumberOfInstances", "value": "2"}]
    replies = {
        "7": {"data_set_description": description},
        "features/7": {"data_features": {"feature": features}},
        "qualities/7": {"data_qualities": {"quality": qualities}},
    }
    cache = {f"api/v1/json/data/{k}": json.dumps(v).encode() for k, v in replies.items()}
    cache["t"] = arff
    folder = save({f"openml/openml.org/{k}.gz": gzip.compress(v) for k, v in cache.items()})
    source = read("openml:7", data_dir=folder)
    assert (source.target, source.task) == ("c", "classification")
    assert source.table.words("c").tolist() == ["no", "yes"]
    assert source.table.values("a").tolist() == [1.5, 0]


def test_openml_without_a_network(read, save, monkeypatch):
    def fail(**_):
        raise OSError("no route")

    monkeypatch.setattr("sklearn.datasets.fetch_openml", fail)
    folder = save({"openml/8.arff": "@relation t\n@attribute a real\n@data\n1\n"})
    assert read("openml:8", data_dir=folder).table.names == ["a"]
    with pytest.raises(InputError, match=r"no route.*openml\.org/d/7"):
        read("openml:7", data_dir=folder)
