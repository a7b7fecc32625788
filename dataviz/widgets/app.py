"""What all apps share: a session, a surface, errors on screen, code and closing."""

import html
import itertools
from collections.abc import Callable
from typing import Any, ClassVar

import ipywidgets as w
from matplotlib.figure import Figure

from dataviz.core.errors import DataError
from dataviz.plot.sheet import Sheet
from dataviz.plot.style import DARK, LIGHT
from dataviz.widgets import code, script
from dataviz.widgets.controls import Controls, close_all, visible
from dataviz.widgets.header import Header
from dataviz.widgets.opening import open_session
from dataviz.widgets.session import Session
from dataviz.widgets.surface import Surface

# Running a cell again leaves its old app alive, so only the latest few keep a figure.
_sheets: dict[int, Any] = {}  # oldest first; its operations need no lock
_MOST_SHEETS = 8
ADVICE = ("check", "sweep")  # jobs that the data, the normalizer and the batcher do not wait for
_serials = itertools.count(1)


def setting(name: str, doc: str) -> Any:
    """Return a property that reads and changes a setting of the session."""
    return property(
        lambda app: app.session.get(name),
        lambda app, value: app.session.change(**{name: value}),
        doc=doc,
    )


class Shell(w.VBox):
    """The outside of an app, alone or with tabs."""

    session: Any

    split = setting("split", "The split on screen.")
    normalization = setting("normalization", 'One of "given", "stored", "recomputed" and "none".')

    def _is_setting(self, name: str) -> bool:
        """Whether a name is a setting that the widget itself has no attribute for."""
        session = None if name[0] == "_" or hasattr(type(self), name) else vars(self).get("session")
        return session is not None and name in session.settings()

    def __getattr__(self, name: str) -> Any:
        return self.session.get(name) if self._is_setting(name) else super().__getattribute__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if self._is_setting(name):
            self.session.change(**{name: value})
        else:
            super().__setattr__(name, value)

    @property
    def page(self) -> "App":
        """The app that is on screen."""
        raise NotImplementedError

    @property
    def pictured(self) -> "App":
        """The app whose picture stands for this one."""
        return self.page

    @property
    def splits(self) -> dict[str, Any]:
        """The data set of each split, as it was opened; one with no splits is under the empty name."""
        return self._settled(lambda: dict(self.session.splits))

    def wait(self) -> None:
        """Wait for work in the background, such as fitting the normalizer."""
        self.session.jobs.wait()

    def _settled(self, read: Callable[[], Any], without: tuple[str, ...] = ()) -> Any:
        """Return a value once the work that asking for it starts is done, but for some jobs."""
        if self.comm is None:
            raise DataError("This app has been closed. Open it again.")
        self.session.jobs.wait(without=without)
        with self.session.lock:
            read()
        self.session.jobs.wait(without=without)
        with self.session.lock:
            self.session.require_done()
            return read()

    @property
    def normalizer(self) -> Any:
        """The normalizer in use. It can be set to another, or to a path."""
        return self._settled(lambda: self.session.normalizer, ADVICE)

    @normalizer.setter
    def normalizer(self, value: Any) -> None:
        self.session.change(normalizer=value)

    @property
    def batches(self) -> Any:
        """The batcher as it is set here, ready to train with."""
        return self._settled(lambda: self.session.batches, ADVICE)

    @property
    def figure(self) -> Figure:
        """The matplotlib figure on screen."""
        return self._settled(lambda: self.pictured.sheet().figure)

    def code(self) -> str:
        """Return the Python that rebuilds what is on screen."""
        return self._settled(self._program)

    def _program(self) -> str:
        return code.program(script.data(self.session, self.session.split) + self._code())

    def _code(self) -> list[str]:
        raise NotImplementedError

    def close(self) -> None:
        """Stop background work, and free the widgets and figures."""
        if self.comm is not None:
            self.session.jobs.stop()
            for app in (self, *getattr(self, "_pages", {}).values()):
                _sheets.pop(id(app), None)
            self.session.listeners.clear()
            self.session.progress_listeners.clear()
            close_all(self)

    def __del__(self) -> None:
        pass  # an open widget is never collected, and one that failed to open has nothing to close

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        bundle = super()._repr_mimebundle_(**options)
        if self.page.waits:
            self.session.jobs.wait(0.5)  # enough to load compiled loops, not to compile them
        with self.session.lock:
            if picture := self.page.guard(lambda: self.pictured.sheet().snapshot(), clear=False):
                bundle["image/png"] = picture  # for places where widgets do not run
        return bundle

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.session.title}>"


