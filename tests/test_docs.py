import doctest
import inspect
import re
import runpy
import shutil
from pathlib import Path

import nbformat
import numpy as np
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
    assert run(code).keys() & {"dv", "Finding"}


def test_the_three_ways_in_open_an_app(tmp_path, monkeypatch):
    calls = re.findall(r"\| `(dv\.explore\(.*\))` \|", (ROOT / "README.md").read_text("utf-8"))
    shutil.copytree(dv.demo.path("speech/valid"), tmp_path / "data/train")
    monkeypatch.chdir(tmp_path)
    loader = [{"mel": np.random.default_rng(0).normal(size=(4, 200, 80))}]
    assert len(calls) == 3
    for call in calls:
        app = run(f"app = {call}", dv=dv, loader=loader)["app"]
        assert app.figure.axes, call
        app.close()


def test_the_architecture_names_files_that_exist():
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    paths = set(re.findall(r"`(\w+/[\w/]+\.(?:py|js))`", page)) - {"io/labels/marks.py"}
    missing = [p for p in paths if not (ROOT / p).exists() and not (ROOT / "dataviz" / p).exists()]
    assert paths and not missing


def test_the_list_of_formats_is_that_of_the_registry():
    script = runpy.run_path(str(ROOT / "scripts/refresh_formats.py"))
    page = script["PAGE"].read_text("utf-8")
    assert script["refreshed"](page) == page and "| RTTM |" in page


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_links_lead_somewhere():
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("notebooks/*.ipynb")):
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name}: {name}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {name}#{anchor}"


def text_of(page):
    if page.suffix == ".md":
        return page.read_text("utf-8")
    cells = nbformat.read(page, 4).cells
    return "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")


def test_the_pages_that_the_source_names_exist():
    source = "\n".join(path.read_text("utf-8") for path in ROOT.glob("dataviz/**/*.py"))
    pages = set(re.findall(r"docs/[\w-]+\.md", source))
    assert pages and all((ROOT / page).exists() for page in pages), pages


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
