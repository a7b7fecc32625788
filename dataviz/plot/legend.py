"""A one-line key."""

from collections.abc import Sequence

from dataviz.plot.artists import Shapes, rectangles
from dataviz.plot.captions import LETTER, Captions
from dataviz.plot.picture import Picture


class Legend:
    """Swatches and names along a line; as many as fit."""

    def __init__(self, picture: Picture) -> None:
        self._picture, self.ax = picture, picture.panel()
        self.ax.patch.set_visible(False)
        self._swatches, self._names = Shapes(self.ax), Captions(self.ax, picture.theme.muted)

    def update(self, keys: Sequence[tuple[str, str]], bottom: float) -> object:
        """Show (name, colour) pairs, `bottom` points above the foot of the picture."""
        width = self._picture.size[0]
        self._picture.place(self.ax, (0, bottom, width, 10))
        self.ax.set(xlim=(0, width), ylim=(0, 10))
        swatches, names, x = [], [], 0.0
        for name, colour in keys:
            if x + (len(name) + 5) * LETTER > width:
                names.append((x, 5.0, "…"))
                break
            swatches.append((colour, rectangles(x, x + 8, 1, 9)))
            names.append((x + 11 * (colour != "none"), 5.0, name))
            x += 22 + len(name) * LETTER
        self._swatches.show(swatches)
        self._names.show(names)
        return tuple(keys)
