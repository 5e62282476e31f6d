"""AdaFlood, Figure 6: learning paths of regular, irregular and mislabelled examples."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.manifold import TSNE
from sklearn.metrics import roc_auc_score

import adareg
from experiments.datasets import flip_labels
from experiments.papers.harness.design import PLAIN, Design, Setup, Training
from experiments.papers.harness.figures import Figure, legend, panels
from experiments.papers.harness.measures import learning_paths
from experiments.papers.harness.optimisers import Optimiser
from experiments.papers.harness.problems import DataSet, Part, Parts, Problem
from experiments.papers.harness.smoke import shrunk
from experiments.papers.harness.tables import interval
from experiments.papers.harness.writing import Report

CLASSES, DIMENSIONS, ROWS = 3, 10, 600
KINDS = np.repeat(["regular", "irregular", "mislabelled"], [16, 3, 1])
COLOURS = {"regular": "C0", "irregular": "C1", "mislabelled": "C3"}
SPREADS = {"regular": 0.5, "irregular": 1.5, "mislabelled": 0.5}
PLACES = {"in sample": True, "held out": False}


def points() -> Parts:
    """Row i is of kind `KINDS[i % 20]`."""
    rng, kinds = np.random.default_rng(0), np.resize(KINDS, 4 * ROWS)
    means, labels = rng.integers(-1, 2, (CLASSES, DIMENSIONS)), rng.integers(0, CLASSES, len(kinds))
    spreads = np.array([SPREADS[kind] for kind in kinds])[:, None]
    inputs = means[labels] + spreads * rng.normal(size=(len(kinds), DIMENSIONS))
    given = np.where(kinds == "mislabelled", flip_labels(labels, 1, CLASSES, 0), labels)
    return Part(inputs, given), None


def paths(run: adareg.Run, own: Problem) -> dict[str, Any]:
    return {
        "paths": learning_paths(run),
        "drawn": own.drawn.tolist(),
        "trained": np.isin(np.arange(ROWS), own.training).tolist(),
    }


DATA = DataSet("Gaussians", "points", points, CLASSES, rows=ROWS, validation_share=0.5)
MLP = Training("mlp", Optimiser("adamw", 3e-3), 300, 32, dropout=0.0, hidden=(128, 128))
SETUP = Setup("Gaussians", DATA, MLP, (PLAIN,), seeds=5, watched=ROWS, measure=paths)
ASSUMPTIONS = (
    "Three classes with means in -1, 0 and 1. A set has 300 points: 80% regular and 5% mislabelled "
    "with a deviation of 0.5, and 15% irregular with 1.5.",
    "Two hidden layers of 128, with Adam for 300 epochs, and five seeds.",
    "One model trains on a set A and is watched on A and on B. Since both are drawn alike, that is "
    "the paper's model which trains on B and is watched on A.",
)
SIZES = {
    "paper": Design((SETUP,), ASSUMPTIONS),
    "small": Design(
        (SETUP,), ("None: this is the paper's size, with these assumptions.", *ASSUMPTIONS)
    ),
    "smoke": shrunk(SETUP),
}


def report(results: pd.DataFrame) -> Report:
    rows = results[["seed", "paths", "drawn", "trained"]].explode(["paths", "drawn", "trained"])
    rows["kind"] = KINDS[rows["drawn"].to_numpy(int) % len(KINDS)]
    rows["loss"] = [path[-1] for path in rows["paths"]]
    lines = []
    for place, trained in PLACES.items():
        own = rows[rows["trained"] == trained]
        losses = own.pivot_table("loss", "seed", "kind")
        found = [
            roc_auc_score(e["kind"] == "mislabelled", e["loss"]) for _, e in own.groupby("seed")
        ]
        line = {"rows": place} | {kind: interval(losses[kind], 4) for kind in COLOURS}
        line["mislabelled minus regular"] = interval(losses["mislabelled"] - losses["regular"], 4)
        lines.append(line | {"AUROC for mislabelled": interval(pd.Series(found), 3)})
    title = "Mean loss after the last epoch. The paper gives only curves"
    return Report({title: pd.DataFrame(lines)}, {"paths": _figure(rows.query("seed == 0"))})


def _figure(rows: pd.DataFrame) -> Figure:
    figure, (map_, *each_axes) = panels(3)
    flat = TSNE(random_state=0).fit_transform(points()[0].inputs[rows["drawn"].to_numpy(int)])
    for kind, colour in COLOURS.items():
        map_.plot(*flat[rows["kind"] == kind].T, ".", markersize=4, color=colour, label=kind)
        for axes, (place, trained) in zip(each_axes, PLACES.items(), strict=True):
            own = np.array([*rows["paths"][(rows["kind"] == kind) & (rows["trained"] == trained)]])
            epochs = np.arange(1, own.shape[1] + 1)
            axes.plot(epochs, own[:15].T, color=colour, alpha=0.25, linewidth=0.7)
            axes.plot(epochs, own.mean(axis=0), color=colour, linewidth=2)
            axes.set(title=place, xlabel="epoch", ylabel="loss (bold: the mean)", xscale="log")
    map_.set(title="t-SNE of the points", xticks=[], yticks=[])
    legend(figure)
    return figure
