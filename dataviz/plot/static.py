"""A picture on a user's Axes, whose size and resolution are known only when it is drawn."""

import warnings
from collections.abc import Callable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec
from matplotlib.text import Text
from matplotlib.transforms import Bbox, BboxTransformTo

from dataviz.core.errors import DataError
from dataviz.plot.artists import magnification_of
from dataviz.plot.fonts import MISSING, font_of
from dataviz.plot.picture import Picture


class _OwnFigure(Figure):
    """Has fixed margins until they may not do, since a layout engine doubles the cost of drawing."""

    def set_size_inches(self, *size: Any, **options: Any) -> None:
        super().set_size_inches(*size, **options)
        self._lay_out()

    def suptitle(self, *text: Any, **options: Any) -> Text:
        self._lay_out()
        return super().suptitle(*text, **options)

    def _lay_out(self) -> None:
        if self.get_layout_engine() is None:
            self.set_layout_engine("tight")


def axes_for(ax: Axes | None, height: float) -> Axes:
    """Return the user's Axes, or that of a new pyplot figure so many inches high."""
    if not isinstance(ax, Axes | None):
        raise DataError(f"ax must be one matplotlib Axes, not {type(ax).__name__}.")
    if ax is not None:
        return ax
    from matplotlib import pyplot

    figure = pyplot.figure(figsize=(10, height), FigureClass=_OwnFigure)
    ax = figure.add_subplot()
    if figure.get_layout_engine() is None:
        line = font_of(ax).get_size_in_points() / 72  # inches
        bottom, top = 2.7 * line + 0.15, height - 2.4 * line
        figure.subplots_adjust(0.75 * line, bottom / height, 1 - 0.15 * line, top / height)
    return ax


def keep_updated(picture: Picture, update: Callable[[], object]) -> Axes:
    """Update a picture now, and again whenever its room, limits or resolution change."""
    locator = _Updater(picture, update)
    locator.refresh()
    return picture.ax


class _Updater:
    """The locator of a picture's Axes. matplotlib calls it before it measures or draws them."""

    def __init__(self, picture: Picture, update: Callable[[], object]) -> None:
        self._picture, self._update = picture, update
        self._made_for: object = None
        self._left: dict[tuple[Any, str], object] = {}  # the properties after the last update
        self._users: dict[tuple[Any, str], object] = {}  # those that were changed since
        self._warned = False
        self._part: Any = None
        ax = picture.ax
        self._titles = [t for t in ax.get_children() if isinstance(t, Text) and t not in ax.texts]

    def __call__(self, _: object, renderer: RendererBase | None) -> Bbox:
        picture, ax = self._picture, self._picture.ax
        room = ax.get_position(original=True)
        if not ax.child_axes:  # the user has cleared the Axes
            return room
        if renderer is not None:
            picture.magnification = magnification_of(renderer)
        if self._conditions() != self._made_for:
            self.refresh()
        for title in self._titles:  # the user's title is that of all panels
            over_room = BboxTransformTo(room) + ax.figure.transSubfigure
            title.set_transform(over_room + ax.titleOffsetTrans)  # type: ignore[attr-defined]
        for other in ax.get_shared_x_axes().get_siblings(ax):
            twin = other.get_position(original=True).bounds == room.bounds  # made by twinx
            if twin and other not in ax.child_axes:
                other.set_axes_locator(self)
        return self._part(ax, renderer)

    def get_subplotspec(self) -> SubplotSpec | None:
        """Return the place in a grid, without which tight_layout passes the Axes over."""
        return self._picture.ax.get_subplotspec()

    def refresh(self) -> None:
        """Update the picture, and keep what the user has set on its Axes."""
        ax = self._picture.ax
        now = self._properties()
        self._users |= {key: now[key] for key, value in self._left.items() if now[key] != value}
        ax.set_axes_locator(self._part)
        self._update()
        self._part = ax.get_axes_locator()
        ax.set_axes_locator(self)
        for (owner, name), value in self._users.items():
            getattr(owner, f"set_{name}")(value)
        self._left = self._properties()
        self._made_for = self._conditions()
        if not self._warned and (characters := self._picture.undrawable()):
            self._warned = True
            warnings.warn(
                f"No installed font has {' '.join(characters[:8])}, so {MISSING} is drawn instead. "
                "Install a font for that script, such as one of Noto Sans, and restart Python.",
                stacklevel=4,
            )

    def _conditions(self) -> object:
        picture = self._picture
        size = [round(length, 1) for length in picture.size]
        resolution = round(picture.ax.figure.dpi * picture.magnification)
        return size, resolution, picture.ax.get_xlim(), picture.bar_room

    def _properties(self) -> dict[tuple[Any, str], object]:
        """Return all that both an update and a user may set."""
        ax = self._picture.ax
        keys: list[tuple[Any, str]] = [(ax, "xlim"), (ax, "ylim")]
        for axis in (ax.xaxis, ax.yaxis):
            keys += [(axis.label, "text"), (axis, "major_locator"), (axis, "major_formatter")]
        for image in ax.images:
            keys += [(image, "clim"), (image, "cmap")]
        return {(owner, name): getattr(owner, f"get_{name}")() for owner, name in keys}
