"""Histograms before and after normalization."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.path import Path
from matplotlib.ticker import FuncFormatter

from dataviz.core.errors import DataError, check_int, one_of
from dataviz.core.normalizer import Normalizer
from dataviz.core.wording import shorten
from dataviz.plot.artists import Raster, Shapes, patch, segments, steps
from dataviz.plot.axis import LINE, RoundTicks, index_axis, set_label
from dataviz.plot.fields import FieldGrid
from dataviz.plot.fonts import width_of
from dataviz.plot.legend import Legend
from dataviz.plot.picture import Picture
from dataviz.plot.static import axes_for, keep_updated
from dataviz.plot.style import ALARM, NEUTRAL, class_colours
from dataviz.stats.field import FieldSummary
from dataviz.stats.summary import Summary

# Other splits: a summary each or, beside that of normalized values, the raw and the normalized one.
type Against = Mapping[str, Summary | tuple[Summary, Summary]]

_REACH = 4.5  # standard deviations on screen
_ROWS = 90  # value bins in the picture of all dimensions
_MOST_OVERLAYS = 6
_GAP = 52  # points between panels, for their ticks, labels and titles
_LEAST_HEIGHT = 26  # of a panel, in points


class _One:
    """One dimension's histogram, with those of its parts as lines."""

    def __init__(self, picture: Picture, ax: Axes) -> None:
        self.ax = ax
        self._all = patch(ax, facecolor=picture.theme.rule, linewidth=0, snap=False)
        self._parts = Shapes(ax, line=1.1)
        (self._gauss,) = ax.plot([], [], color=picture.theme.ink, linewidth=1, dashes=(4, 2))
        ax.xaxis.set_major_locator(RoundTicks(7))

    def update(
        self,
        field: FieldSummary,
        parts: Mapping[str, tuple[str, FieldSummary, float]],
        dim: int,
        normalizer: Normalizer | None,
        log: bool,
    ) -> None:
        shift, scale = (0, 1) if normalizer is None else _of_dim(normalizer, field.dims, dim)
        counts, edges = field.histogram(dim)
        edges = (edges - shift) / scale
        mean, std = (values[dim] for values in field.moments(normalizer))
        if not std > 0:  # one value: draw it as a spike
            edges = np.nan_to_num(mean) + np.array([-0.05, 0.05])
        least = 0.5 / max(field.count, 1) / (edges[1] - edges[0])

        def height(density: np.ndarray) -> np.ndarray:
            return np.log10(np.maximum(density, least)) if log else density

        def curve(counts: np.ndarray, edges: np.ndarray, weight: float) -> Path:
            density = weight * counts / max(counts.sum(), 1) / np.diff(edges)
            return steps(height(density), edges, floor)

        floor = float(np.log10(least)) if log else 0.0
        paths = [(NEUTRAL, curve(counts, edges, 1))]
        for colour, part, weight in parts.values() if std > 0 else ():
            counts, own = part.histogram(dim, at_least=(edges[1] - edges[0]) * scale)
            paths.append((colour, curve(counts, (own - shift) / scale, weight)))
        self._all.set_path(paths[0][1])
        self._parts.show(paths[1:])
        ends = np.concatenate([np.asarray(path.vertices) for _, path in paths])
        (left, _), (right, top) = ends.min(axis=0), ends.max(axis=0)
        z = np.linspace(-_REACH, _REACH, 181) if normalizer is not None else np.empty(0)
        self._gauss.set_data(z, height(np.exp(-z * z / 2) / np.sqrt(2 * np.pi)))
        if normalizer is not None:
            left, right, top = (
                min(left, -3.5),
                max(right, 3.5),
                max(top, float(height(np.array(0.4)))),
            )
        margin = (right - left) * (0.03 if std > 0 or normalizer is not None else 10)
        self.ax.set_xlim(left - margin, right + margin)
        self.ax.set_ylim(floor, top + 0.08 * (top - floor))
        self.ax.yaxis.set_major_locator(RoundTicks(4, integer=log))
        self.ax.yaxis.set_major_formatter(FuncFormatter(partial(_density_text, log)))
        set_label(self.ax.yaxis, "density")
        set_label(self.ax.xaxis, *_units(field, normalizer))


def _density_text(log: bool, y: float, _: object) -> str:
    return f"{10**y if log else y:.4g}"


def _titles(field: FieldSummary, dim: int, normalizer: Normalizer | None) -> list[str]:
    """Return the title of one dimension's histogram, in ever narrower wordings."""
    mean, std = (values[dim] for values in field.moments(normalizer))
    state, figures = "Raw", f"mean {mean:.4g}, std {std:.4g}"
    if normalizer is not None:
        mean = round(mean, 3) + 0
        state, figures = "Normalized", f"mean {mean:.4g}, std {std:.3g}"
    long = state if field.scalar else f"{state}, dimension {dim}"
    short = state if field.scalar else f"{state}, dim {dim}"
    brief = f"{mean:.3g} ± {std:.3g}"
    wordings = [f"{long}: {figures}", f"{short}: {figures}", f"{long}\n{figures}"]
    wordings += [f"{short}\n{brief}", f"{state}\n{brief}", state]
    return [wording.replace("-", "−") for wording in wordings]


