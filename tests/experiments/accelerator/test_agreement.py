import pytest

from experiments.accelerator import agreement

pytestmark = pytest.mark.experiments


def test_the_check_catches_a_wrong_result(monkeypatch, capsys):
    # The CPU's process imports its own, sound, copy.
    sgd = agreement.optax.sgd
    monkeypatch.setattr(agreement.optax, "sgd", lambda rate: sgd(1.05 * rate))
    monkeypatch.setattr(agreement, "TOLERANCES", {"float32": agreement.TOLERANCES["float32"]})
    assert not agreement.check("mlp")
    assert "DIFFERS" in capsys.readouterr().out
