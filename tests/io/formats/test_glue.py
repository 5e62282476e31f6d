import pandas as pd
import pytest

from adareg.errors import InputError

PAIR = ("sentence1", "sentence2")
PARSES = "sentence1_binary_parse\tsentence2_binary_parse\tsentence1_parse\tsentence2_parse"
MNLI = f"index\tpromptID\tpairID\tgenre\t{PARSES}\tsentence1\tsentence2"


@pytest.mark.parametrize(
    ("name", "rows", "texts", "target", "metric"),
    [
        ("glue/CoLA", 8551, ("sentence",), "label", "matthews"),
        ("glue/CoLA/dev.tsv", 1043, ("sentence",), "label", "matthews"),
        ("glue/SST-2@dev", 872, ("sentence",), "label", "accuracy"),
        ("glue/MRPC", 3668, ("#1 String", "#2 String"), "Quality", "accuracy"),
        ("glue/STS-B", 5749, PAIR, "score", "pearson"),
        ("glue/RTE@validation", 277, PAIR, "label", "accuracy"),
        ("glue_samples/QNLI@dev", 1000, ("question", "sentence"), "label", "accuracy"),
        ("glue_samples/QQP", 32, ("question1", "question2"), "is_duplicate", "accuracy"),
        ("glue_samples/MNLI@dev", 48, PAIR, "gold_label", "accuracy"),
    ],
)
def test_published_counts(read, shared_data, name, rows, texts, target, metric):
    source = read(shared_data / name)
    assert (len(source.table), source.texts) == (rows, texts)
    assert (source.target, source.metric) == (target, metric)
    assert source.task == ("regression" if metric == "pearson" else "classification")
    assert {source.table.kind(text) for text in texts} == {"text"}


@pytest.mark.parametrize(
    ("task", "header"),
    {
        "CoLA": "index\tsentence",
        "SST-2": "index\tsentence",
        "MRPC": "index\t#1 ID\t#2 ID\t#1 String\t#2 String",
        "STS-B": "index\tgenre\tfilename\tyear\told_index\tsource1\tsource2\tsentence1\tsentence2",
        "QQP": "id\tquestion1\tquestion2",
        "MNLI": MNLI,
        "QNLI": "index\tquestion\tsentence",
        "RTE": "index\tsentence1\tsentence2",
    }.items(),
)
def test_unlabelled_files_whose_quotes_would_pair_up(read, save, task, header):
    start = "0\t" * header.count("\t")
    folder = save({f"{task}/test.tsv": f'{header}\n{start}"Open\n{start}shut"\n'})
    source = read(f"{folder / task}@test")
    assert (source.target, source.table.layout["task"]) == (None, task)
    assert source.table.words(source.texts[-1]).tolist() == ['"Open', 'shut"']


def test_both_development_sets_of_mnli(read, save):
    header = MNLI + "".join(f"\tlabel{i}" for i in range(1, 6)) + "\tgold_label\n" + "x\t" * 15
    folder = save({"dev_matched.tsv": header + "neutral", "dev_mismatched.tsv": header + "other"})
    for part, label in {"dev": "neutral", "validation_mismatched": "other"}.items():
        assert read(f"{folder}@{part}").table.words("gold_label").tolist() == [label]
    with pytest.raises(InputError, match="no part 'train'"):
        read(folder)


@pytest.mark.parametrize("separator", [",", "\t"])
def test_a_users_own_sentences_keep_their_quoting(read, save, separator):
    text = 'sentence|label\n"Yes, ""good"""|1\nBad|0\n'.replace("|", separator)
    table = read(save({"own.txt": text}) / "own.txt").table
    assert table.words("sentence").tolist() == ['Yes, "good"', "Bad"]


@pytest.mark.parametrize(
    "content",
    [
        'index,sentence1,sentence2,label\n0,"Yes, ""so""",b,LABEL\n',
        'Label;Sentence2;Sentence1;Index\nLABEL;b;"Yes, ""so""";0\n',
        '"index"\t"sentence1"\t"sentence2"\t"label"\n"0"\t"Yes, ""so"""\t"b"\t"LABEL"\n',
        'My copy\n\nindex\tsentence1\tsentence2\tlabel\n0\tYes, "so"\tb\tLABEL\n',
    ],
)
def test_a_copy_in_another_form_is_the_same_task(read, save, content):
    source = read(save({"copy.txt": content.replace("LABEL", "not_entailment")}) / "copy.txt")
    cells = source.table.cells[[*source.texts, source.target]].values.tolist()
    assert (source.table.layout["task"], cells) == ("RTE", [['Yes, "so"', "b", "not_entailment"]])


def test_a_users_own_pairs_are_no_copy(read, save):
    assert (
        read(save({"a.csv": "index,sentence1,sentence2,label\n0,a,b,0.5\n"}) / "a.csv").task is None
    )


def test_a_copy_of_cola_with_commas(read, save):
    source = read(save({"a.csv": 'gj04,1,,"Go, now."\ngj04,0,*,Now go go.\n'}) / "a.csv")
    assert source.metric == "matthews"
    assert source.table.words("sentence").tolist() == ["Go, now.", "Now go go."]


def test_a_short_row_gives_its_line(read, save):
    folder = save({"dev.tsv": "index\tquestion\tsentence\tlabel\n0\ta\tb\tc\n1\ta\tb\n2\ta\tb\tc"})
    with pytest.raises(InputError, match=r"dev\.tsv, line 3"):
        read(folder)
    assert read(save({"t.tsv": "index\tsentence\n0\ta\n"}) / "t.tsv", format="tsv").texts == ()


def test_a_copy_saved_by_pandas(read, shared_data):
    path = shared_data / "glue_samples/QQP/train.tsv"
    pd.testing.assert_frame_equal(read(path).table.cells, pd.read_csv(path, sep="\t", dtype=str))


@pytest.mark.parametrize("task", ["CoLA", "MRPC", "RTE", "STS-B"])
def test_official_files_agree_with_splitting_on_tabs(read, shared_data, task):
    path = shared_data / "glue" / task / "dev.tsv"
    rows = [line.split("\t") for line in path.read_text("utf-8-sig").rstrip("\n").split("\n")]
    assert read(path).table.cells.to_numpy().tolist() == rows[task != "CoLA" :]
