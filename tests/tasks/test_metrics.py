import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax
from sklearn import metrics as peer

from adareg import InputError
from adareg.tasks import Classification, Regression

RNG = np.random.default_rng(0)


def test_classification_metrics_agree_with_scikit_learn():
    logits, labels = RNG.normal(size=(300, 3)), RNG.choice(3, 300, p=[0.7, 0.2, 0.1])
    predicted, weights = logits.argmax(1), np.array([1.0, 2.0, 5.0])
    expected = {
        "accuracy": peer.accuracy_score(labels, predicted),
        "balanced_accuracy": peer.balanced_accuracy_score(labels, predicted),
        "weighted_accuracy": peer.accuracy_score(labels, predicted, sample_weight=weights[labels]),
        "f1": peer.f1_score(labels, predicted, average="macro"),
        "matthews": peer.matthews_corrcoef(labels, predicted),
        "nll": peer.log_loss(labels, softmax(logits, 1)),
    }
    metrics = Classification(3, tuple(weights)).metrics
    assert {name: metrics[name].measure(logits, labels) for name in expected} == pytest.approx(
        expected
    )


def test_ece_worked_out_on_paper():
    logits = np.log([[0.95, 0.05], [0.95, 0.05], [0.65, 0.35], [0.35, 0.65]])
    ece = Classification(2).metrics["ece"].measure(logits, np.array([0, 1, 0, 1]))
    assert ece == pytest.approx((0.45 + 0.35) / 2)


def test_regression_metrics_agree_with_scikit_learn():
    outputs, targets = RNG.normal(size=(50, 1)), RNG.normal(size=50)
    expected = {
        "mse": peer.mean_squared_error(targets, outputs),
        "rmse": peer.root_mean_squared_error(targets, outputs),
        "mae": peer.mean_absolute_error(targets, outputs),
        "r2": peer.r2_score(targets, outputs),
        "pearson": stats.pearsonr(targets, outputs[:, 0])[0],
        "spearman": stats.spearmanr(targets, outputs[:, 0])[0],
    }
    measured = {name: each.measure(outputs, targets) for name, each in Regression().metrics.items()}
    assert measured == pytest.approx(expected)


@pytest.mark.parametrize("task", [Classification(3, (1.0, 2.0, 5.0)), Regression()], ids=str)
def test_a_whole_weight_counts_as_so_many_copies(task):
    outputs, targets = RNG.normal(size=(60, task.num_outputs)).round(1), RNG.choice(3, 60)
    weights = RNG.integers(1, 6, 60)
    copies = outputs.repeat(weights, 0), targets.repeat(weights)
    for name in task.metrics:
        weighted = task.measure(outputs, targets, name, weights / 7)
        assert weighted == pytest.approx(task.measure(*copies, name)), name


def test_regression_losses_worked_out_on_paper():
    outputs, targets = jnp.array([[1.5], [4.0]]), jnp.array([1.0, 1.0])
    assert Regression().loss(outputs, targets).tolist() == [0.25, 9]
    assert Regression(huber_beyond=1.0).loss(outputs, targets).tolist() == [0.25, 5]


def test_outputs_that_do_not_fit_the_targets_are_refused():
    with pytest.raises(InputError, match=r"\(batch, 5\)"):
        Classification(5).loss(jnp.zeros((2, 3)), jnp.array([0, 4]))
    with pytest.raises(InputError, match="one output for each"):
        Regression().loss(jnp.zeros((2, 3)), jnp.zeros(2))
