"""What was found, what was assumed, and what is under way."""

import html
from collections.abc import Callable
from typing import Any

import anywidget
import ipywidgets as w
import traitlets

from dataviz.core.wording import counted, shorten
from dataviz.widgets.controls import Controls, bar, dots, line, visible
from dataviz.widgets.session import Session
from dataviz.widgets.surface import asset

_MOST_NOTES = 200


class _Listing(anywidget.AnyWidget):
    _esm = asset("listing.js")
    text: Any = traitlets.Unicode().tag(sync=True)


class Header(w.VBox):
    """The lines above an app and, on request, its code, which `program` writes."""

    def __init__(self, session: Session, program: Callable[[], str]) -> None:
        self._session, self._program, self._listing = session, program, _Listing()
        controls = self._controls = Controls(session, lambda action: action())
        self._facts, self._notes, self._what = line().add_class("dv-grow"), line(), line()
        split = controls.choice("", "split", list(session.splits), 90)
        visible(split, len(session.splits) > 1)
        self._share = w.FloatProgress(max=1, layout={"width": "160px", "height": "14px"})
        self._stop = controls.button("Stop", self._toggle)
        self._progress = bar(self._what, self._share, self._stop)
        visible(self._progress, False)
        self._wanted = w.ToggleButton(
            description="Code", icon="code", tooltip="The Python that rebuilds this state"
        )
        controls.on(self._wanted, lambda _: session.change())
        self._code = w.Box([self._listing])
        self._listing.layout.width = "100%"
        visible(self._code, False)
        super().__init__(
            [bar(split, self._facts, self._progress, self._wanted), self._notes, self._code]
        )
        session.listeners.insert(0, self.refresh)
        session.progress_listeners.append(self._show_progress)
        self.refresh()

    def refresh(self) -> None:
        """Show the session as it is."""
        session = self._session
        self._controls.sync()
        self._facts.value = f"<b>{html.escape(session.title)}</b> · {dots(session.facts())}"
        self._notes.value = session.memo(
            "notes",
            (session.splits[session.split], session.facts(), len(session.failures)),
            self._noted,
        )

    def show_code(self) -> None:
        """Bring the code up to date. This comes after drawing, which settles the state."""
        visible(self._code, self._wanted.value)
        if self._wanted.value:
            try:
                self._session.require_done()
                waiting = not self._session.only and self._session.fitting
                self._listing.text = "# Waiting for the normalizer" if waiting else self._program()
            except Exception as error:  # the tab shows it too
                self._listing.text = f"# {' '.join(str(error).split())}"

    def _noted(self) -> str:
        notes = self._session.notes()
        faults = [note for note in notes if note.is_problem]
        assumed = dots(shorten(str(note), 160) for note in notes if not note.is_problem)
        text = f"<div>Noted or assumed: {assumed}</div>" if assumed else ""
        if faults:
            items = "".join(f"<li>{html.escape(note.text)}</li>" for note in faults[:_MOST_NOTES])
            more = f"<li>and {len(faults) - _MOST_NOTES:,} more</li>" * (len(faults) > _MOST_NOTES)
            head = (
                f'<summary class="dv-fault">{counted(len(faults), "problem")} in reading</summary>'
            )
            text += f"<details{' open' * (len(faults) <= 3)}>{head}<ul>{items}{more}</ul></details>"
        return text

    def _toggle(self) -> None:
        jobs = self._session.jobs
        jobs.stop() if jobs.running() else jobs.forget_stopped()
        self._session.change()

    def _show_progress(self) -> None:
        running, stopped = self._session.jobs.running(), self._session.jobs.stopped()
        visible(self._progress, bool(running or stopped))
        visible(self._share, bool(running))
        self._stop.description = "Stop" if running else "Start again"
        if running:
            self._what.value, self._share.value = html.escape(running[0][0]), running[0][1]
        elif stopped:
            self._what.value = f"Stopped: {html.escape(stopped[0].lower())}"
