"""All pages as tabs over one session."""

import html
import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import ipywidgets as w

from dataviz.analysis.findings import Findings
from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError, one_of
from dataviz.core.examples import Examples
from dataviz.core.ratings import Ratings
from dataviz.loaders.roles import Ambiguous
from dataviz.widgets.app import App
from dataviz.widgets.browser import BatchBrowser
from dataviz.widgets.controls import bar
from dataviz.widgets.coverage import CoverageMap
from dataviz.widgets.findings import FindingsList
from dataviz.widgets.loader import LoaderSession
from dataviz.widgets.normalization import NormalizationViewer
from dataviz.widgets.opening import Refused, open_session
from dataviz.widgets.page import Page
from dataviz.widgets.session import Session
from dataviz.widgets.tuner import WindowTuner
from dataviz.widgets.viewer import FeatureViewer

_PAGES = FeatureViewer, BatchBrowser, CoverageMap, NormalizationViewer, WindowTuner, FindingsList


class Explorer(App[Session]):
    """What `explore` returns. ``app["Batches"]`` is the page in that tab."""

    def __init__(self, session: Session) -> None:
        kinds = {kind.TITLE: kind for kind in _PAGES if kind.suits(session)}
        self.session, session.tabs = session, list(kinds)
        first = "Batches" if isinstance(session, LoaderSession) else session.tabs[0]
        session.view.tab = one_of("tab", session.view.tab or first, kinds)
        self._pages = {title: kind(session) for title, kind in kinds.items()}
        self._tabs = w.Tab(list(self._pages.values()))
        self._open(self._tabs)
        self._tabs.observe(self._switch, "selected_index")

    def _draw(self) -> None:
        super()._draw()
        session = self.session
        counts = {} if session.findings is None else {"Findings": f" ({len(session.findings)})"}
        self._tabs.titles = [title + counts.get(title, "") for title in self._pages]
        self._tabs.selected_index = session.tabs.index(session.view.tab)

    def _switch(self, change: dict[str, Any]) -> None:
        session = self.session
        if change["new"] is not None and session.tabs[change["new"]] != session.view.tab:
            session.change(tab=session.tabs[change["new"]])

    def __getitem__(self, tab: str) -> Page:
        return self._pages[one_of("tab", tab, self._pages)]

    @property
    def page(self) -> Page:
        """The tab on screen."""
        return self._pages[self.session.view.tab]

    @property
    def pictured(self) -> Page:
        """The tab on screen or, under the list of findings, the first."""
        return self[self.session.tabs[0]] if isinstance(self.page, FindingsList) else self.page

    @property
    def findings(self) -> Findings:
        """What `check` finds in every split, with the normalizer and the batcher in use."""
        session = self.session
        if isinstance(session, LoaderSession):
            session.read_on(math.inf)
        return self._when(lambda: session.findings, lambda: [session.checking()])

    @property
    def data(self) -> Corpus | Examples | Ratings:
        """The data set on screen, with the chosen features."""
        return self._when(lambda: self.session.source(self.session.split))()


class Refusal(w.VBox):
    """What `explore` shows of data that cannot be read as it is. Asking it for data raises the error.

    A button for each of some `readings` opens an app in its place, which it then stands for.
    """

    def __init__(self, error: DataError, readings: Mapping[str, Callable[[], Any]] = {}) -> None:
        self._error = error
        self._chosen: w.Widget | None = None
        head = w.HTML("<b>This data cannot be opened as it is.</b>").add_class("dv-line")
        cause = w.HTML(html.escape(str(error), quote=False)).add_class("dv-error")
        buttons = [w.Button(description=text) for text in readings]
        for button in buttons:
            button.on_click(lambda clicked: self._open(readings[clicked.description]))
        super().__init__([head, cause, bar(*buttons)])
        self.add_class("dv-app")

    def _open(self, reading: Callable[[], w.Widget]) -> None:
        try:
            self._chosen = reading()
        except DataError as error:
            self._chosen = Refusal(error)
        self.children = [self._chosen]

    def __getattr__(self, name: str) -> Any:
        if vars(self).get("_chosen") is not None and name[0] != "_":
            return getattr(self._chosen, name)
        if hasattr(Explorer, name) and not hasattr(w.VBox, name):
            raise self._error
        raise AttributeError(name)

    def __repr__(self) -> str:
        return f"<Refusal: {self._error}>"


