"""Type: its size, the width of a text, and installed fonts for the characters that it lacks."""

import threading
import unicodedata
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, findSystemFonts, fontManager
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

SIZE = 8.5  # points. Layouts are written for type of this size, and grow with larger type.
MISSING = "□"
_USUAL = "DejaVu Sans"  # comes with matplotlib
FIXED_FONT = FontProperties(family=[_USUAL], style="normal", weight="normal", size=SIZE)
_searching = threading.Lock()


class FixedFigure(Figure):
    """A figure of an app, whose type does not follow rcParams."""


def font_of(ax: Axes) -> FontProperties:
    """Return the font of a picture's own texts, which is that of tick labels."""
    if isinstance(ax.figure, FixedFigure):
        return FIXED_FONT
    return FontProperties(size=rcParams["xtick.labelsize"])


@lru_cache(4000)
def width_of(text: str) -> float:
    """Return about how many points the longest line takes in type of SIZE, without setting it."""
    return max(sum(map(_advance, line)) for line in text.split("\n"))


@cache
def _advance(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF":
        return SIZE
    if unicodedata.category(character) == "Mn":  # a mark over or under a letter
        return 0
    return SIZE * _ems().get(character, 0.65)


@cache
def _ems() -> dict[str, float]:
    """Return the widths of the ASCII characters in the usual font, which is wider than most."""
    font = FT2Font(findfont(FIXED_FONT))
    font.set_size(100, 72)
    widths = {chr(code): font.load_char(code).linearHoriAdvance for code in range(32, 127)}
    return {character: width / widths["M"] * 0.863 for character, width in widths.items()}


def fit(text: str, room: float) -> str:
    """Return the text on one line, cut to so many points. Fewer than three letters are no use."""
    text = " ".join(text.split())
    if width_of(text) <= room:
        return text
    room -= SIZE  # the ellipsis
    count = 0
    while count < len(text) and (room := room - _advance(text[count])) >= 0:
        count += 1
    return f"{text[:count]}…" if count >= 3 else ""


def first_fitting(wordings: tuple[str, ...], room: float) -> str:
    """Return the first wording that fits in so many points, or else the last one cut to fit."""
    for wording in wordings:
        if width_of(wording) <= room:
            return wording
    return "\n".join(fit(line, room) for line in wordings[-1].split("\n"))


def set_words(text: Text, words: str) -> None:
    """Set a text, adding the fonts that it needs. What no font has becomes MISSING."""
    if not words.isascii():
        # Each missing glyph would cost a warning from matplotlib.
        words = words.translate(dict.fromkeys(map(ord, undrawable(words)), MISSING))
        needed = [_family_with(character) for character in words if not character.isascii()]
        text.set_fontfamily([*dict.fromkeys([*text.get_fontfamily(), *filter(None, needed)])])
    text.set_text(words)


def undrawable(words: str) -> list[str]:
    """Return the characters that no installed font has."""
    if words.isascii():
        return []
    return [c for c in words if not c.isascii() and _family_with(c) is None]


def _family_with(character: str) -> str | None:
    return _search(character, len(fontManager.ttflist))  # a user may add a font at any time


@cache
def _search(character: str, fonts: int) -> str | None:
    with _searching:
        if _has(findfont(FIXED_FONT), character):
            return _USUAL
        for family, path in _installed(fonts):
            # matplotlib picks the file from the name, and may pick another of that family.
            if _has(path, character) and _has(findfont(FontProperties(family=[family])), character):
                return family
    return None


def _has(path: str, character: str) -> bool:
    index = getattr(path, "face_index", 0)  # one of several fonts in a file
    try:
        font = FT2Font(path, face_index=index) if index else FT2Font(path)
    except OSError, RuntimeError:  # removed since matplotlib listed it, or damaged
        return False
    return font.get_char_index(ord(character)) != 0


@lru_cache(1)
def _installed(fonts: int) -> list[tuple[str, str]]:
    """Return the family and a file of each font, those without serifs first."""
    # matplotlib lists the fonts once, and never sees one that is installed later.
    listed = {Path(font.fname).resolve() for font in fontManager.ttflist}
    for path in sorted(findSystemFonts()):
        if Path(path).resolve() not in listed:
            with suppress(OSError, RuntimeError, ValueError):  # such as a font of bitmaps
                fontManager.addfont(path)
    plainest_last = sorted(
        fontManager.ttflist, key=lambda f: (f.style == "normal", f.weight == 400)
    )
    files = {font.name: font.fname for font in plainest_last}
    # Last Resort has a box for every character, and TeX's fonts have symbols in letters' places.
    names = [name for name in files if not name.startswith(("Last Resort", ".LastResort", "cm"))]
    return [(name, files[name]) for name in sorted(names, key=lambda n: ("Sans" not in n, n))]
