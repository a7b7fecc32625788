"""The base of all pictures: artists made once, panels cut from one Axes."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox, ScaledTranslation

from dataviz.plot.artists import ColourBar
from dataviz.plot.captions import Captions
from dataviz.plot.fonts import SIZE, FixedFigure, first_fitting, font_of, undrawable, width_of
from dataviz.plot.pooling import KeptPool, pool
from dataviz.plot.style import style_axes, theme_of

Box = tuple[float, float, float, float]  # left, bottom, width, height, in points


class Picture:
    """Makes its artists in ``__init__`` and changes them in ``update``.

    Lengths are in points at the type size of the apps, so a layout grows with a user's type.

    Attributes
    ----------
    moving : list of Artist
        What most updates change, in drawing order.
    backdrop : hashable
        Changes whenever anything else does, so that the rest can be drawn once and kept.
    regions : dict
        The Axes that a pointer can be over, by name.
    zoom : float
        The size of the type, as a multiple of that of the apps.
    magnification : float
        The pixels of an image for each of the figure's. It is not 1 in a vector file.
    pool : callable
        Reduces long data to a picture's width, as `pooling.pool` does.
    """

    def __init__(self, ax: Axes, spines: tuple[str, ...] = ("left", "bottom")) -> None:
        self.theme = theme_of(ax)
        self.ax = style_axes(ax, self.theme, spines)
        self.moving: list[Any] = []
        self.backdrop: Hashable = None
        self.regions: dict[str, Axes] = {}
        self.zoom = font_of(ax).get_size_in_points() / SIZE
        self.magnification = 1.0
        self.pool = pool if isinstance(ax.figure, FixedFigure) else KeptPool()
        self._titles: dict[Axes, Captions] = {}

    @property
    def size(self) -> tuple[float, float]:
        """The room that the picture was given, in points."""
        room = self.ax.get_position(original=True).transformed(self.ax.figure.transSubfigure)
        return self._in_points(room)

    @property
    def bar_room(self) -> float:
        """The width that a colour bar at the right edge takes from the room."""
        # A layout engine finds it a place outside, so that the Axes lines up with its neighbours.
        return ColourBar.ROOM if self.ax.figure.figure.get_layout_engine() is None else 0

    def _in_points(self, box: Bbox) -> tuple[float, float]:
        scale = 72 / self.ax.figure.dpi / self.zoom
        return box.width * scale, box.height * scale

    def panel(self, spines: tuple[str, ...] = ()) -> Axes:
        """Make another Axes, to be given a part of the room by `place`."""
        return style_axes(self.ax.inset_axes((0, 0, 1, 1)), self.theme, spines)

    def place(self, ax: Axes, box: Box) -> None:
        """Put an Axes in a part of the room, or hide it if that part is empty."""
        (left, bottom, width, height), (across, up) = box, self.size
        ax.set_visible(width > 0 and height > 0)
        part = Bbox.from_bounds(
            left / across, bottom / up, max(width, 1) / across, max(height, 1) / up
        )
        ax.set_axes_locator(_Part(self.ax, part))
        ax.apply_aspect(_Part(self.ax, part)(ax, None))

    def lower_axis(self, by: float) -> None:
        """Move the x axis down, under the panels that lie below the main one."""
        spine, position = self.ax.spines["bottom"], ("outward", by * self.zoom)
        if spine.get_position() != position:  # a move makes all ticks anew
            spine.set_position(position)  # type: ignore[arg-type]

    def title(self, ax: Axes, *wordings: str, overhang: float = 0) -> None:
        """Put the first wording that fits over a placed Axes.

        It may reach `overhang` points beyond each side. The Axes' own title is left to the user.
        """
        if ax not in self._titles:
            up = ScaledTranslation(0, 4 * self.zoom / 72, ax.figure.dpi_scale_trans)
            self._titles[ax] = Captions(ax, self.theme.ink, ax.transAxes + up, "center", "baseline")
        width = self.points(ax)[0]
        text = first_fitting(wordings, width + 2 * overhang)
        # Beyond the room's right edge, there may be no margin.
        across = self.ax.get_position(original=True)
        free = (across.x1 - ax.get_position().x1) / across.width * self.size[0]
        excess = max((width_of(text) - width) / 2 - free, 0)
        self._titles[ax].show([(0.5 - excess / width, 1, text)])

    def undrawable(self) -> list[str]:
        """Return the characters on show that no installed font has."""
        shown = [ax for ax in (self.ax, *self.ax.child_axes) if ax.get_visible()]
        captions = [artist for ax in shown for artist in ax.artists if isinstance(artist, Captions)]
        words = "".join(text for artist in captions for _, _, text in artist.captions)
        return list(dict.fromkeys(undrawable(words)))

    def readout(self, region: str, x: float, y: float) -> list[str]:
        """Describe a place in one of its regions, in phrases."""
        return []

    def points(self, ax: Axes) -> tuple[float, float]:
        """Return the size of an Axes in points."""
        return self._in_points(ax.bbox)

    def pixels(self, ax: Axes) -> tuple[int, int]:
        """Return the size of an image that fills an Axes."""
        width, height = np.multiply(ax.bbox.size, self.magnification)
        return max(int(width), 1), max(int(height), 1)

    def move(self, artist: Artist) -> Any:
        """Register an artist as one that most updates change."""
        self.moving.append(artist)
        artist.set_in_layout(False)
        return artist


class _Part:
    """Locates an Axes within another's room, wherever a layout engine moves that."""

    def __init__(self, owner: Axes, part: Bbox) -> None:
        self._owner, self._part = owner, part

    def __call__(self, ax: object, renderer: object) -> Bbox:
        room = self._owner.get_position(original=True)
        return Bbox(room.p0 + self._part.get_points() * room.size)


def set_limits(ax: Axes, x: tuple[float, float], y: tuple[float, float]) -> None:
    """Set the limits of a panel that nothing else watches, without the cost of ``set_xlim``."""
    ax.viewLim.set_points(np.array([x, y], float).T)
