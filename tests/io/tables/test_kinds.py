import itertools
import uuid

import numpy as np
import pandas as pd
import pytest

from adareg.io import table_from_frame

SYLLABLES = ["ka", "lo", "mir", "ten", "su", "vo"]
WORDS = ["".join(parts) for parts in itertools.product(SYLLABLES, repeat=2)]
RNG = np.random.default_rng(0)


def kind(name, cells):
    return table_from_frame(pd.DataFrame({name: cells})).kind(name)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("word", WORDS),
        ("url", [f"https://{word}.example/p/{i}" for i, word in enumerate(WORDS)]),
        ("key", [f"how to {word} a thing" for word in WORDS]),
        ("tags", [f"{a}|{b}" for a, b in zip(WORDS, WORDS[::-1], strict=True)]),
        ("상품", [chr(0xAC00 + 7 * i) + chr(0xB098 + i) for i in range(36)]),
    ],
    ids=range(5),
)
def test_language_is_never_an_id(name, cells):
    assert kind(name, cells) == "text"


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("ref", [str(uuid.UUID(bytes=RNG.bytes(16))) for _ in WORDS]),
        ("file", [f"img_{i}.png" for i in range(36)]),
        ("mail", [f"user{i}@example.org" for i in range(36)]),
        ("phone", [f"555-010-{1000 + i}" for i in range(36)]),
        ("user_id", WORDS),
    ],
    ids=range(5),
)
def test_ids(name, cells):
    assert kind(name, cells) == "id"
