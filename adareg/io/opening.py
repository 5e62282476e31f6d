"""Opens whatever the user hands in: a file, a folder, a named set, a data frame or arrays."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import jax
import numpy as np
import pandas as pd
from scipy import sparse

from adareg.config import ReadOptions
from adareg.errors import InputError
from adareg.io.arrays import checked_examples, checked_tree, read_npz
from adareg.io.formats import hugging_face, openml, tfds
from adareg.io.formats.detection import READERS, detect
from adareg.io.formats.files import Files
from adareg.io.formats.named import locate
from adareg.io.formats.request import Request, split_part
from adareg.io.pixel_ranges import FULL, PixelRange, warn_of_bytes
from adareg.io.sources import MARK, SEQUENCE, TIME, Source
from adareg.io.sparse import checked_matrix
from adareg.io.streaming import Array, Workers, mapped
from adareg.io.streaming.random_access import is_source, is_streamed, lazy_examples, lazy_rows
from adareg.io.tables import Table, read_table, table_from_frame
from adareg.io.tables.grid import Grid
from adareg.io.targets import one_per_row, read_labels, target_column

CATALOGUES = {"openml": openml.read, "tfds": tfds.read}


def open_source(data: Any, options: ReadOptions, targets: Any = None, name: str = "data") -> Source:
    """`data` is a path; or a data frame, an array, a sparse matrix, one of Hugging Face's data sets
    or a random-access source, alone or paired with targets.
    """
    source = _opened(data, options, targets, name)
    if (shown := PixelRange.parse(options.pixel_range)) and not source.are_images:
        source = _as_bytes(source, shown)
    if options.stream and source.array is None:
        raise InputError(f"{source.name} holds no images or array to stream. Leave out --stream.")
    if options.stream and isinstance(source.array, np.ndarray):  # It then stays off the device.
        return replace(source, array=lazy_rows(source.array, name, Workers(options.workers))[0])
    return source


def image_options(layout: Mapping[str, Any]) -> dict[str, Any]:
    """The options that read new images as those with this layout were read."""
    return {"image_size": layout.get("image_size"), "pixel_range": layout.get("pixel_range", FULL)}


def _as_bytes(source: Source, shown: PixelRange) -> Source:
    if source.array is None:
        raise InputError(f"{source.name} holds no images. Give some, or leave out --pixel-range.")
    if source.array.dtype == np.uint8:
        warn_of_bytes(shown, source.name)
        return source
    shown.check(PixelRange.of_array(source.array), source.name)
    source.table.layout["pixel_range"] = str(shown)
    return replace(source, array=mapped(source.array, shown.as_bytes))


def _opened(data: Any, options: ReadOptions, targets: Any, name: str) -> Source:
    if isinstance(data, Source):
        return data
    if isinstance(data, tuple) and len(data) == 2 and targets is None:
        data, targets = data
    if isinstance(data, str | os.PathLike):
        if targets is not None and not os.fspath(data).lower().endswith(".npz"):
            raise InputError(f"{data} is a file, so give the name of its target column.")
        return _with_targets(_from_address(os.fspath(data), options), targets)
    if hugging_face.is_dataset(data):
        part = "test" if name == "test" else None
        return _with_targets(hugging_face.from_object(data, name, part, options), targets)
    if sparse.issparse(data):
        return _from_arrays({"x": data}, name, options, targets)

    tree = checked_tree(data, name) if isinstance(data, dict) else None
    if tree is not None:
        vectors = {key: own for key, own in tree.items() if getattr(own, "ndim", None) == 1}
        if len(vectors) < len(tree):
            return _from_tree(tree, vectors, targets, name, options)
    if not isinstance(data, pd.DataFrame | dict) and not hasattr(data, "to_pandas"):
        array = _as_array(data, name, options)
        if array.dtype.kind in "biuf":
            return _from_arrays({"x": array}, name, options, targets)
        if isinstance(array, np.ndarray) and _holds_texts(array):
            data = array[:, None]
    table = table_from_frame(data, name, options if targets is None else ReadOptions())
    if targets is None:
        return _with_events(Source(table, tree=tree))
    column = target_column(table)
    frame = table.cells.assign(**{column: one_per_row(targets, len(table), name)})
    return Source(table_from_frame(frame, name, options), target=column, tree=tree)


def _from_address(address: str, options: ReadOptions) -> Source:
    place, part = split_part(address)
    catalogue, _, entry = place.partition(":")
    if catalogue in CATALOGUES and entry and not os.path.lexists(place):
        _refuse_human_labels(address, options)
        return CATALOGUES[catalogue](address, entry, part, options)
    request = Request(address, Files(locate(place, options.data_dir)), part, options)
    file_format = options.format or detect(request.files)
    if file_format not in ("cifar", "arrays"):
        _refuse_human_labels(address, options)
    if not os.path.lexists(request.files.path):
        raise InputError(f"{place} cannot be read: No such file or directory. Check the path.")
    if file_format in READERS:
        return READERS[file_format](request)
    request.require_whole()
    if file_format == "arrays":
        source = _from_arrays(read_npz(request.files.path), address, options)
        labels = None if options.labels is None else read_labels(options.labels, len(source.table))
        return _with_targets(source, labels)
    table = read_table(request.files.path, options)
    controls = [*table.layout.get("annotations", ())]
    return Source(table, target=controls[0] if len(controls) == 1 else None)


def _refuse_human_labels(address: str, options: ReadOptions) -> None:
    if options.labels is not None:
        raise InputError(
            f"--labels adds labels to an .npz file or to CIFAR, which {address} is not. "
            "Leave it out; to name the column of labels, give --target."
        )


def _with_targets(source: Source, targets: Any) -> Source:
    if targets is None:
        return _with_events(source)
    table, column = source.table, target_column(source.table)
    table = table.with_column(column, one_per_row(targets, len(table), source.name))
    return replace(source, table=table, target=column, task=None)


def _with_events(source: Source) -> Source:
    names = set(source.table.names)
    if source.task or source.arrays or names - {MARK} != {SEQUENCE, TIME}:
        return source
    return replace(source, task="events", target=MARK if MARK in names else None)


def _holds_texts(array: np.ndarray) -> bool:
    return array.ndim == 1 and array.dtype.kind in "UO" and all(isinstance(v, str) for v in array)


def _as_array(data: Any, name: str, options: ReadOptions) -> Array:
    if is_source(data):
        examples, _ = lazy_examples(data, name, Workers(options.workers))
        if examples.dtype.names:
            raise InputError(
                f"{name} gives several arrays for an example. Let it give only the input, and pass "
                "the targets beside it. `cross_fit` takes inputs of several arrays."
            )
        return examples if is_streamed(data, options.stream) else examples.loaded()
    if is_streamed(data, options.stream):
        return lazy_rows(data, name, Workers(options.workers))[0]
    try:
        return np.asarray(data)
    except ValueError as error:
        raise InputError(f"{name} is not an array ({error}). Give rows of equal length.") from None


def _from_arrays(
    arrays: dict[str, Any], name: str, options: ReadOptions, targets: Any = None
) -> Source:
    arrays = arrays if targets is None else arrays | {"y": targets}
    is_sparse = sparse.issparse(arrays["x"])
    examples = (checked_matrix if is_sparse else checked_examples)(arrays["x"], name)
    count = examples.shape[0]
    columns = {
        key: one_per_row(values, count, name)
        for key, values in arrays.items()
        if key == "y" or (key != "x" and values.shape == (count,))
    }
    table = Table(name, Grid(columns, range(count), layout={"format": "arrays"}), options)
    held: dict[str, Any] = {"matrix" if is_sparse else "array": examples}
    return Source(table, **held, target="y" if "y" in columns else None)


def _from_tree(
    tree: dict[str, Any], vectors: dict[str, Any], targets: Any, name: str, options: ReadOptions
) -> Source:
    count, column = len(jax.tree.leaves(tree)[0]), None if targets is None else target_column(tree)
    given = vectors if column is None else vectors | {column: targets}
    columns = {key: one_per_row(values, count, name) for key, values in given.items()}
    table = Table(name, Grid(columns, range(count), layout={"format": "arrays"}), options)
    return Source(table, target=column, tree=tree)
