"""A few numbers for each row, which are close for rows that are alike."""

from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA

from adareg.config import Config
from adareg.domains import choose_domain
from adareg.domains.tables.embedding import joined
from adareg.faults import views_of
from adareg.files import read_arrays, write_arrays
from adareg.io import Source
from adareg.pipeline.labelling import Labelling
from adareg.pipeline.prepare import prepare
from adareg.pipeline.run import Run
from adareg.tasks import TASKS, Labels

FEATURES, FORMAT = "review-features.safetensors", "adareg-review-features"
MAX_WIDTH, MAX_FITTED_ROWS = 256, 10_000
OF_COLUMNS = ("task", "ignore", "id", "group", "time", "annotators", "weight")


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
    if features is None:  # Only the held-out predictions then know what a row means.
        outputs = np.nan_to_num(predicted.reshape(len(predicted), -1))
        has_looks = source.array is not None or source.graphs is not None
        features = joined([outputs, *(views_of([source]).for_outliers[:1] if has_looks else ())])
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
    config, task = Config.of(**options, progress=False), TASKS[run.metrics["task"]]
    kind, family = choose_domain(source, config, task)
    labelling = Labelling(labels, labels, np.zeros(len(source.table), bool), [], [])
    dataset = prepare(source, labelling, task, kind, family, config, validate=False)
    return dataset.domain.embedding(source, dataset.examples.inputs)
