"""Labels as bars, in lanes and over the features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.path import Path
from matplotlib.transforms import ScaledTranslation

from dataviz.core.grid import Span
from dataviz.core.labels import MAX_ROWS, Tier
from dataviz.core.signals import Features
from dataviz.plot.artists import Shapes, patch, rectangles, segments
from dataviz.plot.captions import Captions
from dataviz.plot.fonts import fit
from dataviz.plot.picture import Picture, set_limits
from dataviz.plot.style import (
    ALARM,
    ON_COLOUR,
    PALETTE,
    UNLABELLED,
    Theme,
    colour_of,
    colours_in_file,
)
from dataviz.plot.ticks import hertz_to_rows

ROW = 14  # points
_LEAST_ROW = 8.5  # that holds text
FAULTS = {"miss": ALARM, "false alarm": "#F0E442"}
_NAME = 56  # points for a lane's name
_MOST_CAPTIONS = 40  # in a tier


@dataclass(frozen=True)
class Bars:
    """The labels of a tier that show in a span: at most one of a colour in any pixel of a row."""

    tier: Tier
    chosen: np.ndarray
    left: np.ndarray
    right: np.ndarray
    colours: np.ndarray
    point: float  # the width of a point in units of time

    @classmethod
    def of(cls, tier: Tier, vocabulary: tuple[str, ...], span: Span, width: float) -> Bars:
        """Crop and thin a tier for a picture `width` points wide."""
        point = (span[1] - span[0]) / width
        chosen = np.flatnonzero((tier.end >= span[0]) & (tier.start <= span[1]))
        chosen = chosen[(tier.end[chosen] > span[0]) | (tier.start[chosen] == span[0])]
        present, codes = np.unique(tier.codes[chosen], return_inverse=True)
        own = {text: UNLABELLED for text, n in tier.implied.items() if isinstance(n, int) and n < 0}
        if len(tier.texts) <= 2 * len(PALETTE):  # more, such as words, use every colour anyway
            own |= colours_in_file(tuple(t for t in tier.texts if t not in own), vocabulary)
        if tier.name == "errors":
            own |= FAULTS
        found = [own.get(t := tier.texts[c]) or colour_of(t, vocabulary) for c in present.tolist()]
        names, shades = np.unique(np.array(found, "U7"), return_inverse=True)
        shades = shades[codes]
        left, right = np.maximum(tier.start[chosen], span[0]), np.minimum(tier.end[chosen], span[1])
        keep = np.argsort(left - right, kind="stable")  # the longest first
        if len(keep) > width:
            cells = ((left - span[0]) // (point / 2) * MAX_ROWS + tier.rows[chosen]) * len(
                names
            ) + shades
            keep = keep[np.sort(np.unique(cells[keep], return_index=True)[1])]
        return cls(tier, chosen[keep], left[keep], right[keep], names[shades[keep]], point)

    @property
    def is_point(self) -> np.ndarray:
        """Whether each label has no length."""
        return self.tier.start[self.chosen] == self.tier.end[self.chosen]

    def groups(self, among: np.ndarray | bool = True) -> Iterator[tuple[str, np.ndarray]]:
        """Yield each colour and its labels. The one that covers least comes last, on top."""
        masks = {str(c): (self.colours == c) & among for c in np.unique(self.colours)}
        for colour in sorted(masks, key=lambda c: (self.left - self.right)[masks[c]].sum()):
            yield colour, masks[colour]

    def blocks(self, bottom: np.ndarray | float, top: np.ndarray | float) -> list[tuple[str, Path]]:
        """Return a rectangle for each label, never too thin to see, and parted from the next."""
        width = self.right - self.left
        grow = np.where(
            width > 6 * self.point, -0.3 * self.point, np.maximum(1.2 * self.point - width, 0) / 2
        )
        edges = np.broadcast_arrays(self.left - grow, self.right + grow, bottom, top)
        return [(colour, rectangles(*(e[mine] for e in edges))) for colour, mine in self.groups()]

    def unlabelled(self, bottom: float, top: float) -> list[tuple[str, Path]]:
        """Return the rectangles of the unlabelled stretches alone."""
        return [block for block in self.blocks(bottom, top) if block[0] == UNLABELLED]

    def captions(self, heights: np.ndarray | float) -> list[tuple[float, float, str]]:
        """Return the text of each interval in which some of it fits."""
        found = []
        heights = np.broadcast_to(heights, self.left.shape)
        for i in range(min(len(self.left), _MOST_CAPTIONS)):
            room = (self.right[i] - self.left[i]) / self.point - 2
            if text := fit(self.tier.texts[self.tier.codes[self.chosen[i]]], room):
                found.append(((self.left[i] + self.right[i]) / 2, heights[i], text))
        return found

    def point_captions(self, heights: np.ndarray, end: float) -> list[tuple[float, float, str]]:
        """Return the text of each point that has room before the next, or before the end."""
        points = np.flatnonzero(self.is_point)
        points = points[np.argsort(self.left[points])]
        rooms = np.diff(self.left[points], append=end) / self.point - 5
        roomy = rooms >= 5
        found = []
        for i, room in zip(points[roomy][:_MOST_CAPTIONS], rooms[roomy], strict=False):
            if text := fit(self.tier.texts[self.tier.codes[self.chosen[i]]], min(room, 100)):
                found.append((self.left[i] + 3 * self.point, heights[i], text))
        return found


def row_count(tiers: Sequence[Tier]) -> int:
    """Return how many rows the lanes of these tiers take."""
    return sum(int(tier.rows.max(initial=0)) + 1 for tier in tiers)


def lane_names(ax: Axes, theme: Theme) -> Captions:
    """Add the captions to the left of a lane's Axes, where tick labels would be."""
    gap = ScaledTranslation(-5 / 72, 0, ax.figure.dpi_scale_trans)
    return Captions(ax, theme.muted, ax.get_yaxis_transform() + gap, ha="right")


