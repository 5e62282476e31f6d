"""A few numbers for each row, which are close for rows that are alike."""

from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA

from adareg.config import Config
from adareg.domains import Intake, choose_domain, fit_domain
from adareg.domains.tables.embedding import joined
from adareg.files import read_arrays, write_arrays
from adareg.io import Source
from adareg.io.streaming import blocks
from adareg.pipeline.run import Run
from adareg.tasks import TASKS, Labels

FEATURES, FORMAT = "review-features.safetensors", "adareg-review-features"
MAX_WIDTH, MAX_FITTED_ROWS = 256, 10_000
THUMBNAIL_SIDE = 16
OF_COLUMNS = ("task", "ignore", "id", "group", "time", "annotators")


def features_of(
    run: Run, folder: Path, source: Source, labels: Labels, predicted: np.ndarray
) -> np.ndarray:
    """They are kept in the run's folder, since an encoder may take minutes."""
    path, made_for = folder / FEATURES, f"{run._plan['data']} {run._plan['settings']}"
    if path.exists():
        arrays, about = read_arrays(path, FORMAT, 1)
        if about["run"] == made_for:
            return arrays["features"]
    features = _embedding(run, source, labels)
    if features is None:  # The held-out predictions are then all that describes a row.
        outputs = np.nan_to_num(predicted.reshape(len(predicted), -1))
        features = joined([outputs, *([] if source.array is None else [_coarse(source)])])
    if features.shape[1] > MAX_WIDTH:
        fitted = features[:: len(features) // MAX_FITTED_ROWS + 1]
        features = PCA(min(MAX_WIDTH, len(fitted)), random_state=0).fit(fitted).transform(features)
    features = joined([features - features.mean(axis=0)]).astype(np.float32)
    write_arrays(path, {"features": features}, FORMAT, 1, run=made_for)
    return features


def _embedding(run: Run, source: Source, labels: Labels) -> np.ndarray | None:
    """What the run's own domain makes of the rows: columns, topics or frozen features."""
    settings = run._plan["settings"]
    is_frozen = settings.get("frozen")
    if is_frozen and run._model:  # It holds the network, whose folder may be gone.
        return run._model.domain.embedding(source, run._model.domain.encode(source))
    if source.are_images and not is_frozen:
        return None
    options = {name: settings.get(name) for name in OF_COLUMNS}
    if is_frozen:
        options |= {name: settings.get(name) for name in ("model", "frozen", "max_length")}
    elif not source.arrays:
        options["encoder"] = "none"  # A table's embedding makes no use of it.
    config = Config.of(**options, progress=False)
    kind, family = choose_domain(source, config)
    intake = Intake(source, labels, family, config)
    intake = intake._replace(columns=tuple(kind.choose_columns(intake)[0]))
    task = TASKS[run.metrics["task"]].fit(labels, labels.rows, config)
    targets = task.encode(labels)._replace(training_rows=labels.rows)
    domain, inputs, _ = fit_domain(kind, intake, task, targets)
    return domain.embedding(source, inputs)


def _coarse(source: Source) -> np.ndarray:
    """Every so many values along each long axis."""
    assert source.array is not None
    steps = [slice(None, None, max(side // THUMBNAIL_SIDE, 1)) for side in source.array.shape[1:]]
    parts = (block[:, *steps].reshape(len(block), -1) for block in blocks(source.array))
    return np.nan_to_num(np.concatenate([*parts], dtype=np.float32))
