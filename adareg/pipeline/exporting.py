"""The user's data with their corrections, and without the rows that are still flagged."""

import io
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from adareg.data.arrays import read_npz
from adareg.data.opening import open_source
from adareg.data.sources import Source
from adareg.data.tables import ReadOptions, write_csv
from adareg.data.tables.wording import counted
from adareg.data.targets import LABEL_TYPES
from adareg.errors import DataWarning, InputError
from adareg.files import write_bytes
from adareg.pipeline import folder as files
from adareg.pipeline.corrections import changed_rows, flagged_lines, read_corrections
from adareg.pipeline.labels import Labels, written_targets


def export(folder: Path, data: str, out: Path) -> tuple[int, int, int]:
    """Returns how many rows were written, left out and corrected. A corrected row is kept."""
    manifest = files.read_manifest(folder)
    metrics = files.read_json(files.locate(folder, files.METRICS))
    source = open_source(data, ReadOptions(**manifest["read"]))
    table, target, task = source.table, metrics["target"], metrics["task"]
    # Graphs and folders of images are exported as the list of those to keep, with their labels.
    as_table = source.array is None or "file" in table
    suffix = ".csv" if as_table else ".npz"
    if out.suffix.lower() != suffix:
        raise InputError(f"{data} is exported as {suffix}. Give an --out that ends so.")
    if len(table) != metrics["rows"]["all"]:
        raise InputError(
            f"{data} has {len(table):,} rows, but the run had {metrics['rows']['all']:,}. "
            "Give the file that the run was made from."
        )
    column = target["column"]
    are_gaps = task == "events" and "classes" not in target
    task = "classification" if "classes" in target else "regression"
    given = np.zeros(len(table))
    if not are_gaps:
        given = written_targets(table, column, task, target["unlabelled"])
    original = Labels(column, task, given, tuple(target["unlabelled"]), [])
    lines, rows, labels = read_corrections(files.locate(folder, files.ROWS), source, original)
    if absent := len(table) - len(rows):
        message = f"rows.csv has no line for {counted(absent, 'row')}, which stay in the export."
        warnings.warn(f"{message} To leave a row out, flag it.", DataWarning, stacklevel=2)
    changed, keep = changed_rows(given, labels) & (not are_gaps), np.ones(len(table), bool)
    keep[rows] = ~flagged_lines(lines)
    keep |= changed
    keep &= ~(changed & pd.isna(labels))  # An emptied label takes its row out.
    changed &= keep

    out.parent.mkdir(parents=True, exist_ok=True)
    if as_table:
        cells = table.cells.astype({column: object})
        decimal = table.style(column) or "."
        new = labels[changed] if task == "classification" else _written(labels[changed], decimal)
        cells.loc[changed, column] = new
        write_csv(out, cells[keep], separator=";" if table.layout.get("separator") == ";" else ",")
    else:
        arrays = _arrays(source, data, column)
        column = column if column in arrays else "y"
        as_label = LABEL_TYPES[target["classes"]["label_type"]] if "classes" in target else float
        values = arrays[column].reshape(-1).tolist()
        for row in np.flatnonzero(changed).tolist():
            values[row] = _converted(as_label, labels[row], row)
        arrays[column] = np.reshape(values, arrays[column].shape)
        buffer = io.BytesIO()
        kept = {k: a[keep] if a.shape[:1] == keep.shape else a for k, a in arrays.items()}
        np.savez_compressed(buffer, allow_pickle=False, **kept)
        write_bytes(out, buffer.getvalue())
    return int(keep.sum()), int((~keep).sum()), int(changed.sum())


def _arrays(source: Source, data: str, column: str) -> dict[str, np.ndarray]:
    if source.table.layout["format"] == "arrays":
        return read_npz(Path(data))
    assert source.array is not None
    return {"x": source.array, "y": np.array(source.table.cells[column].tolist())}


def _written(numbers: np.ndarray, decimal: str) -> list[str]:
    return [repr(number).removesuffix(".0").replace(".", decimal) for number in numbers.tolist()]


def _converted(convert: type, label: str, row: int) -> object:
    try:
        return convert(label)
    except ValueError:
        raise InputError(f"Row {row}: the label {label!r} is not a number. Mend it.") from None
