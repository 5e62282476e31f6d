"""Paired comparisons between methods."""

import pandas as pd
from scipy import stats


def leads(scores: pd.DataFrame, method: str) -> pd.DataFrame:
    """From a row for each paired run: each column's mean, and `method`'s lead with its margin."""
    gains = scores.rsub(scores[method], axis=0)
    margins = stats.t.ppf(0.975, gains.count() - 1) * gains.sem()
    return pd.DataFrame({"mean": scores.mean(), f"{method} minus it": gains.mean(), "95%": margins})


def show(title: str, table: pd.DataFrame | pd.Series, decimals: int = 2) -> None:
    print(f"\n{title}\n{table.round(decimals).to_string()}", flush=True)
