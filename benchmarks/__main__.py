"""Print Markdown tables of timings: ``python -m benchmarks [GROUP ...]``."""

import importlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

GROUPS = (
    "batches",
    "chunks",
    "summaries",
    "features",
    "kinds",
    "reading",
    "loaders",
    "tracing",
    "placing",
    "opening",
    "pictures",
    "calls",
    "scale",
    "sizes",
    "browser",
)

wanted = sys.argv[1:] or GROUPS
if unknown := set(wanted) - set(GROUPS):
    sys.exit(f"No group {unknown.pop()}. There are: {' '.join(GROUPS)}")
if len(wanted) > 1:  # a process each, so that no group inherits another's heap and caches
    sys.exit(max(subprocess.call([sys.executable, "-m", "benchmarks", group]) for group in wanted))
sys.path += [
    str(Path(__file__).parents[1] / part) for part in ("tests", "tests/browser")
]  # their helpers
with tempfile.TemporaryDirectory() as folder:
    os.environ["DATAVIZ_CACHE_DIR"] = str(Path(folder, "cache"))
    importlib.import_module(f"benchmarks.{wanted[0]}").main(Path(folder))
