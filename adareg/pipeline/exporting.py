"""The user's data with their corrections, and without the rows that are still flagged."""

import warnings
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib import format as npy
from scipy import sparse

from adareg.config import ColumnOptions, ReadOptions
from adareg.errors import DataWarning, InputError, counted
from adareg.files import atomic_path
from adareg.io import Source, write_csv
from adareg.io.arrays import read_npz
from adareg.io.formats import conll
from adareg.io.opening import open_source
from adareg.io.sparse import matrix_parts
from adareg.io.streaming import Array, blocks
from adareg.pipeline import store as files
from adareg.pipeline.integrity import intact
from adareg.pipeline.labelling.corrections import read_corrections, stored_labels
from adareg.pipeline.labelling.matching import truths
from adareg.pipeline.labelling.targets import as_rows
from adareg.tasks.classes import LABEL_TYPES
from adareg.tasks.lists import objects
from adareg.tasks.multilabel.labels import LabelSets, with_split_column


def export(
    folder: Path, data: str, out: Path, keep_spellings: bool = False
) -> tuple[int, int, int]:
    """Returns how many rows were written, left out and corrected. A corrected row is kept."""
    manifest = files.read_manifest(folder)
    metrics = files.read_json(intact(folder, manifest, files.METRICS))
    opened, target = open_source(data, ReadOptions(**manifest["read"])), metrics["target"]
    source = as_rows(opened, target["column"], metrics["task"])
    table = source.table
    # Graphs and folders of images are exported as the list of those to keep, with their labels.
    as_table = (source.array is None and source.matrix is None) or "file" in table
    as_table |= table.layout["format"] == "tfds" and out.suffix.lower() == ".csv"
    suffixes = [".csv" if as_table else ".npz", *[".conll"] * ("tokens" in target)]
    if out.suffix.lower() not in suffixes:
        raise InputError(
            f"{data} is exported as {' or '.join(suffixes)}. Give an --out that ends so."
        )
    ids = tuple(manifest["settings"]["id"])
    if len(table) != metrics["rows"]["all"] and not ids:
        raise InputError(
            f"{data} has {len(table):,} rows, but the run had {metrics['rows']['all']:,}. "
            "Give the file that the run was made from."
        )
    column, is_voted = target["column"], target.get("voted", False)
    given = stored_labels(table, metrics)
    options = ColumnOptions(id=ids, keep_spellings=keep_spellings)
    found = read_corrections(files.locate(folder, files.ROWS), source, given, options)
    for message in found.labels.warnings:
        warnings.warn(message, DataWarning, stacklevel=2)
    lines = found.labels.table
    flagged = truths(lines, "flagged")[found.lines]
    if absent := len(table) - len(found.rows):
        fate = "have no label, and are left out" if is_voted else "stay. To leave one out, flag it"
        message = f"rows.csv has no line for {counted(absent, 'row')}, which {fate}."
        warnings.warn(message, DataWarning, stacklevel=2)
    # Where the data has no label, rows.csv has the most voted one.
    taken = found.edited | found.confirmed | pd.isna(given.values[found.rows])
    values, keep = given.values.copy(), np.full(len(table), not is_voted)
    values[found.rows[taken]] = found.labels.values[taken]
    is_emptied = found.edited & pd.isna(found.labels.values)
    # A row that the run had as verified scores 0, so a flag on it is the user's own.
    is_recanted = (
        found.confirmed
        & np.logical_not(found.answered)
        & ("score" in lines and lines.values("score", "number")[found.lines] == 0)
    )
    keep[found.rows] = (~flagged | (found.edited | found.confirmed) & ~is_recanted) & ~is_emptied
    labels = replace(given, values=values)
    changed = labels.differ_from(given.values) & keep

    out.parent.mkdir(parents=True, exist_ok=True)
    if as_table:
        cells = table.cells.assign(**{column: None} if is_voted else {}).astype({column: object})
        cells.loc[changed, column] = objects(labels.as_cells(changed))
        if column not in opened.table and not is_voted:
            cells = with_split_column(cells, column, opened.table.cells, changed)
        if out.suffix.lower() == ".conll":
            columns = (
                table.names if table.layout["format"] == "conll" else [target["tokens"], column]
            )
            conll.write(out, cells.loc[keep & ~pd.isna(values), columns])
        else:
            write_csv(out, cells[keep], ";" if table.layout.get("separator") == ";" else ",")
    elif isinstance(labels, LabelSets):
        _write_npz(out, _with_sets(dict(_arrays(source, data, column)), labels, changed), keep)
    else:
        arrays: dict[str, Any] = dict(_arrays(source, data, column))
        column = column if column in arrays else "y"
        as_label = LABEL_TYPES[target["classes"]["label_type"]] if "classes" in target else float
        if is_voted:  # An array cannot hold a gap.
            keep, arrays[column] = changed, np.full(len(table), as_label(values[changed][0]))
        written = arrays[column].reshape(-1).tolist()
        for row in np.flatnonzero(changed).tolist():
            written[row] = _converted(as_label, values[row], row)
        arrays[column] = np.reshape(written, arrays[column].shape)
        _write_npz(out, arrays, keep)
    return int(keep.sum()), int((~keep).sum()), int(np.sum(keep[found.rows] & found.edited))


def _with_sets(arrays: dict[str, Any], labels: LabelSets, changed: np.ndarray) -> dict[str, Any]:
    """Beside arrays, sets are a matrix `y` whose columns' numbers are the labels."""
    matrix = arrays["y"] = np.array(arrays["y"])
    numbers = np.arange(matrix.shape[-1]).astype(str)
    if matrix.ndim != 2:
        raise InputError(f"{labels.table.name} has no matrix y. Export its labels from rows.csv.")
    for row in np.flatnonzero(changed):
        if unknown := set(names := labels.split(labels.values[row])) - set(numbers):
            raise InputError(f"Row {row}: y has no column {min(unknown)}. Mend its label.")
        matrix[row] = np.isin(numbers, names)
    return arrays


def _arrays(source: Source, data: str, column: str) -> Mapping[str, Array]:
    if source.table.layout["format"] == "arrays":
        arrays = read_npz(Path(data))
        if column in source.table and column not in arrays:  # It came from --labels.
            arrays["y"] = np.array(source.table.cells[column].tolist())
        return arrays
    assert source.array is not None
    labels = {"y": np.array(source.table.cells[column].tolist())} if column in source.table else {}
    return {"x": source.array, **labels}


def _write_npz(path: Path, arrays: Mapping[str, Array], keep: np.ndarray) -> None:
    """Block by block, so that streamed images are never held together."""
    rows = np.flatnonzero(keep)
    with atomic_path(path) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
        if sparse.issparse(matrix := arrays.get("x")):
            for name, part in matrix_parts(sparse.csr_array(matrix)[rows]).items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                    npy.write_array(file, part)
            arrays = {name: array for name, array in arrays.items() if name != "x"}
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                if array.shape[:1] != keep.shape or array.dtype.hasobject:
                    npy.write_array(file, np.asarray(array), allow_pickle=False)
                    continue
                header = {"descr": npy.dtype_to_descr(array.dtype), "fortran_order": False}
                npy.write_array_header_1_0(file, header | {"shape": (len(rows), *array.shape[1:])})
                for block in blocks(array, rows):
                    file.write(block.astype(array.dtype, copy=False).tobytes())


def _converted(convert: type, label: str, row: int) -> object:
    try:
        return convert(label)
    except ValueError:
        raise InputError(f"Row {row}: the label {label!r} is not a number. Mend it.") from None
