import tracemalloc

import jax
import numpy as np
import pandas as pd
import pytest
from flax import nnx
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import adareg
from adareg.batching.sparse import SparseRows
from adareg.config import ReadOptions
from adareg.domains.arrays import ArrayEncoder, Arrays
from adareg.domains.sparse import SparseEncoder, SparseMatrices
from adareg.errors import DataWarning, InputError
from adareg.io.opening import open_source
from adareg.models.sparse import SparseLinear
from adareg.pipeline.exporting import export
from adareg.pipeline.job import read_job

DENSE = np.array([[0, 2, 0, 1], [0, 0, 0, 0], [3, 0, 0, 4], [0, 5, 0, 0.5]])
FORMATS = ["csr", "csc", "coo", "bsr", "dia", "lil", "dok"]


def read(data, targets=None, **options):
    return open_source(data, ReadOptions(**options), targets)


def documents(count, columns, terms=8):
    """Each has terms at random, and one of four that tell its class."""
    rng, labels = np.random.default_rng(0), np.arange(count) % 2
    used = np.c_[2 * rng.integers(0, 2, count) + labels, rng.integers(4, columns, (count, terms))]
    entries = np.ones(used.size), (np.repeat(np.arange(count), terms + 1), used.reshape(-1))
    return sparse.coo_array(entries, (count, columns)).tocsr(), labels


@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("layout", FORMATS)
def test_every_format_is_the_same_data(tmp_path, layout, kind):
    matrix = getattr(sparse, f"{layout}_{kind}")(DENSE)
    forms = [matrix]
    if layout not in ("lil", "dok"):
        sparse.save_npz(tmp_path / "x.npz", matrix)
        forms.append(tmp_path / "x.npz")
    for source in (read(form, ["a", "b", "a", "b"]) for form in forms):
        assert [each.tolist() for each in source.arrays] == [
            *([4, 4], [0, 2, 2, 4, 6], [1, 3, 0, 3, 1, 3], [2, 1, 3, 4, 5, 0.5])
        ]
        assert source.table.cells[source.target].tolist() == ["a", "b", "a", "b"]


def test_repeated_entries_add_up_and_the_users_matrix_is_untouched():
    matrix = sparse.csr_array(([1.0, 0.0, 2.0], [2, 0, 2], [0, 3]), (1, 3))
    assert read(matrix).matrix.data.tolist() == [3] and matrix.data.tolist() == [1, 0, 2]


@pytest.mark.parametrize("content", ["label\nno\nyes\nno\nno\n", "no\r\nyes\r\nno\r\nno", None])
def test_labels_beside_a_file(tmp_path, content):
    sparse.save_npz(tmp_path / "x.npz", sparse.csr_array(DENSE))
    path = tmp_path / ("y.csv" if content else "y.npy")
    path.write_text(content) if content else np.save(path, ["no", "yes", "no", "no"])
    source = read(tmp_path / "x.npz", labels=path)
    assert source.table.cells[source.target].tolist() == ["no", "yes", "no", "no"]


def test_what_cannot_be_read_is_named(tmp_path):
    with pytest.raises(InputError, match="row 2: x is infinite"):
        read(sparse.csc_array(np.where(DENSE == 3, np.inf, DENSE)))
    with pytest.raises(InputError, match="real numbers"):
        read(sparse.csr_array(1j * DENSE))
    np.savez(tmp_path / "x.npz", x=sparse.csr_matrix(DENSE))
    with pytest.raises(InputError, match="save_npz"):
        read(tmp_path / "x.npz")
    parts = {"format": "csr", "shape": [1, 2], "data": [1], "indptr": [0, 1]}
    np.savez(tmp_path / "x.npz", indices=[99], **parts)
    with pytest.raises(InputError, match="damaged sparse matrix"):
        read(tmp_path / "x.npz")
    np.savez(tmp_path / "x.npz", indices=[1], **parts)
    (tmp_path / "y.csv").write_text("a\na\n")
    with pytest.raises(InputError, match=r"y\.csv has 2 lines"):
        read(tmp_path / "x.npz", labels=tmp_path / "y.csv")