def explore(data: Any = None, **settings: Any) -> Explorer | Refusal:
    """Open data in an app with tabs for recordings, batches, normalization, windows and findings.

    The header says what was found and what was assumed. Bad files are named there and left out.
    If nothing is left, or a file can be read in two ways, the app says so and what settles it.

    Parameters
    ----------
    data : path, manifest, data set, batcher, loader, batch, or a dict of them as splits, optional
        By default the built-in demo. A path with splits opens them all. Those of a dict are
        numbered like its training part. A batcher is shown as it is, a subclass too. A loader is
        any iterable of batches. It is read only when you step, or ask for the findings.
    **settings
        The options of the data's reader, such as `read_corpus`, or of `watch` for a loader; the
        options of its batcher, such as ``batch_size``; and those below. Each is an attribute of
        the app. The reader's are fixed once the files are open, but for ``features`` and ``tier``.

    Returns
    -------
    Explorer
        Its ``batches`` is the batcher on screen, and ``code()`` the Python that rebuilds it.

    Other Parameters
    ----------------
    tab : str
        "Recordings", "Batches", "Coverage", "Normalization", "Window" or "Findings".
    split : str
        The split on screen.
    valid, test : float or str
        A share to hold out, by ``seed``. For a corpus, ``valid`` may be a pattern of names.
        ``test`` is for ratings.
    rows : {"context", "chunks", "recordings"}
        What a row of a corpus is. Setting ``context`` or ``chunk`` chooses it too.
    normalizer : Normalizer, path, "recording", "speaker" or None
        By default the one stored with the files, or else one fitted on the training split.
    normalization : {"given", "saved", "stored", "recomputed", "recording", "speaker", "none"}
        Which of the normalizers at hand is used.
    epoch, index, row : int
        The batch on screen, and the row that is selected in it.
    augmented : bool
        Whether the batch is shown after the batcher's ``augment``.
    field, dim : str, int
        Whose histogram is shown. By default the dimension that the normalizer fits worst.
    log_density : bool
        Whether histograms have a logarithmic axis.
    overlay : {"classes", "splits"}
        What the histograms compare.
    recording : str or int
        The recording on screen.
    span, selection : tuple of float
        The seconds on screen, and those that are selected.
    frame : int
        The centre of the row that the Window tab draws.
    normalized, shade : bool
        Whether the features are shown normalized, and with the labels shaded over them.
    colours : str
        The colour map.
    scores : dict or list of arrays
        A model's score for each frame, by recording, as `frame_scores` returns them.
    threshold : float
        Of the scores. By default 0.5, or 0 if a score is negative.

    See Also
    --------
    FeatureViewer, BatchBrowser, NormalizationViewer, WindowTuner : One tab alone.
    check : The findings, without an app.

    Examples
    --------
    >>> app = explore(batch_size=128)
    >>> app.context = [-1, 0, 1]
    >>> app.batches[0]["inputs"].shape
    (128, 120)
    >>> app.close()
    """
    try:
        return Explorer(open_session(data, settings))
    except Refused as error:
        return Refusal(error)
    except Ambiguous as error:
        if isinstance(data, Iterator):
            data = itertools.chain([vars(error)["batch"]], data)
        again = partial(explore, data, **settings)
        options = {f"{error.option}={x!r}": {error.option: x} for x in error.choices}
        return Refusal(error, {text: partial(again, **each) for text, each in options.items()})
