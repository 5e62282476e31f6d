"""How many labels are wrong, and how well that is known."""

from typing import Any

import numpy as np
import pandas as pd

from adareg.errors import counted
from adareg.noise import NoiseEstimate
from adareg.noise.compiling import call_compiled, padded
from adareg.noise.sampling import MIN_SAMPLE
from adareg.noise.share import score_bounds
from adareg.pipeline.prepare import Dataset


def count_wrong(dataset: Dataset, noise: NoiseEstimate) -> tuple[dict[str, Any], list[str]]:
    """Entries of metrics.json, and warnings.

    Corrections replace the data's labels, so what they mended is wrong no more. Verified rows are
    evidence about the data's labels, so what they found counts.
    """
    labelling, scores = dataset.labelling, np.asarray(noise.score, float)
    verified, is_counted = labelling.verified, np.isin(np.arange(len(scores)), dataset.rows)
    is_counted &= ~(verified & pd.isna(labelling.original.values))
    interval = noise.share_interval
    if interval is None:
        interval = call_compiled(score_bounds, *padded((scores, 0), (is_counted, False)))
    count = max(is_counted.sum(), 1)
    share, mended = (
        scores[is_counted & each].sum() / count
        for each in (~labelling.corrected, labelling.corrected)
    )
    low, high = np.clip(np.asarray(interval, float) - mended, 0, 1)
    sampled = int(np.sum(noise.sampled)) if noise.sampled is not None else 0
    counts = {
        "wrong_share": float(share),
        "wrong_share_interval": [float(min(low, share)), float(max(high, share))],
    }
    if noise.tolerance is not None and dataset.targets.annotations:
        counts["tolerance"] = float(dataset.task.in_units(np.asarray(noise.tolerance, float)))
    if not verified.any():
        return counts, []
    changed = labelling.labels.differ_from(labelling.original.values) & verified & is_counted
    if noise.tolerance is not None:
        changed &= scores > 0
    counts["verified"] = {
        "rows": int(verified.sum()),
        "random": sampled,
        "wrong": int(changed.sum()),
    }
    drawn = labelling.maybe_random & is_counted
    is_settled = not np.any(is_counted & ~verified)
    return counts, [] if is_settled else _warnings(drawn.sum(), changed[drawn].sum(), sampled)


def _warnings(drawn: int, changed: int, sampled: int) -> list[str]:
    rows = counted(drawn, "verified row")
    if sampled and not changed:
        return [
            f"All {rows} agree with the data, and count as a random draw. If you listed them for "
            "being right, or corrected them in the data too, the share is too low: give the file a "
            "column random that says False."
        ]
    if drawn and not sampled:
        cause = (
            f"That takes {MIN_SAMPLE}" if drawn < MIN_SAMPLE else "They are unlike a random draw"
        )
        return [f"The {rows} cannot tell how many other labels are wrong. {cause}."]
    return []
