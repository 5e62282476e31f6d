"""How many wrong labels are left, from rows that are drawn at random with known chances.

Each draw gives an unbiased estimate of all the wrong labels, however the ranking has changed and
however wrong it is: what the ranking expected, plus the drawn row's surprise over its chance. This
is the active inference of Zrnic and Candès (2024).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from adareg.pipeline.labelling.answers import Answer, Draw

DRAW_EVERY = 10  # So many answers hold one draw.
EVEN_SHARE = 0.5  # Of the draws. The others follow the chances of being wrong.
MIN_DRAWS = 5
Z = 1.96


class Remaining(NamedTuple):
    estimate: float
    interval: tuple[float, float] | None


def draw(
    rng: np.random.Generator, rows: np.ndarray, guesses: np.ndarray, found: int
) -> tuple[int, Draw]:
    """One of these open `rows`, whose labels are wrong with the chances `guesses`."""
    tilt = guesses + 1e-9
    chances = EVEN_SHARE / len(rows) + (1 - EVEN_SHARE) * tilt / tilt.sum()
    at = rng.choice(len(rows), p=chances)
    return int(rows[at]), Draw(float(chances[at]), float(guesses[at]), found + float(guesses.sum()))


def remaining(drawn: Sequence[Answer], found: int, guesses: np.ndarray) -> Remaining:
    """Among the open rows, whose chances are `guesses`. The interval is at 95%."""
    if not len(guesses):
        return Remaining(0.0, (0.0, 0.0))
    if len(drawn) < MIN_DRAWS:
        return Remaining(float(guesses.sum()), None)
    chance, guess, total = np.array([each.draw for each in drawn]).T
    wrong, count = np.array([each.is_error for each in drawn]), len(guesses)
    shares = (total + (wrong - guess) / chance - found) / count
    share = float(np.clip(shares.mean(), 0, 1))
    # Wilson's interval, for as many even draws as would vary this much. Draws in which the
    # ranking never failed are no proof that it cannot, hence the added term.
    spread = np.sum((shares - shares.mean()) ** 2) + Z**2 / 2
    size = len(drawn) * (len(drawn) * share * (1 - share) + Z**2 / 2) / spread
    half = Z * np.sqrt(size * share * (1 - share) + Z**2 / 4)
    low, high = (count * (size * share + Z**2 / 2 + each) / (size + Z**2) for each in (-half, half))
    return Remaining(
        count * share, (float(np.floor(max(low, 0))), float(np.ceil(high).clip(0, count)))
    )