class _All:
    """Every dimension's histogram as a column, with its mean and one std to either side."""

    def __init__(self, picture: Picture) -> None:
        self.ax, self._picture = picture.panel(("left", "bottom")), picture
        self._image, self._dark = Raster(self.ax), picture.theme.face < "#8"
        ink = picture.theme.ink
        self._lines = [self.ax.plot([], [], color=ink, linewidth=w)[0] for w in (0.5, 1.1, 0.5)]
        self._chosen = patch(self.ax, edgecolor=ALARM, linewidth=1, zorder=3)
        self.ax.xaxis.label.set_text("dimension")
        self.ax.yaxis.set_major_locator(RoundTicks(5))

    def update(self, field: FieldSummary, dim: int, normalizer: Normalizer | None) -> None:
        counts, edges = field.histograms()
        mean, std = np.nan_to_num(field.moments(normalizer))
        if normalizer is not None:
            edges = ((edges.T - normalizer.mean) / normalizer.scale).T
        low, high = (mean - 3 * std).min(), (mean + 3 * std).max()
        if normalizer is not None:
            low, high = min(low, -_REACH), max(high, _REACH)
        rows = np.linspace(low, high if high > low else low + 1, _ROWS + 1)
        totals = np.c_[np.zeros(field.dims), np.cumsum(counts, axis=1)]
        shares = np.diff([np.interp(rows, e, t) for e, t in zip(edges, totals, strict=True)])
        shares /= np.maximum(shares.max(axis=1, keepdims=True), 1)
        extent = (0, field.dims, rows[0], rows[-1])
        self._image.show(shares, extent, (0, 1.45), "bone" if self._dark else "Blues")
        for line, k in zip(self._lines, (-1, 0, 1), strict=True):
            line.set_data(
                np.repeat(np.arange(field.dims + 1), 2)[1:-1], np.repeat(mean + k * std, 2)
            )
        self._chosen.set_path(segments(dim + 0.5, dim + 0.5, rows[0], rows[-1]))
        self.ax.set(xlim=extent[:2], ylim=extent[2:])
        set_label(self.ax.yaxis, *_units(field, normalizer))
        index_axis(self.ax.xaxis, field.dims, 8)
        wordings = "All dimensions, with mean ± std", "All dimensions", "All dims"
        self._picture.title(self.ax, *wordings, overhang=10)


def _of_dim(normalizer: Normalizer, dims: int, dim: int) -> tuple[float, float]:
    return np.broadcast_to(normalizer.mean, dims)[dim], np.broadcast_to(normalizer.scale, dims)[dim]


def _units(field: FieldSummary, normalizer: Normalizer | None) -> tuple[str, str]:
    """Return the label of an axis of values, and a shorter one."""
    if normalizer is not None:
        return "normalized (σ)", "σ"
    return f"value ({field.unit})" if field.unit else "value", field.unit or "value"


