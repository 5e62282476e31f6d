"""Writes a run's files, and reads them back."""

import os
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from adareg.errors import DataWarning, InputError
from adareg.files import read_arrays, write_arrays, write_json
from adareg.heldout import HeldOut
from adareg.io import write_csv
from adareg.pipeline import store as files
from adareg.pipeline.integrity import ADVICE, intact, require_one_run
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
    path_of, names = partial(intact, folder, manifest), manifest["files"]
    metrics, trained = files.read_json(path_of(files.METRICS)), None
    if not isinstance(metrics, dict) or not {"command", "task", "target"} <= metrics.keys():
        raise InputError(f"{path_of(files.METRICS)} is damaged. Make the run again.")
    if files.MODEL in names:
        weights, _ = read_arrays(path_of(files.WEIGHTS), WEIGHTS_FORMAT, files.VERSION)
        description = files.read_json(path_of(files.MODEL))
        try:
            trained = Model.from_json(description, weights, model)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"The model in {folder} is damaged ({error}). Fit again.") from None
    if "checksums" not in manifest:
        require_one_run(folder, manifest, metrics, trained)

    def optional(name: str, read: Callable[[Path], Any]) -> Any:
        """A model predicts without these, as in a folder that was thinned out for deployment."""
        try:
            if name in names and files.locate(folder, name).exists():
                return read(path_of(name))
        except InputError as error:
            warnings.warn(f"{error} The run opens without it.", DataWarning, stacklevel=3)
        return None

    history = optional(files.HISTORY, files.read_json) or []
    heldout = optional(files.HELDOUT, HeldOut.load)
    tables = {
        name: partial(_read_table, folder, manifest, name, metrics)
        for name in names
        if name.endswith(".csv")
    }
    rows = tables.pop(files.ROWS, None)
    return Run(metrics, history, heldout, folder, trained, manifest, rows, tables)


def _read_table(
    folder: Path, manifest: dict[str, Any], name: str, metrics: dict[str, Any]
) -> pd.DataFrame:
    """A spreadsheet that merely saves a table changes its bytes, so that is no more than a sign."""
    table, count = read_stored_table(folder, name, metrics), metrics["rows"]["all"]
    if name == files.ROWS and "row" in table and table["row"].max() >= count:
        raise InputError(
            f"{files.locate(folder, name)} has a row {table['row'].max()}, but the data had "
            f"{count:,} rows, so it comes from another run. {ADVICE}"
        )
    try:
        intact(folder, manifest, name)
    except InputError as error:
        warnings.warn(str(error), DataWarning, stacklevel=2)
    return table
