import os
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

pytestmark = pytest.mark.experiments

ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    command = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", folder, ROOT]
    subprocess.run(command, check=True)
    return next(folder.iterdir())


def test_they_install_in_the_same_way():
    first_cells = [nbformat.read(path, 4).cells[0].source for path in NOTEBOOKS]
    assert len(first_cells) == 5 and len(set(first_cells)) == 1


# .ci/check-colab runs the other.
@pytest.mark.parametrize(
    "path", [each for each in NOTEBOOKS if each.stem != "wrong_labels"], ids=lambda path: path.stem
)
def test_it_installs_the_project_runs_and_draws(path, wheel, tmp_path):
    # pip installs beside the tests' own environment, and not into it.
    pip = {"ADAREG_SOURCE": str(wheel), "PIP_TARGET": str(tmp_path / "pip"), "PIP_NO_DEPS": "1"}
    notebook = nbformat.read(path, 4)
    # pip would copy each pinned package into the target. .ci/check-colab tests the pins.
    notebook.cells[0].source = notebook.cells[0].source.removesuffix(" {pins}")
    client = NotebookClient(notebook, resources={"metadata": {"path": tmp_path}})
    notebook = client.execute(env=os.environ | pip | {"JAX_NUMPY_RANK_PROMOTION": "allow"})
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert (tmp_path / "pip" / "adareg" / "pipeline" / "report" / "report.html").exists()
    assert sum("image/png" in output.get("data", {}) for output in outputs) >= 2
