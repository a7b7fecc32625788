"""An app's life in a notebook: the still picture that is saved, and the end of an old app."""

import base64
import threading
import uuid
from collections.abc import Callable
from functools import cache
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.core.interactiveshell import InteractiveShell
from IPython.display import display
from ipywidgets import Widget

from dataviz.code import variables

_QUIET = 0.5  # seconds without a new picture, after which the still follows
# Where the app runs it hides its still. Where it cannot, JupyterLab's complaint is hidden instead.
_STILL = """<style>
.jp-OutputArea-child:has(+ * .dv-still):not(:has(.dv-app)) {{ display: none; }}
body:has(.{name}) .{name}-still, .jp-OutputArea-child:has(.{name}) + * {{ display: none; }}
</style><img class="dv-still {name}-still" width="{width}" src="data:image/png;base64,{png}">"""


class Still:
    """An output after the app's own, with its last view. `take` gives the PNG and its width."""

    def __init__(self, take: Callable[[], tuple[bytes, int] | None]) -> None:
        self.name, self._take = f"dv-{uuid.uuid4().hex}", take
        self._timer: threading.Timer | None = None  # none until it is displayed

    def show(self, update: bool = False) -> None:
        """Display the view as it is now."""
        self._timer = self._timer or threading.Timer(0, bool)
        bundle = {"text/plain": ""}  # holds the place of a picture that is yet to come
        if taken := self._take():
            png = base64.b64encode(taken[0]).decode()
            html = _STILL.format(name=self.name, width=taken[1], png=png)
            bundle = {"image/png": png, "text/html": html}
        display(bundle, raw=True, display_id=self.name, update=update)

    def follow(self) -> None:
        """Bring it up to date, once the view has come to rest."""
        if self._timer is not None:
            self._timer.cancel()
            self._timer = threading.Timer(_QUIET, self.show, [True])
            self._timer.daemon = True
            self._timer.start()


class _Cells:
    """The apps that each cell has made."""

    def __init__(self, shell: InteractiveShell) -> None:
        self.new: list[Widget] = []
        self._apps: dict[str, list[Widget]] = {}
        shell.events.register("pre_run_cell", lambda _: self.new.clear())
        shell.events.register("post_run_cell", self._close_old)

    def _close_old(self, result: Any) -> None:
        if result is None:
            return
        cell = result.info.cell_id or result.info.raw_cell
        named = set(map(id, variables().values()))
        old = self._apps.get(cell, [])
        self._apps[cell] = self.new + [app for app in old if id(app) in named]
        for app in old:
            if id(app) not in named:
                app.close()


_cells = cache(_Cells)


def close_with_cell(app: Widget) -> None:
    """Close an app when the cell that made it has run again, unless a variable still names it."""
    if shell := get_ipython():
        _cells(shell).new.append(app)
