"""Waveform, features, labels and scores on one time axis."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import ScaledTranslation

from dataviz.analysis.scores import checked_scores, error_tier
from dataviz.core.classes import as_annotation
from dataviz.core.errors import DataError, one_of
from dataviz.core.grid import Span
from dataviz.core.labels import Labels, Tier
from dataviz.core.normalizer import Normalizer
from dataviz.core.recording import Recording, aligned
from dataviz.core.signals import Audio, Features
from dataviz.features import log_mel
from dataviz.plot.artists import (
    ColourBar,
    Raster,
    Shapes,
    patch,
    rectangles,
    runs_of_false,
    segments,
)
from dataviz.plot.captions import Captions
from dataviz.plot.curves import ScoreCurve, Waveform
from dataviz.plot.fonts import fit
from dataviz.plot.lanes import ROW, Lanes, Overlay, row_count
from dataviz.plot.picture import Picture
from dataviz.plot.pooling import Pooled, peaks
from dataviz.plot.readout import readout
from dataviz.plot.scale import NORMALIZED, ScaleSource, ignored_frames, scale_of
from dataviz.plot.static import axes_for, keep_updated
from dataviz.plot.style import DIVERGING, UNLABELLED
from dataviz.plot.ticks import Ruler, dimension_axis, time_axis, time_label

_GAP, _WAVE, _SCORES = 3, 42, 46  # points


@dataclass(frozen=True)
class View:
    """Everything that a timeline shows."""

    recording: Recording
    span: Span
    scale: ScaleSource
    normalizer: Normalizer | None = None
    colours: str | None = None
    shade: bool = False
    scores: np.ndarray | None = None
    threshold: float = 0.5
    taps: tuple[int, tuple[int, ...]] | None = None  # a centre frame and offsets
    chunk: tuple[int, int] | None = None  # a first frame, and the one past the last
    cuts: np.ndarray | None = None  # the first frames of all chunks
    compact: bool = False  # features and their band only
    estimate: bool = False


class Timeline(Picture):
    """The picture behind `spectrogram` and FeatureViewer.

    One that will show `only` one view does without the panels that this view has no use for.
    """

    def __init__(self, ax: Axes, name: str = "features", only: View | None = None) -> None:
        super().__init__(ax)
        ax.spines["left"].set_visible(False)  # it would hide the first column
        self._image = self.move(Raster(ax))
        self._blank = self.move(Shapes(ax))
        self._rules = self.move(patch(ax, edgecolor=self.theme.face, linewidth=0.6))
        self._bar = ColourBar(self.panel(), self._image, self.theme)
        self._overlay, self._lanes = Overlay(self), Lanes(self)
        self._wave = None if only and only.recording.audio is None else Waveform(self)
        self._scores = None if only and only.scores is None else ScoreCurve(self)
        self._veil = self.move(patch(ax, facecolor=self.theme.face, linewidth=0, alpha=0.55))
        self._tap_shadow = self.move(
            patch(ax, edgecolor="black", facecolor="none", linewidth=2.2, alpha=0.55, zorder=3)
        )
        self._taps = self.move(
            patch(ax, edgecolor="white", facecolor="none", linewidth=0.8, zorder=3)
        )
        self._centre = self.move(
            ax.plot([], [], "^", ms=7, mfc="white", mec="black", mew=0.6, zorder=4)[0]
        )
        self._message = self.move(Captions(ax, self.theme.muted, ax.transAxes, ha="center"))
        self._ruler = None if only else Ruler(self)
        if only:
            time_axis(ax, only.recording.features.grid is not None)
        self._layout: object = None
        self.estimated = False
        self.regions = {name: ax}
        if name == "features":
            panels: dict[str, Any] = {
                "waveform": self._wave,
                "lanes": self._lanes,
                "scores": self._scores,
            }
            self.regions |= {key: panel.ax for key, panel in panels.items() if panel}

    def update(self, view: View, title: str = "") -> None:
        """Show a view."""
        self.view = view
        recording, span, features = view.recording, view.span, view.recording.features
        labels = recording.labels
        tiers = [] if labels is None or view.compact else list(labels.tiers)
        if view.scores is not None and recording.frame_labels is not None:
            tiers.append(error_tier(recording, view.scores, view.threshold))
        audio = None if view.compact else recording.audio
        band = _band(recording)
        self._arrange(
            features, audio is not None, row_count(tiers), view.scores is not None, band is not None
        )
        self.ax.set_xlim(span)
        if title or self._ruler:  # otherwise the title is the user's
            self.ax.title.set_text(fit(title, self.points(self.ax)[0] + 40))
        timed = features.grid is not None
        unit = time_label(span, timed)
        self.ax.xaxis.label.set_text(unit)
        if self._ruler:
            self._ruler.show(span, timed, self.points(self.ax)[0])

        colouring = self._draw_features(view)
        vocabulary = labels.vocabulary if labels is not None else ()
        self._overlay.update(band, tiers, vocabulary, features, span, view.shade)
        lanes = self._lanes.update(band, tiers, vocabulary, span)
        wave = curve = None
        if self._wave and audio is not None:
            wave = self._wave.update(audio, span, view.estimate)
            self.estimated |= self._wave.estimated
        if self._scores and view.scores is not None:
            curve = self._scores.update(view.scores, view.threshold, features, span)
        self._draw_taps(view)
        self.backdrop = self._layout, title, unit, colouring, lanes, wave, curve

    def readout(self, region: str, x: float, y: float) -> list[str]:
        """Describe a place: time, frame, frequency, value, labels and score."""
        view, height = self.view, y if self.regions[region] is self.ax else None
        phrases = readout(view.recording, x, height, view.normalizer)
        frame = view.recording.features.clock.seconds_to_frames(x)
        if view.scores is not None and 0 <= frame < len(view.scores):
            phrases.append(f"score {view.scores[frame]:.3g}")
        return phrases

    def _arrange(self, features: Features, wave: bool, rows: int, scores: bool, band: bool) -> None:
        centres = None if features.frequencies is None else features.frequencies.tobytes()
        (width, height), bar = self.size, self.bar_room
        layout = (
            features.dims,
            features.blocks,
            centres,
            wave,
            rows,
            scores,
            band,
            width,
            height,
            bar,
        )
        if layout == self._layout:
            return
        self._layout = layout
        strip = height / 5  # in a low picture, the curves give way first
        parts = np.array(
            [min(_SCORES, strip) * scores, ROW * rows, min(_WAVE, strip) * wave], float
        )
        parts *= min(1, 0.6 * height / max(parts.sum(), 1))
        curve, lanes, waveform = parts
        below, above = (sum(p + _GAP for p in some if p) for some in (parts[:2], parts[2:]))
        width, main = max(width - bar, 1), max(height - below - above, 1)
        headroom = min(ROW - 1, main / 4) * band
        if self._scores:
            self.place(self._scores.ax, (0, 0, width, curve))
        self.place(self._lanes.ax, (0, curve and curve + _GAP, width, lanes))
        self.place(self.ax, (0, below, width, main))
        if self._wave:
            self.place(self._wave.ax, (0, height - waveform, width, waveform))
        self.place(self._bar.ax, (width + 6, below, ColourBar.WIDTH, main - headroom))
        self.lower_axis(below)
        self.ax.set_ylim(0, features.dims * main / (main - headroom))
        dimension_axis(self.ax, features, main - headroom)
        if self._ruler:  # matplotlib would leave no room for its texts
            down = ScaledTranslation(0, -(below + 17) / 72, self.ax.figure.dpi_scale_trans)
            self.ax.xaxis.set_label_coords(0.5, 0, self.ax.transAxes + down)
        rules = np.linspace(0, features.dims, len(features.blocks) + 1)[1:-1]
        self._rules.set_transform(self.ax.get_yaxis_transform())
        self._rules.set_path(segments(0, 1, rules, rules))

    def _draw_features(self, view: View) -> object:
        features = view.recording.features
        start, stop = features.clock.span_to_frames(view.span, len(features))
        width, height = self.pixels(self.ax)
        pooled = self.pool(features.data, start, stop, width + 1, view.estimate)
        if view.normalizer is None:
            scale, values = scale_of(view.scale, features.unit), pooled.values
            even = features.blocks and features.dims % (2 * len(features.blocks)) == 0
            if even and features.dims > 1.5 * height:
                values, scale = peaks(values.T, 2).T, scale.every(2)  # a block shares one scale
        else:
            scale, values = NORMALIZED, view.normalizer(pooled.values)
        values, limits = scale.apply(values)
        colours = view.colours or ("magma" if view.normalizer is None else DIVERGING)
        times = features.clock.frames_to_seconds(pooled.edges[[0, -1]] - 0.5)
        self._image.show(values, (*times, 0, features.dims), limits, colours)
        self._cover_blanks(view.recording, pooled)
        self._bar.label(scale.label)
        self._message.show([] if len(values) else [(0.5, 0.5, "no frames here")])
        self.estimated = pooled.estimated
        return limits, colours, scale.label

    def _cover_blanks(self, recording: Recording, pooled: Pooled) -> None:
        """Hatch ignored frames that are not finite: they are padding, and no fault to flag."""
        blank = ~np.isfinite(pooled.values).all(axis=1)
        if blank.any():
            blank &= pooled.holds(ignored_frames(recording))
        _, start, stop = runs_of_false(~blank[None])
        times = recording.features.clock.frames_to_seconds(pooled.edges - 0.5)
        path = rectangles(times[start], times[stop], 0, recording.features.dims)
        self._blank.show([(UNLABELLED, path)] if len(start) else [])

    def _draw_taps(self, view: View) -> None:
        """Mark the frames that make a row: the taps about a centre, or a chunk among the others."""
        features = view.recording.features
        seconds, top = features.clock.frames_to_seconds, features.dims
        lines, veil, marks = None, None, np.empty(0)
        if view.taps is not None:
            centre, offsets = view.taps
            times, marks = seconds(np.add(offsets, centre)), seconds(np.array([centre]))
            close = len(times) > 1 and np.diff(np.sort(times)).mean() < np.ptp(view.span) / 100
            lines = segments(times, times, 0, top * (0.25 if close else 1))
        elif view.chunk is not None:
            start, stop = seconds(np.subtract(view.chunk, 0.5))
            lines = rectangles(start, stop, top * 0.02, top * 0.98)
            if view.cuts is None:
                veil = rectangles(
                    np.array([0, stop]), np.array([start, view.recording.end]), 0, top
                )
            else:
                marks = seconds(view.cuts - 0.5)
                marks = marks[(view.span[0] <= marks) & (marks <= view.span[1])]
        has_room = 0 < len(marks) < self.points(self.ax)[0] / 4
        self._centre.set_data(marks, np.full(len(marks), top * 0.03))
        self._centre.set_visible(has_room)
        width = 0.8 if view.chunk is None else 1.8
        self._taps.set_linewidth(width)
        self._tap_shadow.set_linewidth(width + 1.4)
        for artist, path in ((self._taps, lines), (self._tap_shadow, lines), (self._veil, veil)):
            artist.set_visible(path is not None)
            if path is not None:
                artist.set_path(path)


def _band(recording: Recording) -> Tier | None:
    """Return the frame targets or, outside a corpus, which numbers the classes, the first tier."""
    labels = recording.targets if recording.classes.names else recording.labels
    return None if labels is None else labels.tier()


def span_about(recording: Recording, frame: int, reach: int, room: float = 2) -> Span:
    """Return a span that shows the taps about a frame, and some of what lies beyond."""
    half = room * max(reach, 15)
    start, end = recording.features.clock.frames_to_seconds([frame - half, frame + half]).tolist()
    return start, end


def span_around(recording: Recording, first: int, stop: int) -> Span:
    """Return a span that shows some frames, and what their recording has just beside them."""
    room = (stop - first) / 4
    start, end = recording.features.clock.frames_to_seconds([first - room, stop + room]).tolist()
    return max(start, 0.0), min(end, recording.end or 1.0)


def checked_span(span: Any) -> Span:
    """Return a span as two floats, or refuse it."""
    try:
        start, end = map(float, span)
    except TypeError, ValueError:
        start = end = np.nan
    if not -np.inf < start < end < np.inf:
        raise DataError(f"span must be (start, end) with start before end, not {span!r}.")
    return start, end


def spectrogram(
    features: Features | Recording | Audio | np.ndarray,
    labels: Labels | np.ndarray | None = None,
    span: Span | None = None,
    *,
    normalizer: Normalizer | None = None,
    scale: ScaleSource | None = None,
    colours: str | None = None,
    shade: bool = False,
    scores: np.ndarray | None = None,
    threshold: float = 0.5,
    ax: Axes | None = None,
) -> Axes:
    """Draw features with their labels over them, and a lane for each tier below.

    Where many frames share a pixel it shows their greatest value. Frames with a negative label are
    marked as unlabelled, and do not count towards the colour limits.

    Parameters
    ----------
    features : Features, Recording, Audio or array_like
        Audio is shown as log-mel bands.
        A Recording brings its waveform and labels, and its frame targets as the band on top.
    labels : Labels, list, DataFrame or array_like, optional
        Intervals as (start, end, label), or a class number a frame.
    span : (float, float), optional
        The part to show: in seconds, or in frames if there is no time base.
    normalizer : Normalizer, optional
        Show normalized values, from -3 to 3.
    scale : Corpus or (float, float), optional
        The colour limits of raw values, or the corpus to take them from.
    colours : str, optional
        The name of a matplotlib colour map.
    shade : bool
        Tint the whole of each labelled stretch.
    scores : array_like, optional
        A model's score for each frame, high where the class is not 0.
    threshold : float
        Scores from here up count as detections.
    ax : matplotlib.axes.Axes, optional
        Where to draw. Lanes and colour bar take their room from it.

    Returns
    -------
    matplotlib.axes.Axes
        That of the features. The other panels follow its x limits.

    Examples
    --------
    >>> import dataviz as dv
    >>> corpus = dv.read_corpus(dv.demo.path("speech/train"))
    >>> ax = dv.plot.spectrogram(corpus[0], span=(1, 4))
    >>> ax.get_xlabel()
    'time (s)'
    """
    from matplotlib import colormaps

    recording = _as_recording(features, labels)
    span = (0.0, recording.end or 1.0) if span is None else checked_span(span)
    if recording.end and (span[0] >= recording.end or span[1] <= 0):
        raise DataError(f"span {span} lies outside the recording, which ends at {recording.end:g}.")
    one_of("colours", colours or "magma", colormaps)
    if scores is not None:
        scores = checked_scores(scores, recording)
    source = NORMALIZED
    if normalizer is None:  # taken now, so that the figure does not hold on to a corpus
        source = scale_of(recording if scale is None else scale, recording.features.unit)
    view = View(recording, span, source, normalizer, colours, shade, scores, threshold)
    rows = row_count(recording.labels.tiers) if recording.labels is not None else 0
    extra = ROW * min(rows, 16) + _WAVE * (recording.audio is not None) + 60 * (scores is not None)
    picture = Timeline(axes_for(ax, 3.1 + extra / 60), only=view)
    picture.ax.set_xlim(span)
    return keep_updated(picture, partial(_follow_limits, picture, view))


def _follow_limits(picture: Timeline, view: View) -> None:
    """Show the span of the x limits, which a user or a shared axis may have changed."""
    picture.update(replace(view, span=picture.ax.get_xbound()))


def _as_recording(features: Any, labels: Any) -> Recording:
    if isinstance(features, Audio):
        features = Recording("", log_mel(features), audio=features)
    if isinstance(features, Recording) and labels is None:
        return features
    audio = features.audio if isinstance(features, Recording) else None
    features = features.features if isinstance(features, Recording) else features
    features = features if isinstance(features, Features) else Features(features)
    recording = Recording("", features, labels := as_annotation(labels), audio)
    if isinstance(labels, Labels) and (labels.unit == "s") != (features.grid is not None):
        raise DataError(
            "Either the labels or the features have no time base. Give the features a grid=, or "
            "read the labels with rate=."
        )
    return aligned(recording, "features", "labels")
