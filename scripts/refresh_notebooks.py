"""Run the notebooks and store their pictures: ``python scripts/refresh_notebooks.py [NAME ...]``.

Widget state is left out, so that a code-hosting site shows each app's static picture.
"""

import re
import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

for path in sorted(Path(__file__).parents[1].glob("notebooks/*.ipynb")):
    if sys.argv[1:] and not any(name in path.name for name in sys.argv[1:]):
        continue
    notebook = nbformat.read(path, 4)
    with tempfile.TemporaryDirectory() as folder:
        options = {"store_widget_state": False, "record_timing": False, "coalesce_streams": True}
        NotebookClient(notebook, resources={"metadata": {"path": folder}}, **options).execute()
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
            for output in cell.outputs:
                output.get("data", {}).pop("application/vnd.jupyter.widget-view+json", None)
    notebook.metadata = {
        "kernelspec": notebook.metadata.kernelspec,
        "language_info": {"name": "python"},
    }
    temporary = re.escape(tempfile.gettempdir()) + r"/tmp\w+/"  # differs from run to run
    path.write_text(re.sub(temporary, "", nbformat.writes(notebook)) + "\n", encoding="utf-8")
    print(f"{path.name}: {path.stat().st_size // 1000} kB")