class Lanes:
    """A lane for each tier, with overlapping labels on rows of their own."""

    def __init__(self, picture: Picture) -> None:
        self.ax, theme, self._picture = picture.panel(), picture.theme, picture
        self._rules = patch(self.ax, edgecolor=theme.face, linewidth=1.5)
        self._names = lane_names(self.ax, theme)
        self._unlabelled = picture.move(Shapes(self.ax))
        self._bars = picture.move(Shapes(self.ax))
        self._texts = picture.move(Captions(self.ax, ON_COLOUR, ha="center"))
        self._point_texts = picture.move(Captions(self.ax, theme.ink, ha="left"))

    def update(
        self, band: Tier | None, tiers: Sequence[Tier], vocabulary: tuple[str, ...], span: Span
    ) -> object:
        """Draw the tiers over the band's unlabelled stretches. Return what the backdrop depends on."""
        total, (width, height) = row_count(tiers), self._picture.points(self.ax)
        set_limits(self.ax, span, (max(total, 1), 0))
        readable = height / max(total, 1) > _LEAST_ROW
        blocks, texts, points, names, top = [], [], [], [], 0
        for tier in tiers:
            bars, count = Bars.of(tier, vocabulary, span, width), row_count([tier])
            rows = top + tier.rows[bars.chosen]
            blocks += bars.blocks(rows + 0.07, rows + 0.93)
            texts += bars.captions(rows + 0.5) if readable else []
            points += bars.point_captions(rows + 0.5, span[1]) if readable else []
            own_rows = count == len(tier.texts) > 1
            titles = sorted(tier.texts) if own_rows else [tier.name]
            names += [(0.0, top + k + 0.5, fit(title, _NAME)) for k, title in enumerate(titles)]
            top += count
        behind = Bars.of(band or Tier.of("", [], [], []), vocabulary, span, width)
        self._unlabelled.show(behind.unlabelled(0.07, total - 0.07))
        self._bars.show(blocks)
        self._texts.show(texts)
        self._point_texts.show(points)
        self._names.show(names[:: 1 + int(_LEAST_ROW * total / height)])
        self._rules.set_transform(self.ax.get_yaxis_transform())
        self._rules.set_path(segments(0, 1, np.arange(1, total), np.arange(1, total)))
        return total, tuple(names)


class Overlay:
    """Labels on the features: a named band along the top, thin edges, boxes and points."""

    def __init__(self, picture: Picture) -> None:
        ax = self._ax = picture.ax
        self._picture = picture
        self._shade = picture.move(Shapes(ax, alpha=0.3))
        self._edges = picture.move(Shapes(ax, line=0.75))
        self._halo = picture.move(Shapes(ax, line=2.8, alpha=0.6))
        self._boxes = picture.move(Shapes(ax, line=1.3))
        self._band = picture.move(Shapes(ax))
        self._texts = picture.move(Captions(ax, ON_COLOUR, ha="center"))

    def update(
        self,
        band: Tier | None,
        tiers: Sequence[Tier],
        vocabulary: tuple[str, ...],
        features: Features,
        span: Span,
        shade: bool,
    ) -> None:
        """Draw one tier as the band, and the boxes and points of all."""
        width, height = self._picture.points(self._ax)
        dims = features.dims
        top = max(*self._ax.get_ylim(), dims)
        edges, boxes = [], []
        for tier in tiers:
            if tier.hertz is None and not (tier.start == tier.end).any():
                continue
            bars = Bars.of(tier, vocabulary, span, width)
            if bars.is_point.sum() < width / 6:
                at = bars.left
                edges += [
                    (c, segments(at[m], at[m], 0, dims)) for c, m in bars.groups(bars.is_point)
                ]
            if tier.hertz is not None and features.frequencies is not None and not features.blocks:
                low, high = hertz_to_rows(features, tier.hertz[bars.chosen]).T
                start, end = tier.start[bars.chosen], tier.end[bars.chosen]
                boxed = np.isfinite(low) | np.isfinite(high)
                sides = start, end, np.nan_to_num(low), np.nan_to_num(high, nan=dims)
                boxes += [(c, rectangles(*(s[m] for s in sides))) for c, m in bars.groups(boxed)]
        bars = Bars.of(band or Tier.of("", [], [], []), vocabulary, span, width)
        if not boxes and len(bars.left) < width / 12:  # more edges would hide the features
            for colour, mine in bars.groups():
                at = np.r_[bars.left[mine], bars.right[mine]]
                at = at[(at > span[0]) & (at < span[1])]
                edges.append((colour, segments(at, at, 0, dims)))
        self._edges.show(edges)
        self._halo.show([(ON_COLOUR, path) for _, path in boxes])
        self._boxes.show(boxes)
        self._shade.show(bars.blocks(0, dims) if shade else [])
        self._band.show(bars.blocks(dims, top))
        crowded = band is not None and band.rows.any()
        thin = height * (top - dims) / top < _LEAST_ROW
        self._texts.show([] if crowded or thin else bars.captions((dims + top) / 2))
