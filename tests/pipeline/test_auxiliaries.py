"""Which models make the held-out predictions by default."""

import numpy as np
import pytest

from adareg.pipeline import auxiliaries
from adareg.pipeline.job import read_job
from tests.examples import animals

CLASSICAL = ("ridge", "linear", "boosting")
ALL = ("network", *CLASSICAL)


def chosen(command, frame, **options):
    job = read_job(command, frame, target="animal", progress=False, **options)
    return job.auxiliaries, auxiliaries.num_folds(job.dataset, job.config)


@pytest.mark.parametrize(
    ("command", "options", "models"),
    [
        ("audit", {}, CLASSICAL),
        ("audit", {"seed": 3}, CLASSICAL),
        ("fit", {"epochs": 3, "hidden": 8}, CLASSICAL),
        ("audit", {"epochs": 3}, ALL),
        ("audit", {"hidden": 8}, ALL),
        ("audit", {"model": "mlp"}, ALL),
        ("fit", {"folds": 5}, ALL),
        ("fit", {"retrain": "last"}, ALL),
        ("audit", {"auxiliary": "network"}, ("network",)),
    ],
    ids=str,
)
def test_a_small_table_trains_the_networks_folds_only_if_a_setting_is_for_them(
    command, options, models
):
    assert chosen(command, animals(600)[0], **options) == (models, 5)


@pytest.mark.parametrize("options", [{"strategy": "vmap"}, {"on_epoch": print}])
def test_how_a_network_would_run_or_be_watched_changes_no_score_and_gets_a_warning(options):
    def read(**more):
        return read_job("audit", animals(600)[0], target="animal", **options, **more)

    job = read()
    assert job.auxiliaries == CLASSICAL
    (warning,) = job.dataset.warnings
    assert f"{next(iter(options))}" in warning and "trains no network" in warning
    assert not read(auxiliary="network").dataset.warnings


def test_only_the_network_relates_a_large_category_to_the_other_columns():
    frame = animals(600)[0].assign(place=[f"p{k}" for k in np.arange(600) % 100])
    assert chosen("audit", frame)[0] == (*ALL, "sparse")


def test_the_number_of_rows_decides_between_the_network_and_the_others(monkeypatch):
    monkeypatch.setattr(auxiliaries, "MAX_ROWS_WITHOUT_NETWORK", 400)
    monkeypatch.setattr(auxiliaries, "MANY_ROWS", 500)
    found = [chosen("audit", animals(rows)[0]) for rows in (299, 300, 400, 401, 500)]
    assert found == [(("network",), 5), *[(CLASSICAL, 5)] * 2, (ALL, 5), (("network",), 2)]
    assert chosen("audit", animals(500)[0], folds=5) == (("network",), 5)
