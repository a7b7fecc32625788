"""A private figure that holds pictures and redraws only what moves."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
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
        face = (DARK if dark else LIGHT).face
        size = ((width + 0.01) / _DPI, (height + 0.01) / _DPI)
        self.figure = FixedFigure(size, _DPI * density, facecolor=face)
        self.figure.set_layout_engine("none")
        self._canvas = FigureCanvasAgg(self.figure)
        self._pictures: list[Picture] = []
        self._kept: tuple[Any, Any] = (None, None)
        self.pixels = np.zeros((1, 1, 4), np.uint8)

    def add[P: Picture](
        self, kind: Callable[[Axes], P], top: int, height: int, across: tuple[float, float] = (0, 1)
    ) -> P:
        """Add a picture at a height and over a share of the width."""
        left, right = across[0] * self.width + _LEFT, across[1] * self.width - _RIGHT
        box = np.array([left, self.height - top - height, right - left, height])
        picture = kind(self.figure.add_axes(tuple(box / ([self.width, self.height] * 2))))
        self._pictures.append(picture)
        return picture

    def render(self) -> None:
        """Draw what moves over the rest, which is kept for as long as it stays the same."""
        shown = [picture for picture in self._pictures if picture.ax.get_visible()]
        moving = [artist for picture in shown for artist in picture.moving if _shows(artist)]
        key = [(id(picture), picture.backdrop) for picture in shown], self.figure.bbox.bounds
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
        for picture in self._pictures:
            for name, ax in picture.regions.items():
                if ax.get_visible() and picture.ax.get_visible():
                    left, bottom, right, top = map(float, ax.get_position().extents)
                    x, y = (list(map(float, lim)) for lim in (ax.get_xlim(), ax.get_ylim()))
                    found[name] = {"box": [left, 1 - top, right, 1 - bottom], "x": x, "y": y}
        return found


def _shows(artist: Any) -> bool:
    empty = isinstance(artist, PathPatch) and not len(artist.get_path())
    return artist.get_visible() and artist.axes.get_visible() and not empty
