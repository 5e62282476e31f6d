import csv
import gzip
import io

import pytest

from adareg.config import ReadOptions
from adareg.errors import InputError
from adareg.io.formats import conll
from adareg.io.lists import words_of
from adareg.io.opening import open_source

TOKENS = [["#", "Zoë", "left", '"', "."], ["NA"], ["[", "1", "]"], ["#tag", "=", "Rome", "!"]]
TAGS = [["O", "B-PER", "O", "O", "O"], ["B-LOC"], ["O"] * 3, ["O", "O", "B-LOC", "O"]]


def written(line="{token} {tag}", between="\n", start=""):
    def lines(tokens, tags):
        pairs = enumerate(zip(tokens, tags, strict=True), 1)
        return "".join(line.format(token=a, tag=b, id=at) + "\n" for at, (a, b) in pairs)

    return start + between.join(map(lines, TOKENS, TAGS))


def from_a_spreadsheet(**style):
    rows = [line.split() or ["", ""] for line in ["word tag", *written().splitlines()]]
    csv.writer(saved := io.StringIO(), **style).writerows(rows)
    return saved.getvalue()


def opened(path, content, **options):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return open_source(path, ReadOptions(**options))


@pytest.mark.parametrize(
    "content",
    [
        written(),
        written().rstrip().replace("\n", "\r\n").encode("utf-8-sig"),
        written().encode("utf-16"),
        gzip.compress(written().encode()),
        written("{token}\t{tag}", "\t\n"),
        written("{token}   {tag} ", "\n\n \n", "\n"),
        written("{token} NN B-NP {tag}", "\n-DOCSTART- -X- O O\n\n", "-DOCSTART- -X- O O\n\n"),
        written("{id}\t{token}\t{tag}\tO", "\n# sent_id = 2\n# text = a b\n"),
        written("{token}\t{tag}", start="Word\tTag\n"),
        written("{id}\t{token}\t_\t{tag}\t_\t_\t0\troot\t_\t_", "\n1-2\tdu" + "\t_" * 8 + "\n"),
        written().replace("\n", "\r"),
        written("{token}\t{tag}", start="Names, second batch\n\n"),
        written("{tag}\t{token}"),
        from_a_spreadsheet(),
        from_a_spreadsheet(delimiter=";"),
        from_a_spreadsheet(delimiter="\t"),
        from_a_spreadsheet(delimiter="\t", quoting=csv.QUOTE_ALL),
    ],
    ids=range(17),
)
def test_the_usual_layouts_read_alike(tmp_path, content):
    source = opened(tmp_path / "train.txt", content)
    assert (source.task, source.target) == ("tags", "tags")
    cells = source.table.cells.map(words_of)
    assert cells["tokens"].tolist() == TOKENS and cells["tags"].tolist() == TAGS


def test_what_is_written_reads_back_and_a_folder_has_parts(tmp_path):
    cells = opened(tmp_path / "eng.train.txt", written("{token} NN {tag}")).table.cells
    conll.write(tmp_path / "dev.conll", cells[:2])
    assert open_source(f"{tmp_path}@validation", ReadOptions()).table.cells.equals(cells[:2])
    assert len(open_source(tmp_path, ReadOptions()).table) == 4


def test_tokens_alone_can_be_predicted_and_plain_tags_are_recognised(tmp_path):
    source = opened(tmp_path / "new.conll", written("{token}"))
    assert source.target is None and source.table.names == ["tokens"]
    source = opened(tmp_path / "pos.txt", "The DT\ncat NN\nsat VB\n. P\n\n" * 3)
    assert source.table.cells["tags"].tolist() == ["DT NN VB P"] * 3


@pytest.mark.parametrize(
    "block", ["ann\tA\nbo\tB\ncy\tA\n", '"ann"\t""\n""\t"B"\n', "ann,A\nbo,B\n"]
)
def test_a_table_with_empty_rows_is_no_conll(tmp_path, block):
    source = opened(tmp_path / "a.tsv", f"{block}\n" * 5)
    assert source.table.layout["format"] != "conll"


def test_a_token_without_its_tag_is_named(tmp_path):
    with pytest.raises(InputError, match="line 3: 'left' has 1 column, and most lines have 2"):
        opened(tmp_path / "a.conll", written().replace("left O", "left"))
    with pytest.raises(InputError, match="line 1: 'No' has 1 column"):
        opened(tmp_path / "a.conll", written(start="No\ntags\n\n"))
