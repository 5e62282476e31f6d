"""The mistakes that people make with sets of labels and with entities."""

import numpy as np


def with_wrong_labels(
    true: np.ndarray, dropped: float, added: float, swapped: float, seed: int
) -> np.ndarray:
    """Each label is dropped, or swapped for another, with these chances. A row gains one with the
    chance `added`. A wrong label is drawn by how often it truly comes with the row's own.
    """
    rng, counts = np.random.default_rng(seed), true.T @ true.astype(float)
    together = true @ (counts / counts.diagonal()[:, None]) + 0.1 * true.mean(0)
    others = np.argsort(-np.where(true, -np.inf, np.log(together) + rng.gumbel(size=true.shape)))
    draws = rng.random(true.shape)
    given = true & (draws >= dropped + swapped)
    gained = np.sum(true & (draws < swapped), 1) + (rng.random(len(true)) < added)
    return given | ((others.argsort() < gained[:, None]) & ~true)


def with_wrong_entities(
    sentences: list[list[str]], missed: float, mistyped: float, shifted: float, seed: int
) -> list[list[str]]:
    """Each IOB2 entity is left out, given another type, or has one end moved by a token."""
    rng = np.random.default_rng(seed)
    types = sorted({tag[2:] for tags in sentences for tag in tags if tag != "O"})

    def changed(true: list[str]) -> list[str]:
        tags = list(true)
        for start in (at for at, tag in enumerate(true) if tag.startswith("B")):
            kind, stop, draw = true[start][2:], start + 1, rng.random()
            while true[stop : stop + 1] == [f"I-{kind}"]:
                stop += 1
            tags[start:stop] = ["O"] * (stop - start)
            if draw < missed:
                continue
            if draw < missed + mistyped:
                kind = str(rng.choice([each for each in types if each != kind]))
            elif draw < missed + mistyped + shifted:
                spans = (start - 1, stop), (start + 1, stop), (start, stop - 1), (start, stop + 1)
                free = [
                    (a, b) for a, b in spans if 0 <= a < b <= len(tags) and {*tags[a:b]} == {"O"}
                ]
                start, stop = free[rng.integers(len(free))] if free else (start, stop)
            tags[start:stop] = [f"B-{kind}", *[f"I-{kind}"] * (stop - start - 1)]
        return tags

    return list(map(changed, sentences))
