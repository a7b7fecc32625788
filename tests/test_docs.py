import doctest
import inspect
import re
import runpy
from pathlib import Path

import nbformat
import pytest
from makers import run
from nbclient import NotebookClient

import dataviz as dv
from dataviz.widgets import state

ROOT = Path(__file__).parents[1]
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if "```python" in page.read_text("utf-8")
]


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebook_runs_and_is_stored_with_pictures(path, tmp_path):
    notebook = nbformat.read(path, 4)
    if any("import torch" in cell.source for cell in notebook.cells):
        pytest.importorskip("torch")
    assert path.stat().st_size < 600_000 and "image/png" in path.read_text("utf-8")
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    states = notebook.metadata.get("widgets", {}).get(
        "application/vnd.jupyter.widget-state+json", {}
    )
    for model in states.get("state", {}).values():
        if "dv-error" in model["state"].get("_dom_classes", ()):
            assert not model["state"]["value"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    code = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    for optional in ("torch", "dask"):
        if re.search(rf"(import|from) {optional}", code):
            pytest.importorskip(optional)
    monkeypatch.chdir(tmp_path)
    assert "dv" in run(code)


def test_the_list_of_formats_is_that_of_the_registry():
    script = runpy.run_path(str(ROOT / "scripts/refresh_formats.py"))
    page = script["PAGE"].read_text("utf-8")
    assert script["refreshed"](page) == page and "| RTTM |" in page


def test_links_lead_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def public_names():
    for module in (dv, dv.plot, dv.features):
        for name in module.__all__:
            if not inspect.ismodule(getattr(module, name)):
                yield pytest.param(getattr(module, name), id=f"{module.__name__}.{name}")
    yield pytest.param(dv.demo.path, id="dataviz.demo.path")


@pytest.mark.parametrize("public", list(public_names()))
def test_a_public_name_has_an_example(public):
    """pytest runs the examples themselves, as it does every doctest in the package."""
    section = inspect.cleandoc(public.__doc__).partition("\nExamples\n--------\n")[2]
    examples = doctest.DocTestParser().get_examples(section)
    assert any(example.want for example in examples), "no example shows a result"
    assert not any(example.options.get(doctest.SKIP) for example in examples)


def test_explore_lists_its_settings():
    groups = state.RatingsReading, state.SpeechReading, state.Batching, state.SpeechView
    settings = {name for group in groups for name in group.class_trait_names()}
    only_for_controls = {"screen", "show_code", "show_table", "lane", "pinned", "comparison"}
    entries = re.findall(r"(?m)^([a-z_, ]+) : ", inspect.getdoc(dv.explore))
    listed = set(", ".join(entries).split(", ")) - {"data", "check"}
    assert listed | {"features", "tier"} == settings - only_for_controls
