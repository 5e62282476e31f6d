"""Tables that have a line for each token, and a column that names its sentence."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from adareg.config.reading import DETECT
from adareg.errors import InputError
from adareg.io.lists import as_cell, words_of
from adareg.io.sources import Source
from adareg.io.tables import Table
from adareg.io.tables.grid import Grid
from adareg.io.tables.spelling import cell_text

SENTENCE = re.compile(r"(?i)sent(ence)?[ _.-]?(#|id|no|nr|num|number|idx|index)?")
TOKEN = re.compile(r"(?i)(word|token|form)s?")
SAMPLE = 500


def sentence_column(table: Table) -> str | None:
    """None unless the table has a token on each line."""
    sentences, tokens = (list(filter(each.fullmatch, table.names)) for each in (SENTENCE, TOKEN))
    if not sentences or not tokens:
        return None
    cells = table.cells[tokens[0]][:SAMPLE].astype(object)
    return sentences[0] if np.mean([len(words_of(cell)) <= 1 for cell in cells]) > 0.95 else None


def by_sentence(source: Source) -> Source:
    """Such a table with a row for each sentence, which may be named on its first line alone."""
    table = source.table
    if (key := sentence_column(table)) is None:
        return source
    names = pd.Series(table.words(key)).ffill()
    if pd.isna(names[0]):
        raise InputError(f"{table.name}, {table.place(0)}: {key!r} is empty. Name the sentence.")
    starts = np.flatnonzero(names != names.shift())

    def joined(name: str) -> pd.Series:
        cells = np.array([*map(cell_text, table.cells[name].astype(object))], object)
        return pd.Series([as_cell(own.tolist(), " ") for own in np.split(cells, starts[1:])])

    cells = {name: joined(name) for name in table.names if name != key}
    word, places = (
        table.place(0).split()[0],
        [int(table.place(at).split()[1]) for at in starts.tolist()],
    )
    grid = Grid({key: names[starts].reset_index(drop=True)} | cells, places, word, table.layout)
    grid.kinds = dict.fromkeys(cells, "text") | {key: "id"}
    return replace(source, table=Table(table.name, grid, DETECT))
