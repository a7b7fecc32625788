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
from dataviz.widgets.results import Jobs
from dataviz.widgets.script import Script
from dataviz.widgets.session import Session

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
        # These are settings of the session, not the widget's attributes of the same names.
        if name == "normalizer" or (name == "layout" and isinstance(value, str)):
            is_own = False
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
        session.start(lambda: self.page.needs())
        self._header.refresh()
        self.page.refresh()
        checking = session.checking() if "Findings" in session.tabs else None
        for job in filter(None, [session.opening, checking]):
            session.results.start(job)  # only now, so that the picture is out first
        self._header.show_progress()
        self._still.follow()

    @property
    def page(self) -> Page:
        """The tab on screen. A page that stands alone is its own."""
        return cast("Page", self)

    @property
    def pictured(self) -> Page:
        """The tab whose picture stands for this app."""
        return self.page

    def _when[T](self, read: Callable[[], T | None], needs: Callable[[], Jobs] = list) -> T:
        """Wait for all files and for the other jobs that `read` needs, then return its value."""
        with self.session.lock:
            self.session.finish(lambda: [self.session.opening, *needs()])
            return cast(T, read())

    @property
    def splits(self) -> dict[str, Corpus | Examples | Ratings]:
        """The data set of each split; one with no splits is under the empty name."""
        return self._when(lambda: dict(self.session.splits))

    @property
    def normalizer(self) -> Normalizer | str | None:
        """The normalizer in use. It can be set to another, a path, "recording" or "speaker"."""
        session = self.session
        return self._when(lambda: session.grouping or session.normalizer, session.for_normalizer)

    @property
    def batches(self) -> Batches:
        """The batcher as it is set here, ready to train with."""
        return self._when(lambda: self.session.batches, self.session.for_batches)

    @property
    def figure(self) -> Figure:
        """The matplotlib figure on screen, once all that it shows is there."""
        with self.session.lock:
            self.session.finish(lambda: self.pictured.for_figure())
            return self.pictured.sheet().figure

    def code(self) -> str:
        """Return the Python that rebuilds what is on screen. It waits for nothing."""
        with self.session.lock:
            script = Script(self.session)
            if isinstance(self.session, LoaderSession):
                self.session.write(script, self.page.TITLE)
                return script.text()
            if "Batches" in self.session.tabs:
                script.batches(self.session.split)
            self.page._write(script)
            return script.text()

    def wait(self) -> None:
        """Wait for all work in the background, and for the picture of its results."""
        with self.session.lock:
            self.session.wait()

    def close(self) -> None:
        """Stop background work, and free the widgets and figures."""
        with self.session.lock:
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
        with self.session.lock:
            for result in self.session.results.having("pending"):
                # The picture waits for it, and a notebook may be saved soon.
                if result.due.is_set():
                    self.session.results.wait(result, 0.5)
        self._still.show()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.session.opened.title}>"
