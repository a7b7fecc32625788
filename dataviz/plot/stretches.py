"""How often each moment of each recording is fed."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from dataviz.batches.context import ContextBatches
from dataviz.batches.protocol import Batches
from dataviz.batches.sequence import SequenceBatches
from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError
from dataviz.core.stretches import Stretches
from dataviz.core.wording import counted, percent
from dataviz.loaders.reading import record_of
from dataviz.plot.artists import Shapes, rectangles, runs_of_false
from dataviz.plot.batches.parts import cell
from dataviz.plot.captions import Captions
from dataviz.plot.fonts import fit, width_of
from dataviz.plot.legend import Legend
from dataviz.plot.picture import Picture
from dataviz.plot.static import axes_for, keep_updated
from dataviz.plot.style import ALARM
from dataviz.plot.ticks import time_axis, time_label

_BLUES = ("#BBD9F0", "#7DB6E0", "#3F8AC9", "#1C5A9E")  # for counts from low to high
_DOUBTFUL = "#E69F00"  # for gaps that untraced or unread rows may fill
_THINNEST, _NAMED = 1.5, 9.5  # points: of a line, and of one that has its name beside it
_FEWEST_LINES = 3  # that the room is shared among, so that one recording is still a line


class CoveragePicture(Picture):
    """A line a recording, the worst first. Of more than fit, every so many are shown."""

    def __init__(self, ax: Axes) -> None:
        super().__init__(ax, spines=("bottom",))
        ax.set_facecolor(self.theme.face)
        ax.set_yticks([])
        self._blocks, self._legend = Shapes(ax), Legend(self)
        self._margin = self.panel()
        self._margin.patch.set_visible(False)
        self._names = Captions(self._margin, self.theme.muted, ha="right")
        self.regions = {"coverage": ax}

    def update(self, fed: Stretches) -> None:
        """Show what was fed of a corpus."""
        backdrop = fed, self.size, self.ax.figure.dpi * self.magnification
        if self.backdrop == backdrop:
            return
        self.fed, self.backdrop = fed, backdrop
        (width, height), (_, counts) = self.size, fed.runs
        self._missed = fed.gaps.totals / np.maximum(fed.corpus.ends, 1e-9)
        order = np.argsort(-self._missed.round(3), kind="stable")
        every = int(np.ceil(len(order) * _THINNEST / max(height - 30, _THINNEST)))
        self._shown = order[::every]
        limits = _limits(counts.max(initial=1))
        self._alarm = ALARM if fed.gap == Stretches.gap else _DOUBTFUL
        keys = [(fed.gap, self._alarm), *zip(_words(limits), _BLUES, strict=False)]
        if every > 1:
            keys.append((f"one in {every:,} of {counted(len(order), 'recording')}", "none"))
        height = max(height - self._legend.update(keys) - 5, 1)

        lines = max(len(self._shown), _FEWEST_LINES)
        names = [fed.corpus.names[number] for number in self._shown]
        if height / lines < _NAMED:
            names = []
        margin = min(max(map(width_of, names), default=0), width / 4) + 5 * bool(names)
        self.place(self._margin, (0, 0, margin, height))
        self.place(self.ax, (margin, 0, width - margin, height))
        self._margin.set(xlim=(0, max(margin, 1)), ylim=(lines, 0))
        self._names.show((margin - 4, at + 0.5, fit(x, margin - 4)) for at, x in enumerate(names))
        span = (0, fed.corpus.ends[self._shown].max() or 1)
        timed = bool(fed.corpus[0].features.grid)
        self.ax.set(xlim=span, ylim=(lines, 0), xlabel=time_label(span, timed))
        self.ax.set_ylabel("" if names else "recordings, the worst first")
        time_axis(self.ax, timed)
        self._draw(limits, span[1] / self.pixels(self.ax)[0], 0.12 * (height / lines > 4))

    def _draw(self, limits: np.ndarray, pixel: float, margin: float) -> None:
        """Colour each pixel by its mean count. Any gap in it shows, the fainter the shorter it is."""
        fed, (edges, counts) = self.fed, self.fed.runs
        lengths = fed.corpus.ends[self._shown, None]
        times = np.minimum(pixel * np.arange(lengths.max() / pixel + 1), lengths)
        widths = np.diff(times)

        def mean(values: np.ndarray) -> np.ndarray:
            sums = np.r_[0, np.cumsum(values * np.diff(edges))]
            within = np.interp(fed.firsts[self._shown, None] + times, edges, sums)
            return np.diff(within) / np.maximum(widths, 1e-3 * pixel)

        missed = mean(counts == 0)
        shades = np.searchsorted(limits[1:], mean(counts) + 0.5)
        layers = [(colour, shades == shade) for shade, colour in enumerate(_BLUES)]
        layers += [(f"{self._alarm}88", missed > 1e-3), (self._alarm, missed > 0.6)]
        blocks = []
        for colour, marked in layers:
            line, start, stop = runs_of_false(~(marked & (widths > 0)))
            left, right = times[line, start], times[line, stop]
            blocks.append((colour, rectangles(left, right, line + margin, line + 1 - margin)))
        self._blocks.show(blocks)

    def place_at(self, x: float, y: float) -> tuple[int, float, float, int]:
        """Return the recording under a point, and the start, the end and the count of that run."""
        number, (edges, counts) = self._shown[cell(y, len(self._shown))], self.fed.runs
        first, stop = self.fed.firsts[number : number + 2]
        place = np.clip(first + x, first, np.nextafter(stop, first))
        run = cell(np.searchsorted(edges, place, "right") - 1, len(counts))
        return int(number), edges[run] - first, edges[run + 1] - first, int(counts[run])

    def readout(self, region: str, x: float, y: float) -> list[str]:
        """Describe a place, in phrases."""
        number, start, end, count = self.place_at(x, y)
        unit = "s" if self.fed.corpus[0].features.grid else "frames"
        return [
            self.fed.corpus.names[number],
            f"{start:.2f} to {end:.2f} {unit}",
            f"fed {counted(count, 'time')}" if count else self.fed.gap,
            f"{percent(self._missed[number])} of this recording is {self.fed.gap}",
        ]


def _limits(most: int) -> np.ndarray:
    """Return the least count of each shade."""
    if most <= len(_BLUES):
        return np.arange(1, max(most, 1) + 1)
    return np.unique(np.ceil(np.geomspace(1, most, len(_BLUES), endpoint=False)).astype(int))


def _words(limits: np.ndarray) -> list[str]:
    lasts = [*(limits[1:] - 1), limits[-1] if limits[-1] == len(limits) else None]
    words = []
    for first, last in zip(limits, lasts, strict=True):
        if last is None:
            words.append(f"{first}× or more")
        else:
            words.append(f"{first}×" if first == last else f"{first} to {last}×")
    return words


def fed_by(batches: object) -> Stretches:
    """Return what an epoch of one of our batchers feeds of its corpus."""
    if isinstance(batches, ContextBatches | SequenceBatches) and isinstance(batches.data, Corpus):
        return Stretches.of_frames(batches.data, *batches.fed_spans())
    raise DataError("Give a batcher of a corpus, or a loader and source=corpus.")


def coverage(loader: Any, *, ax: Axes | None = None, epochs: int = 1, **roles: Any) -> Axes:
    """Draw a line for each recording, coloured by how often each moment is fed, the worst first.

    Parameters
    ----------
    loader : batcher of a corpus, or loader
        Of a batcher, one epoch is shown. Of a loader from `watch`, all that it has delivered;
        any other is read. Rows that could not be traced leave gaps.
    ax : matplotlib.axes.Axes, optional
    epochs : int
        How many to read of a loader.
    **roles
        For a loader, the options of `watch`. It needs ``source=``, here or there.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import dataviz as dv
    >>> corpus = dv.read_corpus(dv.demo.path("speech/train"))
    >>> dv.plot.coverage(dv.SequenceBatches(corpus, chunk=200, stride=100)).get_xlabel()
    'time (s)'
    """
    if isinstance(loader, Batches | Corpus) and not roles:
        fed = fed_by(loader)
    else:
        fed = record_of(loader, roles, epochs, None).fed()
    inches = 1.1 + 0.17 * max(len(fed.corpus), _FEWEST_LINES) if len(fed.corpus) <= 40 else 5
    picture = CoveragePicture(axes_for(ax, inches))
    return keep_updated(picture, partial(picture.update, fed))
