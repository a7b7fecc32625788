"""A key along the top of a picture."""

from collections.abc import Sequence

from dataviz.plot.artists import Shapes, rectangles
from dataviz.plot.axis import LINE
from dataviz.plot.captions import Captions
from dataviz.plot.fonts import width_of
from dataviz.plot.picture import Picture

_MOST_LINES = 3


class Legend:
    """Swatches and names on a few lines; as many as fit."""

    def __init__(self, picture: Picture) -> None:
        self._picture, self.ax = picture, picture.panel()
        self.ax.patch.set_visible(False)
        self._swatches, self._names = Shapes(self.ax), Captions(self.ax, picture.theme.muted)

    def update(self, keys: Sequence[tuple[str, str]]) -> float:
        """Show (name, colour) pairs at the top of the picture. Return the height that they take."""
        width, top = self._picture.size
        swatches, names = [], []
        x, line = 0.0, 0
        for name, colour in keys:
            indent = 0 if colour == "none" else 11
            length = indent + width_of(name)
            if x and x + length > width:
                if line + 1 == _MOST_LINES:
                    names.append((x - 10, line + 0.5, "…"))
                    break
                x, line = 0, line + 1
            swatches.append((colour, rectangles(x, x + 8, line + 0.14, line + 0.86)))
            names.append((x + indent, line + 0.5, name))
            x += length + 12
        height = LINE * (line + 1)
        self._picture.place(self.ax, (0, top - height, width, height))
        self.ax.set(xlim=(0, width), ylim=(line + 1, 0))
        self._swatches.show(swatches)
        self._names.show(names)
        return height
