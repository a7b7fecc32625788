"""Take the README's screenshot in real JupyterLab: ``python scripts/screenshot.py``."""

import sys
import tempfile
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests" / "browser"))
import lab  # noqa: E402

target = ROOT / "docs" / "explore.png"
with tempfile.TemporaryDirectory() as folder, lab.running(folder) as jupyter:
    notebook = (
        jupyter.open("import dataviz as dv\napp = dv.explore()\napp", density=1.5).run().settle()
    )
    notebook.value("app.wait()")
    notebook.settle().page.mouse.move(*notebook.at("features", 0.45, 0.3))
    notebook.settle().shot(target)
Image.open(target).convert("RGB").quantize(256, Image.Quantize.MEDIANCUT).save(
    target, optimize=True
)
