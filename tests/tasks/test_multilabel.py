import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn import metrics

from adareg.config import ColumnOptions
from adareg.errors import InputError
from adareg.io import Source, table_from_frame
from adareg.io.lists import are_label_sets
from adareg.tasks.classes import Classes
from adareg.tasks.list_detection import detect_lists
from adareg.tasks.multilabel import MultiLabel
from adareg.tasks.multilabel.labels import LabelSets, with_joined_column

SETS = ["joy|love", "love", "[]", "fear|joy|love", "joy"]
TASK = MultiLabel(3, Classes(["fear", "joy", "love"], "text"), 0.5)


def read(cells, **options):
    source = Source(table_from_frame({"y": pd.Series(cells, dtype=object)}))
    return LabelSets.read(source, "y", ColumnOptions(**options))


@pytest.mark.parametrize(
    "cells",
    [
        [["love", "joy"], ["love"], [], ["joy", "love", "fear"], ["joy", "joy"]],
        [{"love", "joy"}, ("love",), set(), np.array(["joy", "love", "fear"]), {"joy"}],
        ["love|joy", "love", "", " joy | love | fear ", "joy|"],
        ["love, joy", "love", None, "joy,love,fear", "joy"],
        ["love; joy", "love", "", "Joy;LOVE;fear", "joy"],
        ['["love", "joy"]', "['love']", "[]", "['joy' 'love'\n 'fear']", "('joy',)"],
        ["{'love', 'joy'}", "love", "set()", "fear|joy|love", "joy"],
    ],
)
def test_every_way_to_write_the_sets_reads_alike(cells):
    assert read(cells).values.tolist() == SETS


def test_an_empty_cell_is_no_label_only_where_an_empty_set_could_be_written():
    assert read([["a"], None, []]).values.tolist() == ["a", None, "[]"]
    assert "--unlabelled ''" in read(["a", "", "a|b"]).warnings[0]
    assert read(["a", "", "a|b"], unlabelled=[""]).values.tolist() == ["a", None, "a|b"]
    assert read(["a", "", "?"], unlabelled=["?"]).values.tolist() == ["a", "[]", None]


def test_numbers_and_names_with_separators():
    assert read(["3,12", "3", "0,1,12"]).classes == Classes(["0", "1", "3", "12"], "integer")
    assert read([[0, 1, 1], [0, 0, 0], [1, 0, 0]]).values.tolist() == ["1|2", "[]", "0"]
    labels = read(["Sports, other|News", "Sports, other"])
    assert labels.classes.labels == ["News", "Sports, other"]
    assert read(labels.values).values.tolist() == labels.values.tolist()
    test = labels.read_like(table_from_frame({"y": ["Sports, other", "news"]}), "y")
    assert test.values.tolist() == [labels.values[1], "News"]
    with pytest.raises(InputError, match=r"row 1: the label '3.12' is a fraction"):
        read([3, 3.12, 1])


@pytest.mark.parametrize(
    ("yes", "no"), [(1, 0), (True, False), ("Yes", "no"), ("x", None), (1.0, 0.0)]
)
def test_a_column_for_each_label(yes, no):
    frame = {name: [yes if name in each else no for each in SETS] for name in TASK.classes.labels}
    source = with_joined_column(Source(table_from_frame(frame | {"x": range(5)})), "love|joy|fear")
    assert source.table.names == ["x", "love|joy|fear"]
    assert LabelSets.read(source, "love|joy|fear", ColumnOptions()).values.tolist() == SETS


def test_columns_that_are_no_indicators_are_refused():
    def joined(a, b):
        return with_joined_column(Source(table_from_frame({"a": a, "b": b})), "a|b").table

    assert joined([1, None, 0], [0, None, 0]).cells["a|b"].tolist() == [["a"], None, []]
    with pytest.raises(InputError, match="row 1: 'a' is empty, and other targets are not"):
        joined([1, None, 0], [0, 1, 0])
    with pytest.raises(InputError, match="row 2: the target 'b' is '3'"):
        joined([1, 0, 0], [0, 1, 3])


@pytest.mark.parametrize(
    ("cells", "task"),
    [
        (["a|b", "b", "a", "c|a"], "multilabel"),
        (["a, b", "b", "a", "c", "b, c", "a, c"], "multilabel"),
        ([[1, 2], [2], [], [0]], "multilabel"),
        (["Toys|Games", "Toys|Dolls", "Home|Beds", "Toys"], None),
        (["Paris, France", "Lyon, France", "Rome, Italy", "Monaco"], None),
        (["3,5", "3", "5", "5,3", "4,5"], None),
        (["3,12", "3", "12", "6,9,12", "6", "9", "3,9", "3,6"], "multilabel"),
        (["very good", "very very bad", "so so", "not bad"], None),
        (["O O O", "B-x O O", "O B-x I-x", "O O O"], "tags"),
        (["O,O,O", "B-x, O, O"], "tags"),
        ([[0, 0, 1]] * 4, "tags"),
    ],
)
def test_lists_are_detected_where_that_is_clear(cells, task):
    table = table_from_frame({"text": ["one two three"] * len(cells), "y": cells})
    assert detect_lists(table, "y", table, np.arange(len(cells))) == task


def test_a_matrix_of_labels_is_told_from_votes_and_from_one_class_a_row():
    rng = np.random.default_rng(0)
    votes = (rng.random((300, 1)) < 0.5) ^ (rng.random((300, 4)) < 0.25)
    assert are_label_sets(rng.random((300, 4)) < 0.3)
    assert not are_label_sets(votes) and not are_label_sets(np.eye(4)[rng.integers(4, size=300)])


def test_the_metrics_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    logits, true, weights = rng.normal(size=(50, 3)), rng.integers(2, size=(50, 3)), rng.random(50)
    pair, options = (true, logits > 0), {"sample_weight": weights}
    chances = 1 / (1 + np.exp(-logits))
    assert {
        name: TASK.measure(logits, true, name, weights) for name in TASK.metrics
    } == pytest.approx(
        {
            "micro_f1": metrics.f1_score(*pair, average="micro", **options),
            "f1": metrics.f1_score(*pair, average="macro", **options),
            "precision": metrics.precision_score(*pair, average="micro", **options),
            "recall": metrics.recall_score(*pair, average="micro", **options),
            "accuracy": metrics.accuracy_score(*pair, **options),
            "nll": sum(metrics.log_loss(true[:, k], chances[:, k], **options) for k in range(3)),
        }
    )


def test_the_threshold_has_the_best_f1_and_is_stored():
    logits = logit([[0.32, 0.12, 0.27], [0.9, 0.22, 0.05]])
    task = MultiLabel.from_json(
        TASK.tuned(logits, np.array([[1, 0, 1], [1, 0, 0]]), None).to_json()
    )
    assert task.threshold == 0.25
    assert task.decode(logits).values.tolist() == [["fear", "love"], ["fear"]]


def test_each_label_is_flooded_at_its_own_level():
    logits, targets = np.log([[1.0, 4.0, 4.0]]), np.array([[1.0, 1.0, 0.0]])
    levels = TASK.levels(logits, targets, 0.5)
    np.testing.assert_allclose(levels, -np.log([[0.75, 0.9, 0.6]]), rtol=1e-5)
    flooded = TASK.flooded(np.full((1, 3), 0.2), levels, None)
    np.testing.assert_allclose(flooded, [[0.37536, 0.2, 0.82165]], rtol=1e-4)
