"""Open the demo as a new user would: ``python scripts/try_install.py ENVIRONMENT``.

Runs that environment's ``dataviz`` command in an empty folder, and its notebook in Chromium.
"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "browser"))
import lab

command = [Path(sys.argv[1], "bin", "dataviz")]
with tempfile.TemporaryDirectory() as folder, lab.running(folder, command) as jupyter:
    page = jupyter.browser.new_page(viewport={"width": 1180, "height": 1100})
    notebook = lab.Notebook(page, jupyter.url.format("explore-demo"), None).run(1).settle()
    for tab in ("Batches", "Normalization", "Window"):
        notebook.tab(tab)
        assert notebook.value("app.wait() or app.page._error.value") == "", tab
    assert notebook.value("len(app.findings)") == 0
    assert notebook.value("dv.__file__").startswith(str(Path(sys.argv[1]).resolve()))
print("The installed command opens the demo.")
