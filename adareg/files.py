"""Atomic writes, checksums, and fingerprints that tie stored results to their data."""

import hashlib
import json
import os
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from adareg.errors import InputError


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yields a path to write, which replaces `path` only if the block succeeds."""
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def require_room_for(folder: Path, flag: str = "--out") -> None:
    if any(path.exists() and not path.is_dir() for path in (folder, *folder.parents)):
        raise InputError(f"{flag} {folder} cannot be a folder: a file is in the way. Move it.")


def write_bytes(path: Path, content: bytes) -> None:
    with atomic_path(path) as draft:
        draft.write_bytes(content)


def write_json(path: Path, value: Any) -> None:
    """Writes strict JSON, which has no NaN."""
    text = json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False)
    write_bytes(path, f"{text}\n".encode())


def write_arrays(
    path: Path, arrays: dict[str, np.ndarray], kind: str, version: int, **about: Any
) -> None:
    """Writes a safetensors file whose header says what it is."""
    import safetensors.numpy

    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    about["checksum"] = crc(contiguous[name] for name in sorted(contiguous))
    # One entry, because safetensors writes several in a random order.
    header = {"adareg": json.dumps({"format": kind, "version": version, **about})}
    write_bytes(path, safetensors.numpy.save(contiguous, header))


def read_arrays(path: Path, kind: str, version: int) -> tuple[dict[str, Any], dict[str, str]]:
    """The arrays and the header from `write_arrays`, at this version or an earlier one."""
    import safetensors.numpy

    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {}).get("adareg", "{}"))
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (OSError, ValueError, safetensors.SafetensorError) as error:
        raise InputError(f"{path} is missing or damaged ({error}). Make it again.") from error
    if header.get("format") != kind:
        raise InputError(f"{path} is not an {kind} file. Check the path.")
    require_version(path, header["version"], version)
    if header.get("checksum") not in (None, crc(arrays[name] for name in sorted(arrays))):
        raise InputError(f"{path} is damaged: its numbers have changed. Make it again.")
    return arrays, header


def crc(arrays: Iterable[np.ndarray]) -> int:
    value = 0
    for array in arrays:
        value = zlib.crc32(array.tobytes(), value)
    return value


def json_checksum(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def checksum(path: Path) -> str:
    """SHA-256. Of JSON it covers the values, because git and editors change the white space."""
    if path.suffix == ".json":
        with suppress(ValueError):
            return json_checksum(json.loads(path.read_bytes()))
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def require_version(path: Path, found: int, newest: int) -> None:
    if found > newest:
        raise InputError(
            f"{path} has format version {found}, and this adareg reads up to {newest}. "
            "Upgrade adareg."
        )


def fingerprint(arrays: Iterable[ArrayLike]) -> str:
    """A digest of the values, shapes and order of numeric arrays, whatever their dtypes."""
    digest = hashlib.sha256()
    for array in map(np.asarray, arrays):
        digest_values(digest, array.shape, canonical_blocks(array))
    return digest.hexdigest()


def digest_values(digest: Any, shape: tuple[int, ...], blocks: Iterable[np.ndarray]) -> None:
    digest.update(repr(shape).encode())
    for block in blocks:
        digest.update(np.ascontiguousarray(block).data)


def canonical_blocks(array: np.ndarray) -> Iterator[np.ndarray]:
    flat = array.reshape(-1)
    return (canonical(flat[start : start + 2**20]) for start in range(0, flat.size, 2**20))


def canonical(values: np.ndarray) -> np.ndarray:
    """Floats whose bytes are equal if the values are."""
    floats = values.astype("<f8")
    if values.dtype.kind not in "biu":
        floats += 0.0  # -0.0 becomes 0.0.
        floats[np.isnan(floats)] = np.nan  # NaN has many bit patterns.
    return floats
