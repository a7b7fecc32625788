"""Ticks for time and frequency."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedFormatter, FixedLocator, MaxNLocator
from matplotlib.transforms import ScaledTranslation

from dataviz.core.grid import Span
from dataviz.core.signals import Features
from dataviz.plot.artists import patch, segments
from dataviz.plot.captions import Captions
from dataviz.plot.picture import Picture

_CLOCK_STEPS = (10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 36000)
_CLOCK_FROM = 180  # seconds


def set_ticks(axis: object, places: object, texts: list[str]) -> None:
    """Fix an axis's ticks without touching its limits."""
    axis.set_major_locator(FixedLocator(places))  # type: ignore[attr-defined,arg-type]
    axis.set_major_formatter(FixedFormatter([t.replace("$", r"\$") for t in texts]))  # type: ignore[attr-defined]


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

    def show(self, places: np.ndarray, texts: list[str]) -> None:
        """Mark these places along the bottom spine."""
        along = self._ax.spines["bottom"].get_spine_transform()
        self._marks.set_transform(along)
        self._marks.set_path(
            segments(places, places, 0, -3 * self._ax.figure.dpi / 72 / self._ax.bbox.height)
        )
        self._texts.set_transform(along + self._down)
        self._texts.show((place, 0, text) for place, text in zip(places, texts, strict=True))


def time_ticks(span: Span, timed: bool, width: float) -> tuple[np.ndarray, list[str], str]:
    """Return places, texts and the unit for an axis `width` points wide."""
    start, end = span
    most = max(int(width / 75), 2)
    places = np.asarray(
        MaxNLocator(most, steps=[1, 2, 5, 10], integer=not timed).tick_values(*span)
    )
    step = places[1] - places[0]
    decimals = max(0, -int(np.floor(np.log10(step) + 1e-9)))
    as_clock = timed and end > _CLOCK_FROM
    if as_clock and step > 10:
        step = next((s for s in _CLOCK_STEPS if (end - start) / s <= most), step)
        places = np.arange(start // step, end // step + 1) * step
    places = places[(places >= max(start - step * 1e-6, 0)) & (places <= end + step * 1e-6)]
    if as_clock:
        texts = [clock(place, decimals, end >= 3600) for place in places]
        return places, texts, "time (h:min:s)" if end >= 3600 else "time (min:s)"
    return (
        places,
        [f"{place + 0:.{decimals}f}" for place in places],
        "time (s)" if timed else "frame",
    )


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
        ax.yaxis.label.set_text(f"blocks of {features.block_dims} dims")
    elif features.frequencies is not None and dims > 1:
        centres = features.frequencies
        if np.allclose(np.diff(centres), centres[1] - centres[0]):
            wanted = np.asarray(MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(0, centres[-1]))
        else:
            wanted = 125.0 * 2 ** np.arange(12)
        wanted = wanted[(wanted >= centres[0]) & (wanted <= centres[-1])]
        kept: dict[float, str] = {}
        for row, hertz in zip(hertz_to_rows(features, wanted)[::-1], wanted[::-1], strict=True):
            if (min(kept, default=np.inf) - row) * height / dims > 13:
                kept[row] = f"{hertz:.0f}"
        set_ticks(ax.yaxis, list(kept), list(kept.values()))
        ax.yaxis.label.set_text("frequency (Hz)")
    else:
        index_axis(ax.yaxis, dims, 5)
        ax.yaxis.label.set_text("dimension")


def index_axis(axis: object, count: int, most: int) -> None:
    """Number the cells of an axis on which cell i covers [i, i + 1)."""
    locator = MaxNLocator(most, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1)
    places = [int(i) for i in locator.tick_values(0, max(count - 1, 1)) if 0 <= i < count]
    set_ticks(axis, np.add(places, 0.5), [f"{i:,}" for i in places])
