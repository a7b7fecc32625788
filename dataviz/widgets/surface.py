"""The browser's side of a picture: it shows the image and reports pointer and keys."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import anywidget
import traitlets

_HERE = Path(__file__).parent


def asset(name: str) -> str:
    """Return a script or style as text. Given a path, anywidget would keep instances alive."""
    return (_HERE / name).read_text(encoding="utf-8")


class Surface(anywidget.AnyWidget):
    """Shows `frame`. Each event goes to the handler, whose answer becomes the readout."""

    _esm = asset("surface.js")
    _css = asset("style.css")
    frame: Any = traitlets.Dict().tag(sync=True)

    def __init__(self, handle: Callable[[dict[str, Any]], str | None]) -> None:
        super().__init__()
        self._handle = handle
        self._answer: dict[str, Any] | None = None
        self.on_msg(self._receive)

    def _receive(self, _: object, event: dict[str, Any], buffers: object) -> None:
        # The browser holds back further events until it has the answer, which rides on the new
        # frame if there is one.
        answer = self._answer = {"type": "done", "event": event["type"], "view": event.get("view")}
        text = self._handle(event)
        if self._answer is answer or text is not None:
            unsent, self._answer = self._answer or {"view": None}, None
            self.send(answer | unsent | {"text": text})

    def show(self, frame: dict[str, Any]) -> None:
        """Send a new picture."""
        answer, self._answer = self._answer, None
        self.frame = frame | {"answer": answer}
