"""Tells the format of a file, a folder or an archive."""

from collections.abc import Callable

from adareg.errors import InputError, listed
from adareg.io.formats import (
    arrival_times,
    cifar,
    conll,
    dgcnn,
    easytpp,
    glue,
    hugging_face,
    idx,
    image_folder,
    meta_tpp,
    pickles,
    rmtpp,
    svhn,
    tu,
)
from adareg.io.formats.files import Files, plain_name
from adareg.io.formats.request import Request
from adareg.io.sources import Source
from adareg.io.tables.parts import table_parts

READERS: dict[str, Callable[[Request], Source]] = {
    "images": image_folder.read,
    "idx": idx.read,
    "cifar": cifar.read,
    "svhn": svhn.read,
    "tu": tu.read,
    "dgcnn": dgcnn.read,
    "glue": glue.read,
    "conll": conll.read,
    "rmtpp": rmtpp.read,
    "easytpp": easytpp.read,
    "ifl-tpp": arrival_times.read,
    "tritpp": arrival_times.read,
    "meta-tpp": meta_tpp.read,
    "datasets": hugging_face.read,
}
NAMED_MEMBERS = {"idx": idx.MEMBER, "cifar": cifar.MEMBER, "svhn": svhn.MEMBER}
PICKLED = {"dim_process": "easytpp", "sequences": "ifl-tpp", "data": "cifar"}
ZIPPED = {"x.npy": "arrays", "arrival_times.npy": "ifl-tpp"}


def detect(files: Files) -> str | None:
    """None leaves the file to the reader of tables."""
    path = files.path
    if not (path.is_file() or path.is_dir()):  # A pipe can be read only once.
        return "arrays" if path.suffix.lower() == ".npz" else None
    if files.chosen:
        return _of_binary_file(files, files.chosen) or _of_text(files)
    if found := _of_folder(files):
        return found
    if files.zipped_names or (path.is_dir() and table_parts(files.names)):
        return None
    holds = f"It holds {listed(files.main or files.names)}" if files.names else "It is empty"
    raise InputError(
        f"{path} is no data set of images, graphs, events or GLUE. {holds}. "
        "Name the file or folder of one data set; unpack an archive of tables first."
    )


def _of_binary_file(files: Files, name: str) -> str | None:
    for member, file_format in ZIPPED.items():
        if member in files.zipped_names:
            return file_format
    zipped = set(files.zipped_names)
    if zipped == {"times.npy"} or ("times.npy" in zipped and zipped & {"marks.npy", "masks.npy"}):
        return "meta-tpp"
    if name.lower().endswith(".npz") or zipped >= {"format.npy", "shape.npy", "data.npy"}:
        return "arrays"
    head = files.head(name)
    if pickles.MAGIC.match(head) or any(n.endswith("/data.pkl") for n in files.zipped_names):
        return _of_pickle(files, name)
    # A CIFAR batch has no header, and can start like any other file.
    if files.matching(cifar.MEMBER, [name]) and plain_name(name).lower().endswith(".bin"):
        return "cifar"
    if idx.MAGIC.match(head):
        return "idx"
    if head.startswith(svhn.MAGIC) and head[126:128] in (b"IM", b"MI"):
        return "svhn"
    if image_folder.MAGIC.match(head) or image_folder.SUFFIX.search(name):
        return "images"
    return "cifar" if name.lower().endswith(".bin") and _holds_batch(files) else None


def _holds_batch(files: Files) -> bool:
    size = files.path.stat().st_size
    return size > 0 and 0 in (size % (cifar.PIXELS + 1), size % (cifar.PIXELS + 2))


def _of_pickle(files: Files, name: str) -> str:
    stored = files.unpickled(name)
    for key, file_format in PICKLED.items():
        if key in stored:
            return file_format
    if "clean_label" in stored:
        raise InputError(
            f"{files.path} holds CIFAR-N's labels, without images. "
            "Give CIFAR as the data, and this file as --labels."
        )
    raise InputError(
        f"{files.path} is a pickle, but not a CIFAR batch or event sequences. "
        "Save a table as CSV or Parquet, and arrays with `np.savez(path, x=x, y=y)`."
    )


def _of_text(files: Files) -> str | None:
    if tu.set_names(files):
        return "tu"
    if rmtpp.recognises(files):
        return "rmtpp"
    if glue.recognises(files):
        return "glue"
    if files.starting_with(dgcnn.START, r".*\.txt"):
        return "dgcnn"
    if conll.recognises(files):
        return "conll"
    return "easytpp" if files.starting_with(easytpp.JSON_START, easytpp.MEMBER) else None


def _of_folder(files: Files) -> str | None:
    if hugging_face.recognises(files):
        return "datasets"
    for file_format, member in NAMED_MEMBERS.items():
        if files.matching(member):
            return file_format
    if found := _of_text(files):
        return found
    if image_folder.image_names(files):
        return "images"
    pickled = (name for name, match in files.matching(easytpp.MEMBER).items() if match[2] == "pkl")
    return "easytpp" if any(pickled) else None
