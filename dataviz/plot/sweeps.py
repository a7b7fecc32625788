"""The result of a sweep: a map of the settings, and score against cost."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from dataviz.analysis.sweep import Sweep
from dataviz.core.context import Context
from dataviz.core.errors import DataError
from dataviz.plot.artists import Raster, patch, rectangles, segments
from dataviz.plot.captions import Captions
from dataviz.plot.picture import Picture, axes_for
from dataviz.plot.style import ALARM, ON_COLOUR
from dataviz.plot.ticks import set_ticks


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
        chart.xaxis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 5, 10]))
        chart.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        chart.set(ylabel="AUC")
        ax.title.set_text("AUC; ★ ties with the best")
        self.regions = {"map": ax, "chart": chart}
        self._cells: dict[tuple[int, int], int] = {}
        self._points = np.empty((0, 2))

    def update(self, sweep: Sweep, chosen: Any = None) -> None:
        """Show a sweep, and mark one of its settings."""
        if sweep is not self.backdrop:
            self.backdrop, (width, height) = sweep, self.size
            mapped = self._draw_map(sweep, 0.44 * width)
            left = 0.44 * width + 56 if mapped else 0
            self.place(self.ax, (0, 0, 0.44 * width if mapped else 1e-3, height - 12))
            self.place(self._chart, (left, 0, width - left, height - 12))
            self._draw_chart(sweep)
        places = [i for i, setting in enumerate(sweep.settings) if setting == chosen][:1]
        cells = np.array([cell for cell, i in self._cells.items() if i in places]).reshape(-1, 2)
        self._cell.set_path(rectangles(cells[:, 0], cells[:, 0] + 1, cells[:, 1], cells[:, 1] + 1))
        self._ring.set_data(*self._points[places].T)

    def _draw_map(self, sweep: Sweep, width: float) -> bool:
        pairs = {
            i: pair for i, setting in enumerate(sweep.settings) if (pair := _coordinates(setting))
        }
        across, up = (sorted({pair[k] for pair in pairs.values()}) for k in (0, 1))
        self._cells = {(across.index(a), up.index(b)): i for i, (a, b) in pairs.items()}
        values = np.full((len(across), len(up)), np.nan)
        for cell, i in self._cells.items():
            values[cell] = sweep.auc[i]
        spread = max(np.ptp(sweep.auc), 0.05)  # small differences get small contrasts
        limits = sweep.auc.max() - spread, sweep.auc.max() + 0.7 * spread
        self._image.sparse(values, (0, len(across), 0, len(up)), limits, "YlGnBu", self.theme.panel)
        roomy = bool(28 * len(across) <= width) and len(up) <= 14
        texts = {
            c: f"{sweep.auc[i]:.3f}".removeprefix("0") * roomy + "★" * int(sweep.tied[i])
            for c, i in self._cells.items()
        }
        self._figures.show((x + 0.5, y + 0.5, text) for (x, y), text in texts.items())
        contexts = isinstance(sweep.settings[0], Context)
        names = ("w (frames)", "u (frames)") if contexts else ("window (ms)", "hop (ms)")
        self.ax.set(
            xlim=(0, len(across) or 1), ylim=(0, len(up) or 1), xlabel=names[0], ylabel=names[1]
        )
        for axis, ticks in ((self.ax.xaxis, across), (self.ax.yaxis, up)):
            every = 1 + len(ticks) // 13
            set_ticks(
                axis, np.arange(len(ticks))[::every] + 0.5, [f"{tick:g}" for tick in ticks[::every]]
            )
            axis.set_visible(bool(pairs))
        self.ax.title.set_visible(bool(pairs))
        return bool(pairs)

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
        roomy = bool(self.points(self._chart)[0] > 235)
        self._chart.title.set_text(
            "95% intervals" + " over recordings; ties are judged in pairs" * roomy
        )
        # Beside their lines, the baselines' names would cover the points.
        rising = sorted(sweep.baselines, key=sweep.baselines.__getitem__)
        names = rising if roomy else ["smoothed" if "smoothed" in n else n for n in rising]
        self._names.show(
            (0.99, 0.05 + 0.07 * i, f"{('lower', 'upper')[i]} line: {name}")
            for i, name in enumerate(names)
        )
        limits = {
            "xlim": (cost.min() - room / 12, cost.max() + room / 12),
            "ylim": (low - (0.5 + len(levels)) * margin, high + margin / 2),
        }
        self._chart.set(xlabel="taps" if contexts else "frames a second", **limits)

    def setting_at(self, region: str, x: float, y: float) -> int | None:
        """Return the number of the setting under, or nearest to, a place."""
        if region == "map":
            return self._cells.get((int(x), int(y)))
        pixels = self._chart.transData.transform([(x, y), *self._points])
        return int(np.hypot(*(pixels[1:] - pixels[0]).T).argmin())


def sweep(sweep: Sweep, *, ax: Axes | None = None) -> Axes:
    """Draw a sweep as a map of its settings, and as score against cost with the baselines.

    Parameters
    ----------
    sweep : Sweep
        From `sweep_context` or `sweep_grid`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. Both panels take their room from it.

    Returns
    -------
    matplotlib.axes.Axes
        That of the map.
    """
    if not isinstance(sweep, Sweep):
        raise DataError(f"Expected a Sweep, not {type(sweep).__name__}. Use dv.sweep_context.")
    picture = SweepPicture(axes_for(ax, 3.4))
    picture.update(sweep, sweep.cheapest)
    return picture.ax
