import os
import sys

import lab
import pytest


@pytest.fixture(scope="session")
def jupyter(tmp_path_factory):
    if not lab.chromium():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    app = os.environ.get("DATAVIZ_FRONTEND", "jupyterlab")
    with lab.running(tmp_path_factory.mktemp("lab"), (sys.executable, "-m", app)) as running:
        yield running


@pytest.fixture
def notebook(jupyter):
    """Open cells and run the first. Afterwards, the console must be free of our errors."""
    opened = []

    def start(first, *cells, **options):
        opened.append(jupyter.open(f"import dataviz as dv\n{first}", *cells, **options))
        return opened[-1].run().settle()

    yield start
    for each in opened:
        ours = [error for error in each.errors if "blob:" in error or "anywidget" in error]
        shown = each.page.locator(".dv-error:visible").all_inner_texts()
        each.close()
        assert not ours and not shown
