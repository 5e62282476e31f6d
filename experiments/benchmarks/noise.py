"""`auto` against its peers, on labels that people or rules got wrong, and on noise that we make.

Finished runs are kept in runs/noise, so an interrupted benchmark goes on. After a change to the
code, delete the files of the contenders that it touches.
"""

import warnings

import jax
import pandas as pd

from experiments.benchmarks.harness.noisy_problems import (
    FOLDER,
    REAL_SETS,
    SETS,
    noises,
    problem,
    seeds,
)
from experiments.benchmarks.harness.scoring import score
from experiments.intervals import leads, show

PARTS = (*REAL_SETS, *SETS)
MIN_CALIBRATION_ROWS = 1000


def main(*names: str) -> None:
    warnings.simplefilter("ignore")
    lines = []
    for name in names or PARTS:
        jax.clear_caches()  # With all sets' programs kept, compilation runs out of memory.
        for noise in noises(name):
            for seed in seeds(name, noise):
                scores = score(problem(name, noise, seed), FOLDER / f"{name}-{noise}-{seed}")
                lines += [{"data": name, "noise": noise, "seed": seed} | line for line in scores]
                print(f"{name}, {noise}, seed {seed}", flush=True)
    report(pd.DataFrame(lines))


def report(results: pd.DataFrame) -> None:
    is_real, is_clean = results["noise"].str.startswith("real"), results["noise"] == "none"
    parts = {"Real noise": is_real, "Made noise": ~is_real & ~is_clean, "No noise": is_clean}
    for title, part in parts.items():
        if part.any():
            _report_part(title, results[part].dropna(axis=1, how="all"))
    if "accuracy" in results and parts["Made noise"].any():
        _report_honesty(results[~is_real].query("contender == 'auto' and accuracy.notna()"))


def _report_part(title: str, results: pd.DataFrame) -> None:
    """Each set counts once, however many seeds it has, so an interval is over sets."""

    def by_set(metric: str) -> pd.DataFrame:
        return 100 * results.pivot_table(metric, ["data", "noise"], "contender", sort=False)

    own = results.query("contender == 'auto'").groupby(["data", "noise"], sort=False)
    titles = {"accuracy": "test accuracy", "r2": "test R²", "precision": "average precision"}
    titles |= {"flags_f1": "the flags' F1", "flagged": "rows flagged"}
    extras = {"precision": "heldout_precision", "flags_f1": "thorough_f1"}
    extras |= {"flagged": "thorough_flagged"}
    for metric in (name for name in titles if name in results):
        scores = by_set(metric)
        if extra := extras.get(metric):
            scores["auto, " + extra.partition("_")[0]] = 100 * own[extra].mean()
        show(f"{title}: {titles[metric]}, %", scores, 1)
        show(f"The same over {len(scores)} sets", leads(scores, "auto"))


def _report_honesty(own: pd.DataFrame) -> None:
    own = own.assign(miss=(own["estimated"] - own["wrong"]).abs())
    shown = own.groupby(["data", "noise"])[["wrong", "estimated", "miss", "ece"]].mean()
    show("auto's estimate of the wrong share, and its ECE, %", 100 * shown)
    uniform = own[own["noise"].str.startswith("uniform")]
    large = own[(own["noise"] == "uniform40") & (own["test_rows"] >= MIN_CALIBRATION_ROWS)]
    print(
        f"\nUnder uniform noise the estimate misses by {uniform['miss'].mean():.1%} on average. "
        f"At 40%, on test sets of {MIN_CALIBRATION_ROWS:,} rows, ECE is {large['ece'].mean():.1%}."
    )
