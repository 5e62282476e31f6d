"""Near-copies and outliers of several kinds, to plant among texts, images and a table's rows."""

import io
import string
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from PIL import Image, ImageEnhance, ImageFilter, ImageOps
from sklearn.datasets import load_digits

from experiments.datasets import RealNoise, public_data

COPIED, STRANGE = 0.04, 0.02  # Shares of the untouched rows.

Rng = np.random.Generator
Changes = Mapping[str, Callable[[Any, Rng], Any]]  # By kind: a new example, from an untouched one.


class Planted(NamedTuple):
    examples: list[Any]  # The untouched ones first, then the copies, then the outliers.
    kinds: np.ndarray  # Of each example, or "" if it is untouched.
    is_duplicate: np.ndarray  # A copy, or the row that it was made from.
    is_outlier: np.ndarray


def plant(examples: Sequence[Any], copies: Changes, outliers: Changes, seed: int = 0) -> Planted:
    rng, count = np.random.default_rng(seed), len(examples)
    copied = np.resize([*copies], round(COPIED * count))
    kinds = np.r_[copied, np.resize([*outliers], round(STRANGE * count))]
    rows, changes = rng.permutation(count)[: len(kinds)], {**copies, **outliers}
    made = [changes[kind](examples[row], rng) for kind, row in zip(kinds, rows, strict=True)]
    kinds = np.r_[[""] * count, kinds]
    is_duplicate = np.isin(kinds, [*copies])
    is_duplicate[rows[: len(copied)]] = True
    return Planted([*examples, *made], kinds, is_duplicate, np.isin(kinds, [*outliers]))


def _letters(count: int, rng: Rng) -> str:
    return "".join(rng.choice([*string.ascii_lowercase], count))


