"""Predicts with a model that `adareg export --model` wrote, and needs no adareg.

Each step of `preprocessing` in serving.json is the function of its name here. It takes the step's
settings, the raw data and the shape of its first input, and returns the inputs that it makes.
"""

import json
import re
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax import export

Step = dict[str, Any]


class Model:
    def __init__(self, folder: str | Path = Path(__file__).parent) -> None:
        folder = Path(folder)
        self.description = json.loads((folder / "serving.json").read_bytes())
        exported = export.deserialize(bytearray((folder / "model.jaxexport").read_bytes()))
        self.function = jax.jit(exported.call)
        self.weights = jax.device_put(dict(np.load(folder / "weights.npz")))
        self.steps = [_loaded(step, folder) for step in self.description["preprocessing"]]

    def inputs(self, data: Any) -> dict[str, np.ndarray]:
        wanted, inputs = self.description["inputs"], {}
        for step in self.steps:
            arrays = STEPS[step["step"]](step, data, wanted[step["makes"][0]]["shape"])
            for name, values in zip(step["makes"], arrays, strict=True):
                inputs[name] = np.asarray(values, wanted[name]["dtype"])
        return inputs

    def predict(self, data: Any) -> dict[str, Any]:
        """The function's outputs, with labels in place of their positions, and without padding."""
        outputs = jax.device_get(self.function(self.weights, self.inputs(data)))
        if "labels" in self.description and "prediction" in outputs:
            outputs["prediction"] = np.array(self.description["labels"])[outputs["prediction"]]
        if self.description["task"] == "tags":
            return {
                name: [row[: len(words)] for row, words in zip(values, data, strict=True)]
                for name, values in outputs.items()
            }
        return outputs


def array(step: Step, data: Any, shape: list[Any]) -> list[Any]:
    for key in step["keys"]:
        data = data[key]
    return [data if step["offset"] is None else np.asarray(data, float) - step["offset"]]


def numbers(step: Step, data: Any, shape: list[Any]) -> list[Any]:
    def places(cell: Any, column: Step) -> Any:
        if _is_missing(cell):
            return np.full(column["width"], np.nan)
        if column["kind"] == "date" and not isinstance(cell, int | float):
            moment = datetime.fromisoformat(str(cell))
            cell = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        return np.asarray(cell, float).reshape(column["width"])

    blocks = [[places(cell, each) for cell in data[each["column"]]] for each in step["columns"]]
    return [np.hstack(blocks) - step["offsets"]]


def categories(step: Step, data: Any, shape: list[Any]) -> list[Any]:
    def codes(column: Step) -> list[int]:
        texts = [_text(cell, step["missing"]) for cell in data[column["column"]]]
        return _positions(texts, column["labels"])

    return [np.transpose(list(map(codes, step["columns"])))]


def terms(step: Step, data: Any, shape: list[Any]) -> list[Any]:
    def of(text: str) -> list[str]:
        if step["unit"] == "characters":
            parts, sizes = [f" {part} " for part in text.split()], step["run_lengths"]
            return [p[at : at + n] for p in parts for n in sizes for at in range(len(p) - n + 1)]
        words = re.findall(step["pattern"], text)
        pairs = map(" ".join, pairwise(["^", *words]))
        return [*words, *pairs] if step["unit"] == "words" else words

    rows, known = [], step["positions"]
    for cell in data[step["column"]]:
        found = [known[each] for each in of(_folded(_text(cell, step["missing"]))) if each in known]
        rows.append(found if step["unit"] == "first words" else sorted(set(found), reverse=True))
    return [_padded([row[: shape[1]] for row in rows], shape[1])]


def tokens(step: Step, data: Any, shape: list[Any]) -> list[Any]:
    columns = [[_text(cell, strip=False) for cell in data[name]] for name in step["columns"]]
    texts = columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))
    rows = step["tokenizer"].encode_batch(texts)
    ids, types = [row.ids or [0] for row in rows], [row.type_ids or [0] for row in rows]
    length = min(_roomy(max(map(len, ids))), step["max_length"])
    return [_padded(each, length) for each in (ids, types, [[1] * len(row) for row in ids])]