class App(Shell):
    """Controls above one picture. A subclass builds both and draws; it computes nothing."""

    TITLE: ClassVar[str]
    SESSION: ClassVar[type[Session]] = Session
    waits = True  # whether its first picture is worth a short wait for the statistics

    def __init__(self, data: Any = None, **settings: Any) -> None:
        self._alone = not isinstance(data, Session)
        session = self.session = open_session(data, settings) if self._alone else data
        if not isinstance(session, self.SESSION):
            raise DataError(f"{type(self).__name__} does not show {session.NOUN}. Use dv.explore.")
        self.controls = Controls(session, self.guard)
        self.surface = Surface(lambda event: self.guard(lambda: self._handle(event), clear=False))
        self._error = w.HTML().add_class("dv-error")
        visible(self._error, False)
        self._drawn: object = None
        self.key_actions: dict[str, Callable[[], Any]] = {}
        above, below = self._build()
        header = [Header(session, self._program)] if self._alone else []
        super().__init__([*header, *above, self._error, self.surface, *below])
        self.add_class("dv-app")
        session.listeners.append(self.refresh)
        if self._alone:
            session.listeners.append(header[0].show_code)
            session.start()

    @property
    def page(self) -> "App":
        """The app itself."""
        return self

    def _build(self) -> tuple[list[w.Widget], list[w.Widget]]:
        """Return the controls above and below the picture."""
        raise NotImplementedError

    def _shape(self) -> tuple[int, ...]:
        """Return the picture's height, and any other numbers that its layout depends on."""
        raise NotImplementedError

    def _pictures(self, sheet: Sheet) -> Any:
        """Add the pictures to a new sheet, and return them."""
        raise NotImplementedError

    def _draw(self, pictures: Any) -> dict[str, Any]:
        """Update the pictures and controls. Return what else the surface needs to know."""
        raise NotImplementedError

    def _point(self, kind: str, region: str, x: float, y: float) -> str | None:
        """Answer a hover with the readout, or act on a click or drag."""
        raise NotImplementedError

    def guard(self, action: Callable[[], Any], clear: bool = True) -> Any:
        """Run something, and show inside the app what goes wrong."""
        with self.session.lock:
            if clear:
                self._show_error("")
            try:
                return action()
            except Exception as error:  # a callback's traceback would be lost in the log
                cause = (
                    str(error)
                    if isinstance(error, DataError)
                    else f"{type(error).__name__}: {error}"
                )
                self._show_error(cause)
                self.controls.sync()
                return None

    def _show_error(self, text: str) -> None:
        self._error.value = html.escape(text)
        visible(self._error, bool(text))

    def refresh(self) -> None:
        """Draw the session as it is, if this app is on screen."""
        if self._alone or self.session.tab == self.TITLE:
            self.guard(self._paint)
            visible(self.surface, self._drawn is not None)  # an old picture would mislead
        else:
            self._drawn = None

    def _paint(self) -> None:
        self._drawn = None
        shape, (width, density, dark) = self._shape(), self.session.screen
        key, sheet, pictures = _sheets.pop(id(self), (None, None, None))
        if key != (key := (shape, self.session.screen, self.model_id)):
            sheet = Sheet(width, shape[0], density, dark)
            pictures = self._pictures(sheet)
        _sheets[id(self)] = key, sheet, pictures
        for old in list(_sheets)[:-_MOST_SHEETS]:
            _sheets.pop(old, None)
        extra = self._draw(pictures)
        self.controls.sync()
        sheet.render()
        self._drawn = key
        panel = (DARK if dark else LIGHT).panel
        known = {
            "width": width,
            "regions": sheet.regions(),
            "keys": list(self.key_actions),
            "panel": panel,
        }
        self._publish(sheet, {"hint": ""} | known | extra, lossless=False)

    def _publish(self, sheet: Sheet, frame: dict[str, Any], lossless: bool) -> None:
        image = {"image": sheet.encode(lossless), "lossless": lossless, "serial": next(_serials)}
        self.surface.show(frame | image)

    def sheet(self) -> Sheet:
        """Return the sheet, drawn again if it has been let go."""
        if self._drawn is None or id(self) not in _sheets:
            self._paint()
        return _sheets[id(self)][1]

    def _handle(self, event: dict[str, Any]) -> str | None:
        kind = event["type"]
        if kind == "screen":
            width, density, dark = event["screen"]
            self.session.change(screen=(min(max(width, 480), 2400), min(density, 3), dark))
        elif kind == "rest":
            self._publish(self.sheet(), self.surface.frame, lossless=True)
        elif kind == "key":
            self.key_actions[event["key"]]()
        elif kind in ("span", "select"):
            self.session.change(**{"span" if kind == "span" else "selection": tuple(event["span"])})
        else:
            return self._point(kind, event["region"], event["x"], event["y"])
        return None
