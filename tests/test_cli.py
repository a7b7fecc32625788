import os
import subprocess
import sys

import nbformat
import pytest
from makers import run, wav, write

from dataviz import cli


@pytest.fixture
def launched(tmp_path, monkeypatch):
    commands = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "execv", lambda _, command: None)
    monkeypatch.setattr(subprocess, "call", lambda command: commands.append(command) or 0)
    return commands


def test_jupyter_keeps_its_own_defaults(launched):
    assert cli.main(["--no-browser"]) == 0
    start = "--LabApp.default_url=/lab/tree/explore-demo.ipynb"
    assert launched == [[sys.executable, "-m", "jupyterlab", start, "--no-browser"]]


def test_a_users_notebook_is_never_overwritten(launched, tmp_path):
    wav(tmp_path / "it's" / "a.wav")
    theirs = write(tmp_path / "explore-it's.ipynb", "my work")
    for _ in range(2):
        cli.main(["it's"])
    assert theirs.read_text() == "my work"
    assert [command[3].split("/")[-1] for command in launched] == ["explore-it%27s-2.ipynb"] * 2
    assert run(nbformat.read("explore-it's-2.ipynb", 4).cells[1].source)["app"].data.names == ("a",)


def test_a_missing_path_is_refused(launched, capsys):
    assert cli.main(["nowhere"]) == 2
    assert "nowhere does not exist" in capsys.readouterr().err and not launched


def test_importing_loads_nothing_heavy():
    code = (
        "import sys, dataviz; print({'numba', 'pandas', 'matplotlib', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
