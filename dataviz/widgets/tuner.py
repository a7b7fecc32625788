"""WindowTuner: the grid and the context, redrawn live and compared by a probe."""

import html
from functools import partial
from typing import NamedTuple

import ipywidgets as w
import numpy as np

from dataviz.analysis.sweep import CAVEAT, Sweep, usual_contexts
from dataviz.analysis.windows import context_facts, grid_facts
from dataviz.code import Code
from dataviz.core.context import Context
from dataviz.core.errors import one_of
from dataviz.core.extraction import Extractor
from dataviz.core.wording import dots, listing
from dataviz.plot.readout import readout
from dataviz.plot.sheet import Sheet
from dataviz.plot.sweeps import SweepPicture
from dataviz.plot.timeline import Timeline, View, span_about
from dataviz.widgets.controls import bar, visible, width
from dataviz.widgets.page import Frame
from dataviz.widgets.script import Script
from dataviz.widgets.session import Session
from dataviz.widgets.settings import Jobs
from dataviz.widgets.state import Comparison
from dataviz.widgets.timeline import TimelinePage
from dataviz.widgets.window_controls import ContextControls, GridControls

_ROW, _SWEEP = 250, 265  # pixels


class _Pictures(NamedTuple):
    rows: list[tuple[Timeline, Timeline]]  # the span and a close-up, for each choice of features
    sweep: SweepPicture | None


