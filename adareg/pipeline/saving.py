"""Writes a run's files, and reads them back."""

import os
from functools import partial
from pathlib import Path
from typing import Any

from adareg.errors import InputError
from adareg.files import read_arrays, write_arrays, write_json
from adareg.heldout import HeldOut
from adareg.io import write_csv
from adareg.pipeline import store as files
from adareg.pipeline.model import Model
from adareg.pipeline.run import Run
from adareg.pipeline.stored_tables import read_stored_table

WEIGHTS_FORMAT = "adareg-weights"


def save(run: Run, folder: Path) -> None:
    write_json(folder / files.METRICS, run.metrics)
    if run._model is not None:
        write_json(folder / files.HISTORY, run.history)
        write_json(folder / files.MODEL, run._model.to_json())
        write_arrays(
            folder / files.WEIGHTS, run._model.all_weights(), WEIGHTS_FORMAT, files.VERSION
        )
    if run.heldout is not None:
        run.heldout.save(folder / files.HELDOUT)
    if run._rows is not None:
        write_csv(folder / files.ROWS, run.rows)
    for name in run._tables or ():
        write_csv(folder / name, run._table(name))


def load(path: str | os.PathLike[str], *, model: Any = None) -> Run:
    """Opens a run folder that this or any earlier release wrote. It runs no stored code.

    So if the run trained your own model, it predicts only if you give that again as `model`.
    """
    folder = Path(path)
    manifest = files.read_manifest(folder)
    paths = {name: files.locate(folder, name) for name in manifest["files"]}
    metrics, trained = files.read_json(paths[files.METRICS]), None
    history: list[Any] = []
    if not isinstance(metrics, dict) or "target" not in metrics:
        raise InputError(f"{paths[files.METRICS]} is damaged. Make the run again.")
    if files.MODEL in paths:
        weights, _ = read_arrays(paths[files.WEIGHTS], WEIGHTS_FORMAT, files.VERSION)
        description = files.read_json(paths[files.MODEL])
        try:
            trained = Model.from_json(description, weights, model)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"The model in {folder} is damaged ({error}). Fit again.") from None
        # A folder that was thinned out for deployment still predicts.
        history = files.read_json(paths[files.HISTORY]) if paths[files.HISTORY].exists() else []
    has_heldout = files.HELDOUT in paths and paths[files.HELDOUT].exists()
    heldout = HeldOut.load(paths[files.HELDOUT]) if has_heldout else None
    names = {files.ROWS, files.TO_VERIFY, *files.OF_PARTS, *files.OF_VOTES} & paths.keys()
    tables = {name: partial(read_stored_table, folder, name, metrics) for name in names}
    rows = tables.pop(files.ROWS, None)
    return Run(metrics, history, heldout, folder, trained, manifest, rows, tables)
