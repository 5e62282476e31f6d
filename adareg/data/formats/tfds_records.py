"""Finds a set of TensorFlow Datasets and yields its stored examples, without TensorFlow."""

import contextlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from adareg.data.formats.named import data_folder
from adareg.errors import InputError

# No namespaces: those make TFDS download and run other people's code.
NAME = re.compile(r"\w+(/[\w.-]+)?(:[0-9*]+\.[0-9*]+\.[0-9*]+)?")


def prepared_builder(name: str, data_dir: str | None) -> Any:
    """Only a set that is not prepared yet uses the network."""
    if not NAME.fullmatch(name):
        raise InputError(
            f"tfds:{name} is no name of a set. Write it as tfds:mnist or tfds:glue/rte."
        )
    try:
        import tensorflow_datasets as tfds
        from tensorflow_datasets.core.read_only_builder import builder_from_files
    except ImportError as error:
        raise InputError(f"tfds:{name} needs an extra ({error}). Install 'adareg[tfds]'.") from None

    folder = data_folder(data_dir)
    homes = [folder / "tensorflow_datasets", folder, None] if folder else [None]
    for home in homes:
        with contextlib.suppress(tfds.core.DatasetNotFoundError):
            return builder_from_files(name, data_dir=home)
    try:
        builder = tfds.builder(name, data_dir=homes[0], file_format="array_record")
        with contextlib.redirect_stdout(sys.stderr):
            config = tfds.download.DownloadConfig(try_download_gcs=False)
            builder.download_and_prepare(download_config=config)
    except tfds.core.DatasetNotFoundError:
        raise InputError(
            f"TFDS has no set {name!r}, and none is prepared in {homes[0] or 'its folder'}. "
            "See https://www.tensorflow.org/datasets/catalog, or give --data-dir."
        ) from None
    except Exception as error:  # Each set runs its own code, and some of it needs TensorFlow.
        where = f" --data_dir {homes[0]}" if homes[0] else ""
        raise InputError(
            f"tfds:{name} cannot be prepared here ({first_line(error)}). "
            f"Run `tfds build {name}{where}` with TensorFlow installed and a network."
        ) from None
    return builder


def stored_examples(builder: Any, split: str) -> Iterator[Any]:
    """The protocol buffers' maps from a feature's name to its values."""
    from tensorflow_datasets.proto import tf_example_pb2

    if builder.info.file_format is None or builder.info.file_format.value == "tfrecord":
        paths = builder.info.splits[split].filepaths
        records = (record for path in paths for record in _tf_records(Path(os.fspath(path))))
    else:
        source = builder.as_data_source(split).data_source
        starts = range(0, len(source), 4096)
        blocks = (list(range(start, min(start + 4096, len(source)))) for start in starts)
        records = (record for block in blocks for record in source.__getitems__(block))
    for record in records:
        yield tf_example_pb2.Example.FromString(record).features.feature


def _tf_records(path: Path) -> Iterator[bytes]:
    """TFDS's default files, which it reads only with TensorFlow. Checksums follow both fields."""
    size = path.stat().st_size
    with path.open("rb") as file:
        while header := file.read(12):
            length = int.from_bytes(header[:8], "little")
            if file.tell() + length + 4 > size:
                raise EOFError(f"{path} ends inside a record")
            yield file.read(length + 4)[:-4]


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
