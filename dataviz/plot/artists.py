"""Artists whose cost follows the pixels, whatever the amount of data."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import PathCollection
from matplotlib.colors import to_rgba
from matplotlib.image import AxesImage
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, Bbox
from numpy.typing import ArrayLike

from dataviz.plot.axis import RoundTicks, set_label
from dataviz.plot.pooling import peaks_between
from dataviz.plot.style import NEUTRAL, UNLABELLED, Theme, style_axes

NON_FINITE = "#00E676"  # in none of the colour maps
_PRINT_DPI = 300


def magnification_of(renderer: RendererBase) -> float:
    """Return how many pixels of an image to make for each of the figure's."""
    if renderer.option_scale_image():  # a vector file, whose dpi is the screen's unless it is given
        return max(renderer.get_image_magnification(), _PRINT_DPI / 72)
    return renderer.get_image_magnification()


class Raster(AxesImage):
    """An image in which each pixel shows the greatest value under it."""

    def __init__(self, ax: Axes) -> None:
        super().__init__(ax, origin="lower", interpolation="none", extent=(0, 1, 0, 1))
        self.set_data(np.zeros((1, 1)))
        self.set_clim(0, 1)
        ax.add_image(self)
        self._ink: str | None = None
        self._empty: str | None = None

    def show(
        self,
        values: np.ndarray,
        extent: Sequence[float],
        limits: tuple[float, float],
        colours: str,
    ) -> None:
        """Set the values, which are (x, y), and their colours."""
        self.set_visible(values.size > 0)
        self.set_data(values.T if values.size else np.zeros((1, 1)))
        self._empty = None
        if values.size:
            self.set_extent(tuple(extent))  # type: ignore[arg-type]
        if self.get_cmap().name != colours:  # a colour bar rebuilds itself at each change
            self.set_cmap(colours)
        if self.get_clim() != limits:
            with self.norm.callbacks.blocked():
                self.set_clim(limits)
            self.changed()  # once, with both limits in place

    def sparse(
        self,
        values: np.ndarray,
        extent: Sequence[float],
        limits: tuple[float, float],
        colours: str,
        empty: str,
    ) -> None:
        """Set values in which NaN means nothing there. Any value outranks it in a pixel."""
        self.show(values, extent, limits, colours)
        self._empty = empty

    def stencil(self, mask: np.ndarray, extent: Sequence[float], colour: str) -> None:
        """Paint one colour where a mask, which is (x, y), is true."""
        self._ink = colour
        self.show(mask.view(np.uint8), extent, (0, 1), self.get_cmap().name)

    def make_image(self, renderer: Any, magnification: float = 1.0, unsampled: bool = False) -> Any:
        """Colour the pixels by table, which is several times quicker than resampling."""
        if unsampled:
            magnification = magnification_of(renderer)
        corners = self.axes.transData.transform(np.reshape(self.get_extent(), (2, 2)).T)
        visible = Bbox.intersection(Bbox(corners), self.axes.bbox)
        if visible is None:
            return None, 0, 0, None
        corners, exact = corners * magnification, visible.get_points() * magnification
        ends = np.rint(exact)
        if (ends[1] <= ends[0]).any():
            return None, 0, 0, None
        values = np.asarray(self.get_array()).T
        shades, table = (
            (values, _packed([(0, 0, 0, 0), to_rgba(self._ink)]))
            if self._ink
            else self._shades(values)
        )
        for axis in (0, 1):
            pixels = np.arange(ends[0, axis], ends[1, axis] + 1)
            pixels[[0, -1]] = exact[:, axis]  # what was rounded off belongs to the outer pixels
            edges = (
                (pixels - corners[0, axis]) / (corners[1, axis] - corners[0, axis]) * len(shades)
            )
            order = 1 if edges[-1] >= edges[0] else -1
            shades = peaks_between(np.ascontiguousarray(shades), edges[::order])[::order].T
        rgba = table.take(shades.T)
        image = rgba.view(np.uint8).reshape(*rgba.shape, 4)
        return image, *(ends[0] / magnification), Affine2D().scale(1 / magnification)

    def _shades(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        low, high = self.get_clim()
        with np.errstate(over="ignore", invalid="ignore"):
            shades = np.subtract(values, low, dtype=np.result_type(values, np.float32))
            shades *= 255 / (high - low)
            shades = np.clip(shades, 0, 254, out=shades).astype(np.uint8)
        table = _table(self.get_cmap().name, self._empty or NON_FINITE)
        shades[~np.isfinite(values)] = 255
        return (shades, table) if self._empty is None else (shades + np.uint8(1), np.roll(table, 1))


@lru_cache(32)
def _table(colours: str, bad: str) -> np.ndarray:
    return _packed([*colormaps[colours](np.linspace(0, 1, 255)), to_rgba(bad)])


def _packed(colours: ArrayLike) -> np.ndarray:
    return np.rint(np.multiply(colours, 255)).astype(np.uint8).view(np.uint32).ravel()


class ColourBar:
    """The key to a Raster, with its unit."""

    WIDTH, ROOM = 7, 50  # points: of the bar, and of the bar with its text

    def __init__(self, ax: Axes, image: Raster, theme: Theme) -> None:
        self.ax = style_axes(ax, theme, ("left",))
        self._bar = ax.figure.colorbar(image, cax=ax, ticks=RoundTicks(6), format="{x:g}")
        self._bar.outline.set_visible(False)
        ax.spines["left"].set_visible(False)

    def label(self, text: str) -> None:
        """Set the text beside the bar."""
        set_label(self.ax.yaxis, text, _brief(text))


def _brief(label: str) -> str:
    """Return the unit in a label's brackets, or else its first words."""
    return label.rpartition("(")[2].removesuffix(")").partition(" in each")[0]


def rectangles(left: ArrayLike, right: ArrayLike, bottom: ArrayLike, top: ArrayLike) -> Path:
    """Return many rectangles as one path."""
    x0, x1, y0, y1 = np.broadcast_arrays(*np.atleast_1d(left, right, bottom, top))
    corners = np.column_stack([x0, y0, x1, y0, x1, y1, x0, y1, x0, y0]).reshape(-1, 2)
    codes = np.array([Path.MOVETO, *[Path.LINETO] * 3, Path.CLOSEPOLY])
    return Path(corners, np.tile(codes, len(x0)))


def runs_of_false(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the row, start and stop of each run of false cells."""
    steps = np.diff(mask.astype(np.int8), prepend=1, append=1)
    (rows, starts), (_, stops) = np.nonzero(steps < 0), np.nonzero(steps > 0)
    return rows, starts, stops


def segments(x0: ArrayLike, x1: ArrayLike, y0: ArrayLike, y1: ArrayLike) -> Path:
    """Return many straight lines as one path."""
    a, b, c, d = np.broadcast_arrays(*np.atleast_1d(x0, x1, y0, y1))
    codes = np.tile(np.array([Path.MOVETO, Path.LINETO]), len(a))
    return Path(np.column_stack([a, c, b, d]).reshape(-1, 2), codes)


def steps(heights: np.ndarray, edges: np.ndarray, floor: float = 0) -> Path:
    """Return the outline of a histogram."""
    return Path(np.c_[np.repeat(edges, 2), np.r_[floor, np.repeat(heights, 2), floor]])


def patch(ax: Axes, **style: Any) -> PathPatch:
    """Add an empty patch, to be given a path at each update."""
    return ax.add_artist(PathPatch(rectangles([], [], [], []), **{"snap": True} | style))  # type: ignore[return-value]


def hatched(ax: Axes, theme: Theme) -> PathPatch:
    """Add the patch that marks padding."""
    return patch(ax, facecolor=theme.panel, edgecolor=theme.muted, hatch="//////", linewidth=0)


class Shapes(PathCollection):
    """A path for each colour, either filled or outlined. A fill of UNLABELLED is cross-hatched."""

    def __init__(self, ax: Axes, line: float = 0, alpha: float | None = None) -> None:
        super().__init__([], linewidths=line, alpha=alpha, snap=True, facecolors="none", zorder=2)
        self._line = line
        self._hatches: list[PathPatch] = []
        ax.add_collection(self, autolim=False)

    def show(self, paths: Sequence[tuple[str, Path]]) -> None:
        """Set the paths, each with its colour, in drawing order."""
        self.set_visible(bool(paths))
        if not paths:
            return
        self.set_paths([path for _, path in paths])
        paint = self.set_edgecolor if self._line else self.set_facecolor
        paint([colour for colour, _ in paths])
        # A collection can only hatch all of its paths.
        style = {"fill": False, "hatch": "xxxx", "edgecolor": NEUTRAL, "linewidth": 0, "snap": True}
        self._hatches = [
            PathPatch(path, transform=self.get_transform(), clip_box=self.get_clip_box(), **style)
            for colour, path in paths
            if colour == UNLABELLED and not self._line
        ]

    def draw(self, renderer: Any) -> None:
        """Draw the paths, and then their hatching."""
        if self.get_visible():
            super().draw(renderer)
            for hatch in self._hatches:
                hatch.draw(renderer)
