"""WindowTuner: the grid and the context, redrawn live and compared by a probe."""

import html
from dataclasses import replace
from functools import partial

import ipywidgets as w
import numpy as np

from dataviz.analysis.sweep import CAVEAT, Sweep, usual_contexts
from dataviz.analysis.windows import context_facts, grid_facts, row_facts
from dataviz.batches.chunks import cut_into_chunks
from dataviz.core.context import Context
from dataviz.core.errors import one_of
from dataviz.core.extraction import Extractor
from dataviz.core.grid import Span
from dataviz.core.wording import dots, listing
from dataviz.plot.feeds import ChunkFeed
from dataviz.plot.picture import Picture
from dataviz.plot.sheet import Sheet
from dataviz.plot.sweeps import SweepPicture
from dataviz.plot.timeline import Timeline, View, span_about, span_around
from dataviz.widgets.controls import bar, width
from dataviz.widgets.page import Frame
from dataviz.widgets.results import Jobs
from dataviz.widgets.script import Script
from dataviz.widgets.session import Session
from dataviz.widgets.state import Comparison
from dataviz.widgets.timeline import TimelinePage
from dataviz.widgets.window_controls import GridControls, row_controls

_ROW, _SWEEP = 250, 265  # pixels


class WindowTuner(TimelinePage):
    """Choose the features, their grid and the context, see them at once, and compare them.

    Parameters
    ----------
    data : path or Corpus, optional
        By default the demo.
    **settings
        Options of `read_corpus`; ``rows``, and ``context`` or ``chunk`` and ``stride``; ``recording``
        and ``span``; and ``frame``, which picks the row that is drawn.

    Examples
    --------
    >>> tuner = WindowTuner(context=[-2, 0, 2])
    >>> tuner.compare("contexts")
    >>> len(tuner.sweep.settings)
    26
    >>> tuner.close()
    """

    TITLE = "Window"

    @classmethod
    def suits(cls, session: Session) -> bool:
        """Whether the session has rows to choose."""
        return session.offers("rows") and not session.only_labels

    @property
    def sweep(self) -> Sweep | None:
        """The result of the comparison, as long as the settings that it was made for hold."""
        return self._when(self._sweep, self.for_figure)

    def compare(self, what: str = "contexts", snr: float | None = None) -> None:
        """Start a sweep over the usual ``"contexts"`` or ``"grids"``, with noise added at an SNR."""
        contexts = tuple(dict.fromkeys([*usual_contexts(), self.session.context]))
        of_grids = one_of("what", what, ("contexts", "grids")) == "grids"
        self.session.change(comparison=Comparison(None if of_grids else contexts, snr))

    def _sweep(self) -> Sweep | None:
        return self.session.results.value(self.session.comparing())

    def _build(self) -> tuple[list[w.Widget], list[w.Widget]]:
        session, controls = self.session, self.controls
        self._grid = GridControls(session, controls)
        self._grid_facts = self._line()
        self._context_facts = self._line()
        self._verdict = self._line()
        tip = "Keep these features on screen to compare"
        pin = controls.button("Pin", self._toggle_pin, tip, "thumb-tack")
        controls.follow(pin, description=lambda: "Unpin" if session.view.pinned else "Pin")
        levels = [("none", ""), *((f"{snr} dB SNR", snr) for snr in (20, 10, 5, 0, -5, -10))]
        self._snr = w.Dropdown(options=levels, description="added noise", **width(190))
        controls.on(self._snr, lambda _: session.change(comparison=None))
        contexts, grids = self._comparer("contexts"), self._comparer("grids")
        for control in (pin, grids, self._snr):
            controls.follow(control, shown=lambda: session.extractor)
        controls.follow(contexts, shown=lambda: session.offers("context"))
        top = bar(*self._chooser(), pin)
        above = [
            top,
            self._grid.bar,
            self._grid_facts,
            row_controls(session, controls),
            self._context_facts,
        ]
        return above, [bar(contexts, grids, self._snr), self._verdict]

    def _comparer(self, what: str) -> w.Button:
        """Return a button that starts a comparison, or says why it cannot."""

        def obstacle() -> str:
            if len(self.session.base.classes) < 2:
                return "There are no two classes to tell apart"
            is_fixed = what == "grids" and "grid" not in self._grid.settings()
            return "These features have a fixed grid" if is_fixed else ""

        button = self.controls.button(f"Compare {what}", partial(self._compare, what))
        return self.controls.follow(button, tooltip=obstacle, disabled=lambda: bool(obstacle()))

    def _compare(self, what: str) -> None:
        self.compare(what, None if self._snr.value == "" else self._snr.value)

    def _toggle_pin(self) -> None:
        self.session.change(pinned=None if self.session.view.pinned else self.session.extractor)

    def needs(self) -> Jobs:
        """Return the jobs whose results the page shows."""
        session = self.session
        swept = [session.opening, session.comparing()] if session.view.comparison else []
        costs = [] if session.offers("context") else [session.preparing(), session.counting()]
        return [session.reading_through(), *costs, *swept]

    def _height(self) -> int:
        return (2 if self.session.view.pinned else 1) * _ROW + (_SWEEP if self._sweep() else 0)

    def _draw_row(self, sheet: Sheet, top: int, features: Extractor | None, name: str) -> Timeline:
        """Draw the span on screen, and a row close up, for one choice of features."""
        session = self.session
        recording, scale = session.recording_with(features), session.scale_with(features)
        time = sum(session.span) / 2
        if session.view.frame is not None:
            time = session.current.features.clock.frames_to_seconds(session.view.frame)
        last = max(len(recording.features) - 1, 0)
        frame = int(np.clip(recording.features.clock.seconds_to_frames(time), 0, last))
        view = View(recording, session.span, scale, compact=True, estimate=True)
        view, near, title = self._with_row(view, frame)
        across = 0, 0.66 if near else 1
        whole = sheet.add(Timeline, top, _ROW - 62, across, name=name)
        whole.update(view, ("pinned: " if name == "pinned" else "") + recording.features.kind)
        if near:
            close = sheet.add(Timeline, top, _ROW - 62, (0.64, 1), name=f"{name} close up")
            close.update(replace(view, span=near), f"{title}, close up")
        return whole

    def _with_row(self, view: View, frame: int) -> tuple[View, Span | None, str]:
        """Mark the row at a frame. Also return a span about that row, and what to call it."""
        options, recording = self.session.options, view.recording
        frames = len(recording.features)
        if context := options.get("context"):
            near = span_about(recording, frame, max(context.back, context.ahead), room=1.25)
            return replace(view, taps=(frame, context.offsets)), near, "the taps"
        if options["chunk"] and frames:
            stride = options["stride"] or options["chunk"]
            _, starts, stops = cut_into_chunks(np.array([frames]), options["chunk"], stride)
            nearest = np.abs(starts + stops - 2 * frame).argmin()
            chunk = int(starts[nearest]), int(stops[nearest])
            return (
                replace(view, chunk=chunk, cuts=starts),
                span_around(recording, *chunk),
                "a chunk",
            )
        if (limit := options["max_length"] or frames) < frames:
            first = frames - limit if (options["cut"] or options["pad"]) == "front" else 0
            view = replace(view, chunk=(first, first + limit))
        return view, None, ""

    def _describe_rows(self) -> str:
        session, context = self.session, self.session.context
        features, size = session.current.features, session.options["batch_size"]
        if not session.offers("context"):
            feed = session.feed
            return dots(row_facts(feed.batches, features)) if isinstance(feed, ChunkFeed) else ""
        stretch = session.base[session.recording].features.clock.hop / features.clock.hop
        text = dots(context_facts(context, features, session.base.frames * stretch, size))
        if context.back and context.ahead and not context.symmetric:
            text += f' · <span class="dv-fault">lopsided: {listing(context.offsets, 9)}</span>'
        return text

    def _update(self, sheet: Sheet) -> Frame:
        session, context = self.session, self.session.context
        features = session.current.features
        describe = partial(grid_facts, session.base, features, self._grid.settings().get("shape"))
        facts = session.memo("grid", session.source(session.split), describe)
        self._texts[self._grid_facts] = dots(facts)
        self._texts[self._context_facts] = self._describe_rows()
        timeline = self._draw_row(sheet, 20, session.features, "features")
        if session.view.pinned:
            self._draw_row(sheet, 20 + _ROW, session.view.pinned, "pinned")
        if session.extractor or session.offers("context"):  # there is something to compare
            self._texts[self._verdict] = html.escape(CAVEAT)
        if sweep := self._sweep():
            chosen = context if isinstance(sweep.settings[0], Context) else features.grid
            sheet.add(SweepPicture, sheet.height - _SWEEP + 6, _SWEEP - 48).update(sweep, chosen)
            verdict = f"<b>{html.escape(sweep.verdict)}</b> Click a setting to adopt it."
            self._texts[self._verdict] = f"{verdict}<br>{dots([*sweep.notes, CAVEAT])}"
        hint = "Click to pick the row that is marked · drag to pan · + − to zoom"
        is_whole = session.reading.rows == "recordings"
        return self._frame("Drag to pan · + − to zoom" if is_whole else hint, timeline)

    def _press(self, kind: str, picture: Picture, region: str, x: float, y: float) -> None:
        session = self.session
        if kind != "click":
            return
        if not isinstance(picture, SweepPicture):
            session.change(frame=max(int(session.current.features.clock.seconds_to_frames(x)), 0))
        elif (number := picture.setting_at(region, x, y)) is not None:
            chosen = picture.sweep.settings[number]
            if isinstance(chosen, Context):
                session.change(context=chosen)
            elif session.extractor:
                session.change(features=partial(session.extractor, grid=chosen))  # type: ignore[call-arg]

    def _write(self, script: Script) -> None:
        session = self.session
        script.batches(session.split)
        corpus = script.data(session.split)
        self._write_recording(script, scale=corpus)
        if session.view.comparison is None:
            return
        contexts, snr = session.view.comparison
        options: dict[str, object] = {} if snr is None else {"snr": snr}
        if contexts is None:
            swept = script.call("dv.sweep_grid", corpus, context=session.context, **options)
        else:
            own = [] if list(contexts) == usual_contexts() else [list(contexts)]
            swept = script.call("dv.sweep_context", corpus, *own, **options)
        script.add(f"dv.plot.sweep({script.define('sweep', swept)})")
