"""One tab: controls and lines of text about one picture."""

import html
import itertools
from collections.abc import Callable
from typing import Any, ClassVar

import ipywidgets as w
import numpy as np

from dataviz.core.errors import DataError
from dataviz.core.grid import Span
from dataviz.core.signals import Audio
from dataviz.core.wording import duration
from dataviz.plot.picture import Picture
from dataviz.plot.sheet import Sheet
from dataviz.widgets.app import App
from dataviz.widgets.controls import Controls, explained, line, visible
from dataviz.widgets.opening import open_session
from dataviz.widgets.results import Jobs
from dataviz.widgets.script import Script
from dataviz.widgets.session import Session
from dataviz.widgets.surface import Surface

Frame = dict[str, object]  # what the surface needs to know of a picture

# Only the pages that were drawn last keep a figure, since apps may never be closed.
_sheets: dict[int, tuple[object, Sheet]] = {}  # oldest first; its operations need no lock
_MOST_SHEETS = 8
_LONGEST_PLAY = 300  # seconds
_serials = itertools.count(1)


class NotReady(Exception):
    """There is no picture until some work is done."""


class Page[S: Session](App[S]):
    """A subclass builds controls and draws. Drawing only reads the session."""

    TITLE: ClassVar[str]

    def __init__(self, data: Any = None, **settings: Any) -> None:
        is_alone = not isinstance(data, Session)
        session: Any = open_session(data, settings) if is_alone else data
        if not self.suits(session):
            raise DataError(f"{type(self).__name__} does not show this data. Use dv.explore.")
        self.session, self.controls = session, Controls(session)
        self.surface = Surface(lambda event: self.controls.guard(lambda: self._handle(event)))
        self._serial = next(_serials)
        self._keys: dict[str, Callable[[], None]] = {}
        self._error = w.HTML().add_class("dv-error")
        visible(self._error, False)
        self._texts: dict[w.HTML, str] = {}
        self._status = self._line()
        above, below = self._build()
        parts = [*above, self._error, self._status, self.surface, *below]
        if is_alone:
            self._open(*parts)
        else:
            super().__init__(parts)

    @classmethod
    def suits(cls, session: Session) -> bool:
        """Whether this page has something to show of a session."""
        return not session.only_labels

    def _line(self) -> w.HTML:
        """Return a line that is empty unless a drawing puts a text for it in `_texts`."""
        self._texts[made := line()] = ""
        return made

    def _build(self) -> tuple[list[w.Widget], list[w.Widget]]:
        """Return the controls above and below the picture."""
        raise NotImplementedError

    def needs(self) -> Jobs:
        """Return the jobs whose results the page shows."""
        raise NotImplementedError

    def for_figure(self) -> Jobs:
        """Return the jobs after which the picture is final."""
        return [self.session.opening, *self.needs()]

    def _height(self) -> int:
        """Return that of the sheet, in pixels."""
        raise NotImplementedError

    def _update(self, sheet: Sheet) -> Frame:
        """Put the pictures on the sheet, and set the texts."""
        raise NotImplementedError

    def _press(self, kind: str, picture: Picture, region: str, x: float, y: float) -> None:
        """Act on a click or a drag."""

    def _write(self, script: Script) -> None:
        """Write the calls that draw the picture."""

    def _done[T](self, value: T | None) -> T:
        """Return a result that the picture cannot do without, or say why there is none."""
        if value is None:
            raise next(iter(self.session.results.failures(self.needs())), NotReady())
        return value

    def refresh(self) -> None:
        """Show the session as it is. Whatever cannot be drawn goes, and the reason stands there."""
        errors, drawn = [self.session.error], False
        self._texts = dict.fromkeys(self._texts, "")
        try:
            self.controls.sync()
            drawn = self._show()
        except NotReady:
            self._texts[self._status] = "This will show when the work above is done."
        except Exception as error:
            errors.append(explained(error))
        errors += map(explained, self.session.results.failures(self.needs()))
        self._error.value = html.escape("\n".join(dict.fromkeys(filter(None, errors))))
        visible(self._error, self._error.value)
        visible(self.surface, drawn)
        for widget, text in self._texts.items():
            widget.value = text

    def _show(self) -> bool:
        """Send the picture to the browser, and return whether there is one."""
        sheet, frame = self._paint()
        known = {"hint": "", "keys": list(self._keys), "regions": sheet.regions()}
        self._publish(sheet, known | {"width": sheet.width, "panel": sheet.panel} | frame, False)
        return True

    def _paint(self) -> tuple[Sheet, Frame]:
        size = height, screen = self._height(), self.session.view.screen
        held = _sheets.pop(self._serial, None)  # so that one that fails half-way is not kept
        if held is None or held[0] != size:
            held = size, Sheet(screen.width, height, screen.density, screen.dark)
        frame = self._update(held[1])
        held[1].render()
        _sheets[self._serial] = held
        for old in list(_sheets)[:-_MOST_SHEETS]:
            _sheets.pop(old, None)
        return held[1], frame

    def _publish(self, sheet: Sheet, frame: Frame, lossless: bool) -> None:
        image = {"image": sheet.encode(lossless), "lossless": lossless, "serial": next(_serials)}
        self.surface.show(frame | image)

    def sheet(self) -> Sheet:
        """Return the sheet with the present settings drawn on it."""
        return self._paint()[0]

    def _held(self) -> Sheet:
        """Return what is on screen, drawn again if it has been let go."""
        held = _sheets.get(self._serial)
        return self.sheet() if held is None else held[1]

    def _play(self, audio: Audio, span: Span) -> None:
        """Play some seconds at their true level."""
        if span[1] - span[0] < 0.02:  # a point or a frame is heard with what is around it
            span = (max(span[0] - 0.25, 0), span[1] + 0.25)
        if span[1] - span[0] > _LONGEST_PLAY:
            raise DataError(f"Select at most {duration(_LONGEST_PLAY)} to play.")
        samples = np.nan_to_num(audio.cut(span), posinf=0, neginf=0)
        if (peak := np.abs(samples).max()) > 1:
            samples = samples / peak
            gain = -20 * np.log10(peak)
            self.session.error = f"Played at a gain of {gain:.1f} dB, since its peak is {peak:.4g}."
            self.session.draw()
        message = {"type": "audio", "rate": audio.rate, "start": span[0]}
        self.surface.send(message, [samples.tobytes()])

    def _point(self, kind: str, region: str, x: float, y: float) -> list[str]:
        """Act on the pointer, and return the readout for its place."""
        picture = self._held().picture_of(region)
        if picture is None:  # the event was sent before its picture went
            return []
        phrases = picture.readout(region, x, y)
        if kind != "hover":
            self._press(kind, picture, region, x, y)
        return phrases

    def _handle(self, event: dict[str, Any]) -> str | None:
        kind = event["type"]
        if kind == "screen":
            width, density, dark = event["screen"]
            self.session.view.screen = min(max(width, 480), 2400), min(density, 3), dark
            self.session.draw()
        elif kind == "key":
            self._keys[event["key"]]()
        elif kind in ("span", "select"):
            self.session.change(**{"span" if kind == "span" else "selection": tuple(event["span"])})
        elif self.surface.layout.display == "none":
            pass  # the event was sent before its picture went
        elif kind == "rest":
            self._publish(self._held(), self.surface.frame, lossless=True)
        else:
            return " · ".join(self._point(kind, event["region"], event["x"], event["y"])) or None
        return None