class Histograms(Picture):
    """The picture behind `histograms` and NormalizationViewer."""

    def __init__(self, ax: Axes) -> None:
        super().__init__(ax)
        self._ones = _One(self, ax), _One(self, self.panel(("left", "bottom")))
        self._alls = _All(self), _All(self)
        self._legend, self._grid = Legend(self), FieldGrid(self)
        self.regions |= {"raw": self._alls[0].ax, "normalized": self._alls[1].ax}

    def update(
        self,
        summary: Summary,
        name: str,
        whole_normalizer: Normalizer | Summary | None,
        dim: int = 0,
        log: bool = False,
        against: Against | None = None,
    ) -> None:
        """Show one dimension above all of them; raw on the left and normalized on the right."""
        self.backdrop, field = object(), summary[name]
        fed = field
        if isinstance(whole_normalizer, Summary):  # its values need no more normalizing
            fed, whole_normalizer = whole_normalizer[name], Normalizer(0, 1, name)
        normalizer = whole_normalizer and whole_normalizer.of(name)
        if check_int("dim", dim, 0) >= field.dims:
            raise DataError(f"dim must be below {field.dims}, not {dim}.")
        if normalizer is not None:
            normalizer.require(field.dims)
        self._shown = {"raw": (field, None), "normalized": (fed, normalizer)}
        pairs = {s: x if isinstance(x, tuple) else (x, x) for s, x in (against or {}).items()}
        overlays = [
            _overlays(own, {s: pair[side][name] for s, pair in pairs.items() if name in pair[side]})
            for side, own in enumerate((field, fed))
        ]
        parts = overlays[0]
        own = "this split" if against else shorten(name, 30) if len(summary) > 1 else "all"
        keys = [(own, self.theme.rule), *((shorten(n, 16), c) for n, (c, _, _) in parts.items())]
        gauss = [] if normalizer is None else [("╌ unit Gaussian", "none")]
        width, height = self.size
        height -= self._legend.update(keys + gauss) + 8
        sides = list(self._shown.values())[: 1 if normalizer is None else 2]
        narrow = width < 220  # then the right-hand panels do without the labels of their y axes
        gap = _GAP - LINE * narrow
        across = max((width + gap) / len(sides) - gap, 1)
        overhang = 12  # less than half the gap, and no more than an app's margin
        for titles in zip(*(_titles(own, dim, used) for own, used in sides), strict=True):
            if max(map(width_of, titles)) <= across + 2 * overhang:
                break  # both sides take the same wording
        height = max(height - LINE * len(titles[0].splitlines()), 1)
        spare = height - _GAP
        lower = spare / 2 if field.dims > 1 and spare > 2 * _LEAST_HEIGHT else 0
        small = 0.0
        if field.dims == 1 and len(summary) > 1 and spare > 3 * _LEAST_HEIGHT:
            small = spare * 0.62
        base = (lower or small) and (lower or small) + _GAP
        self._grid.update(summary, name, whole_normalizer, log, small and small + 14)
        for side, (one, every) in enumerate(zip(self._ones, self._alls, strict=True)):
            shown = across if side < len(sides) else 0
            self.place(one.ax, (side * (across + gap), base, shown, height - base))
            self.place(every.ax, (side * (across + gap), 0, shown, lower))
            for ax in (one.ax, every.ax) if side else ():
                ax.yaxis.label.set_visible(not narrow)
            if shown:
                values, used = sides[side]
                one.update(values, overlays[side], dim, used, log)
                self.title(one.ax, titles[side], overhang=overhang)
                if lower:
                    every.update(values, dim, used)

    def readout(self, region: str, x: float, y: float) -> list[str]:
        """Describe a dimension, or name a field."""
        if region.startswith("field "):
            return [f"{region}: click to enlarge"]
        field, normalizer = self._shown[region]
        dim = min(int(x), field.dims - 1)
        mean, std = field.moments(normalizer)
        return [f"dimension {dim}", f"mean {np.round(mean[dim], 6):.4g}", f"std {std[dim]:.4g}"]


def _overlays(
    field: FieldSummary, against: Mapping[str, FieldSummary] | None
) -> dict[str, tuple[str, FieldSummary, float]]:
    """Return the colour, statistics and weight of the other splits, or of the largest classes."""
    if against:
        colours = class_colours(("", *against))[1:]
        return {
            name: (c, part, 1.0) for c, (name, part) in zip(colours, against.items(), strict=True)
        }
    names = tuple(name for name in field.tallies if name is not None)
    colour = dict(zip(names, class_colours(names), strict=False))
    largest = sorted(field.by_class.items(), key=lambda item: -item[1].count)[:_MOST_OVERLAYS]
    colour |= dict.fromkeys(names[:1], "#7D8590")  # the usual grey would vanish on the fill
    return {name: (colour[name], part, part.count / field.count) for name, part in largest}


def histograms(
    summary: Summary,
    normalizer: Normalizer | Summary | None = None,
    *,
    dim: int = 0,
    field: str | None = None,
    log: bool = False,
    against: Against | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw one dimension's histogram and all of them at a glance, before and after normalization.

    Parameters
    ----------
    summary : Summary
    normalizer : Normalizer or Summary, optional
        Adds the normalized values, against a unit Gaussian. Where each recording has its own, give
        their summary: ``dv.summarize(corpus, normalizer="recording")``.
    dim : int
        The dimension to show on its own.
    field : str, optional
        By default the summary's first.
    log : bool
        Put the density on a logarithmic axis, which shows rare values.
    against : dict of Summary, optional
        Other splits, by name, to draw in place of the classes. If `normalizer` is a summary, each
        is a pair: the raw summary and the normalized one.
    ax : matplotlib.axes.Axes, optional
        Where to draw. All panels take their room from it. If it is too low for two rows of
        them, the lower row is left out.

    Returns
    -------
    matplotlib.axes.Axes
        That of the raw histogram.

    Examples
    --------
    >>> import dataviz as dv
    >>> summary = dv.summarize(dv.read_corpus(dv.demo.path("speech/train")))
    >>> ax = dv.plot.histograms(summary, summary.normalizer(), dim=3)
    >>> ax.get_xlabel()
    'value (dB)'
    """
    if not isinstance(summary, Summary):
        raise DataError(f"Expected a Summary, not {type(summary).__name__}. Use dv.summarize.")
    are_pairs = all(isinstance(other, tuple) for other in (against or {}).values())
    if isinstance(normalizer, Summary) and not are_pairs:
        raise DataError("Beside a normalized summary, give each of against= as (raw, normalized).")
    name = next(iter(summary)) if field is None else one_of("field", field, summary)
    picture = Histograms(axes_for(ax, 5.2 if summary[name].dims > 1 or len(summary) > 1 else 3.2))
    return keep_updated(
        picture, partial(picture.update, summary, name, normalizer, dim, log, against)
    )
