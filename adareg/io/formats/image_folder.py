"""Folders of images, with a subfolder for each class."""

import re
from dataclasses import replace

from adareg.errors import counted, listed
from adareg.io.formats.decoding import Encoded, decode_images
from adareg.io.formats.files import HIDDEN, Files
from adareg.io.formats.images import image_source
from adareg.io.formats.request import PARTS, Request, part_key
from adareg.io.sources import Source

MAGIC = re.compile(
    rb"(?s)\x89PNG|\xff\xd8\xff|GIF8[79]a|BM.{4}\0{4}|RIFF.{4}WEBP|II\*\0|MM\0\*|.{4}ftypavif"
)
SUFFIX = re.compile(r"(?i)\.(png|jpe?g|jfif|gif|bmp|webp|tiff?|p[bgpn]m|avif)$")


def image_names(files: Files) -> list[str]:
    if files.chosen:
        return [files.chosen]
    return [name for name in files.names if SUFFIX.search(name) and not HIDDEN.search(name)]


def read(request: Request) -> Source:
    files = request.files
    names = image_names(files)
    if not names:
        raise request.lacks("images")
    part, prefix = _part_and_prefix(request, names)
    names = [name for name in names if name.startswith(prefix)]
    paths = [name[len(prefix) :] for name in names]
    # Names that are not UTF-8 cannot be stored in a table as they are.
    columns: dict[str, list[str | None]] = {"file": list(map(_printable, names))}
    notes = []
    if any("/" in path for path in paths):
        columns["label"] = [_printable(p.split("/")[0]) if "/" in p else None for p in paths]
        if loose := columns["label"].count(None):
            notes.append(f"Read {counted(loose, 'image')} outside the class folders as unlabelled.")
    if not files.chosen:
        skipped = sorted({name for name in files.names if name.startswith(prefix)} - set(names))
        if skipped:
            notes.append(
                f"Skipped {counted(len(skipped), 'file')}, hidden or not named as an image: "
                f"{listed(skipped, 3)}."
            )

    def file_of(row: int) -> Encoded:
        return files.shown(names[row]), files.read(names[row])

    decoded = decode_images(file_of, len(names), request.name, request.options)
    notes, layout = notes + decoded.notes, {"part": part} | decoded.layout
    source = image_source(request, "images", decoded.pixels, columns, notes, **layout)
    return replace(source, digest=decoded.digest)


def _printable(name: str) -> str:
    return name.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")


def _part_and_prefix(request: Request, names: list[str]) -> tuple[str | None, str]:
    """The part, and the folder that holds its classes."""
    prefix = ""
    while True:
        inner = [name[len(prefix) :] for name in names]
        folders = sorted({name.split("/")[0] for name in inner if "/" in name})
        parts = [folder for folder in folders if part_key(folder) in PARTS]
        depths = [name.count("/") for name in inner]
        # One such folder of images among others is a class: CIFAR-100 has trains.
        if len(parts) > 1 or (parts and len(folders) <= (2 if max(depths) > 1 else 1)):
            part = request.choose(folders)
            return part, f"{prefix}{part}/"
        # A lone folder of images is a class, unless an archive wraps its files in it.
        least = 1 if request.files.path.is_file() and not prefix else 2
        if len(folders) != 1 or min(depths) == 0 or max(depths) < least:
            request.require_whole()
            return None, prefix
        prefix += f"{folders[0]}/"
