"""The base of all pictures: artists made once, panels cut from one Axes."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from dataviz.core.errors import DataError
from dataviz.plot.style import dress, theme_of

Box = tuple[float, float, float, float]  # left, bottom, width, height, in points


class Picture:
    """Makes its artists in ``__init__`` and changes them in ``update``.

    Attributes
    ----------
    moving : list of Artist
        What most updates change, in drawing order.
    backdrop : hashable
        Changes whenever anything else does, so that the rest can be drawn once and kept.
    regions : dict
        The Axes that a pointer can be over, by name.
    """

    def __init__(self, ax: Axes, spines: tuple[str, ...] = ("left", "bottom")) -> None:
        self.theme = theme_of(ax)
        self.ax = dress(ax, self.theme, spines)
        self.moving: list[Any] = []
        self.backdrop: Hashable = None
        self.regions: dict[str, Axes] = {}

    @property
    def size(self) -> tuple[float, float]:
        """The room that the picture was given, in points."""
        room = self._room()
        return room.width * 72 / self.ax.figure.dpi, room.height * 72 / self.ax.figure.dpi

    def _room(self) -> Bbox:
        return self.ax.get_position(original=True).transformed(self.ax.figure.transSubfigure)

    def panel(self, spines: tuple[str, ...] = ()) -> Axes:
        """Make another Axes, to be given a part of the room by `place`."""
        return dress(self.ax.inset_axes((0, 0, 1, 1)), self.theme, spines)

    def place(self, ax: Axes, box: Box) -> None:
        """Put an Axes in a part of the room, or hide it if that part is empty."""
        (left, bottom, width, height), (across, up) = box, self.size
        ax.set_visible(width > 0 and height > 0)
        part = Bbox.from_bounds(
            left / across, bottom / up, max(width, 1) / across, max(height, 1) / up
        )
        ax.set_axes_locator(_Part(self.ax, part))
        ax.apply_aspect(_Part(self.ax, part)(ax, None))

    def show(self, shown: bool) -> None:
        """Show or hide the whole picture."""
        self.ax.set_visible(shown)

    def points(self, ax: Axes) -> tuple[float, float]:
        """Return the size of an Axes in points."""
        return ax.bbox.width * 72 / ax.figure.dpi, ax.bbox.height * 72 / ax.figure.dpi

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


def axes_for(ax: Axes | None, height: float) -> Axes:
    """Return the user's Axes, or that of a new pyplot figure so many inches high."""
    if not isinstance(ax, Axes | None):
        raise DataError(f"ax must be one matplotlib Axes, not {type(ax).__name__}.")
    if ax is not None:
        return ax
    from matplotlib import pyplot

    figure = pyplot.figure(figsize=(10, height), layout="none")
    return figure.add_axes((0.09, 0.45 / height, 0.88, 1 - 0.72 / height))
