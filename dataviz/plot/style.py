"""Colours, type and axis dress. Nothing here touches rcParams or mathtext."""

import zlib
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.font_manager import fontManager
from matplotlib.ticker import ScalarFormatter

SIZE = 8.5  # points
# From Okabe and Ito's and Paul Tol's colour-blind-safe sets: those that bear dark text.
PALETTE = ("#56B4E9", "#E69F00", "#2FB58F", "#CC79A7", "#F0E442", "#EE8866", "#9999EE", "#BBCC33")
PALETTE += ("#99DDFF", "#FFAABB")  # type: ignore[assignment]
NEUTRAL, ALARM = "#9AA0A6", "#E8433B"
UNLABELLED = "#CDD1D6"  # cross-hatched wherever it fills a shape, so that it is unlike class 0
ON_COLOUR = "#14171A"  # text on a coloured patch, in either theme
COLOURMAPS = ("magma", "viridis", "cividis", "gray_r")
DIVERGING = "RdBu_r"
_WIDE_FONTS = ("Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "Arial Unicode MS")


@dataclass(frozen=True)
class Theme:
    """The colours of everything that is not data."""

    face: str
    panel: str
    ink: str
    muted: str
    rule: str
    accent: str


LIGHT = Theme("#FFFFFF", "#F3F4F6", "#24292F", "#5F6772", "#C6CBD1", "#1565C0")
DARK = Theme("#111111", "#212326", "#E3E6EA", "#A3AAB3", "#4A4F57", "#64B5F6")


def theme_of(ax: Axes) -> Theme:
    """Return the theme that suits the figure's background."""
    return DARK if sum(to_rgb(ax.figure.get_facecolor())) < 1.2 else LIGHT


@cache
def _families() -> list[str]:
    installed = {font.name for font in fontManager.ttflist}
    return ["DejaVu Sans", *(name for name in _WIDE_FONTS if name in installed)]


def plain(colour: str, **more: Any) -> dict[str, Any]:
    """Return the settings under which a text shows as it was typed."""
    font = {"fontsize": SIZE, "fontfamily": _families(), "parse_math": False, "usetex": False}
    return font | {"color": colour} | more


def dress(ax: Axes, theme: Theme, spines: tuple[str, ...] = ("left", "bottom")) -> Axes:
    """Style an Axes, and hide each axis that has no spine."""
    ax.set_facecolor(theme.panel)
    ax.grid(False)
    ax.tick_params(color=theme.rule, labelcolor=theme.muted, labelsize=SIZE, length=3, pad=2)
    for side, spine in ax.spines.items():
        spine.set(visible=side in spines, color=theme.rule, linewidth=0.75)
    for axis, side in ((ax.xaxis, "bottom"), (ax.yaxis, "left")):
        axis.set_visible(side in spines)
        axis.set_major_formatter(ScalarFormatter(useOffset=False, useMathText=False))
        axis.label.set(**plain(theme.muted))
        axis.offsetText.set(**plain(theme.muted))
    ax.set_title("", y=1, pad=4, **plain(theme.ink))  # a fixed place spares a search at each draw
    ax.set_autoscale_on(False)
    return ax


def colour_of(text: str, vocabulary: tuple[str, ...] = ()) -> str:
    """Return a label's colour. It follows from the text, and so is the same in every file."""
    return _distinct(vocabulary).get(text) or PALETTE[_slot(text)]


def class_colours(classes: tuple[str, ...]) -> list[str]:
    """Return the colour of each class. Class 0, the background, is grey."""
    return [NEUTRAL, *(colour_of(name, classes[1:]) for name in classes[1:])]


def _slot(text: str) -> int:
    return (zlib.crc32(text.encode(errors="replace")) - zlib.crc32(b"speech")) % len(PALETTE)


@lru_cache(16)
def _distinct(vocabulary: tuple[str, ...]) -> dict[str, str]:
    """Give a corpus's first texts colours of their own, each as near its usual one as is free."""
    free, colours = dict(enumerate(PALETTE)), {}
    for text in vocabulary[: len(PALETTE)]:
        colours[text] = free.pop(min(free, key=lambda slot: (slot - _slot(text)) % len(PALETTE)))
    return colours
