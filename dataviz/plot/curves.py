"""The strips of a timeline that are curves: waveform, scores and overview."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.path import Path

from dataviz.core.cache import cached
from dataviz.core.grid import FrameGrid, Span
from dataviz.core.lazy import Array
from dataviz.core.recording import Recording
from dataviz.core.signals import Audio, Features
from dataviz.plot.artists import ColourBar, Raster, Shapes, patch, rectangles, steps
from dataviz.plot.axis import LINE, RoundTicks, set_label, set_ticks
from dataviz.plot.lanes import Bars
from dataviz.plot.picture import Picture, set_limits
from dataviz.plot.pooling import needs_pass, peaks_between, pool
from dataviz.plot.readout import readout
from dataviz.plot.scale import ignored_frames
from dataviz.plot.style import ALARM


class Envelope:
    """A curve that becomes the band between its least and greatest value in each pixel."""

    def __init__(self, picture: Picture, colour: str) -> None:
        self.ax = picture.panel(("left",))
        self._picture, self._colour = picture, colour
        self._band = picture.move(Raster(self.ax))  # far quicker than a jagged polygon
        self._line = picture.move(self.ax.plot([], [], color=colour, linewidth=0.9)[0])
        self.estimated = False

    def draw(
        self, data: Array, clock: FrameGrid, span: Span, limits: Span, estimate: bool = False
    ) -> None:
        """Draw a vector whose values lie on a clock's frames."""
        set_limits(self.ax, span, limits)
        start, stop = clock.span_to_frames(span, len(data))
        width, height = (pixels + 1 for pixels in self._picture.pixels(self.ax))
        dense = stop - start > 2 * width
        self._line.set_visible(not dense)
        self._band.set_visible(dense)
        self.estimated = False
        if not dense:
            start, stop = max(start - 1, 0), min(stop + 1, len(data))
            self._line.set_data(clock.frames_to_seconds(np.arange(start, stop)), data[start:stop])
            return
        pooled = self._picture.pool(data, start, stop, width, estimate)
        self.estimated = pooled.estimated
        left, right = clock.frames_to_seconds(pooled.edges[[0, -1]] - 0.5)
        columns = max(int(width * (right - left) / (span[1] - span[0])) - 1, 1)
        ends = peaks_between(pooled.values, np.linspace(0, len(pooled.values), columns + 1))
        low, high = limits
        top, bottom = (
            np.clip((x - low) / (high - low) * height, 0, height - 1)
            for x in (ends[:, :1], -ends[:, 1:])
        )
        rows = np.arange(height, dtype=np.float32)
        self._band.stencil(
            (rows + 1 > bottom) & (rows <= top), (left, right, low, high), self._colour
        )


class Waveform(Envelope):
    """The samples, on a scale that holds for the whole recording."""

    def __init__(self, picture: Picture) -> None:
        super().__init__(picture, picture.theme.accent)

    def update(self, audio: Audio, span: Span, estimate: bool) -> float:
        """Draw a span. Return the top of the scale."""

        def peak() -> float:
            values = pool(audio.data, 0, len(audio), 8, estimate).values
            highest = float(np.max(values[np.isfinite(values)], initial=0)) or 1
            power = 10 ** np.floor(np.log10(highest))
            return float(power * next(k for k in (1, 1.5, 2, 3, 5, 10) if k * power >= highest))

        top = cached(audio, ("peak", estimate and needs_pass(audio.data)), peak)
        levels = [0, top] if self._picture.points(self.ax)[1] > 2 * LINE else [top]
        set_ticks(self.ax.yaxis, levels, [f"{level:.2g}" for level in levels])
        set_label(self.ax.yaxis, "level")
        self.draw(audio.data, FrameGrid(audio.rate, 1, 1), span, (-top, top), estimate)
        return top


class ScoreCurve(Envelope):
    """A model's scores and the threshold."""

    def __init__(self, picture: Picture) -> None:
        super().__init__(picture, picture.theme.ink)
        self._threshold = picture.move(
            self.ax.axhline(0.5, color=ALARM, linewidth=0.9, dashes=(4, 2))
        )
        self.ax.yaxis.set_major_locator(RoundTicks(3))

    def update(
        self, scores: np.ndarray, threshold: float, features: Features, span: Span
    ) -> object:
        """Draw a span. Return the ends of the scale."""
        low, high = float(np.nanmin(scores, initial=0)), float(np.nanmax(scores, initial=1))
        margin = 0.12 * (high - low)
        set_label(self.ax.yaxis, "score")
        self._threshold.set_ydata([threshold, threshold])
        self.draw(scores, features.clock, span, (low - margin, high + margin))
        return low, high


class Overview(Picture):
    """The whole recording's level and labels, with the span on screen framed."""

    def __init__(self, ax: Axes) -> None:
        super().__init__(ax, spines=())
        self.place(ax, (0, 0, self.size[0] - ColourBar.ROOM, self.size[1]))
        ax.set_ylim(0, 1)
        self._level = patch(ax, facecolor=self.theme.rule, linewidth=0, snap=False)
        self._labels = Shapes(ax)
        accent = self.theme.accent
        self._frame = self.move(
            patch(ax, facecolor=f"{accent}22", edgecolor=accent, linewidth=1.2, zorder=3)
        )
        self._frame.set_clip_on(False)
        self.regions = {"overview": ax}

    def update(self, recording: Recording, span: Span) -> None:
        """Show a recording, and frame a span of it."""
        self._recording = recording
        features, whole = recording.features, (0.0, recording.end or 1.0)
        if self.backdrop != (backdrop := (recording, needs_pass(features.data))):
            self.backdrop, width = backdrop, self.points(self.ax)[0]
            self.ax.set_xlim(whole)
            self._level.set_visible(not backdrop[1])  # it comes with the pass over the recording
            if not backdrop[1]:
                self._level.set_path(_level(recording, int(width / 2)))
            targets = recording.targets
            bars = targets and Bars.of(targets.tier(), targets.vocabulary, whole, width)
            self._labels.show(bars.blocks(0, 0.17) if bars else [])
        self._frame.set_path(rectangles(max(span[0], 0), min(span[1], whole[1]), 0, 1))

    def readout(self, region: str, x: float, y: float) -> list[str]:
        """Describe a time."""
        return readout(self._recording, x)


def _level(recording: Recording, columns: int) -> Path:
    """Return the outline of the mean over the dimensions, or over those of the lowest block."""
    features = recording.features
    pooled = pool(features.data, 0, len(features), columns)
    lowest = pooled.values[:, : features.block_dims]
    level = np.where(np.isfinite(lowest), lowest, 0).mean(axis=1)
    labelled = level[~pooled.holds(ignored_frames(recording))]
    if len(labelled):  # padding must not flatten the rest
        level = np.clip(level, labelled.min(), labelled.max())
        level[~np.isfinite(lowest).any(axis=1)] = labelled.min()
    level -= level.min(initial=np.inf)
    times = features.clock.frames_to_seconds(pooled.edges - 0.5)
    return steps(0.27 + 0.68 * level / (level.max(initial=0) or 1), times, floor=0.22)
