"""CoNLL's columns: a line for each token, and an empty line after each sentence."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from adareg.errors import InputError, counted, shown
from adareg.files import write_bytes
from adareg.io.formats.files import Files, plain_name
from adareg.io.formats.request import Request
from adareg.io.lists import as_cell, words_of
from adareg.io.sources import TAGS, TOKENS, Source
from adareg.io.tables import Table
from adareg.io.tables.charset import decode
from adareg.io.tables.grid import Grid

SUFFIXES = (".conll", ".conllu", ".conll03", ".iob", ".iob2", ".bio")
MEMBER = r"(?i)(?:\w+[-_.])*?(train|dev|valid|val|test)\w*\.(?:conll\w*|iob2?|bio|txt|tsv)"
# Unlike `splitlines` and `split`, this leaves the rarer kinds of space to be tokens.
LINE_END = re.compile(r"\r\n|\r|\n")
STOPS = frozenset(".!?。")
DOCUMENT = "-DOCSTART-"
# Those of Universal Dependencies, with ours in place of FORM and UPOS.
CONLLU = ("id", TOKENS, "lemma", TAGS, "xpos", "feats", "head", "deprel", "deps", "misc")
CONLLU_LINE = re.compile(r"[0-9]+([-.][0-9]+)?(\t[^\t]+){9}")
ENTITY_TAG = re.compile(r"(?i)O|[BIESLU][-_]\S+")
HEADER = re.compile(r"(?i)(words?|tokens?|form)\b.*\b(\w*tags?|labels?|ner|u?pos)")
MIN_SENTENCES = 3  # Without entity tags, it takes so many to tell the format from a table.

Line = tuple[int, list[str]]


def recognises(files: Files) -> bool:
    members = [files.chosen] if files.chosen else files.matching(MEMBER)
    return any(_is_conll(member, files.first_text(member)) for member in members)


def read(request: Request) -> Source:
    part, member = request.member(MEMBER, "train.conll")
    name, options = request.files.shown(member), request.options
    text, _ = decode(request.files.read(member), options.encoding, name)
    sentences = list(_sentences(LINE_END.split(text), options.separator, options.skip_rows or 0))
    if not sentences:
        raise InputError(f"{name} holds no token. Write one on each line, with its tag.")
    width = Counter(len(cells) for lines in sentences for _, cells in lines).most_common(1)[0][0]
    title = sentences.pop(0) if _is_title(sentences[0], width) else []
    for number, cells in (line for lines in sentences for line in lines if len(line[1]) != width):
        raise InputError(
            f"{name}, line {number}: {shown(' '.join(cells))} has {counted(len(cells), 'column')}, "
            f"and most lines have {width}. Give each token its tag, and put only empty lines "
            "between sentences. --skip-rows leaves out a title."
        )
    by_column = [list(zip(*(cells for _, cells in lines), strict=True)) for lines in sentences]
    names = _names(by_column, width)
    columns = {
        own: pd.Series([as_cell(sentence[index], " ") for sentence in by_column])
        for index, own in enumerate(names)
    }
    layout = {"format": "conll"} | ({"part": part} if part else {})
    grid = Grid(columns, [lines[0][0] for lines in sentences], "line", layout)
    grid.kinds = dict.fromkeys(names, "text")
    grid.notes += [f"Skipped the title {shown(' '.join(cells))}." for _, cells in title[:1]]
    target = TAGS if TAGS in names else None
    return Source(Table(request.name, grid, options), target=target, task="tags", texts=(TOKENS,))


def write(path: Path, cells: pd.DataFrame) -> None:
    """Each cell has an item for each token of its sentence."""
    sentences = (zip(*map(words_of, row), strict=True) for row in cells.to_numpy())
    blocks = ("".join("\t".join(line) + "\n" for line in lines) + "\n" for lines in sentences)
    write_bytes(path, "".join(blocks).encode())


def _is_conll(member: str, start: str) -> bool:
    if plain_name(member).lower().endswith(SUFFIXES) or start.lstrip().startswith(DOCUMENT):
        return True
    whole = LINE_END.split(start)[:-1]  # Its last line may be cut.
    sentences = list(_sentences(whole, None, 0))
    lines = [cells for sentence in sentences for _, cells in sentence]
    widths = Counter(map(len, lines))
    if len(sentences) < 2 or max(widths.values()) < 0.9 * len(lines) or max(widths) < 2:
        return False
    width = widths.most_common(1)[0][0]
    lines = [cells for cells in lines if len(cells) == width]
    # A table that has empty rows between its lines has no runs of single words.
    are_words = sum(" " not in cells[0] and "," not in cells[0][1:-1] for cells in lines)
    if are_words < 0.9 * len(lines) or len(lines) < 2 * len(sentences):
        return False
    if _separator(whole) in (";", ","):
        return max(widths) == 2 and _are_entity_tags([cells[-1] for cells in lines])
    if any(_are_entity_tags(column) for column in zip(*lines, strict=True)):
        return True
    tags = [cells[-1] for cells in lines]
    are_names = sum(tag[:1].isupper() for tag in tags) > 0.5 * len(tags)
    is_narrow = max(widths) <= 4 or max(widths) == len(CONLLU)
    is_text = sum(cells[0][:1].isalpha() for cells in lines) > 0.5 * len(lines)
    is_tagged = (are_names and is_text and 2 * len(set(tags)) < len(tags)) or max(widths) > 4
    return len(sentences) >= MIN_SENTENCES and is_narrow and is_tagged and _has_stops(sentences)


def _has_stops(sentences: list[list[Line]]) -> bool:
    """Sentences often end in punctuation, which the blocks of a table do not."""
    return any(cell in STOPS for lines in sentences for cell in lines[-1][1][:2])


def _separator(lines: list[str]) -> str:
    filled = [line.strip(" \t") for line in lines if line.strip(" \t;,")]
    usual = (own for own in "\t ;," if 2 * sum(own in line for line in filled) > len(filled))
    return next(usual, " ")


def _sentences(lines: list[str], separator: str | None, skipped: int) -> Iterator[list[Line]]:
    lines = lines[skipped:]
    separator = separator or _separator(lines)
    between = {"\t": r" *\t[ \t]*", " ": r"[ \t]+"}.get(separator, re.escape(separator))
    lines = [line.strip(" \t" + separator) for line in lines]
    filled = list(filter(None, lines))
    # A quotation mark is a token, unless a spreadsheet has saved the file.
    is_quoted = separator in (";", ",") or any(line.startswith('""""') for line in filled)
    is_quoted = is_quoted or all(line.startswith('"') for line in filled)
    sentence: list[Line] = []
    for number, line in enumerate([*lines, ""], skipped + 1):
        if is_quoted and len(separator) == 1:
            cells = next(csv.reader([line], delimiter=separator))
        else:
            cells = re.split(between, line)
        if not any(cells) or cells[0] == DOCUMENT:
            yield from [sentence] * bool(sentence)
            sentence = []
        elif not _is_remark(line, cells, not sentence, line == filled[0]):
            sentence.append((number, cells))


