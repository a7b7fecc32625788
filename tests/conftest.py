import json
import multiprocessing
import os
from pathlib import Path

import matplotlib
import pytest
from hypothesis import HealthCheck, settings

import dataviz as dv

matplotlib.use("agg")
if "fork" in multiprocessing.get_all_start_methods():
    # Other workers import PyTorch anew for every pass. Tests that are about them say so.
    multiprocessing.set_start_method("fork", force=True)
settings.register_profile(
    "quick",
    max_examples=60,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real():
    if not (folder := os.environ.get("DATAVIZ_REAL_DATA")):
        pytest.skip("DATAVIZ_REAL_DATA does not name the folder of real files")
    return Path(folder)


@pytest.fixture(scope="session")
def answers(real):
    entries = json.loads((real / "answers.json").read_text(encoding="utf-8"))
    return {name: entry["answer"] for name, entry in entries.items()}


@pytest.fixture(scope="session")
def demo():
    return dv.read_corpus(dv.demo.path("speech/train"))


@pytest.fixture(autouse=True)
def _isolated(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("DATAVIZ_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "cache"))
    yield
    from matplotlib import pyplot

    pyplot.close("all")
