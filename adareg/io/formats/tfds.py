"""Supervised sets of TensorFlow Datasets: images, sentences, pairs of them, and tables."""

import hashlib
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from adareg.config import ReadOptions
from adareg.errors import InputError, listed
from adareg.io.formats.decoding import Encoded, decode_images
from adareg.io.formats.request import choose_part
from adareg.io.formats.tfds_records import StoredExamples, prepared_builder, working_packages
from adareg.io.limits import check_columns
from adareg.io.refusals import refusing
from adareg.io.sources import Source
from adareg.io.tables import Table
from adareg.io.tables.grid import Grid
from adareg.io.tables.strings import TEXT

ID_FEATURES = ("id", "idx", "file_name", "image/filename")
METRICS = {"glue/cola": "matthews", "glue/stsb": "pearson"}
ALIASES = {"validation": "validation_matched", "test": "test_matched"}

Stored = dict[str, list[list[Any]]]  # Each feature's values in each example.


def read(name: str, set_name: str, part: str | None, options: ReadOptions) -> Source:
    with _reading(name):
        builder = prepared_builder(set_name, options.data_dir)
        part = choose_part(name, part, list(map(str, builder.info.splits)), ALIASES)
        every = dict(sorted(_flattened(builder.info.features)))
        features = {key: each for key, each in every.items() if _kind(each)}
        inputs, target = _roles(name, builder.info.supervised_keys, every)
        examples = StoredExamples(builder, part)
        if not len(examples) or len(examples) != builder.info.splits[part].num_examples:
            raise EOFError(f"its files hold {len(examples):,} examples")
        stored = _stored_values(examples, features)
        ids, order = _ids_and_order(examples, stored, inputs, target)
    stored = {key: [values[row] for row in order] for key, values in stored.items()}

    kinds = {key: _kind(each) for key, each in features.items()}
    pictures = [key for key in inputs if kinds[key] == "image"]
    is_text = len(inputs) <= 2 and all(kinds[key] == "text" for key in inputs)
    texts = tuple(sorted(inputs, key=lambda key: key != "premise")) if is_text else ()
    # Beside images and sentences, further columns are no features, and may serve as targets.
    labels = [key for key in kinds if kinds[key] == "category" and (pictures or texts)]
    cells: dict[str, pd.Series] = {"id": pd.Series(ids)}
    for key in dict.fromkeys([*(texts or inputs), *labels, target]):
        if key not in pictures:
            cells |= _columns(key, features[key], stored[key])
    check_columns(len(cells), name)
    # TFDS hides the targets of a test part as -1, even where they are floats, as in STS-B.
    if is_unlabelled := cells[target].isna().all() or cells[target].eq(-1).all():
        del cells[target]

    layout: dict[str, Any] = {"format": "tfds", "part": part}
    images = digest = None
    if pictures:

        def file_of(row: int) -> Encoded:
            example = f"{name}, example {ids[row]}"
            with _reading(example):
                return example, _values(examples[order[row]], pictures[0])[0]

        varies = None in features[pictures[0]].shape[:2]
        sized = options if varies else replace(options, image_size=None)
        decoded = decode_images(file_of, len(ids), name, sized)
        images, layout = decoded.pixels, layout | decoded.layout
        digest = decoded.digest if varies else None  # Others are the same data as their array.
    declared = {key: "category" for key in cells if kinds.get(key) == "category"}
    declared |= dict.fromkeys(texts, "text") | {"id": "id"}
    left_out = [key for key in every if key not in features]
    notes = [f"Left out {listed(left_out)}, whose type adareg cannot use."] * bool(left_out)
    task = None if kinds[target] == "number" else "classification"  # Integers may be either.
    is_quantity = np.dtype(features[target].np_dtype).kind == "f"
    return Source(
        Table(name, Grid(cells, range(len(ids)), "row", layout, notes, kinds=declared), options),
        images,
        are_images=bool(pictures),
        digest=digest,
        target=None if is_unlabelled else target,
        task="regression" if is_quantity else task,
        metric=METRICS.get(builder.info.full_name.rpartition("/")[0]),
        texts=texts,
    )


@contextmanager
def _reading(name: str) -> Iterator[None]:
    # TFDS has no error type for damaged files.
    damaged = refusing(
        f"{name} cannot be read", "Delete its folder and prepare it again.", Exception
    )
    with damaged, working_packages(name):
        yield


