"""Reads lengths of time, such as 1 day, 2:03:04 or 1h 30m."""

import warnings

import numpy as np
import pandas as pd

PART = r"-?[0-9]+(?:\.[0-9]+)? ?[wdhms][a-z]*,? ?"
CLOCK = r"[+-]?[0-9]+:[0-5][0-9](?::[0-5][0-9])?(?:\.[0-9]+)?"
DURATION = rf"(?:{PART})*(?:{PART}|{CLOCK})|-?P[0-9T][0-9.WDTHMS]*[WDHMS]"


def parse_durations(cells: pd.Series) -> np.ndarray:
    """Seconds, or NaN. Two numbers around a colon are minutes and seconds."""
    seconds = np.full(len(cells), np.nan)
    fits = cells.str.fullmatch(DURATION).to_numpy(bool)
    if fits.any():
        text = cells[fits].str.replace(r"^([0-9]+:[0-9.]+)$", r"0:\1", regex=True)
        text = text.str.replace(r"(hr|min|sec)s", r"\1", regex=True)
        with warnings.catch_warnings(action="ignore"):  # About how units are to be abbreviated.
            lengths = pd.to_timedelta(text.astype(object), errors="coerce")
        seconds[fits] = lengths.dt.total_seconds()
    return seconds
