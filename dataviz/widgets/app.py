"""What a user holds: an app's settings as attributes, and what it has made of them."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, cast

import ipywidgets as w
from IPython.display import display
from matplotlib.figure import Figure

from dataviz.batches.protocol import Batches
from dataviz.core.corpus import Corpus
from dataviz.core.examples import Examples
from dataviz.core.normalizer import Normalizer
from dataviz.core.ratings import Ratings
from dataviz.widgets.controls import close_all
from dataviz.widgets.header import Header
from dataviz.widgets.loader import LoaderSession
from dataviz.widgets.notebook import Still, close_with_cell
from dataviz.widgets.script import Script
from dataviz.widgets.session import Session
from dataviz.widgets.settings import Jobs

if TYPE_CHECKING:
    from dataviz.widgets.page import Page


class App[S: Session](w.VBox):
    """The outside of an app, alone or with tabs. Each setting is an attribute."""

    session: S

    def __getattr__(self, name: str) -> Any:
        session = vars(self).get("session")
        if session is not None and session.offers(name):
            with session.lock:
                return session.get(name)
        if session is not None and name in session.opened.options:
            return session.opened.options[name]
        return super().__getattribute__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        is_own = name[0] == "_" or hasattr(type(self), name) or name in vars(self)
        if name == "layout":  # of the widget, or of a batcher's axes
            is_own = not isinstance(value, str)
        if is_own or "_model_id" not in vars(self):  # all other names are given before it opens
            super().__setattr__(name, value)
        else:
            self.session.change(**{name: value})

    def _open(self, *parts: w.Widget) -> None:
        """Put a header on the parts, and draw for the first time."""
        self._header, self._still = Header(self.session, self.code), Still(self._snapshot)
        super().__init__([self._header, *parts])
        self.add_class("dv-app").add_class(self._still.name)
        self.session.draw, self.session.draw_progress = self._draw, self._header.show_progress
        self.session.is_shown = True
        self.session.change()
        close_with_cell(self)

    def _draw(self) -> None:
        session = self.session
        session.start(self.page.needs())
        session.drawing = {}
        try:
            session.results.keep(session.jobs())
            self._header.refresh()
            self.page.refresh()
            for job in filter(None, self._in_the_background()):
                session.results.start(job)
        finally:
            session.drawing = None
        self._header.show_progress()
        self._still.follow()

    def _in_the_background(self) -> Jobs:
        """Yield the jobs that start once the picture is out."""
        return self.session.for_data()

    @property
    def page(self) -> Page:
        """The tab on screen."""
        raise NotImplementedError

    @property
    def pictured(self) -> Page:
        """The tab whose picture stands for this app."""
        return self.page

    def _when[T](self, read: Callable[[], T | None], *needs: Callable[[], Jobs]) -> T:
        """Wait for the jobs that `read` needs, then return its value."""
        while True:
            self.session.finish(*needs)
            with self.session.lock:
                if self.session.has(*needs):  # or else a setting has just changed
                    return cast(T, read())

    @property
    def splits(self) -> dict[str, Corpus | Examples | Ratings]:
        """The data set of each split; one with no splits is under the empty name."""
        return self._when(lambda: dict(self.session.splits), self.session.for_data)

    @property
    def normalizer(self) -> Normalizer | None:
        """The normalizer in use. It can be set to another, or to a path."""
        session = self.session
        return self._when(lambda: session.normalizer, session.for_data, session.for_normalizer)

    @normalizer.setter
    def normalizer(self, value: Normalizer | str | None) -> None:
        self.session.change(normalizer=value)

    @property
    def batches(self) -> Batches:
        """The batcher as it is set here, ready to train with."""
        session = self.session
        return self._when(lambda: session.batches, session.for_data, session.for_batches)

    @property
    def figure(self) -> Figure:
        """The matplotlib figure on screen, once all that it shows is there."""
        page = self.pictured
        return self._when(lambda: page.sheet().figure, page.for_figure)

    def code(self) -> str:
        """Return the Python that rebuilds what is on screen. It waits for nothing."""
        with self.session.lock:
            script = Script(self.session)
            if isinstance(self.session, LoaderSession):
                self.session.write(script, self.page.TITLE)
            else:
                self._write(script)
            return script.text()

    def _write(self, script: Script) -> None:
        raise NotImplementedError

    def wait(self) -> None:
        """Wait for all work in the background, and for the picture of its results."""
        while True:
            with self.session.lock:
                self.session.catch_up()
                pending = self.session.results.having("pending")
            if not pending:
                return
            pending[0].wait()

    def close(self) -> None:
        """Stop background work, and free the widgets and figures."""
        if self.comm is not None:
            self.session.clear()
            close_all(self)

    def __del__(self) -> None:
        pass  # an open widget is never collected, and one that failed to open has nothing to close

    def _snapshot(self) -> tuple[bytes, int] | None:
        with self.session.lock, suppress(Exception):  # the app itself says why there is no picture
            sheet = self.pictured.sheet()
            return sheet.snapshot(), sheet.width
        return None

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        picture = self._snapshot()  # for places where widgets do not run
        return super()._repr_mimebundle_(**options) | ({"image/png": picture[0]} if picture else {})

    def _ipython_display_(self) -> None:
        if self.comm is not None:
            display(w.VBox._repr_mimebundle_(self), raw=True)
        for result in self.session.results.having("pending"):
            if result.due.is_set():  # the picture waits for it, and a notebook may be saved soon
                result.wait(0.5)
        self.session.catch_up()
        self._still.show()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.session.opened.title}>"