def _is_title(block: list[Line], width: int) -> bool:
    """A sentence whose tags are all missing is none: it has one word on each line."""
    is_odd = all(len(cells) != width and not ENTITY_TAG.fullmatch(cells[-1]) for _, cells in block)
    return is_odd and " " in " ".join(block[0][1])


def _is_remark(line: str, cells: list[str], is_between: bool, is_first: bool) -> bool:
    """A comment, a header, or a line of CoNLL-U that is no word. A token may be # or a hashtag."""
    if CONLLU_LINE.fullmatch(line):
        return not cells[0].isdecimal()
    is_comment = line.startswith("#") and (len(cells) == 1 or re.match(r"# [\w. ]+ ?[=:] ", line))
    is_header = (
        is_first and HEADER.fullmatch(" ".join(cells)) and not ENTITY_TAG.fullmatch(cells[-1])
    )
    return bool(is_between and (is_comment or is_header))


def _names(by_column: list[list[tuple[str, ...]]], width: int) -> list[str]:
    """The tags are the last column of entity tags, or else the last of all."""
    columns = [[cell for own in by_column for cell in own[index]] for index in range(width)]
    is_numbered = width > 2 and all(map(str.isdecimal, columns[0]))
    if is_numbered and width == len(CONLLU):
        return list(CONLLU)
    if width == 2 and _are_entity_tags(columns[0]):  # As in MIT's corpora.
        return [TAGS, TOKENS]
    names = [f"column_{index + 1}" for index in range(width)]
    names[is_numbered] = TOKENS
    others = range(is_numbered + 1, width)
    entities = [index for index in others if _are_entity_tags(columns[index])]
    # GermEval's last column has the few entities that lie inside others.
    count = {index: sum(tag != "O" for tag in columns[index]) for index in entities}
    if len(entities) > 1 and 10 * count[entities[-1]] < count[entities[-2]] < len(columns[0]) / 2:
        entities.pop()
    if others:
        names[(entities or others)[-1]] = TAGS
    return names


def _are_entity_tags(column: list[str] | tuple[str, ...]) -> bool:
    fits = sum(bool(ENTITY_TAG.fullmatch(tag)) for tag in column)
    return fits > 0.95 * len(column) and any(len(tag) > 2 for tag in column)