def _with_typos(text: str, rng: Rng) -> str:
    for at in rng.integers(len(text), size=len(text) // 60 + 1):
        text = text[:at] + _letters(1, rng) + text[at + 1 :]
    return text


def _without_a_word(text: str, rng: Rng) -> str:
    words = text.split()
    return " ".join(np.delete(words, rng.integers(len(words))))


def _log_line(_: str, rng: Rng) -> str:
    numbers, (a, b) = rng.integers(10, 9999, 3), (_letters(6, rng) for _ in range(2))
    return rng.choice(
        [
            f"ERROR {numbers[0]} worker-{numbers[1]} java.io.IOException at {a}.{b}:{numbers[2]}",
            f'<div class="{a}"><a href="/{b}?id={numbers[0]}">&nbsp;</a></div>',
            f'{{"id": {numbers[0]}, "{a}": null, "{b}": [{numbers[1]}, {numbers[2]}]}}',
        ]
    )


@cache
def _headlines() -> list[str]:
    return RealNoise.load("hausa").inputs["text"].tolist()


@cache
def _linguists_examples() -> list[str]:
    lines = public_data("glue/CoLA/dev.tsv").read_text().splitlines()
    return [line.split("\t")[-1] for line in lines]


TEXT_COPIES: Changes = {
    "case and punctuation": lambda text, _: text.upper().replace(",", "").rstrip(".?! "),
    "typos": _with_typos,
    "quoted": lambda text, rng: f"RT @{_letters(5, rng)}: {text}",
    "cut short": lambda text, _: text[: round(0.8 * len(text))],
    "word dropped": _without_a_word,
}
TEXT_OUTLIERS: Changes = {
    "other language": lambda _, rng: rng.choice(_headlines()),
    "other genre": lambda _, rng: rng.choice(_linguists_examples()),
    "gibberish": lambda _, rng: " ".join(_letters(n, rng) for n in rng.integers(2, 10, 6)),
    "markup or log": _log_line,
    "wrong encoding": lambda text, _: text.encode().decode("utf-16", errors="ignore"),
}


def _edited(edit: Callable[[Image.Image, Rng], Image.Image]) -> Callable[[np.ndarray, Rng], Any]:
    def change(pixels: np.ndarray, rng: Rng) -> np.ndarray:
        image = Image.fromarray(pixels)
        changed = edit(image, rng).convert(image.mode)
        return np.asarray(changed.resize(image.size, Image.Resampling.BILINEAR))

    return change


def _as_jpeg(image: Image.Image, rng: Rng) -> Image.Image:
    image.save(buffer := io.BytesIO(), "jpeg", quality=int(rng.integers(30, 70)))
    return Image.open(buffer)


def _cropped(image: Image.Image, rng: Rng) -> Image.Image:
    left, top, right, bottom = rng.integers(0, 3, 4).tolist()
    return image.crop((left, top, image.width - right, image.height - bottom))


def _noisy(pixels: np.ndarray, deviation: float, rng: Rng) -> np.ndarray:
    return rng.normal(pixels, deviation).clip(0, 255).astype(np.uint8)


def _digit(_: Image.Image, rng: Rng) -> Image.Image:
    return Image.fromarray((15 * rng.choice(load_digits().images)).astype(np.uint8))


def _cut_off(pixels: np.ndarray, rng: Rng) -> np.ndarray:
    """As a download that broke off is decoded."""
    pixels = pixels.copy()
    pixels[round(len(pixels) * rng.uniform(0.2, 0.5)) :] = 128
    return pixels


IMAGE_COPIES: Changes = {
    "JPEG": _edited(_as_jpeg),
    "resized": _edited(lambda image, _: ImageOps.scale(image, 0.6)),
    "brightness": _edited(
        lambda im, rng: ImageEnhance.Brightness(im).enhance(rng.uniform(0.7, 1.3))
    ),
    "grain": lambda pixels, rng: _noisy(pixels, 8, rng),
    "cropped": _edited(_cropped),
    "mirrored": lambda pixels, _: pixels[:, ::-1],
}
IMAGE_OUTLIERS: Changes = {
    "static": lambda pixels, rng: rng.integers(256, size=pixels.shape, dtype=np.uint8),
    "blank": lambda pixels, rng: _noisy(np.full(pixels.shape, rng.integers(256)), 2, rng),
    "other subject": _edited(_digit),
    "negative": lambda pixels, _: 255 - pixels,
    "out of focus": _edited(lambda image, _: image.filter(ImageFilter.GaussianBlur(3))),
    "cut off": _cut_off,
}


def table_changes(frame: pd.DataFrame) -> tuple[Changes, Changes]:
    """The copies and the outliers, for rows as dicts."""
    numbers = frame.select_dtypes("number")
    measured = numbers.columns[numbers.nunique() > 30]
    spread = (numbers.quantile(0.84) - numbers.quantile(0.16)) / 2  # Huge values do not inflate it.

    def filled(row: dict[str, Any], count: int, rng: Rng) -> list[str]:
        return rng.choice([name for name in measured if abs(row[name]) > 0], count, False).tolist()

    def in_a_cell(change: Callable[[float], float]) -> Callable[[Any, Rng], Any]:
        return lambda row, rng: row | {name: change(row[name]) for name in filled(row, 1, rng)}

    def swapped(row: dict[str, Any], rng: Rng) -> dict[str, Any]:
        a, b = filled(row, 2, rng)
        return row | {a: row[b], b: row[a]}

    def one_from_another(row: dict[str, Any], rng: Rng) -> dict[str, Any]:
        name = rng.choice(frame.columns)
        return row | {name: rng.choice(frame[name][frame[name] != row[name]].to_numpy())}

    copies: Changes = {
        "exact": lambda row, _: row,
        "rounded": lambda row, _: row | {name: float(f"{row[name]:.3g}") for name in measured},
        "measured again": lambda row, rng: (
            row | {name: row[name] + rng.normal(0, 0.03) * spread[name] for name in measured}
        ),
        "cell emptied": in_a_cell(lambda _: np.nan),
        "cell edited": one_from_another,
    }
    outliers: Changes = {
        "wrong unit": in_a_cell(lambda value: 100 * value),
        "placeholder": in_a_cell(lambda _: -999),
        "columns swapped": swapped,
        "rows mixed": lambda row, rng: {name: rng.choice(frame[name].to_numpy()) for name in row},
        "other population": lambda row, rng: (
            row | {name: row[name] + rng.normal(0, 2) * spread[name] for name in measured}
        ),
    }
    return copies, outliers
