"""What was found, what was assumed, and what is under way."""

import html
from collections.abc import Callable
from functools import partial
from typing import Any

import anywidget
import ipywidgets as w
import traitlets

from dataviz.core.errors import Finding
from dataviz.core.wording import counted, dots, shorten
from dataviz.widgets.controls import Controls, bar, explained, line, visible
from dataviz.widgets.loader import LoaderSession
from dataviz.widgets.session import Session
from dataviz.widgets.speech import SpeechSession
from dataviz.widgets.surface import asset

_MOST_NOTES = 200


class _Listing(anywidget.AnyWidget):
    _esm = asset("listing.js")
    text: Any = traitlets.Unicode().tag(sync=True)


class Header(w.VBox):
    """The lines above an app and, on request, its code, which `program` writes."""

    def __init__(self, session: Session, program: Callable[[], str]) -> None:
        self._session, self._program, self._listing = session, program, _Listing()
        controls = self._controls = Controls(session)
        self._facts, self._notes, self._what = line().add_class("dv-facts"), line(), line()
        split = controls.choice("", "split", lambda: session.splits, 95, shown=self._has_splits)
        self._share = w.FloatProgress(max=1, layout={"width": "120px", "height": "14px"})
        self._stop = controls.button("Stop", self._toggle)
        self._progress = bar(self._what, self._share, self._stop)
        top = [split, self._facts, self._progress]
        if isinstance(session, LoaderSession):
            tip = "Read more batches for the findings, for a few seconds"
            read = controls.button("Read on", session.read_on, tip, "forward")
            top.append(controls.follow(read, shown=lambda: session.can_read_on))
        if isinstance(session, SpeechSession):
            tip = 'Open the files with labels="folders"'
            use = controls.button(
                "Folders as labels", partial(session.change, labels="folders"), tip
            )
            top.append(controls.follow(use, shown=lambda: session.may_label_by_folders))
        code = controls.toggle("Code", "show_code", "The Python that rebuilds this state")
        super().__init__([bar(*top, code), self._notes, self._listing])

    def refresh(self) -> None:
        """Show the session as it is."""
        session = self._session
        self._controls.sync()
        self._facts.value = f"<b>{html.escape(session.opened.title)}</b> · {dots(session.facts())}"
        notes = session.notes()
        self._notes.value = session.memo("notes", notes, lambda: _noted(notes))
        visible(self._listing, session.view.show_code)
        if session.view.show_code:
            try:
                self._listing.text = self._program()
            except Exception as error:  # the tab shows it too
                self._listing.text = f"# {' '.join(explained(error).split())}"

    def _has_splits(self) -> bool:
        return len(self._session.splits) > 1

    def _toggle(self) -> None:
        results = self._session.results
        pending = results.having("pending")
        for result in pending:
            results.stop(result)
        if not pending:
            results.keep([result.job for result in results.having("done", "failed")])
        self._session.change()

    def show_progress(self) -> None:
        """Show what is under way, or else what was stopped."""
        results = self._session.results
        running, stopped = results.having("pending"), results.having("stopped")
        visible(self._progress, running or stopped)
        visible(self._share, running)
        self._stop.description = "Stop" if running else "Start again"
        what = f"Stopped: {stopped[0].job.name.lower()}" if stopped else ""
        if running:
            what, self._share.value = running[0].progress
        self._what.value = html.escape(what)


def _noted(notes: list[Finding]) -> str:
    faults = [note for note in notes if note.is_problem]
    assumed = dots(shorten(str(note), 160) for note in notes if not note.is_problem)
    text = f"<div>Noted or assumed: {assumed}</div>" if assumed else ""
    if not faults:
        return text
    items = "".join(f"<li>{html.escape(note.text)}</li>" for note in faults[:_MOST_NOTES])
    if len(faults) > _MOST_NOTES:
        items += f"<li>and {len(faults) - _MOST_NOTES:,} more</li>"
    head = f'<summary class="dv-fault">{counted(len(faults), "problem")} in reading</summary>'
    return f"{text}<details{' open' if len(faults) <= 3 else ''}>{head}<ul>{items}</ul></details>"