def pieces(step: Step, data: Any, shape: list[Any]) -> list[Any]:
    tokenizer, room, margin = step["tokenizer"], step["room"], step["margin"]
    first, *last = tokenizer.encode("").ids or [0]
    stand_in = tokenizer.encode(" ?", add_special_tokens=False).ids[:1]
    windows: list[list[int]] = []
    places = np.full((len(data), _roomy(max(map(len, data))), 2), -1)
    for row, words in enumerate(data):
        found = tokenizer.encode_batch([f" {word}" for word in words], add_special_tokens=False)
        ids = [each.ids[: step["most"]] or stand_in for each in found]
        edges, done = np.cumsum([0, *map(len, ids)]), 0
        while done < len(ids):
            start = np.searchsorted(edges, min(edges[done] - margin, edges[-1] - room))
            stop = np.searchsorted(edges, edges[start] + room, "right") - 1
            inner = np.searchsorted(edges, edges[stop] - margin, "right") - 1
            end = int(stop if stop == len(ids) else max(inner, done + 1))
            places[row, done:end, 0] = len(windows)
            places[row, done:end, 1] = 1 + edges[done:end] - edges[start]
            windows.append([first, *chain.from_iterable(ids[start:stop]), *last])
            done = end
    length = min(_roomy(max(map(len, windows))), room + 1 + len(last))
    return [_padded(windows, length), _padded([[1] * len(w) for w in windows], length), places]


def spelling(step: Step, data: Any, shape: list[Any]) -> list[Any]:
    def described(word: str) -> list[int]:
        lower = word.casefold()
        kinds = (
            "X" if c.isupper() else "x" if c.isalpha() else "d" if c.isdigit() else c for c in word
        )
        form = "#" + re.sub(r"(?s)(.)\1+", r"\1\1", "".join(kinds))[:8]
        own = [f"={word}", f"~{lower}", form, f"n{min(len(word), 12)}"]
        own += [each for n in (1, 2, 3, 4) for each in (f"{n}<{lower[:n]}", f"{n}>{lower[-n:]}")]
        return [
            *(step["positions"].get(term, 0) for term in own),
            *(
                step["near positions"].get(term, 0)
                for term in (f"~{lower}", form, f">{lower[-3:]}")
            ),
            word[:1].isupper() + word[:1].isalpha(),
        ]

    rows = np.zeros((len(data), _roomy(max(map(len, data))), 16), int)
    rows[..., -1] = -1
    for row, words in zip(rows, data, strict=True):
        row[: len(words)] = np.reshape(list(map(described, words)), (-1, 16))
    return [rows[..., :12], rows[..., 12:15], rows[..., 15]]


def images(step: Step, data: Any, shape: list[Any]) -> list[Any]:
    def as_bytes(values: np.ndarray, low: float, high: float) -> np.ndarray:
        scaled = np.nan_to_num((values.astype(float) - low) * (255 / (high - low)))
        return scaled.round().clip(0, 255).astype(np.uint8)

    def decoded(file: Any) -> np.ndarray:
        from PIL import Image, ImageOps

        _, height, width, channels = shape
        with Image.open(file) as opened:
            if side := step["image_size"]:
                opened.draft(None, (2 * side, 2 * side))
            image = ImageOps.exif_transpose(opened)
        if image.mode[0] in "IF":
            values = np.asarray(image)
            white = 65535 if image.mode != "F" else 1 if np.nanmax(values) <= 1 else 255
            image = Image.fromarray(as_bytes(values, *(step["pixel_range"] or (0, white))))
        if image.has_transparency_data:
            ground = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(ground, image.convert("RGBA"))
        image = ImageOps.fit(image.convert("RGB" if channels == 3 else "L"), (width, height))
        return step["black"] + np.asarray(image) / 255 * (step["white"] - step["black"])

    pixels = np.array([each if isinstance(each, np.ndarray) else decoded(each) for each in data])
    if step["pixel_range"] and isinstance(data[0], np.ndarray) and pixels.dtype != np.uint8:
        pixels = as_bytes(pixels, *step["pixel_range"])
    return [pixels[..., None] if pixels.ndim < len(shape) else pixels]