class WindowTuner(TimelinePage[_Pictures]):
    """Choose the features, their grid and the context, see them at once, and compare them.

    Parameters
    ----------
    data : path or Corpus, optional
        By default the demo.
    **settings
        Options of `read_corpus`; ``context``; ``recording`` and ``span``; and ``frame``, which the
        taps are drawn about.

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
        """Whether the session has a context to choose."""
        return super().suits(session) and session.offers("context")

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
        self._grid, self._taps = GridControls(session, controls), ContextControls(session, controls)
        self._grid_facts, self._context_facts, self._verdict = (
            self._line(),
            self._line(),
            self._line(),
        )
        tip = "Keep these features on screen to compare"
        self._pin = controls.button("Pin", self._toggle_pin, tip, "thumb-tack")
        levels = [("none", ""), *((f"{snr} dB SNR", snr) for snr in (20, 10, 5, 0, -5, -10))]
        self._snr = w.Dropdown(options=levels, description="added noise", **width(190))
        self._contexts = controls.button("Compare contexts", partial(self._compare, "contexts"))
        self._grids = controls.button("Compare grids", partial(self._compare, "grids"))
        top = bar(*self._chooser(), self._pin)
        above = [top, self._grid.bar, self._grid_facts, self._taps.bar, self._context_facts]
        return above, [bar(self._contexts, self._grids, self._snr), self._verdict]

    def _compare(self, what: str) -> None:
        self.compare(what, None if self._snr.value == "" else self._snr.value)

    def _toggle_pin(self) -> None:
        self.session.change(pinned=None if self.session.view.pinned else self.session.extractor)

    def needs(self) -> Jobs:
        """Yield the jobs whose results the page shows."""
        yield from super().needs()
        if self.session.view.comparison:
            yield from self.session.for_data()
            yield self.session.comparing()

    def _update_controls(self) -> None:
        super()._update_controls()
        session = self.session
        self._grid.refresh()
        self._taps.refresh()
        self._pin.description = "Unpin" if session.view.pinned else "Pin"
        for control in (self._pin, self._grids, self._snr):
            visible(control, session.extractor)
        unfit = "There are no two classes to tell apart" if len(session.base.classes) < 2 else ""
        fixed = "" if "grid" in self._grid.settings() else "These features have a fixed grid"
        for button, reason in ((self._contexts, unfit), (self._grids, unfit or fixed)):
            button.disabled, button.tooltip = bool(reason), reason

    def _choices(self) -> list[Extractor | None]:
        """Return the features on screen: the chosen ones, and any that are pinned."""
        return [self.session.features, *filter(None, [self.session.view.pinned])]

    def _shape(self) -> tuple[object, int]:
        rows, swept = len(self._choices()), self._sweep() is not None
        return (rows, swept), _ROW * rows + (_SWEEP if swept else 0)

    def _add_pictures(self, sheet: Sheet) -> _Pictures:
        rows = []
        for row, name in enumerate(["features", "pinned"][: len(self._choices())]):
            top, height = 20 + _ROW * row, _ROW - 62
            whole = sheet.add(partial(Timeline, name=name), top, height, (0, 0.66))
            close = sheet.add(partial(Timeline, name=f"{name} close up"), top, height, (0.64, 1))
            rows.append((whole, close))
        if self._sweep() is None:
            return _Pictures(rows, None)
        return _Pictures(rows, sheet.add(SweepPicture, sheet.height - _SWEEP + 6, _SWEEP - 48))

    def _views(self, features: Extractor | None) -> tuple[View, View]:
        """Return the span on screen, and the taps close up, for one choice of features."""
        session, context = self.session, self.session.context
        recording, scale = session.recording_with(features), session.scale_with(features)
        time = sum(session.span) / 2
        if session.view.frame is not None:
            time = session.current.features.clock.frames_to_seconds(session.view.frame)
        last = max(len(recording.features) - 1, 0)
        frame = int(np.clip(recording.features.clock.seconds_to_frames(time), 0, last))
        close = span_about(recording, frame, max(context.back, context.ahead), room=1.25)
        view = partial(
            View, recording, scale=scale, taps=(frame, context.offsets), compact=True, estimate=True
        )
        return view(session.span), view(close)

    def _update(self, pictures: _Pictures) -> Frame:
        session, context, features = (
            self.session,
            self.session.context,
            self.session.current.features,
        )
        describe = partial(grid_facts, session.base, features, self._grid.settings().get("shape"))
        self._texts[self._grid_facts] = dots(
            session.memo("grid", session.source(session.split), describe)
        )
        stretch = session.base[session.recording].features.clock.hop / features.clock.hop
        frames = session.base.frames * stretch
        text = dots(context_facts(context, features, frames, session.options["batch_size"]))
        if context.back and context.ahead and not context.symmetric:
            text += f' · <span class="dv-fault">lopsided: {listing(context.offsets, 9)}</span>'
        self._texts[self._context_facts] = text
        for (whole, close), chosen, prefix in zip(
            pictures.rows, self._choices(), ("", "pinned: "), strict=False
        ):
            wide, near = self._views(chosen)
            whole.update(wide, prefix + wide.recording.features.kind)
            close.update(near, "the taps, close up")
        self._texts[self._verdict] = html.escape(CAVEAT)
        if pictures.sweep and (sweep := self._sweep()):
            pictures.sweep.update(
                sweep, context if isinstance(sweep.settings[0], Context) else features.grid
            )
            verdict = f"<b>{html.escape(sweep.verdict)}</b> Click a setting to adopt it."
            self._texts[self._verdict] = f"{verdict}<br>{dots([*sweep.notes, CAVEAT])}"
        hint = "Click to place the centre frame · drag to pan · + − to zoom"
        return self._frame(hint, pictures.rows[0][0])

    def _point(self, kind: str, region: str, x: float, y: float) -> list[str]:
        session, picture, sweep = self.session, self._held()[1].sweep, self._sweep()
        if region not in ("map", "chart"):
            if kind == "click":
                session.change(
                    frame=max(int(session.current.features.clock.seconds_to_frames(x)), 0)
                )
            shown = session.view.pinned if region.startswith("pinned") else session.features
            return readout(session.recording_with(shown), x, y)
        if not picture or not sweep or (i := picture.setting_at(region, x, y)) is None:
            return []
        chosen = sweep.settings[i]
        if kind == "click" and isinstance(chosen, Context):
            session.change(context=chosen)
        elif kind == "click" and session.extractor:
            session.change(features=partial(session.extractor, grid=chosen))  # type: ignore[call-arg]
        low, high = sweep.intervals[:, i]
        tie = "ties with the best" if sweep.tied[i] else "below the best"
        return [
            str(chosen),
            f"{sweep.taps[i]} taps",
            f"AUC {sweep.auc[i]:.3f} ({low:.3f} to {high:.3f})",
            tie,
        ]

    def _write(self, script: Script) -> None:
        session = self.session
        script.batches(session.split)
        corpus, span = script.data(session.split), tuple(round(t, 6) for t in session.span)
        recording = Code(f"{corpus}[{session.recording_name!r}]")
        script.add(script.call("dv.plot.spectrogram", recording, span=span, scale=corpus))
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
