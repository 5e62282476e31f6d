import io
import tarfile
import zipfile
from collections import Counter

import numpy as np
import pytest

from adareg.errors import InputError
from adareg.io import limits

# A path of three nodes, a pair, and a last graph of one node. The edges are out of order.
TU = {
    "T_A.txt": "4, 5\n1, 2\n5, 4\n3, 2\n",
    "T_graph_indicator.txt": "1\n1\n1\n2\n2\n3\n",
    "T_graph_labels.txt": "1\n-1\n1\n",
}
DGCNN = "2\n2 0\n7 1 1 0.5\n8 1 0 1.5\n1 2\n9 0 2.5\n"


def shapes(source):
    """What identifies each graph, however the graphs are ordered."""
    graphs = source.graphs
    nodes = np.split(graphs.node_labels, np.cumsum(graphs.node_counts)[:-1])
    edges = np.split(graphs.edges, np.cumsum(graphs.edge_counts)[:-1])
    return [
        sorted(np.bincount(ends[:, 1], minlength=len(labels)).tolist())
        for labels, ends in zip(nodes, edges, strict=True)
    ]


@pytest.mark.parametrize(
    ("name", "labels", "nodes", "kinds"),
    [
        ("tu/MUTAG.zip", {"1": 125, "-1": 63}, 3371, 7),
        ("tu/PROTEINS.zip", {"1": 663, "2": 450}, 43471, 3),
        ("mutag", {"2": 125, "0": 63}, 3371, 7),
        ("dd", {"0": 691, "1": 487}, 334925, 82),
    ],
)
def test_published_counts(read, shared_data, name, labels, nodes, kinds):
    source = read(shared_data / name if "/" in name else name, data_dir=shared_data)
    assert Counter(source.table.words(source.target)) == labels
    assert source.graphs.node_counts.sum() == nodes
    assert len(set(source.graphs.node_labels)) == kinds


def test_both_formats_hold_the_same_proteins(read, shared_data):
    tu, dgcnn = read(shared_data / "tu/PROTEINS.zip"), read(shared_data / "dgcnn/PROTEINS")
    assert shapes(tu) == shapes(dgcnn)
    assert tu.graphs.node_attributes.shape == (43471, 1)


def test_folds_pick_the_listed_graphs(read, shared_data):
    folder = shared_data / "dgcnn/MUTAG"
    whole, listed = read(folder), np.loadtxt(folder / "10fold_idx/test_idx-3.txt", int)
    for address in (f"{folder}@test-3", f"{folder}/MUTAG.txt@test-3"):
        fold = read(address)
        assert fold.table.cells.equals(whole.table.cells.iloc[listed].reset_index(drop=True))
        assert shapes(fold) == [shapes(whole)[number] for number in listed]
    assert len(read(f"{folder}@train-3").table) == 170
    with pytest.raises(InputError, match="'train-10'"):
        read(f"{folder}@test")


@pytest.mark.parametrize("packing", ["folder", "member", "zip", "tar"])
def test_only_the_required_files(read, save, tmp_path, packing):
    path = tmp_path / "set"
    if packing == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            for name, text in TU.items():
                archive.writestr(f"T//{name}", text)
    elif packing == "tar":
        with tarfile.open(path, "w:xz") as archive:
            for name, text in TU.items():
                member = tarfile.TarInfo(f"./T/{name}")
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text.encode()))
    else:
        path = save(TU) / ("T_A.txt" if packing == "member" else "")
    before = sorted(tmp_path.rglob("*"))
    source = read(path)
    assert source.graphs.node_counts.tolist() == [3, 2, 1]
    assert source.graphs.edge_counts.tolist() == [2, 2, 0]
    assert source.graphs.edges.tolist() == [[0, 1], [2, 1], [0, 1], [1, 0]]
    assert source.table.cells.to_dict("list") == {"graph": [1, 2, 3], "label": [1, -1, 1]}
    assert sorted(tmp_path.rglob("*")) == before


def test_interleaved_nodes_and_a_quantity_as_target(read, save):
    files = {
        "T_A.txt": "3, 1",
        "T_graph_indicator.txt": "1\r\n2\r\n1",
        "T_node_labels.txt": "5\n6\n7",
        "T_node_attributes.txt": "1, 2\n3, 4\n5, 6e-1",
    }
    assert read(save(files)).target is None
    source = read(save({"T_graph_attributes.txt": "0.5\n2"}))
    assert (source.task, source.table.values("label").tolist()) == ("regression", [0.5, 2])
    assert source.graphs.edges.tolist() == [[1, 0]]
    assert source.graphs.node_labels.tolist() == [5, 7, 6]
    np.testing.assert_allclose(source.graphs.node_attributes, [[1, 2], [5, 0.6], [3, 4]])


def test_no_edges_at_all(read, save):
    assert read(save(TU | {"T_A.txt": ""})).graphs.edges.shape == (0, 2)


def test_dgcnn_with_attributes(read, save):
    graphs = read(save({"g.txt": DGCNN}) / "g.txt").graphs
    assert graphs.edges.tolist() == [[0, 1], [1, 0]]
    assert graphs.edge_counts.tolist() == [2, 0]
    assert graphs.node_labels.tolist() == [7, 8, 9]
    assert graphs.node_attributes.tolist() == [[0.5], [1.5], [2.5]]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (TU | {"T_A.txt": "1, 2\n\n3, 4"}, "T_A.txt, line 3: the edge joins two graphs"),
        (TU | {"T_A.txt": "0, 1"}, "line 1: nodes are numbered from 1 to 6"),
        (TU | {"T_A.txt": "1, 2\n1, x"}, "line 2: 'x' is not a finite number"),
        (TU | {"T_A.txt": "1, 2\n1"}, "line 2: expected 2 numbers"),
        (TU | {"T_graph_labels.txt": "1\n1"}, "has 2 lines, but .* 3 graphs"),
        (TU | {"T_graph_indicator.txt": "1\n99999999999"}, "line 2: graph 2 has no nodes"),
        ({"T_graph_indicator.txt": "1"}, "T_A.txt is missing"),
        ({"g.txt": DGCNN.replace("2\n", "3\n", 1)}, "line 1: the file has 2 graphs"),
        ({"g.txt": DGCNN.replace("1 2\n", "2 2\n")}, "line 5: the file ends inside"),
        ({"g.txt": DGCNN.replace("8 1 0", "8 1 2")}, "line 4: a neighbour is not among"),
        ({"g.txt": DGCNN.replace("8 1 0", "8 2 0")}, "line 4: .* as many neighbours"),
    ],
)
def test_faults_name_their_line(read, save, files, message):
    with pytest.raises(InputError, match=message):
        read(save(files))


def test_an_archive_is_refused_by_its_unpacked_size(read, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "set.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in TU:
            archive.writestr(name, "1\n" * 2000)
    monkeypatch.setattr(limits, "MAX_DECOMPRESSED_BYTES", 10_000)
    with pytest.raises(InputError, match="limit of 10,000 bytes"):
        read(tmp_path / "set.zip")


@pytest.mark.parametrize("attributes", ["0,5;1\n2;-1,25\n", '"0.5","1"\n"2","-1.25"\n'])
def test_tu_files_that_a_spreadsheet_saved(read, save, attributes):
    files = {"S_A.txt": "1;2\n2;1\n", "S_graph_indicator.txt": "1\n1\n"}
    graphs = read(save(files | {"S_node_attributes.txt": attributes})).graphs
    assert graphs.node_attributes.tolist() == [[0.5, 1], [2, -1.25]]
    assert graphs.edges.tolist() == [[0, 1], [1, 0]]
