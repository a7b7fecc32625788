"""All apps as tabs over one state."""

import html
from contextlib import suppress
from typing import Any, NoReturn

import ipywidgets as w

from dataviz.core.errors import DataError, one_of
from dataviz.widgets import script
from dataviz.widgets.app import ADVICE, App, Shell, setting
from dataviz.widgets.browser import BatchBrowser
from dataviz.widgets.findings import FindingsList
from dataviz.widgets.header import Header
from dataviz.widgets.normalization import NormalizationViewer
from dataviz.widgets.opening import Refused, open_session
from dataviz.widgets.session import Session
from dataviz.widgets.tuner import WindowTuner
from dataviz.widgets.viewer import FeatureViewer

_APPS = (FeatureViewer, BatchBrowser, NormalizationViewer, WindowTuner, FindingsList)


class Explorer(Shell):
    """What `explore` returns. ``app["Batches"]`` is the app in that tab."""

    tab = setting("tab", "The name of the tab on screen.")

    def __init__(self, session: Session) -> None:
        self.session = session
        kinds = [
            kind
            for kind in _APPS
            if isinstance(session, kind.SESSION) and session.only in ("", kind.TITLE)
        ]
        session.tab = one_of("tab", session.tab or kinds[0].TITLE, [kind.TITLE for kind in kinds])
        session.tabs = [kind.TITLE for kind in kinds]
        self._pages = {kind.TITLE: kind(session) for kind in kinds}
        self._tabs = w.Tab(list(self._pages.values()), titles=list(self._pages))
        header = Header(session, self._program)
        super().__init__([header, self._tabs])
        self.add_class("dv-app")
        session.listeners += [self._show_tab, header.show_code]
        session.start()
        self._tabs.observe(self._switch, "selected_index")

    def _show_tab(self) -> None:
        self._tabs.selected_index = list(self._pages).index(self.tab)
        with suppress(Exception):  # the tab itself shows why
            findings = self.session.findings()  # starts the check, once the picture is out
            count = f" ({len(findings)})" if findings is not None else ""
            self._tabs.titles = [title + count * (title == "Findings") for title in self._pages]

    def _switch(self, change: dict[str, Any]) -> None:
        if change["new"] is not None and (tab := list(self._pages)[change["new"]]) != self.tab:
            self.tab = tab

    def __getitem__(self, tab: str) -> Any:
        return self._pages[one_of("tab", tab, self._pages)]

    @property
    def page(self) -> App:
        """The app that is on screen."""
        return self._pages[self.tab]

    @property
    def pictured(self) -> App:
        """The app on screen or, under the list of findings, the first."""
        return next(iter(self._pages.values())) if self.tab == "Findings" else self.page

    @property
    def findings(self) -> Any:
        """What `check` finds in the split on screen."""
        return self._settled(self.session.findings)

    @property
    def data(self) -> Any:
        """The data set on screen, with the chosen features."""
        return self._settled(lambda: self.session.data, ADVICE)

    def _code(self) -> list[str]:
        batches = [] if self.session.only else script.batches(self.session)
        return list(dict.fromkeys(batches + self.page._code()))


class Refusal(w.VBox):
    """What `explore` shows of data that cannot be read as it is. Asking it for data raises the error."""

    def __init__(self, error: DataError) -> None:
        self._error = error
        head = w.HTML("<b>This data cannot be opened as it is.</b>").add_class("dv-line")
        super().__init__([head, w.HTML(html.escape(str(error), quote=False)).add_class("dv-error")])
        self.add_class("dv-app")

    def _refuse(self) -> NoReturn:
        raise self._error

    batches = data = figure = findings = normalizer = splits = property(_refuse)
    code = wait = _refuse

    def __repr__(self) -> str:
        return f"<Refusal: {self._error}>"


def explore(data: Any = None, **settings: Any) -> Explorer | Refusal:
    """Open data in an app with tabs for recordings, batches, normalization, windows and findings.

    The header says what was found and what was assumed. Bad files are named there and left out.
    If nothing is left, or a file can be read in two ways, the app says so and what settles it.

    Parameters
    ----------
    data : path, data set, batcher or dict of data sets, optional
        By default the built-in demo. A path with splits opens them all. Those of a dict are
        numbered like its training part.
    **settings
        Options of the reader or the batcher, ``normalizer``, ``tab``, and the settings of any tab.

    Returns
    -------
    Explorer
        Its ``batches`` is the batcher on screen, and ``code()`` the Python that rebuilds it.
    """
    try:
        return Explorer(open_session(data, settings))
    except Refused as error:
        return Refusal(error)
