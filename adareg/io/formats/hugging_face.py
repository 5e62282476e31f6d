"""Hugging Face's `datasets`: its objects, and the folders that `save_to_disk` writes.

Both are Arrow tables with a description of their features, so pyarrow alone reads them.
"""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from adareg.config import ReadOptions
from adareg.errors import InputError, listed
from adareg.io.arrays import checked_examples
from adareg.io.formats.decoding import Decoded, Encoded, decode_images
from adareg.io.formats.files import Files
from adareg.io.formats.request import Request, choose_part
from adareg.io.refusals import refusing
from adareg.io.sources import Source
from adareg.io.tables import Table
from adareg.io.tables.frames import frame_grid
from adareg.io.tables.grid import Grid
from adareg.io.tables.parquet import frame_from_arrow

if TYPE_CHECKING:
    import pyarrow as pa

FORMAT = "datasets"
SPLITS, STATE, INFO = "dataset_dict.json", "state.json", "dataset_info.json"
ARRAYS = ("Array2D", "Array3D", "Array4D", "Array5D")
UNREAD = ("Audio", "Video", "Pdf", "Nifti")
USUAL_TARGETS = ("label", "labels")


def recognises(files: Files) -> bool:
    return bool(files.find(SPLITS) or (files.find(STATE) and files.find(INFO)))


def is_dataset(data: Any) -> bool:
    return any(kind.__module__.startswith("datasets.") for kind in type(data).__mro__) and (
        isinstance(data, dict) or hasattr(data, "features")
    )


def from_object(data: Any, name: str, part: str | None, options: ReadOptions) -> Source:
    """Of a `Dataset`, or a `DatasetDict` with its `part`, which by default is that for training."""
    if isinstance(data, dict):
        parts = {str(key): own for key, own in data.items()}
        data = parts[choose_part(name, part if len(parts) > 1 else None, parts, advice="Pass one")]
    if not hasattr(data, "__len__"):
        raise InputError(
            f"{name} is an IterableDataset, whose rows cannot be read by number. "
            "Load it without `streaming=True`, or give `Dataset.from_list(list(data))`."
        )
    # A slice follows any `select`, `filter` or `shuffle`, which the table beneath does not.
    return _source(data.with_format("arrow")[:], data.features.to_dict(), name, None, options)


def read(request: Request) -> Source:
    import pyarrow as pa

    files, part = request.files, None
    if not recognises(files):
        raise request.lacks(f"{STATE} or {SPLITS}, which `save_to_disk` writes")
    described = files.find(SPLITS) or files.find(STATE) or ""
    folder = described[: described.rfind("/") + 1]
    errors = KeyError, TypeError, ValueError, OSError, pa.ArrowException
    with refusing(f"{files.path} is a damaged data set", "Save or copy it again.", *errors):
        if files.find(SPLITS):
            part = request.choose(json.loads(files.read(described))["splits"])
            folder += f"{part}/"
        else:
            request.require_whole()
        state, info = (json.loads(files.read(folder + name)) for name in (STATE, INFO))
        shards = [folder + each["filename"] for each in state["_data_files"]]
        if absent := sorted(set(shards) - set(files.names)):
            raise InputError(f"{files.path} lacks {listed(absent)}. Save or copy it again.")
        tables = [pa.ipc.open_stream(files.read(shard)).read_all() for shard in shards]
        return _source(
            pa.concat_tables(tables), info["features"], request.name, part, request.options
        )


def _source(
    table: "pa.Table",
    features: Mapping[str, Any],
    name: str,
    part: str | None,
    options: ReadOptions,
) -> Source:
    if not table.num_rows:
        raise InputError(f"{name} has no rows. Check how it was filtered or saved.")
    kinds = {column: _kind(features[column]) for column in table.column_names}
    examples = [column for column, kind in kinds.items() if kind in ("Image", *ARRAYS)]
    if len(examples) > 1:
        raise InputError(
            f"{name} has the images or arrays {listed(examples)}, and a model takes one. "
            "Drop the others with `remove_columns`."
        )
    unread = [column for column, kind in kinds.items() if kind in UNREAD]
    plain = table.drop_columns(examples + unread)
    if plain.num_columns:
        grid = frame_grid(frame_from_arrow(plain), name)
    else:
        grid = Grid({}, range(table.num_rows))
    grid.layout = {"format": FORMAT} | ({"part": part} if part else {})
    grid.notes += [f"Left out {listed(unread)}, whose type adareg cannot use."] * bool(unread)

    classes = {column: names for column in kinds if (names := _class_names(features[column]))}
    for column, names in classes.items():
        grid.cells[column] = _named(table[column].to_pylist(), names, f"{name}, column {column!r}")
    single = [column for column in classes if kinds[column] == "ClassLabel"]
    grid.kinds |= dict.fromkeys(single, "category")
    usual = [column for column in USUAL_TARGETS if column in grid.cells]
    target = next(iter(usual or list(classes) * (len(classes) == 1)), None)

    array = decoded = None
    if examples and kinds[examples[0]] == "Image":
        decoded = _images(table[examples[0]], name, options)
        array = decoded.pixels
        grid.notes += decoded.notes
        grid.layout |= decoded.layout
    elif examples:
        array = _array(table[examples[0]], name)
    grid.check_cell_lengths(name)
    source = Source(Table(name, grid, options), array, target=target)
    source = replace(source, task="classification") if target in single else source
    return replace(source, are_images=True, digest=decoded.digest) if decoded else source


def _kind(feature: Any) -> Any:
    return feature.get("_type") if isinstance(feature, dict) else None


def _class_names(feature: Any) -> list[str] | None:
    """Of a `ClassLabel`, or of a list of them in any release's spelling."""
    if isinstance(feature, list):
        return _class_names(feature[0])
    if _kind(feature) in ("List", "LargeList", "Sequence"):
        return _class_names(feature["feature"])
    return feature["names"] if _kind(feature) == "ClassLabel" else None


def _named(cells: list[Any], names: list[str], place: str) -> Any:
    """A negative number is no label."""

    def named(cell: Any) -> Any:
        if isinstance(cell, list):
            return list(map(named, cell))
        if cell is not None and cell >= len(names):
            raise InputError(f"{place} has the class {cell}, but only {len(names)} names. Add it.")
        return None if cell is None or cell < 0 else names[cell]

    return pd.Series(list(map(named, cells)), dtype=object)


def _images(column: "pa.ChunkedArray", name: str, options: ReadOptions) -> Decoded:
    def file_of(row: int) -> Encoded:
        place, cell = f"{name}, row {row}", column[row].as_py() or {}
        if cell.get("bytes"):
            return place, cell["bytes"]
        if not cell.get("path"):
            raise InputError(f"{place} has no image. Drop such rows with `filter`.")
        with refusing(f"{place}: its image cannot be read", "Check the path.", OSError):
            return place, Path(cell["path"]).read_bytes()

    return decode_images(file_of, len(column), name, options)


def _array(column: "pa.ChunkedArray", name: str) -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc

    # Where `datasets` is loaded, the nested lists are wrapped in a type of its own.
    values = pa.chunked_array([getattr(chunk, "storage", chunk) for chunk in column.chunks])
    shape = [len(values)]
    while pa.types.is_nested(values.type):
        lengths = pc.list_value_length(values).unique()
        if len(lengths) > 1 or lengths.null_count:
            raise InputError(f"{name}: its arrays differ in shape. Pad or crop them to one.")
        values, shape = pc.list_flatten(values), [*shape, lengths[0].as_py()]
    return checked_examples(np.reshape(values.to_numpy(), shape), name)
