"""The result of a sweep: a map of the settings, and score against cost."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from dataviz.analysis.sweep import Sweep
from dataviz.core.context import Context
from dataviz.core.errors import DataError
from dataviz.plot.artists import Raster, patch, rectangles, segments
from dataviz.plot.axis import LINE, RoundTicks, named_axis, set_label
from dataviz.plot.captions import Captions
from dataviz.plot.fonts import first_fitting
from dataviz.plot.picture import Picture
from dataviz.plot.static import axes_for, keep_updated
from dataviz.plot.style import ALARM, ON_COLOUR

_GAP, _TITLE = 56, 14  # points


def _coordinates(setting: Any) -> tuple[float, float] | None:
    if isinstance(setting, Context):
        return setting.wu
    return round(1e3 * setting.window / setting.rate, 1), round(1e3 * setting.hop / setting.rate, 1)


class SweepPicture(Picture):
    """Settings that tie with the best are starred on the map and filled in the chart."""

    def __init__(self, ax: Axes) -> None:
        super().__init__(ax)
        theme, chart = self.theme, self.panel(("left", "bottom"))
        self._chart, self._image = chart, Raster(ax)
        self._figures = Captions(ax, ON_COLOUR, ha="center")
        self._bars = patch(chart, edgecolor=theme.rule, linewidth=1)
        (self._others,) = chart.plot([], [], "o", ms=4.5, mfc=theme.panel, mec=theme.muted)
        (self._tied,) = chart.plot([], [], "o", ms=5, color=theme.accent)
        self._levels = patch(chart, edgecolor=theme.ink, linewidth=0.8, linestyle=(0, (4, 3)))
        self._levels.set_transform(chart.get_yaxis_transform())
        self._names = Captions(chart, theme.ink, chart.transAxes, ha="right")
        self._cell = self.move(
            patch(ax, edgecolor=ALARM, facecolor="none", linewidth=1.8, clip_on=False)
        )
        self._ring = self.move(chart.plot([], [], "o", ms=10, mfc="none", mec=ALARM, mew=1.5)[0])
        chart.xaxis.set_major_locator(RoundTicks(7, integer=True))
        chart.yaxis.set_major_locator(RoundTicks(5))
        chart.set(ylabel="AUC")
        self.regions = {"map": ax, "chart": chart}
        self._cells: dict[tuple[int, int], int] = {}
        self._points = np.empty((0, 2))

    def update(self, sweep: Sweep, chosen: Any = None) -> None:
        """Show a sweep, and mark one of its settings."""
        if self.backdrop != (sweep, self.size):
            self.backdrop, self.sweep = (sweep, self.size), sweep
            pairs = {i: pair for i, s in enumerate(sweep.settings) if (pair := _coordinates(s))}
            self._arrange(bool(pairs))
            self._draw_map(sweep, pairs)
            self._draw_chart(sweep)
        places = [i for i, setting in enumerate(sweep.settings) if setting == chosen][:1]
        cells = np.array([cell for cell, i in self._cells.items() if i in places]).reshape(-1, 2)
        self._cell.set_path(rectangles(cells[:, 0], cells[:, 0] + 1, cells[:, 1], cells[:, 1] + 1))
        self._ring.set_data(*self._points[places].T)

    def _arrange(self, mapped: bool) -> None:
        """Put the chart beside the map or under it, or leave it out where neither fits."""
        width, height = self.size
        height = max(height - _TITLE, 1)
        if not mapped:
            boxes = (0.0, 0.0, 1e-3, height), (0.0, 0.0, width, height)
        elif width > 250:
            boxes = (
                (0, 0, 0.44 * width, height),
                (0.44 * width + _GAP, 0, 0.56 * width - _GAP, height),
            )
        elif height > 135:
            half = (height - 48) / 2
            boxes = (0, height - half, width, half), (0, 0, width, half)
        else:
            boxes = (0, 0, width, height), (0, 0, 0, 0)
        self.place(self.ax, boxes[0])
        self.place(self._chart, boxes[1])

    def _draw_map(self, sweep: Sweep, pairs: dict[int, tuple[float, float]]) -> None:
        across, up = (sorted({pair[k] for pair in pairs.values()}) for k in (0, 1))
        self._cells = {(across.index(a), up.index(b)): i for i, (a, b) in pairs.items()}
        values = np.full((len(across), len(up)), np.nan)
        for cell, i in self._cells.items():
            values[cell] = sweep.auc[i]
        spread = max(np.ptp(sweep.auc), 0.05)  # small differences get small contrasts
        limits = sweep.auc.max() - spread, sweep.auc.max() + 0.7 * spread
        self._image.sparse(values, (0, len(across), 0, len(up)), limits, "YlGnBu", self.theme.panel)
        width, height = self.points(self.ax)
        roomy = bool(28 * len(across) <= width and 9 * len(up) <= height)
        texts = {
            c: f"{sweep.auc[i]:.3f}".removeprefix("0") * roomy + "★" * int(sweep.tied[i])
            for c, i in self._cells.items()
        }
        self._figures.show((x + 0.5, y + 0.5, text) for (x, y), text in texts.items())
        contexts = isinstance(sweep.settings[0], Context)
        names = ("w (frames)", "u (frames)") if contexts else ("window (ms)", "hop (ms)")
        self.ax.set(xlim=(0, len(across) or 1), ylim=(0, len(up) or 1))
        for axis, ticks, name in zip(
            (self.ax.xaxis, self.ax.yaxis), (across, up), names, strict=True
        ):
            axis.set_visible(bool(pairs))
            named_axis(axis, [f"{tick:g}" for tick in ticks])
            set_label(axis, name, name.split()[0])
        self.title(self.ax, "AUC; ★ ties with the best", "AUC; ★ best", overhang=10 * bool(pairs))

    def _draw_chart(self, sweep: Sweep) -> None:
        contexts = isinstance(sweep.settings[0], Context)
        cost = np.array(sweep.taps if contexts else [g.rate / g.hop for g in sweep.settings], float)
        room = max(np.ptp(cost), 4)
        for value in np.unique(cost):  # equal costs stand side by side
            same = np.flatnonzero(cost == value)
            cost[same] += (np.arange(len(same)) - (len(same) - 1) / 2) * room / 85
        self._points = np.c_[cost, sweep.auc]
        self._bars.set_path(segments(cost, cost, *sweep.intervals))
        self._others.set_data(*self._points[~sweep.tied].T)
        self._tied.set_data(*self._points[sweep.tied].T)
        levels = list(sweep.baselines.values())
        self._levels.set_path(segments(0, 1, levels, levels))
        low, high = min([sweep.intervals.min(), *levels]), max([sweep.intervals.max(), *levels])
        margin = 0.1 * max(high - low, 0.01)
        width, height = self.points(self._chart)
        title = "95% intervals over recordings; ties are judged in pairs"
        self.title(self._chart, title, "95% intervals over recordings", "95% intervals")
        # Beside their lines, the baselines' names would cover the points. They get a strip below.
        captions = []
        for i, name in enumerate(sorted(sweep.baselines, key=sweep.baselines.__getitem__)):
            line = f"{('lower', 'upper')[i]} line"
            brief = "smoothed" if "smoothed" in name else name
            text = first_fitting((f"{line}: {name}", f"{line}: {brief}"), 0.98 * width)
            captions.append((0.99, (i + 0.7) * LINE / height, text))
        self._names.show(captions)
        strip = min((len(levels) * LINE + 3) / height, 0.6)
        low, high = low - margin / 2, high + margin / 2
        limits = {
            "xlim": (cost.min() - room / 12, cost.max() + room / 12),
            "ylim": (low - (high - low) * strip / (1 - strip), high),
        }
        self._chart.set(xlabel="taps" if contexts else "frames a second", **limits)

    def setting_at(self, region: str, x: float, y: float) -> int | None:
        """Return the number of the setting under, or nearest to, a place."""
        if region == "map":
            return self._cells.get((int(x), int(y)))
        pixels = self._chart.transData.transform([(x, y), *self._points])
        return int(np.hypot(*(pixels[1:] - pixels[0]).T).argmin())

    def readout(self, region: str, x: float, y: float) -> list[str]:
        """Describe the setting at a place."""
        if (i := self.setting_at(region, x, y)) is None:
            return []
        sweep = self.sweep
        auc = "AUC {:.3f} ({:.3f} to {:.3f})".format(sweep.auc[i], *sweep.intervals[:, i])
        tie = "ties with the best" if sweep.tied[i] else "below the best"
        return [str(sweep.settings[i]), f"{sweep.taps[i]} taps", auc, tie]


def sweep(sweep: Sweep, *, ax: Axes | None = None) -> Axes:
    """Draw a sweep as a map of its settings, and as score against cost with the baselines.

    Parameters
    ----------
    sweep : Sweep
        From `sweep_context` or `sweep_grid`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. Both panels take their room from it. If it is too narrow for them side by
        side, and too low for one over the other, the map is drawn alone.

    Returns
    -------
    matplotlib.axes.Axes
        That of the map.

    Examples
    --------
    >>> import dataviz as dv
    >>> corpus = dv.read_corpus(dv.demo.path("speech/train"))
    >>> contexts = [dv.Context.bdnn(w=5, u=2), dv.Context.bdnn(w=19, u=9)]
    >>> dv.plot.sweep(dv.sweep_context(corpus, contexts)).get_xlabel()
    'w (frames)'
    """
    if not isinstance(sweep, Sweep):
        raise DataError(f"Expected a Sweep, not {type(sweep).__name__}. Use dv.sweep_context.")
    picture = SweepPicture(axes_for(ax, 3.4))
    return keep_updated(picture, partial(picture.update, sweep, sweep.cheapest))
