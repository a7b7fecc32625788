"""Ticks and labels that fit the length of their axis."""

from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import FixedLocator, Formatter, FuncFormatter, Locator
from numpy.typing import ArrayLike

from dataviz.plot.fonts import SIZE, first_fitting, set_words, width_of

LINE = 11  # points from one line of text to the next


def length_of(axis: Any, type_size: float | None = None) -> float:
    """Return an axis's length in points, as if its tick labels had the type size of the apps."""
    box = axis.axes.bbox
    pixels = box.width if axis.axis_name == "x" else box.height
    return (
        pixels * 72 / axis.figure.dpi * SIZE / (type_size or axis.majorTicks[0].label1.get_size())
    )


def _room_for(across: bool, texts: list[str]) -> float:
    """Return how far apart ticks with these labels must be."""
    return max(map(width_of, texts), default=0) + 7 if across else LINE


class RoundTicks(Locator):
    """Round numbers that part an axis into `most` steps, or fewer if their labels would touch."""

    def __init__(self, most: int, integer: bool = False) -> None:
        self._most, self._integer = most, integer

    def __call__(self) -> Any:
        """Return the places for the axis's limits."""
        return self.tick_values(*self.axis.get_view_interval())  # type: ignore[union-attr]

    def tick_values(self, vmin: float, vmax: float) -> Any:
        """Return the places for an axis with these limits."""
        axis: Any = self.axis
        low, high = sorted((vmin, vmax))
        across = axis is axis.axes.xaxis
        return _spaced(low, high, length_of(axis), across, self._most, self._integer).copy()


@lru_cache(64)  # matplotlib asks several times in each drawing
def _spaced(
    low: float, high: float, length: float, across: bool, most: int, integer: bool
) -> np.ndarray:
    places = round_numbers(low, high, (high - low) / most, integer)
    room = _room_for(across, [f"{place:,.10g}" for place in places]) * (high - low) / length
    if len(places) > 1 and places[1] - places[0] >= room:
        return places
    return round_numbers(low, high, room, integer)


def round_numbers(low: float, high: float, least: float, integer: bool = False) -> np.ndarray:
    """Return the multiples, within a range, of the first round step that is `least` or more."""
    least = max(least, 1) if integer else least
    if not 0 < least < np.inf:
        return np.array([low])
    power = 10 ** np.floor(np.log10(least))
    # One tick tells no scale, so a less round step is better if it gives two.
    for factors in ((1, 2, 5, 10), (3, 10), (4, 10), (6, 10), (8, 10)):
        step = next(k * power for k in factors if k * power >= least * (1 - 1e-9))
        places = np.arange(np.ceil(low / step - 1e-9), np.floor(high / step + 1e-9) + 1) * step + 0
        if len(places) > 1:
            break
    return places


class _CellTicks(RoundTicks):
    def __init__(self, count: int, most: int) -> None:
        super().__init__(most, integer=True)
        self._count = count

    def tick_values(self, vmin: float, vmax: float) -> Any:
        low, high = sorted((vmin, vmax))
        cells = super().tick_values(low, max(high - 1, low + 1))
        return cells[(cells >= 0) & (cells < self._count)] + 0.5


def _cell_number(place: float, _: object) -> str:
    return f"{int(place):,}"


def index_axis(axis: Axis, count: int, most: int) -> None:
    """Number the cells of an axis on which cell i covers [i, i + 1)."""
    axis.set_major_locator(_CellTicks(count, most))
    axis.set_major_formatter(FuncFormatter(_cell_number))


def named_axis(axis: Axis, names: list[str], anchor: int = 0) -> None:
    """Name the cells of a placed axis that they divide evenly: all that fit, and the anchor."""
    low, high = sorted(axis.get_view_interval())
    every = int(np.ceil(_room_for(axis is axis.axes.xaxis, names) * (high - low) / length_of(axis)))
    cells = np.arange(anchor % every, len(names), every)
    set_ticks(axis, cells + 0.5, [names[cell] for cell in cells])


class _Names(Formatter):
    """Names by place. FixedFormatter goes by order, and would misname a user's own ticks."""

    def __init__(self, names: dict[float, str]) -> None:
        self._names = names

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self._names.get(x, "").replace("$", r"\$")


def set_ticks(axis: Axis, places: ArrayLike, texts: list[str]) -> None:
    """Fix an axis's ticks without touching its limits."""
    listed = np.asarray(places, float).tolist()
    axis.set_major_locator(FixedLocator(listed))
    axis.set_major_formatter(_Names(dict(zip(listed, texts, strict=True))))


def set_label(axis: Axis, *wordings: str) -> None:
    """Label a placed axis with the first wording that fits along it."""
    text = first_fitting(wordings, length_of(axis, float(axis.label.get_fontsize())) + 4)
    set_words(axis.label, text.replace("$", r"\$") if axis.label.get_parse_math() else text)