def _flattened(features: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    from tensorflow_datasets import features as types

    for key, feature in features.items():
        if type(feature) is types.FeaturesDict:
            yield from _flattened(feature, f"{prefix}{key}/")
        else:
            yield prefix + key, feature


def _kind(feature: Any) -> str | None:
    from tensorflow_datasets import features as types

    if isinstance(feature, types.ClassLabel):
        return "category"
    if isinstance(feature, types.Image):
        return "image" if feature.np_dtype != np.float32 else None
    if type(feature) not in (types.Text, types.Tensor, types.Scalar) or None in feature.shape:
        return None
    if np.dtype(feature.get_serialized_info().np_dtype).kind in "biuf":
        return "number"
    return "text" if np.dtype(feature.np_dtype).kind in "OSU" and not feature.shape else None


def _roles(name: str, supervised: Any, features: dict[str, Any]) -> tuple[list[str], str]:
    """The inputs and the target. GLUE and others do not declare them."""

    def under(keys: Any) -> list[str]:
        if isinstance(keys, str):
            return [key for key in features if key == keys or key.startswith(f"{keys}/")]
        return [
            key
            for each in (keys.values() if isinstance(keys, dict) else keys)
            for key in under(each)
        ]

    inputs, targets = map(under, supervised[:2] if supervised else (features.keys(), "label"))
    inputs = [key for key in inputs if key not in (*targets, *ID_FEATURES) and _kind(features[key])]
    is_single = len(targets) == 1 and _kind(features[targets[0]]) and not features[targets[0]].shape
    if not inputs or not is_single or sum(_kind(features[key]) == "image" for key in inputs) > 1:
        raise InputError(
            f"{name} has the features {listed(list(features), 12)}. Choose a set with one class or "
            "number as its target, and an image, texts or numbers as its inputs."
        )
    return inputs, targets[0]


def _values(example: Any, key: str) -> list[Any]:
    field = example[key].WhichOneof("kind")
    return list(getattr(example[key], field).value) if field else []


def _stored_values(examples: StoredExamples, features: dict[str, Any]) -> Stored:
    """Images stay in their files."""
    stored: Stored = {key: [] for key, each in features.items() if _kind(each) != "image"}
    for example in examples:
        for key, values in stored.items():
            values.append(_values(example, key))
    return stored


def _ids_and_order(
    examples: StoredExamples, stored: Stored, inputs: list[str], target: str
) -> tuple[list[Any], list[int]]:
    """TFDS shuffles rows as it prepares them. Sorting by id undoes that."""
    rows = range(len(stored[target]))
    for key in ID_FEATURES:
        own = [_text(values[0]) for values in stored.get(key, []) if len(values) == 1]
        if len(set(own)) == len(rows):
            return sorted(own), sorted(rows, key=own.__getitem__)
    digests = [
        hashlib.sha256(repr([_values(example, key) for key in inputs]).encode()).hexdigest()[:16]
        for example in examples
    ]
    order = sorted(rows, key=lambda row: (digests[row], stored[target][row]))
    in_order = pd.Series([digests[row] for row in order])
    copies = in_order.groupby(in_order).cumcount() + 1
    return [f"{digest}-{copy}" for digest, copy in zip(in_order, copies, strict=True)], order


def _text(value: Any) -> Any:
    return value.decode("utf-8", "replace") if isinstance(value, bytes) else value


def _columns(key: str, feature: Any, stored: list[list[Any]]) -> dict[str, pd.Series]:
    if _kind(feature) == "number":
        width = math.prod(feature.shape)
        matrix = np.array([values or [np.nan] * width for values in stored])
        if matrix.dtype.kind == "f":
            matrix = matrix.astype(np.float32)  # As stored, so that 0.1 prints as 0.1.
        names = [f"{key}_{i + 1}" for i in range(width)] if feature.shape else [key]
        return {name: pd.Series(column) for name, column in zip(names, matrix.T, strict=True)}
    values = [_text(each[0]) if each else None for each in stored]
    if _kind(feature) == "category":
        names = feature.names if feature.num_classes else []
        # TFDS writes -1 for no label.
        values = [None if v in (None, -1) else names[v] if names else str(v) for v in values]
    return {key: pd.Series(values, dtype=TEXT)}