def test_the_first_layer_equals_a_dense_one_on_the_host_and_the_device():
    rows, units = SparseRows.of(sparse.csr_array(DENSE)), np.array([2, 1, 3, 2, 1])
    layer = SparseLinear(4, 3, bias_init=nnx.initializers.ones, rngs=nnx.Rngs(0))
    expected = DENSE[units] @ np.asarray(layer.kernel[...]) + 1
    on_device = jax.jit(lambda rows, units: layer(rows.gather(units, 6).inputs))
    assert_allclose(on_device(rows, units), expected, atol=1e-5)
    size = int(rows.sizes(units[None])[0])
    assert_allclose(jax.jit(layer.__call__)(rows.gather(units, size).inputs), expected, atol=1e-5)


def encoded(dense):
    encoder = SparseEncoder.fit(sparse.csr_array(dense), np.arange(len(dense)), "x")
    return encoder.transform(sparse.csr_array(dense), "x").matrix(encoder.width).toarray()


def test_units_and_offsets_change_nothing_and_rare_columns_are_dropped():
    dense = np.c_[DENSE, [1, 2, 3, 6]]
    ours = encoded(dense)
    assert ours.shape == (4, 3) and np.square(ours).sum(axis=1).mean() == pytest.approx(1)
    assert_allclose(ours[:, 2] / ours[0, 2], [1, 0.5, 0, -1.5], atol=1e-6)
    assert_allclose(encoded(dense * [1, 1e6, 1, 1e-6, 1] + [0, 0, 0, 0, 2000]), ours, atol=1e-6)


@pytest.mark.parametrize(("factor", "cause"), [(8, "larger"), (0.01, "smaller")])
def test_new_rows_on_another_scale_are_warned_of(factor, cause):
    matrix, _ = documents(100, 30)
    domain = SparseMatrices(SparseEncoder.fit(matrix, np.arange(50), "x"))
    (remark,) = domain.remarks(read(factor * matrix[50:]))
    assert f"far {cause} values" in remark and not domain.remarks(read(matrix[50:]))


def test_a_wide_matrix_is_never_dense():
    matrix, labels = documents(5_000, 200_000)
    tracemalloc.start()
    job = read_job("audit", matrix, target=labels, progress=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6 and job.dataset.examples.inputs.num_rows == 5_000


def test_a_model_of_arrays_takes_sparse_rows():
    domain = Arrays(ArrayEncoder.fit(DENSE, np.arange(4)))
    batch = domain.encode(read(sparse.csc_array(DENSE))).gather(np.arange(4), 0)
    assert_array_equal(batch.inputs["numbers"], domain.encode(read(DENSE))["numbers"])


def test_a_run_from_a_file_to_its_export(tmp_path):
    matrix, true = documents(120, 30, terms=2)
    data, run = tmp_path / "x.npz", tmp_path / "run"
    sparse.save_npz(data, matrix)
    pd.DataFrame({"y": np.where(np.arange(120) == 7, 0, true)}).to_csv(tmp_path / "y", index=False)
    options = {"method": "plain", "auxiliary": "sparse", "epochs": 6, "learning_rate": 0.03}
    options |= {"hidden": 8, "progress": False}
    rows = adareg.fit(data, labels=tmp_path / "y", out=run, **options).rows
    assert rows["row"][rows["flagged"]].tolist() == [7]

    loaded = adareg.load(run)
    assert np.mean(loaded.predict(matrix.tolil()) == true) > 0.95
    assert_allclose(loaded.predict_proba(matrix.toarray()), loaded.predict_proba(data))
    with pytest.warns(DataWarning, match="far larger"):
        loaded.predict(100 * matrix)
    with pytest.raises(InputError, match="29 columns, but the model was trained on 30"):
        loaded.predict(matrix[:, 1:])
    export(run, str(data), tmp_path / "kept.npz")
    kept = np.arange(120) != 7
    assert_array_equal(sparse.load_npz(tmp_path / "kept.npz").toarray(), matrix.toarray()[kept])
    assert read(tmp_path / "kept.npz").table.cells["y"].tolist() == true[kept].tolist()