def sparse(step: Step, data: Any, shape: list[Any]) -> list[Any]:
    if data.shape[1] != step["num_columns"]:
        raise ValueError(f"The model takes {step['num_columns']} columns, not {data.shape[1]}.")
    rows = data.tocsr(copy=True)
    rows.sum_duplicates()
    entries = _padded([rows.indices, rows.data], _roomy(rows.nnz + 1))
    return [*entries, np.diff(rows.indptr)]


def graphs(step: Step, data: Any, shape: list[Any]) -> list[Any]:
    counts = [
        graph.get("num_nodes") or len(graph.get("node_labels", graph.get("node_attributes")))
        for graph in data
    ]
    firsts = np.cumsum(counts) - counts
    edges = [np.reshape(g["edges"], (-1, 2)) + at for g, at in zip(data, firsts, strict=True)]
    arrays = {"node_counts": counts, "edges": np.concatenate([*edges, [[-1, -1]]])}
    if step["by_degree"]:
        arrays["node_labels"] = np.zeros(sum(counts))
    return [
        arrays[name] if name in arrays else np.concatenate([graph[name] for graph in data])
        for name in step["makes"]
    ]


def events(step: Step, data: Any, shape: list[Any]) -> list[Any]:
    gaps, marks, most = [], [], step["max_length"]
    for sequence in data:
        times = np.asarray(sequence["times"], float)
        order, names = np.argsort(times, kind="stable"), sequence.get("marks", [None] * len(times))
        gaps.append(np.diff(times[order], prepend=np.nan)[-most:])
        marks.append(np.take(_positions(list(map(_text, names)), step["marks"]), order)[-most:])
    lengths = list(map(len, gaps))
    return [_padded(gaps, _roomy(max(lengths))), _padded(marks, _roomy(max(lengths))), lengths]


OF_TEXT = terms, tokens, pieces, spelling
STEPS = {
    f.__name__: f for f in (array, numbers, categories, *OF_TEXT, images, sparse, graphs, events)
}


def _loaded(step: Step, folder: Path) -> Step:
    if step["step"] in ("tokens", "pieces"):
        from tokenizers import Tokenizer

        return step | {"tokenizer": Tokenizer.from_file(str(folder / "tokenizer.json"))}
    return step | {
        name: {term: at for at, term in enumerate(step.get(listed, ()), 1)}
        for name, listed in (("positions", "terms"), ("near positions", "near"))
    }


def _is_missing(cell: Any) -> bool:
    return cell is None or str(cell) in ("", "nan", "NaT", "<NA>")


def _text(cell: Any, missing: Sequence[str] = (), strip: bool = True) -> str:
    if not isinstance(cell, str):
        cell = "" if _is_missing(cell) else str(cell).removesuffix(".0")
    return "" if cell.strip() in missing else cell.strip() if strip else cell


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _positions(texts: list[str], labels: list[str]) -> list[int]:
    exact = {label: at for at, label in enumerate(labels, 1)}
    if all(text in exact for text in texts):
        return [exact[text] for text in texts]
    alike = {tuple(_folded(label).split()): at for label, at in exact.items()}
    return [exact.get(text) or alike.get(tuple(_folded(text).split()), 0) for text in texts]


def _roomy(size: int) -> int:
    """A power of two, so that few sizes compile."""
    return 1 << (size - 1).bit_length()


def _padded(rows: Sequence[Any], length: int) -> np.ndarray:
    return np.array([np.pad(np.asarray(row, float), (0, length - len(row))) for row in rows])
