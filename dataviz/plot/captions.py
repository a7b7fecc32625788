"""Short texts that change at every step. Setting type is most of the cost of a redraw."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.text import Text
from matplotlib.transforms import Bbox, IdentityTransform

from dataviz.plot.fonts import SIZE, FixedFigure, font_of, set_words
from dataviz.plot.style import plain


class Captions(Artist):
    """Any number of texts in data coordinates. In an app, each is set once and then stamped."""

    zorder = 5

    def __init__(
        self,
        ax: Axes,
        colour: str,
        transform: Any = None,
        ha: str = "left",
        va: str = "center_baseline",
    ) -> None:
        super().__init__()
        ax.add_artist(self)
        self.set_transform(transform or ax.transData)
        self.set_clip_on(False)
        self._style = colour, ha, va
        self._font = font_of(ax)
        self.captions: list[tuple[float, float, str]] = []

    def show(self, captions: Iterable[tuple[float, float, str]]) -> None:
        """Set the texts, each at its x and y."""
        self.captions = [caption for caption in captions if caption[2]]

    def get_children(self) -> list[Artist]:
        """Return the captions as matplotlib's own texts."""
        shown = self.captions
        ax: Any = self.axes
        # A user's limits may leave some out.
        if self.get_transform() is ax.transData:
            shown = [caption for caption in shown if ax.viewLim.containsy(caption[1])]
        if self.get_transform() in (ax.transData, ax.get_xaxis_transform()):
            shown = [caption for caption in shown if ax.viewLim.containsx(caption[0])]
        more: dict[str, Any] = {
            "figure": self.figure,
            "transform": self.get_transform(),
            "fontproperties": self._font,
        }
        return [_text(*caption, self._style, **more) for caption in shown]

    def get_window_extent(self, renderer: Any = None) -> Bbox:
        """Return the box around all texts."""
        boxes = [text.get_window_extent(renderer) for text in self.get_children()]
        return Bbox.union(boxes) if boxes else Bbox.null()

    def draw(self, renderer: Any) -> None:
        """Draw the texts."""
        if not self.get_visible() or not self.captions:
            return
        if not isinstance(self.figure, FixedFigure):
            for text in self.get_children():
                text.draw(renderer)
            return
        places = self.get_transform().transform([caption[:2] for caption in self.captions])
        context = renderer.new_gc()
        for (x, y), (*_, words) in zip(np.rint(places).tolist(), self.captions, strict=True):
            left, bottom, stamp = _stamp(words, self._style, renderer.dpi)
            renderer.draw_image(context, x + left, y + bottom, stamp)


def _text(x: float, y: float, words: str, style: tuple[str, str, str], **more: Any) -> Text:
    text = Text(x, y, **plain(style[0], ha=style[1], va=style[2], **more))
    set_words(text, words)
    return text


@lru_cache(8)
def _page(dpi: float) -> FixedFigure:
    return FixedFigure(dpi=dpi)


@lru_cache(2000)
def _stamp(words: str, style: tuple[str, str, str], dpi: float) -> tuple[int, int, np.ndarray]:
    """Return a text's pixels, and where they lie from its anchor."""
    em = int(SIZE * dpi / 72) + 1
    width, height = (3 * len(words) + 4) * em, 4 * em * (1 + words.count("\n"))
    renderer = RendererAgg(width, height, dpi)
    x, y = width // 2, height // 2
    _text(x, y, words, style, figure=_page(dpi), transform=IdentityTransform()).draw(renderer)
    pixels = np.asarray(renderer.buffer_rgba())[::-1]
    inked = np.flatnonzero(pixels[..., 3].any(axis=0))
    left, right = (inked[0], inked[-1] + 1) if len(inked) else (0, 1)
    return left - x, -y, pixels[:, left:right].copy()
