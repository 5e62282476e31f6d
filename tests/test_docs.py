import doctest
import importlib
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import adareg
from adareg.cli.commands import app
from docs import build
from experiments.__main__ import parser

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MODULES = [
    "losses.flooding",
    "losses.levels",
    "losses.lookup",
    "losses.consistency",
    "losses.posterior",
    "noise.models",
    "methods.base",
    "masks.dense",
    "dropout.regulariser",
    "dropout.markers",
]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)


def those_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.mark.slow
@those_with("python")
def test_the_examples_run_and_their_assertions_hold(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "\n".join(blocks(page, "python"))
    assert "assert" in code
    exec(compile(code, page.name, "exec"), {"__name__": __name__})


@those_with("sh")
def test_the_commands_parse(page):
    """They name the reader's own files. tests/cli runs each command on real ones."""
    for line in "".join(blocks(page, "sh")).splitlines():
        words = shlex.split(line, comments=True)
        if words[0] == "adareg":
            command = typer.main.get_command(app).commands[words[1]]
            given = command.make_context(words[1], words[2:]).params
            assert given["run" if words[1] in ("review", "export") else "data"]
        elif words[:3] == ["python", "-m", "experiments"]:
            assert parser().parse_args(words[3:]).command == words[3]
        else:
            assert words[0] in ("pip", "make")


@pytest.mark.parametrize("name", build.PAGES)
def test_the_generated_pages_are_current(name):
    assert (ROOT / "docs" / name).read_text() == build.PAGES[name](), "Run `make docs`."


def test_the_reference_has_every_public_name_and_every_flag():
    api, settings = build.api_page(), build.settings_page() + "`--out`"
    assert [name for name in adareg.__all__ if f"### `{name}" not in api] == []
    _, *flags = typer.main.get_command(app).commands["fit"].params
    assert [each.name for each in flags if f"`{each.opts[0]}" not in settings] == []


@pytest.mark.parametrize("name", MODULES)
def test_the_docstring_examples(name):
    results = doctest.testmod(importlib.import_module(f"adareg.{name}"))
    assert results.attempted and not results.failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_losses_load_nothing_heavy():
    code = "import sys, adareg; adareg.flood, adareg.estimate_noise; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert "jax" in loaded.stdout.split()
    assert not {"pandas", "sklearn", "matplotlib", "flax", "scipy"} & set(loaded.stdout.split())
