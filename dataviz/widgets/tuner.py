"""WindowTuner: the grid and the context, redrawn live."""

from functools import partial
from typing import Any

import ipywidgets as w

from dataviz.core.context import Context
from dataviz.core.grid import FrameGrid
from dataviz.features import log_mel
from dataviz.plot.sheet import Sheet
from dataviz.plot.timeline import Timeline, View
from dataviz.widgets.app import setting
from dataviz.widgets.controls import bar, dots, line, visible, width
from dataviz.widgets.timeline import TimelineApp, readout


class WindowTuner(TimelineApp):
    """Choose the analysis window, the hop and the context, and see them on the features.

    Parameters
    ----------
    data : path or Corpus, optional
        By default the demo.
    **settings
        Options of `read_corpus`, and the first value of any attribute below.
    """

    TITLE = "Window"

    context = setting("context", "The context that batches are made with.")

    def _build(self) -> tuple[list[w.Widget], list[w.Widget]]:
        def slider(text: str, low: int, high: int, action: Any) -> w.IntSlider:
            return self.controls.on(
                w.IntSlider(low, low, high, description=text, **width(260)), action
            )

        self._w, self._u = (
            slider("w", 1, 100, self._set_context),
            slider("u", 1, 50, self._set_context),
        )
        self._window = slider("window (ms)", 2, 128, self._set_grid)
        self._hop = slider("hop (ms)", 1, 50, self._set_grid)
        self._grid, self._facts = bar(self._window, self._hop), line()
        return [bar(*self._chooser(), self._w, self._u), self._grid, self._facts], []

    def _set_context(self, _: int) -> None:
        self.session.change(context=Context.bdnn(self._w.value, self._u.value))

    def _set_grid(self, _: int) -> None:
        features = self.session.current.features
        grid = FrameGrid.from_seconds(
            features.clock.rate, self._window.value / 1e3, self._hop.value / 1e3
        )
        self.session.change(features=partial(log_mel, grid=grid, bands=features.dims))

    def _shape(self) -> tuple[int, ...]:
        return (340,)

    def _pictures(self, sheet: Sheet) -> Any:
        return sheet.add(Timeline, 6, sheet.height - 48)

    def _draw(self, timeline: Any) -> dict[str, Any]:
        session, recording, context = self.session, self.session.current, self.context
        clock = recording.features.clock
        for slider, value in zip((self._w, self._u), context.wu or (), strict=False):
            self.controls.set(slider, value=value)
        for slider, samples in ((self._window, clock.window), (self._hop, clock.hop)):
            self.controls.set(slider, value=round(1e3 * samples / clock.rate))
        self._list_recordings()
        visible(self._grid, recording.audio is not None)
        frame = (
            int(clock.seconds_to_frames(sum(session.shown) / 2))
            if session.frame is None
            else session.frame
        )
        self._facts.value = dots(
            [
                f"offsets {list(context.offsets)}",
                f"{len(context) * recording.features.dims:,} inputs",
            ]
        )
        timeline.update(
            View(
                recording,
                session.shown,
                session.scale,
                taps=(frame, context.offsets),
                compact=True,
                estimate=True,
            )
        )
        return self._timeline("Click to place the centre frame", timeline)

    def _point(self, kind: str, region: str, x: float, y: float) -> str | None:
        if kind == "click":
            self.session.change(frame=int(self.session.current.features.clock.seconds_to_frames(x)))
        return " · ".join(readout(self.session.current, x, y))

    def _code(self) -> list[str]:
        return self.session.batches_code()
