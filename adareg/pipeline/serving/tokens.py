"""The feeds of tagged sentences. A network's outputs come back as `(batch, words, tags)`."""

from collections.abc import Callable
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np

from adareg.domains.texts import load_tokenizer
from adareg.domains.tokens import WordPieces, Words
from adareg.domains.tokens.pieces import MARGIN, MAX_PIECES
from adareg.domains.tokens.spelling import CASINGS, EDGE
from adareg.domains.tokens.words import SCALE
from adareg.pipeline.serving.feeds import Arrays, Feed, Step, batch_of, feed_of
from adareg.pipeline.serving.inputs import Layout, tokenizer_file
from adareg.tasks.tags.labels import Sentences

PIECES = (
    "Encode each word alone with tokenizer.json, after a space and without special tokens, and "
    "keep its first `most` ids. A word without any gets the first of a question mark. A window is "
    "the id of the opening special token, the ids of some words of a sentence, which are at most "
    "`room`, and the closing one. A longer sentence takes several windows. Each starts as far back "
    "as `margin` ids before its first untagged word, or further if it then ends the sentence, and "
    "tags up to `margin` ids before its end, or all words at the sentence's end. Pad the windows' "
    "ids with 0, and mark the others as present. For each word, give the window that tags it and "
    "the position of its first id there. Pad those with -1."
)
SPELLING = (
    "Describe each word by 12 terms, and give their positions in `terms`, from 1, or 0 if they are "
    "not there: = and the word, ~ and its casefolded form, # and its shape, n and its length up to "
    "12, and for each n from 1 to 4, n< and the first n and then n> and the last n characters of "
    "the casefolded form. The shape has X for a capital, x for another letter and d for a digit, "
    "has runs cut to two, and is then cut to 8 characters. Give 3 positions in `near` likewise: ~ "
    "and the casefolded form, # and the shape, and > and the last 3 casefolded characters. Give "
    "the word's case as 1 if its first character is a letter, plus 1 if that is upper case. Pad "
    "the cases with -1, and the rest with 0."
)
OWN_TERMS, NEAR_TERMS, REACH = 12, 3, 2


@feed_of.register
def _pieces(domain: WordPieces, layout: Layout) -> Feed:
    encoder, window = domain.encoder, "windows, length"
    makes = {"tokens": ("int32", window), "present": ("bool", window)}
    makes["places"] = "int32", batch_of("words", 2)
    tokenizer = load_tokenizer(encoder.tokenizer, encoder.max_length)
    room = encoder.max_length - max(len(tokenizer.encode("").ids), 1)
    settings = {"room": room, "most": min(MAX_PIECES, room // 2), "margin": MARGIN * room}

    def prepare(weights: Arrays, inputs: Arrays) -> Arrays:
        tokens = inputs["tokens"]
        return {"tokens": tokens, "segments": 0 * tokens, "present": inputs["present"]}

    def of_words(outputs: jax.Array, inputs: Arrays) -> jax.Array:
        windows, positions = jnp.moveaxis(inputs["places"], 2, 0)
        return _padded_with_zeros(outputs[windows, positions], windows >= 0)

    limit = (f"length <= {encoder.max_length}",)
    step = Step("pieces", makes, PIECES, settings, limit)
    return Feed([step], prepare, of_words, tokenizer_file(encoder))


@feed_of.register
def _words(domain: Words, layout: Layout) -> Feed:
    encoder = domain.encoder
    reader = feed_of(domain.reader, layout) if domain.reader else None
    # A sentence of one word has only the edge for its neighbours.
    edge = encoder.transform(Sentences(np.array([EDGE], object), np.ones(1, int)))[1][None]
    sides = {"terms": (OWN_TERMS,), "near": (NEAR_TERMS,), "cases": ()}
    makes = {name: ("int32", batch_of("words", *own)) for name, own in sides.items()}
    step = Step("spelling", makes, SPELLING, {"terms": encoder.terms, "near": encoder.near})

    def prepare(weights: Arrays, inputs: Arrays) -> Arrays:
        cases = jnp.maximum(inputs["cases"], 0)
        near = _shifted(jnp.where(inputs["cases"][..., None] < 0, 0, inputs["near"] - edge))
        capitals, letters = ((cases > least).sum(1, keepdims=True) for least in (1, 0))
        casing = sum(100 * capitals > round(100 * share) * letters for share in CASINGS)
        pattern = 1 + 27 * casing + 9 * _shifted(cases)(-1) + 3 * cases + _shifted(cases)(1)
        bags = inputs["terms"], *(near(at) + edge for at in (-2, -1, 1, 2)), pattern[..., None]
        tokens = tuple(jax.lax.collapse(bag, 0, 2) for bag in bags)
        if reader is None:
            return {"numbers": jnp.zeros((tokens[0].shape[0], 0)), "tokens": tokens}
        return {"numbers": SCALE * reader.prepare(weights, inputs)["numbers"], "tokens": tokens}

    def by_sentence(outputs: jax.Array, inputs: Arrays) -> jax.Array:
        cases = inputs["cases"]
        return _padded_with_zeros(outputs.reshape(*cases.shape, -1), cases >= 0)

    feed = Feed([step], prepare, by_sentence)
    return replace(feed, steps=[step, *reader.steps], files=reader.files) if reader else feed


def _shifted(values: jax.Array) -> Callable[[int], jax.Array]:
    """Gives each word the values of the word so many places on, or 0 beyond the ends."""
    wide = jnp.pad(values, [(0, 0), (REACH, REACH), *[(0, 0)] * (values.ndim - 2)])
    return lambda offset: jax.lax.dynamic_slice_in_dim(wide, REACH + offset, values.shape[1], 1)


def _padded_with_zeros(outputs: jax.Array, is_word: jax.Array) -> jax.Array:
    """Equal logits after a sentence's end leave its likeliest tags as they are."""
    return jnp.where(is_word[..., None], outputs, 0)
