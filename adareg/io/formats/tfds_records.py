"""Finds a set of TensorFlow Datasets and reads its stored examples, without TensorFlow."""

import contextlib
import os
import re
import sys
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from adareg.errors import InputError
from adareg.io.formats.named import data_folder
from adareg.io.refusals import refusing

# No namespaces: those make TFDS download and run other people's code.
NAME = re.compile(r"\w+(/[\w.-]+)?(:[0-9*]+\.[0-9*]+\.[0-9*]+)?")
RECORDS_AT_ONCE = 256
OTHER_OPEN_FILES = 256


def prepared_builder(name: str, data_dir: str | None) -> Any:
    """Only a set that is not prepared yet uses the network."""
    if not NAME.fullmatch(name):
        raise InputError(
            f"tfds:{name} is no name of a set. Write it as tfds:mnist or tfds:glue/rte."
        )
    with refusing(f"tfds:{name} needs an extra", "Install 'adareg[tfds]'.", ImportError):
        import tensorflow_datasets as tfds
        from tensorflow_datasets.core.read_only_builder import builder_from_files

    folder = data_folder(data_dir)
    homes = [folder / "tensorflow_datasets", folder, None] if folder else [None]
    for home in homes:
        with contextlib.suppress(tfds.core.DatasetNotFoundError):
            return builder_from_files(name, data_dir=home)
    where = f" --data_dir {homes[0]}" if homes[0] else ""
    fix = f"Run `tfds build {name}{where}` with TensorFlow installed and a network."
    # Each set runs its own code, and some of it needs TensorFlow.
    with refusing(f"tfds:{name} cannot be prepared here", fix, Exception), working_packages(name):
        _keep_tensorflow_off_the_gpu()
        try:
            builder = tfds.builder(name, data_dir=homes[0], file_format="array_record")
        except tfds.core.DatasetNotFoundError:
            raise InputError(
                f"TFDS has no set {name!r}, and none is prepared in {homes[0] or 'its folder'}. "
                "See https://www.tensorflow.org/datasets/catalog, or give --data-dir."
            ) from None
        with contextlib.redirect_stdout(sys.stderr):
            config = tfds.download.DownloadConfig(try_download_gcs=False)
            builder.download_and_prepare(download_config=config)
    return builder


@contextlib.contextmanager
def working_packages(name: str) -> Iterator[None]:
    """TFDS imports its dependencies late, so their faults would look like those of the data."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        is_protobufs = type(error).__name__ == "VersionError"
        if not is_protobufs and not isinstance(error, ImportError):
            raise
        fix = (
            "Run `pip install 'tensorflow-metadata<1.18'`, or upgrade protobuf"
            if is_protobufs
            else "Install or upgrade that package"
        )
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"A package that TFDS needs for {name} does not load ({cause}). "
            f"{fix}, and restart Python. The data need no change."
        ) from None


def _keep_tensorflow_off_the_gpu() -> None:
    """It would reserve the memory that JAX needs. Once it has started, it cannot be told."""
    with contextlib.suppress(ImportError, RuntimeError):
        import tensorflow as tf

        tf.config.set_visible_devices([], "GPU")


class StoredExamples:
    """The protocol buffers' maps from a feature's name to its values, in turn or by position."""

    def __init__(self, builder: Any, split: str) -> None:
        paths = [Path(os.fspath(path)) for path in builder.info.splits[split].filepaths]
        if builder.info.file_format is None or builder.info.file_format.value == "tfrecord":
            self._records: Any = _TFRecords(paths)
        else:
            _allow_open_files(len(paths) + OTHER_OPEN_FILES)
            self._records = builder.as_data_source(split).data_source

    def __len__(self) -> int:
        return len(self._records)

    def __getitem__(self, position: int) -> Any:
        return _parsed(self._records[position])

    def __iter__(self) -> Iterator[Any]:
        for start in range(0, len(self), RECORDS_AT_ONCE):
            positions = list(range(start, min(start + RECORDS_AT_ONCE, len(self))))
            yield from map(_parsed, self._records.__getitems__(positions))


class _TFRecords:
    """TFDS's default files, which it reads only with TensorFlow, and only in turn."""

    def __init__(self, paths: list[Path]) -> None:
        self.paths, self.bounds = paths, [_record_bounds(path) for path in paths]
        self.firsts = list(accumulate((len(each) - 1 for each in self.bounds), initial=0))

    def __len__(self) -> int:
        return self.firsts[-1]

    def __getitem__(self, position: int) -> bytes:
        shard = bisect_right(self.firsts, position) - 1
        start, end = self.bounds[shard][position - self.firsts[shard] :][:2].tolist()
        with self.paths[shard].open("rb") as file:
            file.seek(start)
            return file.read(end - start)[12:-4]

    def __getitems__(self, positions: Sequence[int]) -> list[bytes]:
        return [self[position] for position in positions]


def _record_bounds(path: Path) -> np.ndarray:
    """A record is a length of eight bytes and the content, each with a checksum of four."""
    size, bounds = path.stat().st_size, [0]
    with path.open("rb") as file:
        while header := file.read(12):
            bounds.append(bounds[-1] + 16 + int.from_bytes(header[:8], "little"))
            if bounds[-1] > size:
                raise EOFError(f"{path} ends inside a record")
            file.seek(bounds[-1])
    return np.array(bounds)


def _parsed(record: bytes) -> Any:
    from tensorflow_datasets.proto import tf_example_pb2

    return tf_example_pb2.Example.FromString(record).features.feature


def _allow_open_files(count: int) -> None:
    """Every shard stays open, and ImageNet has as many as a process may usually open."""
    with contextlib.suppress(ImportError, OSError, ValueError):
        import resource

        allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= allowed < count:
            resource.setrlimit(resource.RLIMIT_NOFILE, (count, most))
