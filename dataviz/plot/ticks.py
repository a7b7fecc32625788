"""Ticks for time and frequency."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, Formatter, FuncFormatter, Locator
from matplotlib.transforms import ScaledTranslation

from dataviz.core.grid import Span
from dataviz.core.signals import Features
from dataviz.plot.artists import patch, segments
from dataviz.plot.axis import index_axis, length_of, round_numbers, set_label, set_ticks
from dataviz.plot.captions import Captions
from dataviz.plot.picture import Picture

_CLOCK_STEPS = (10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 36000)
_CLOCK_FROM = 180  # seconds


def clock(seconds: float, decimals: int, hours: bool) -> str:
    """Return ``1:02:03.5`` or ``62:03.5``."""
    minutes, rest = divmod(round(seconds, decimals), 60)
    front = f"{minutes // 60:.0f}:{minutes % 60:02.0f}" if hours else f"{minutes:.0f}"
    return f"{front}:{rest:0{2 + decimals + bool(decimals)}.{decimals}f}"


class Ruler:
    """Stands in for the ticks of an x axis that moves at every step, at a tenth of their cost."""

    def __init__(self, picture: Picture) -> None:
        self._ax = ax = picture.ax
        set_ticks(ax.xaxis, [], [])
        self._marks = picture.move(
            patch(ax, edgecolor=picture.theme.rule, linewidth=0.8, clip_on=False)
        )
        self._texts = picture.move(Captions(ax, picture.theme.muted, ha="center", va="top"))
        self._down = ScaledTranslation(0, -5 / 72, ax.figure.dpi_scale_trans)

    def show(self, span: Span, timed: bool, width: float) -> None:
        """Mark a span along the bottom spine, which is `width` points long."""
        places = _time_places(span, timed, width)
        texts = _time_texts(places, span, timed)
        along = self._ax.spines["bottom"].get_spine_transform()
        self._marks.set_transform(along)
        self._marks.set_path(
            segments(places, places, 0, -3 * self._ax.figure.dpi / 72 / self._ax.bbox.height)
        )
        self._texts.set_transform(along + self._down)
        self._texts.show((place, 0, text) for place, text in zip(places, texts, strict=True))


def _time_places(span: Span, timed: bool, width: float) -> np.ndarray:
    start, end = span
    longest = len(_time_texts([round(end, 2 - int(np.log10(end - start) // 1))], span, timed)[0])
    # Ticks stand well apart on a long axis, and as close as their labels allow on a short one.
    most = max(int(width / 75), min(int(width / (6 * longest + 10)), 4), 1)
    places = round_numbers(start, end, (end - start) / most, integer=not timed)
    if timed and end > _CLOCK_FROM and (end - start) / most > 10:
        step = next((s for s in _CLOCK_STEPS if (end - start) / s <= most), None)
        if step is not None:
            places = np.arange(np.ceil(start / step), end // step + 1) * step
    return places[places >= 0]


def _time_texts(places: Any, span: Span, timed: bool) -> list[str]:
    decimals = max(
        (len(f"{place:.6f}".rstrip("0").partition(".")[2]) for place in places), default=0
    )
    if timed and span[1] > _CLOCK_FROM:
        return [clock(place, decimals, span[1] >= 3600) for place in places]
    return [f"{place + 0:.{decimals}f}" for place in places]


def time_label(span: Span, timed: bool) -> str:
    """Return the label of a time axis, with the unit of its ticks."""
    if not timed:
        return "frame"
    if span[1] <= _CLOCK_FROM:
        return "time (s)"
    return "time (h:min:s)" if span[1] >= 3600 else "time (min:s)"


class _TimeLocator(Locator):
    def __init__(self, timed: bool) -> None:
        self._timed = timed

    def __call__(self) -> Any:
        return _time_places(_span_of(self.axis), self._timed, length_of(self.axis))


class _TimeFormatter(Formatter):
    def __init__(self, timed: bool) -> None:
        self._timed = timed

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.format_ticks([x])[0]

    def format_ticks(self, values: list[float]) -> list[str]:
        return _time_texts(values, _span_of(self.axis), self._timed)


def _span_of(axis: Any) -> Span:
    start, end = sorted(axis.get_view_interval())
    return start, end


def time_axis(ax: Axes, timed: bool) -> None:
    """Give the x axis ticks in seconds, in minutes or in frames, which follow its limits."""
    ax.xaxis.set_major_locator(_TimeLocator(timed))
    ax.xaxis.set_major_formatter(_TimeFormatter(timed))


def hertz_to_rows(features: Features, hertz: np.ndarray) -> np.ndarray:
    """Return the height of frequencies in a picture whose dimension d covers [d, d + 1)."""
    centres = np.asarray(features.frequencies)
    if len(centres) < 2:
        return np.full(np.shape(hertz), 0.5)
    ends = [1.5 * centres[0] - 0.5 * centres[1], *centres, 1.5 * centres[-1] - 0.5 * centres[-2]]
    return np.interp(hertz, ends, [0, *np.arange(len(centres)) + 0.5, len(centres)])


def dimension_axis(ax: Axes, features: Features, height: float) -> None:
    """Label the y axis, `height` points high, by block, by frequency or by dimension."""
    dims = features.dims
    if features.blocks:
        every = int(np.ceil(10.5 * len(features.blocks) / height))
        places = (np.arange(len(features.blocks)) + 0.5) * dims / len(features.blocks)
        set_ticks(ax.yaxis, places[::every], list(features.blocks[::every]))
        set_label(ax.yaxis, f"blocks of {features.block_dims} dims", "block")
    elif features.frequencies is not None and dims > 1:
        centres = features.frequencies
        if np.allclose(np.diff(centres), centres[1] - centres[0]):
            wanted = round_numbers(0, centres[-1], centres[-1] / 6)
        else:
            wanted = 125.0 * 2 ** np.arange(12)
        wanted = wanted[(wanted >= centres[0]) & (wanted <= centres[-1])]
        kept: list[float] = []
        for row in hertz_to_rows(features, wanted)[::-1]:
            if (min(kept, default=np.inf) - row) * height / dims > 13:
                kept.append(row)
        ax.yaxis.set_major_locator(FixedLocator(kept))
        ax.yaxis.set_major_formatter(FuncFormatter(partial(_hertz_at, centres)))
        set_label(ax.yaxis, "frequency (Hz)", "Hz")
    else:
        index_axis(ax.yaxis, dims, 5)
        set_label(ax.yaxis, "dimension", "dim")


def _hertz_at(centres: np.ndarray, row: float, _: object) -> str:
    return f"{np.interp(row, np.arange(len(centres)) + 0.5, centres):.0f}"
