"""Data whose held-out predictions are given, so that its audits train nothing."""

import numpy as np

from tests.examples import ANIMALS, animals, ballots

SCRIPT = "<img src=x onerror=\"document.title='ran'\">"
FRAME, TRUE = animals()
FRAME["note"] = [f"{SCRIPT} number {row}" for row in range(len(FRAME))]
WRONG = np.flatnonzero(FRAME["animal"] != TRUE)
CHANCES = 0.94 * (TRUE[:, None] == ANIMALS) + 0.02
VOTES = ballots(TRUE)
