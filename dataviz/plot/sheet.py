"""A private figure that holds pictures and redraws only what moves."""

import io
from collections.abc import Callable, Hashable
from typing import Any, cast

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.patches import PathPatch
from PIL import Image

from dataviz.plot.captions import Captions
from dataviz.plot.fonts import MISSING, FixedFigure
from dataviz.plot.picture import Picture
from dataviz.plot.style import DARK, LIGHT

_DPI = 96  # CSS pixels to the inch
_LEFT, _RIGHT = 84, 14


class Sheet:
    """Pictures placed by CSS pixels, on a figure that pyplot never sees."""

    def __init__(self, width: int, height: int, density: float = 1, dark: bool = False) -> None:
        self.width, self.height = width, height
        theme = DARK if dark else LIGHT
        self.panel = theme.panel  # the colour behind data
        size = ((width + 0.01) / _DPI, (height + 0.01) / _DPI)
        self.figure = FixedFigure(size, _DPI * density, facecolor=theme.face)
        self.figure.set_layout_engine("none")
        self._canvas = FigureCanvasAgg(self.figure)
        self._pictures: dict[Hashable, Picture] = {}
        self._added: set[Hashable] = set()  # since the last rendering
        self._kept: tuple[Any, Any] = (None, None)
        self.pixels = np.zeros((1, 1, 4), np.uint8)

    def add[P: Picture](
        self,
        kind: Callable[..., P],
        top: int,
        height: int,
        across: tuple[float, float] = (0, 1),
        **options: Hashable,
    ) -> P:
        """Return a picture for the next rendering, at a height and over a share of the width.

        One that was in the last rendering too is the same object, so its artists are made once.
        """
        key = kind, top, height, across, *options.items()
        self._added.add(key)
        if key not in self._pictures:
            left, right = across[0] * self.width + _LEFT, across[1] * self.width - _RIGHT
            box = np.array([left, self.height - top - height, right - left, height])
            ax = self.figure.add_axes(tuple(box / ([self.width, self.height] * 2)))
            self._pictures[key] = kind(ax, **options)
        return cast(P, self._pictures[key])

    def picture_of(self, region: str) -> Picture | None:
        """Return the picture that has a region."""
        return next((each for each in self._pictures.values() if region in each.regions), None)

    def render(self) -> None:
        """Draw what moves over the rest, which is kept for as long as it stays the same."""
        for gone in self._pictures.keys() - self._added:
            self._pictures.pop(gone).ax.remove()
        self._added.clear()
        shown = list(self._pictures.values())
        moving = [artist for picture in shown for artist in picture.moving if _shows(artist)]
        key = [(picture, picture.backdrop) for picture in shown], self.figure.bbox.bounds
        if key == self._kept[0]:
            self._canvas.restore_region(self._kept[1])
        else:
            for artist in moving:
                artist.set_visible(False)
            try:
                self._canvas.draw()
            finally:
                for artist in moving:
                    artist.set_visible(True)
            self._kept = key, self._canvas.copy_from_bbox(self.figure.bbox)
        renderer = self._canvas.get_renderer()
        for artist in moving:
            artist.draw(renderer)
        if any(picture.undrawable() for picture in shown):
            self._note_missing_font(shown[0], renderer)
        self.pixels = np.asarray(renderer.buffer_rgba())

    def _note_missing_font(self, picture: Picture, renderer: Any) -> None:
        """Say it on the sheet, since a warning from a callback would be lost in the log."""
        note = Captions(picture.ax, picture.theme.muted, self.figure.transFigure, "right", "bottom")
        note.show([(0.995, 0, f"{MISSING}: no installed font has this script")])
        note.draw(renderer)
        note.remove()

    def encode(self, lossless: bool) -> bytes:
        """Return the last rendering as PNG or, several times sooner, as JPEG."""
        size, file = self.pixels.shape[1::-1], io.BytesIO()
        image = Image.frombuffer("RGBX", size, self.pixels, "raw", "RGBX", 0, 1)
        if lossless:
            image.convert("RGB").save(file, "png", compress_level=3)
        else:
            image.save(file, "jpeg", quality=80)
        return file.getvalue()

    def snapshot(self) -> bytes:
        """Return the last rendering as a PNG that is small enough to keep in a notebook."""
        file, image = io.BytesIO(), Image.fromarray(self.pixels[..., :3])
        image.quantize(256, Image.Quantize.MEDIANCUT).save(file, "png")
        return file.getvalue()

    def regions(self) -> dict[str, dict[str, list[float]]]:
        """Return each region's box, as shares of the sheet from its top left, and its limits."""
        found = {}
        for picture in self._pictures.values():
            for name, ax in picture.regions.items():
                if ax.get_visible():
                    left, bottom, right, top = map(float, ax.get_position().extents)
                    x, y = (list(map(float, lim)) for lim in (ax.get_xlim(), ax.get_ylim()))
                    found[name] = {"box": [left, 1 - top, right, 1 - bottom], "x": x, "y": y}
        return found


def _shows(artist: Any) -> bool:
    empty = isinstance(artist, PathPatch) and not len(artist.get_path())
    return artist.get_visible() and artist.axes.get_visible() and not empty
