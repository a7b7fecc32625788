"""Colours, type and the style of axes. Nothing here touches rcParams or mathtext."""

import zlib
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.ticker import ScalarFormatter

from dataviz.plot.fonts import FIXED_FONT, SIZE, FixedFigure

# From Okabe and Ito's and Paul Tol's colour-blind-safe sets: those that bear dark text.
PALETTE = ("#56B4E9", "#E69F00", "#2FB58F", "#CC79A7", "#F0E442", "#EE8866", "#9999EE", "#BBCC33")
PALETTE += ("#99DDFF", "#FFAABB")  # type: ignore[assignment]
NEUTRAL, ALARM = "#9AA0A6", "#E8433B"
UNLABELLED = "#CDD1D6"  # cross-hatched wherever it fills a shape, so that it is unlike class 0
ON_COLOUR = "#14171A"  # text on a coloured patch, in either theme
COLOURMAPS = ("magma", "viridis", "cividis", "gray_r")
DIVERGING = "RdBu_r"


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
    *colour, alpha = to_rgba(ax.figure.get_facecolor())
    return DARK if alpha > 0 and sum(colour) < 1.2 else LIGHT


def plain(colour: str, **more: Any) -> dict[str, Any]:
    """Return the settings under which a text shows as it was typed."""
    font = {"fontproperties": FIXED_FONT, "parse_math": False, "usetex": False}
    return font | {"color": colour} | more


def style_axes(ax: Axes, theme: Theme, spines: tuple[str, ...] = ("left", "bottom")) -> Axes:
    """Style an Axes, and hide each axis that has no spine."""
    ax.set_facecolor(theme.panel)
    ax.grid(False)
    ax.set_autoscale_on(False)
    for side, spine in ax.spines.items():
        spine.set_visible(side in spines)
    for axis, side in ((ax.xaxis, "bottom"), (ax.yaxis, "left")):
        axis.set_visible(side in spines)
        axis.set_major_formatter(ScalarFormatter(useOffset=False, useMathText=False))
        axis.label.set_usetex(False)
    if isinstance(ax.figure, FixedFigure):
        _override_rc(ax, theme)
    return ax


def _override_rc(ax: Axes, theme: Theme) -> None:
    """Give ticks, labels and spines the look of the apps. A static plot leaves it to rcParams."""
    ax.tick_params(color=theme.rule, labelcolor=theme.muted, labelsize=SIZE, length=3, pad=2)
    ax.spines[:].set(color=theme.rule, linewidth=0.75)
    for axis in (ax.xaxis, ax.yaxis):
        axis.label.set(**plain(theme.muted))
        axis.offsetText.set(**plain(theme.muted))
        axis.set_tick_params(labelfontfamily=FIXED_FONT.get_family())
    ax.set_title("", y=1, pad=4, **plain(theme.ink))  # a fixed place spares a search at each draw


def colour_of(text: str, vocabulary: tuple[str, ...] = ()) -> str:
    """Return a label's colour. It follows from the text, and so is the same in every file."""
    return _distinct(vocabulary).get(text) or PALETTE[_slot(text)]


@lru_cache(64)
def colours_in_file(texts: tuple[str, ...], vocabulary: tuple[str, ...]) -> dict[str, str]:
    """Return the colour of each text of a tier: its usual one, unless another text has that."""
    colours = {text: colour_of(text, vocabulary) for text in texts}
    free = [colour for colour in PALETTE if colour not in colours.values()]
    taken = set()
    # The corpus's first texts are its classes, whose colours the legends show.
    for text in sorted(colours, key=lambda text: (text not in _distinct(vocabulary), text)):
        if colours[text] in taken and free:
            colours[text] = _nearest(text, free)
            free.remove(colours[text])
        taken.add(colours[text])
    return colours


def class_colours(classes: tuple[str, ...], clips: bool = False) -> list[str]:
    """Return the colour of each class. Class 0 is grey, unless it is one of clips and no background."""
    if clips:
        return [colour_of(name, classes) for name in classes]
    return [NEUTRAL, *(colour_of(name, classes[1:]) for name in classes[1:])]


def _slot(text: str) -> int:
    return (zlib.crc32(text.encode(errors="replace")) - zlib.crc32(b"speech")) % len(PALETTE)


def _nearest(text: str, free: list[str]) -> str:
    """Return the free colour that comes first from a text's own place in the palette."""
    return min(free, key=lambda colour: (PALETTE.index(colour) - _slot(text)) % len(PALETTE))


@lru_cache(16)
def _distinct(vocabulary: tuple[str, ...]) -> dict[str, str]:
    """Give a corpus's first texts colours of their own, each as near its usual one as is free."""
    free, colours = list(PALETTE), {}
    for text in vocabulary[: len(PALETTE)]:
        colours[text] = _nearest(text, free)
        free.remove(colours[text])
    return colours
