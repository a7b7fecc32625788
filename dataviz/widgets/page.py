"""One tab: controls and lines of text about one picture."""

import html
import itertools
from collections.abc import Callable
from typing import Any, ClassVar

import ipywidgets as w

from dataviz.core.errors import DataError
from dataviz.plot.sheet import Sheet
from dataviz.plot.style import DARK, LIGHT
from dataviz.widgets.app import App
from dataviz.widgets.controls import Controls, explained, line, visible
from dataviz.widgets.opening import open_session
from dataviz.widgets.session import Session
from dataviz.widgets.settings import Jobs
from dataviz.widgets.surface import Surface

Frame = dict[str, object]  # what the surface needs to know of a picture

# Only the pages that were drawn last keep a figure, since apps may never be closed.
_sheets: dict[int, tuple[object, Sheet, Any]] = {}  # oldest first; its operations need no lock
_MOST_SHEETS = 8
_serials = itertools.count(1)


class NotReady(Exception):
    """There is no picture until some work is done."""


class Page[S: Session, Pictures](App[S]):
    """A subclass builds controls and draws. Drawing only reads the session."""

    TITLE: ClassVar[str]
    SESSION: ClassVar[type[Session]] = Session

    def __init__(self, data: Any = None, **settings: Any) -> None:
        self._alone = not isinstance(data, Session)
        session: Any = open_session(data, settings) if self._alone else data
        if not self.suits(session):
            raise DataError(f"{type(self).__name__} does not show this data. Use dv.explore.")
        self.session, self.controls = session, Controls(session)
        self.surface = Surface(lambda event: self.controls.guard(lambda: self._handle(event)))
        self._keys: dict[str, Callable[[], None]] = {}
        self._error = w.HTML().add_class("dv-error")
        visible(self._error, False)
        self._texts: dict[w.HTML, str] = {}
        self._status = self._line()
        above, below = self._build()
        parts = [*above, self._error, self._status, self.surface, *below]
        if self._alone:
            self._open(*parts)
        else:
            super().__init__(parts)

    @classmethod
    def suits(cls, session: Session) -> bool:
        """Whether this page has something to show of a session."""
        return isinstance(session, cls.SESSION) and not session.only_labels

    @property
    def page(self) -> Page:
        """The page itself."""
        return self

    def _line(self) -> w.HTML:
        """Return a line that is empty unless a drawing puts a text for it in `_texts`."""
        self._texts[made := line()] = ""
        return made

    def _build(self) -> tuple[list[w.Widget], list[w.Widget]]:
        """Return the controls above and below the picture."""
        raise NotImplementedError

    def needs(self) -> Jobs:
        """Yield the jobs whose results the page shows."""
        yield from ()

    def for_figure(self) -> Jobs:
        """Yield the jobs after which the picture is final."""
        yield from self.session.for_data()
        yield from self.needs()

    def _update_controls(self) -> None:
        """Give the controls their choices and ranges. This comes first, and must not fail."""

    def _shape(self) -> tuple[object, int]:
        """Return what decides which pictures there are, and their height."""
        raise NotImplementedError

    def _add_pictures(self, sheet: Sheet) -> Pictures:
        """Add the pictures to a new sheet, and return them."""
        raise NotImplementedError

    def _update(self, pictures: Pictures) -> Frame:
        """Update the pictures and the texts."""
        raise NotImplementedError

    def _point(self, kind: str, region: str, x: float, y: float) -> list[str]:
        """Act on a click or a drag, and return the readout for the place."""
        raise NotImplementedError

    def _done[T](self, value: T | None) -> T:
        """Return a result that the picture cannot do without, or say why there is none."""
        if value is not None:
            return value
        for job in self.needs():
            if error := self.session.results.failure(job):
                raise error
        raise NotReady

    def refresh(self) -> None:
        """Show the session as it is. Whatever cannot be drawn goes, and the reason stands there."""
        errors, drawn = [self.session.error], False
        self._texts = dict.fromkeys(self._texts, "")
        try:
            self._update_controls()
            self.controls.sync()
            drawn = self._show()
        except NotReady:
            self._texts[self._status] = "This will show when the work above is done."
        except Exception as error:
            errors.append(explained(error))
        errors += [explained(e) for job in self.needs() if (e := self.session.results.failure(job))]
        self._error.value = html.escape("\n".join(dict.fromkeys(filter(None, errors))))
        visible(self._error, self._error.value)
        visible(self.surface, drawn)
        for widget, text in self._texts.items():
            widget.value = text

    def _show(self) -> bool:
        """Send the picture to the browser, and return whether there is one."""
        sheet, frame = self._paint()
        width, _, dark = self.session.view.screen
        panel = (DARK if dark else LIGHT).panel
        known = {
            "width": width,
            "regions": sheet.regions(),
            "keys": list(self._keys),
            "panel": panel,
        }
        self._publish(sheet, {"hint": ""} | known | frame, lossless=False)
        return True

    def _paint(self) -> tuple[Sheet, Frame]:
        (kind, height), screen = self._shape(), self.session.view.screen
        wanted = kind, height, screen, self._error.model_id if self._error.comm else None
        held = _sheets.pop(id(self), None)
        if held is None or held[0] != wanted:
            sheet = Sheet(screen.width, height, screen.density, screen.dark)
            held = wanted, sheet, self._add_pictures(sheet)
        frame = self._update(held[2])
        held[1].render()
        _sheets[id(self)] = held
        for old in list(_sheets)[:-_MOST_SHEETS]:
            _sheets.pop(old, None)
        return held[1], frame

    def _publish(self, sheet: Sheet, frame: Frame, lossless: bool) -> None:
        image = {"image": sheet.encode(lossless), "lossless": lossless, "serial": next(_serials)}
        self.surface.show(frame | image)

    def sheet(self) -> Sheet:
        """Return the sheet with the present settings drawn on it."""
        return self._paint()[0]

    def _held(self) -> tuple[Sheet, Pictures]:
        """Return what is on screen, drawn again if it has been let go."""
        if id(self) not in _sheets:
            self._paint()
        return _sheets[id(self)][1:]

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
            self._publish(self._held()[0], self.surface.frame, lossless=True)
        else:
            return " · ".join(self._point(kind, event["region"], event["x"], event["y"])) or None
        return None
