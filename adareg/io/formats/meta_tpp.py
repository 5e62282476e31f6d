"""Meta-TPP's .npz files (Bae et al., 2023): padded arrays, with a row for each sequence.

Its models take `times` as the gaps before the events, and the last as the wait until the end of the
observation, in which nothing happened.
"""

import numpy as np

from adareg.errors import InputError
from adareg.io.formats.events import event_source
from adareg.io.formats.pickles import numbers, read_npz_with_objects
from adareg.io.formats.request import Request
from adareg.io.sources import Source

STACK_OVERFLOW = "so_fold1.npz", 6633
MIN_RISES = 30  # So many gaps do not each exceed the one before by chance.


def read(request: Request) -> Source:
    files, name = request.files, str(request.files.path)
    if files.chosen is None or "times.npy" not in files.zipped_names:
        raise request.lacks("array 'times'")
    stored = read_npz_with_objects(files.read(files.chosen), name)
    arrays = {}
    for key in [key for key in ("times", "marks", "masks") if key in stored]:
        array = stored[key][..., 0] if stored[key].shape[2:] == (1,) else stored[key]
        arrays[key] = numbers(array, f"{name}: {key}", rank=2)
        if array.shape != arrays["times"].shape:
            raise InputError(
                f"{name}: {key} has the shape {array.shape}, and times {arrays['times'].shape}. "
                "Pad them alike."
            )
    count = len(arrays["times"])
    parts = _parts(files.chosen, count)
    part = request.choose(parts)
    rows = parts[part]
    times = arrays["times"][rows]
    real = arrays["masks"][rows] != 0 if "masks" in arrays else np.ones(times.shape, bool)
    notes = []
    if _holds_moments(arrays["times"], arrays.get("masks")):
        notes.append("Read `times` as moments, and not as gaps, since they rise in every sequence.")
    else:
        if (negative := real & (times < 0)).any():
            where = f"{name}, sequence {rows.start + negative.any(axis=1).argmax()}"
            raise InputError(f"{where}: a gap is {times[negative][0]}. Give gaps from 0.")
        times = np.where(real, times, 0).cumsum(axis=1, dtype=float)
        real &= real.cumsum(axis=1) < real.sum(axis=1, keepdims=True)
        notes.append("Read `times` as gaps. The last of each sequence ends in no event.")
    marks = arrays["marks"][rows][real] if "marks" in arrays else None
    if marks is not None:
        every = arrays["marks"][arrays["masks"] != 0] if "masks" in arrays else arrays["marks"]
        marks = marks if len(np.unique(every)) > 1 else None  # Sets without marks store ones.
    if request.part is None:
        notes.append(
            f"Read the training part, the first {len(times):,} of {count:,} sequences. "
            "Add @all to the name for all of them."
        )
    return event_source(
        request,
        "meta-tpp",
        real.sum(axis=1),
        times[real],
        marks,
        lambda sequence: f"{name}, sequence {sequence}",
        part=part,
        first=rows.start,
        notes=notes,
    )


def _holds_moments(times: np.ndarray, masks: np.ndarray | None) -> bool:
    steps = np.diff(times.astype(float), axis=1)
    steps = steps if masks is None else steps[masks[:, 1:] != 0]
    return bool((steps >= 0).all() and (steps > 0).sum() >= MIN_RISES)


def _parts(file_name: str, count: int) -> dict[str, slice]:
    """The files hold no split. This is the one that their authors use."""
    is_fixed = (file_name, count) == STACK_OVERFLOW
    train, validation = (4777, 530) if is_fixed else (int(0.6 * count), int(0.2 * count))
    return {
        "train": slice(0, train),
        "validation": slice(train, train + validation),
        "test": slice(train + validation, count),
        "all": slice(0, count),
    }
