"""The feed of a table. Strings are looked up on the host, and all arithmetic is exported."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from adareg.domains.sentences import TablesWithSentences, with_vectors
from adareg.domains.tables import Tables
from adareg.domains.tables.encoder import Feature
from adareg.domains.tables.ngrams import RUN_LENGTHS, Ngrams
from adareg.domains.tables.scaling import BOUND, LINEAR_RANGE, Scale, Scales
from adareg.domains.tables.vocabulary import WORD, Categories
from adareg.io.tables.spelling import ALWAYS_MISSING
from adareg.pipeline.serving.feeds import Arrays, Feed, Step, batch_of, feed_of
from adareg.pipeline.serving.inputs import Layout, offsets_for, row

NUMBERS = (
    "Put `columns` side by side, with NaN for a missing value. A number is in its `unit`, if it "
    "has one. A date is in seconds since 1970, in UTC. A vector takes `width` places. Subtract "
    "`offsets`, which has one for each place, in float64."
)
CATEGORIES = (
    "For each of `columns`, give the cell's position in its `labels`, from 1, or 0 if it is not "
    "there. A missing cell, or one in `missing`, is the empty string. Where no label matches as "
    "written, one matches that differs only in letter case or spacing."
)
FOLDING = "Take the text in `column`, or none if it is in `missing`. Apply NFKC, then casefold it. "
RAREST = (
    " Give the positions in `terms`, from 1, of the distinct terms that are there. Keep the "
    "largest ones that fit, and pad with 0."
)
TERMS = {
    "words": (
        "Its words are the matches of `pattern`, in the syntax of Python. Its terms are the words "
        'and each two in a row, joined by a space, with a word "^" before the first.' + RAREST
    ),
    "characters": (
        "Split it at white space, and put a space on both sides of each part. Its terms are all "
        "runs of characters within a part that have one of `run_lengths`." + RAREST
    ),
    "first words": (
        "Its words are the matches of `pattern`, in the syntax of Python. Give the positions in "
        "`terms`, from 1, of those that are there. Keep the first ones that fit, and pad with 0."
    ),
}


@feed_of.register
def _table(domain: Tables, layout: Layout) -> Feed:
    features = domain.encoder.features
    missing = {"missing": [*ALWAYS_MISSING, *domain.encoder.missing]}
    numeric = [each for each in features if isinstance(each.codec, Scale | Scales)]
    named = [each for each in features if isinstance(each.codec, Categories)]
    texts = [each for each in features if each.kind in ("text", "ngrams")]
    steps = [_terms_step(each, f"terms_{at}", missing) for at, each in enumerate(texts, 1)]
    if named:
        columns = [{"column": each.column, "labels": each.codec.labels} for each in named]
        makes = {"categories": ("int32", batch_of(len(named)))}
        steps.insert(0, Step("categories", makes, CATEGORIES, {"columns": columns} | missing))
    if numeric:
        steps.insert(0, _numbers_step(numeric))

    def prepare(weights: Arrays, inputs: Arrays) -> Arrays:
        numbers = iter(_encoded(numeric, inputs["numbers"]) if numeric else ())
        codes = (inputs["categories"][:, at : at + 1] for at in range(len(named)))
        terms = (inputs[f"terms_{at + 1}"] for at in range(len(texts)))
        dense, tokens = [jnp.zeros((next(iter(inputs.values())).shape[0], 0))], []
        for codec in (feature.codec for feature in features):
            if isinstance(codec, Scale | Scales):
                dense.append(next(numbers))
            elif codec.width:
                dense.append(jax.nn.one_hot(next(codes)[:, 0] - 1, codec.width))
            else:
                tokens.append(next(codes if isinstance(codec, Categories) else terms))
        return {"numbers": jnp.hstack(dense), "tokens": tuple(tokens)}

    return Feed(steps, prepare)


@feed_of.register
def _table_with_sentences(domain: TablesWithSentences, layout: Layout) -> Feed:
    table, reader = _table(domain, layout), feed_of(domain.reader, layout)

    def prepare(weights: Arrays, inputs: Arrays) -> Arrays:
        return with_vectors(table.prepare(weights, inputs), reader.prepare(weights, inputs))

    return replace(reader, steps=table.steps + reader.steps, prepare=prepare)


def _terms_step(feature: Any, name: str, missing: dict[str, Any]) -> Step:
    codec = feature.codec
    unit, terms = (
        (codec.unit, codec.terms) if isinstance(codec, Ngrams) else ("first words", codec.words)
    )
    cut = {"run_lengths": RUN_LENGTHS} if unit == "characters" else {"pattern": WORD.pattern}
    settings = {"column": feature.column, "unit": unit, **cut, **missing, "terms": terms}
    return Step("terms", {name: ("int32", batch_of(codec.length))}, FOLDING + TERMS[unit], settings)


def _numbers_step(features: Sequence[Feature]) -> Step:
    columns = [
        {
            "column": each.column,
            "kind": each.kind,
            "unit": each.unit,
            "width": len(_scales(each)[0]),
        }
        for each in features
    ]
    offsets = np.concatenate(list(map(_offsets, features))).tolist()
    makes = {"numbers": ("float32", batch_of(len(offsets)))}
    return Step("numbers", makes, NUMBERS, {"columns": columns, "offsets": offsets})


def _scales(feature: Any) -> np.ndarray:
    """The centres and the spreads, with a column for each place."""
    codec = feature.codec
    is_one = isinstance(codec, Scale)
    return np.array([[codec.centre], [codec.spread]] if is_one else [codec.centres, codec.spreads])


def _offsets(feature: Feature) -> np.ndarray:
    centres, spreads = _scales(feature)
    return centres if feature.kind == "date" else offsets_for(centres, spreads)


def _encoded(features: Sequence[Any], numbers: jax.Array) -> list[jax.Array]:
    """What each feature's codec makes of its places."""
    offsets = list(map(_offsets, features))
    centres, spreads = np.hstack(list(map(_scales, features)))
    standard = (numbers - row(centres - np.hstack(offsets))) / row(
        np.where(spreads, spreads, np.inf)
    )
    size = jnp.abs(standard)
    size = jnp.minimum(size, LINEAR_RANGE) + jnp.log1p(jnp.maximum(size - LINEAR_RANGE, 0))
    standard, blocks, start = jnp.nan_to_num(jnp.sign(standard) * jnp.minimum(size, BOUND)), [], 0
    for feature, offset in zip(features, offsets, strict=True):
        places, start = slice(start, start + len(offset)), start + len(offset)
        parts = [standard[:, places]]
        if feature.codec.marks_missing:
            parts.append(jnp.isnan(numbers[:, places]).all(axis=1, keepdims=True))
        for period in getattr(feature.codec, "periods", ()):
            turns = (numbers[:, places] % period + row(offset % period)) / period
            parts += [jnp.nan_to_num(wave(2 * jnp.pi * turns)) for wave in (jnp.sin, jnp.cos)]
        blocks.append(jnp.hstack(parts))
    return blocks
