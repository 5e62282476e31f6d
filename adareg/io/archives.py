"""Reads compressed files, and zip and tar archives, in memory and within the limits."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from adareg.errors import InputError
from adareg.io.limits import check_bytes, check_files


def _unzstd(file: Any) -> Any:
    import pyarrow as pa

    return pa.CompressedInputStream(file, "zstd")


ZIP_MAGIC = b"PK\x03\x04"
DECOMPRESSORS: dict[str, tuple[bytes, Callable[[Any], Any]]] = {
    "gz": (rb"\x1f\x8b", gzip.open),
    "bz2": (rb"BZh[1-9](1AY&SY|\x17rE8P)", bz2.open),
    "xz": (rb"\xfd7zXZ\x00", lzma.open),
    "zst": (rb"\x28\xb5\x2f\xfd", _unzstd),
}
DAMAGE = (OSError, EOFError, RuntimeError, ValueError, zlib.error, zipfile.BadZipFile)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Reports a missing, unreadable or damaged file under this name."""
    try:
        yield
    except InputError:
        raise
    except (*DAMAGE, lzma.LZMAError, tarfile.TarError) as error:
        if reason := getattr(error, "strerror", None):
            raise InputError(f"{name} cannot be read: {reason}. Check the path.") from None
        raise InputError(
            f"{name} cannot be decompressed ({error}). Copy it again, or unpack it yourself."
        ) from None


def compression_of(start: bytes) -> str | None:
    return next((key for key, (magic, _) in DECOMPRESSORS.items() if re.match(magic, start)), None)


def decompressed(file: IO[bytes]) -> IO[bytes]:
    file.seek(0)
    compression = compression_of(file.read(16))
    file.seek(0)
    return DECOMPRESSORS[compression][1](file) if compression else file


def read_within_limit(file: IO[bytes], name: str) -> bytes:
    content = io.BytesIO()
    while block := file.read(2**22):
        check_bytes(content.tell() + len(block), name)
        content.write(block)
    return content.getvalue()


def open_zip(file: Any, name: str) -> zipfile.ZipFile:
    """Refuses an archive beyond the limits before any member is read."""
    archive = zipfile.ZipFile(file)
    check_bytes(sum(member.file_size for member in archive.infolist()), name)
    check_files(len(archive.infolist()), name)
    return archive


def read_zip(file: IO[bytes], name: str) -> dict[str, bytes]:
    with open_zip(file, name) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
        # The stated size bounds each read, in case a member holds more than it says.
        return {each.filename: archive.open(each).read(each.file_size) for each in members}


def read_tar(file: IO[bytes], name: str) -> dict[str, bytes]:
    contents, total = {}, 0
    with tarfile.open(fileobj=decompressed(file), mode="r|") as archive:
        for count, member in enumerate(archive, 1):
            total += member.size
            check_bytes(total, name)
            check_files(count, name)
            # Links and devices have no content of their own.
            if member.isreg() and (content := archive.extractfile(member)):
                contents[member.name] = content.read()
    return contents
