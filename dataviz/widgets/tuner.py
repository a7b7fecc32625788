"""WindowTuner: the grid and the context, redrawn live and compared by a probe."""

import html
from functools import partial
from typing import Any

import ipywidgets as w
import numpy as np

from dataviz.analysis.sweep import CAVEAT, Sweep, sweep_context, sweep_grid, usual_contexts
from dataviz.analysis.windows import context_facts, grid_facts
from dataviz.core.context import Context
from dataviz.core.wording import listing
from dataviz.plot.sheet import Sheet
from dataviz.plot.sweeps import SweepPicture
from dataviz.plot.timeline import Timeline, View, span_about
from dataviz.widgets import code, script
from dataviz.widgets.app import setting
from dataviz.widgets.code import Code
from dataviz.widgets.controls import bar, dots, line, visible, width
from dataviz.widgets.timeline import TimelineApp, readout
from dataviz.widgets.window_controls import ContextControls, GridControls

_ROW, _SWEEP = 250, 265  # pixels


class WindowTuner(TimelineApp):
    """Choose the features, their grid and the context, see them at once, and compare them.

    Parameters
    ----------
    data : path or Corpus, optional
        By default the demo.
    **settings
        Options of `read_corpus`, and the first value of any attribute below.
    """

    TITLE = "Window"

    context = setting("context", "The context that batches are made with.")
    frame = setting("frame", "The frame that the taps are drawn about.")

    @property
    def sweep(self) -> Sweep | None:
        """The result of the last comparison."""
        return self._settled(self._sweep)

    def _build(self) -> tuple[list[w.Widget], list[w.Widget]]:
        session, controls = self.session, self.controls
        self._grid, self._taps = GridControls(session, controls), ContextControls(session, controls)
        self._grid_facts, self._context_facts, self._verdict = line(), line(), line()
        self._pinned: Any = None
        self._request: Any = None
        self._pin = controls.button(
            "Pin", self._toggle_pin, "Keep these features on screen to compare", "thumb-tack"
        )
        levels = [("none", ""), *((f"{snr} dB SNR", snr) for snr in (20, 10, 5, 0, -5, -10))]
        self._snr = w.Dropdown(options=levels, description="added noise", **width(190))
        self._grids = controls.button("Compare grids", lambda: self.compare("grids", self._noise()))
        contexts = controls.button(
            "Compare contexts", lambda: self.compare("contexts", self._noise())
        )
        above = [
            bar(*self._chooser(), self._pin),
            self._grid.bar,
            self._grid_facts,
            self._taps.bar,
            self._context_facts,
        ]
        return above, [bar(contexts, self._grids, self._snr), self._verdict]

    def _noise(self) -> float | None:
        return None if self._snr.value == "" else self._snr.value

    def compare(self, what: str = "contexts", snr: float | None = None) -> None:
        """Start a sweep over the usual ``"contexts"`` or ``"grids"``, with noise added at an SNR."""
        context, data = self.context, self.session.data
        if what == "grids":
            self._request = partial(sweep_grid, data, context=context, snr=snr)
        elif context in usual_contexts():
            self._request = partial(sweep_context, data, snr=snr)
        else:
            self._request = partial(
                sweep_context, data, contexts=[*usual_contexts(), context], snr=snr
            )
        self.controls.set(self._snr, value=snr if snr in self._snr._options_values else "")
        self.session.change()

    def _sweep(self) -> Sweep | None:
        request = self._request
        if request is None or (
            request.func is sweep_context and request.args[0] is not self.session.data
        ):
            return None  # its scores were for other features
        try:
            return self.session.jobs.need("sweep", request, "Comparing", request)
        except Exception:
            self._request = None  # said once; the tuner stays usable
            raise

    def _toggle_pin(self) -> None:
        self._pinned = None if self._pinned else [self.session.features]
        self.session.change()

    def _shape(self) -> tuple[int, ...]:
        swept, pinned = self.guard(self._sweep, clear=False) is not None, bool(self._pinned)
        return _ROW * (1 + pinned) + _SWEEP * swept, pinned, swept

    def _pictures(self, sheet: Sheet) -> Any:
        _, pinned, swept = self._shape()
        tops = [20 + _ROW * row for row in range(1 + pinned)]
        pairs = [
            (
                sheet.add(partial(Timeline, name=name), top, _ROW - 62, (0, 0.66)),
                sheet.add(partial(Timeline, name=f"{name} close up"), top, _ROW - 62, (0.64, 1)),
            )
            for name, top in zip(("features", "pinned"), tops, strict=False)
        ]
        self._map = (
            sheet.add(SweepPicture, sheet.height - _SWEEP + 6, _SWEEP - 48) if swept else None
        )
        return pairs

    def _views(self, features: Any) -> tuple[View, View]:
        """Return the span on screen, and the taps close up, for one choice of features."""
        session, context, own = self.session, self.context, self.session.current.features.clock
        recording, scale = session.recording_with(features), session.scale_with(features)
        time = (
            sum(session.shown) / 2
            if session.frame is None
            else own.frames_to_seconds(session.frame)
        )
        frame = int(
            np.clip(
                recording.features.clock.seconds_to_frames(time),
                0,
                max(len(recording.features) - 1, 0),
            )
        )
        close = span_about(recording, frame, max(context.back, context.ahead), room=1.25)
        view = partial(
            View, recording, scale=scale, taps=(frame, context.offsets), compact=True, estimate=True
        )
        return view(session.shown), view(close)

    def _draw(self, pairs: Any) -> dict[str, Any]:
        session, context, features = self.session, self.context, self.session.current.features
        self._list_recordings()
        self._grid.refresh()
        self._taps.refresh()
        self._pin.description = "Unpin" if self._pinned else "Pin"
        visible(self._pin, session.current.audio is not None)
        for control in (self._grids, self._snr):
            visible(control, session.extractor is not None)
        shape = self._grid.recipe()[1].get("shape")
        facts = session.memo(
            "grid",
            (session.base, session.features),
            lambda: grid_facts(session.base, features, shape),
        )
        self._grid_facts.value = dots(facts)
        stretch = session.base[session.recording].features.clock.hop / features.clock.hop
        facts = context_facts(
            context, features, session.base.frames * stretch, session.get("batch_size")
        )
        lopsided = f' · <span class="dv-fault">lopsided: {listing(context.offsets, 9)}</span>'
        self._context_facts.value = dots(facts) + lopsided * bool(
            context.back and context.ahead and not context.symmetric
        )
        for pair, chosen, prefix in zip(
            pairs, [session.features, *(self._pinned or ())], ("", "pinned: "), strict=False
        ):
            views = self._views(chosen)
            for picture, view, title in zip(
                pair,
                views,
                (prefix + views[0].recording.features.kind, "the taps, close up"),
                strict=True,
            ):
                picture.update(view, title)
        self._verdict.value = html.escape(CAVEAT)
        if self._map is not None and (sweep := self._sweep()) is not None:
            self._map.update(
                sweep, context if isinstance(sweep.settings[0], Context) else features.grid
            )
            self._verdict.value = (
                f"<b>{html.escape(sweep.verdict)}</b> Click a setting to adopt it.<br>"
                + dots([*sweep.notes, CAVEAT])
            )
        return self._timeline(
            "Click to place the centre frame · drag to pan · + − to zoom", pairs[0][0]
        )

    def _point(self, kind: str, region: str, x: float, y: float) -> str | None:
        session = self.session
        if region not in ("map", "chart"):
            if kind == "click":
                session.change(frame=int(session.current.features.clock.seconds_to_frames(x)))
            shown = self._pinned[0] if region.startswith("pinned") else session.features
            return " · ".join(readout(session.recording_with(shown), x, y))
        if (
            self._map is None
            or (sweep := self._sweep()) is None
            or (i := self._map.setting_at(region, x, y)) is None
        ):
            return None
        if kind == "click":
            chosen = sweep.settings[i]
            session.change(context=chosen) if isinstance(chosen, Context) else self._grid.adopt(
                chosen
            )
        low, high = sweep.intervals[:, i]
        tie = "ties with the best" if sweep.tied[i] else "below the best"
        return (
            f"{sweep.settings[i]} · {sweep.taps[i]} taps · AUC {sweep.auc[i]:.3f} ({low:.3f} to "
            f"{high:.3f}) · {tie}"
        )

    def _code(self) -> list[str]:
        lines = script.batches(self.session)
        if self._sweep() is None:
            return lines
        options = {
            name: value for name, value in self._request.keywords.items() if value is not None
        }
        swept = code.call(f"dv.{self._request.func.__name__}", Code("corpus"), **options)
        return [*lines, f"sweep = {swept}", "dv.plot.sweep(sweep)"]
