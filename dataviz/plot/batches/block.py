"""A block of ratings with its inputs, and how the ratings spread over users and items."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from dataviz.core.batch import Batch
from dataviz.core.errors import DataError
from dataviz.core.layout import BlockLayout
from dataviz.plot.artists import ColourBar, Raster, patch, rectangles
from dataviz.plot.axis import index_axis, named_axis, set_label
from dataviz.plot.batches.parts import BatchPicture, cell
from dataviz.plot.picture import Box, Picture
from dataviz.plot.scale import ScaleSource
from dataviz.plot.style import ALARM


def _rated(batch: Batch, name: str) -> np.ndarray:
    """Return which cells of the ``rows`` or the ``columns`` hold a rating."""
    return batch.get(f"{name[:-1]}_mask", batch[name]) != 0


def _thinned(batch: Batch, name: str, most: int) -> np.ndarray:
    """Return (columns, rows) with NaN for none, and at most so many columns, losing no rating."""
    values = batch[name]
    row, column = np.nonzero(_rated(batch, name))
    width = min(values.shape[1], most)
    out = np.full((width, len(values)), np.nan, np.float32)
    np.fmax.at(out, (column * width // values.shape[1], row), values[row, column])
    return out


def _boxes(width: float, height: float) -> list[Box]:
    """Return the places of the targets, the rows and the columns. In little room, the last are empty."""
    gap = 50  # for ticks, a label and a title
    if width > 220 and height > 110:
        left, half = 0.44 * width + gap, (height - gap) / 2
        return [
            (0, 0, 0.44 * width, height),
            *((left, y, width - left, half) for y in (half + gap, 0)),
        ]
    if height > 190:
        third = (height - 2 * gap) / 3
        return [(0, k * (third + gap), width, third) for k in (2, 1, 0)]
    return [(0, 0, width, height), (0, 0, 0, 0), (0, 0, 0, 0)]


class BlockPicture(BatchPicture[BlockLayout]):
    """The block of targets, its users' training rows beside it and its items' columns beneath."""

    HEIGHT = 335

    def __init__(self, ax: Axes) -> None:
        super().__init__(ax)
        self._axes = [ax, self.panel(("left", "bottom")), self.panel(("left", "bottom"))]
        self._images = [self.move(Raster(a)) for a in self._axes]
        self._bar = ColourBar(self.panel(), self._images[0], self.theme)
        self._chosen = self.move(patch(ax, edgecolor=self.theme.ink, facecolor="none", linewidth=1))
        self.regions = dict(zip(("batch", "rows", "columns"), self._axes, strict=True))

    def update(
        self, batch: Batch[BlockLayout], scale: ScaleSource | None = None, row: int | None = None
    ) -> None:
        """Show a batch in the ratings' own units. Cells with no rating keep the background."""
        self.batch = batch
        if not isinstance(mask := batch["mask"], np.ndarray):
            raise DataError("The whole matrix is sparse and cannot be drawn. Draw one block.")
        (width, height), (low, high) = self.size, batch.about.range
        width, height = max(width - self.bar_room, 1), max(height - 14, 1)
        boxes = _boxes(width, height)
        self.place(self._bar.ax, (width + 6, 0, ColourBar.WIDTH, height))
        self._bar.label("rating")
        ratings = np.where(mask, batch["targets"] * (high - low) / 2 + (high + low) / 2, np.nan)
        limits, shapes = (low, high) if high > low else (low - 1, high + 1), []
        for ax, image, box, name in zip(
            self._axes, self._images, boxes, ("mask", "rows", "columns"), strict=True
        ):
            self.place(ax, box)
            down, across = batch[name].shape
            values = ratings.T if name == "mask" else _thinned(batch, name, self._dots_across(ax))
            image.sparse(values, (0, across, 0, down), limits, "viridis", self.theme.panel)
            ax.set(xlim=(0, across), ylim=(max(down, 1), 0))
            index_axis(ax.xaxis, across, 5)
            index_axis(ax.yaxis, down, 4)
            shapes.append((down, across))
        targets = f"targets ({batch.about.split})"
        self.title(self.ax, f"{targets}: {low:g} is −1 and {high:g} is +1", targets, overhang=20)
        set_label(self.ax.xaxis, "item in the block", "item")
        set_label(self.ax.yaxis, "user in the block", "user")
        for name, own, other in (("rows", "user", "item"), ("columns", "item", "user")):
            ax = self.regions[name]
            self.title(ax, f"{name}: these {own}s' training ratings", f"{name} (train)")
            set_label(ax.xaxis, other)
            set_label(ax.yaxis, f"{own} in the block", own)
        marked = np.array([] if row is None else [row])
        self._chosen.set_path(rectangles(0, mask.shape[1], marked, marked + 1))
        self.backdrop = tuple(shapes), limits, batch.about.split

    def _dots_across(self, ax: Axes) -> int:
        """Return how many ratings fit side by side. Finer dots would vanish, in print too."""
        return max(int(self.points(ax)[0] / 1.5), 1)

    def row_at(self, region: str, x: float, y: float) -> int | None:
        """Return the user's row in the block. The items' columns belong to none."""
        return None if region == "columns" else cell(y, len(self.batch["mask"]))

    def readout(self, region: str, x: float, y: float) -> list[str]:
        """Name the user, the item and the rating under the pointer."""
        batch, about = self.batch, self.batch.about
        assert about.members and about.ids
        users, items = about.members
        values = batch["targets" if region == "batch" else region]
        row, column = cell(y, len(values)), cell(x, values.shape[1])
        if region == "batch":
            user, item = users[row], items[column]
            found = f"target {values[row, column]:.3g}" if batch["mask"][row, column] else "none"
        else:
            column, found = self._rating_at(region, row, column)
            user, item = (users[row], column) if region == "rows" else (column, items[row])
        return [f"user {about.ids[0][user]}", f"item {about.ids[1][item]}", found]

    def _rating_at(self, name: str, row: int, column: int) -> tuple[int, str]:
        """Return the column and the rating that a dot shows: the greatest of those that share it."""
        values, rated = self.batch[name][row], np.flatnonzero(_rated(self.batch, name)[row])
        dots = min(len(values), self._dots_across(self.regions[name]))
        sharing = rated[rated * dots // len(values) == column * dots // len(values)]
        if not len(sharing):
            return column, "none"
        column = sharing[values[sharing].argmax()]
        return column, f"rating {values[column]:.3g}"


class CountPicture(Picture):
    """How many training ratings users, or items, have: none, 1, 2–3, 4–7 and so on."""

    def __init__(self, ax: Axes, noun: str) -> None:
        super().__init__(ax)
        self._noun = noun
        self._none, self._some = (
            patch(ax, facecolor=c, linewidth=0) for c in (ALARM, self.theme.muted)
        )
        ax.set(xlabel=f"training ratings per {noun}, at least", ylabel=f"{noun}s")
        ax.yaxis.set_major_locator(MaxNLocator(3, integer=True))

    def update(self, counts: np.ndarray) -> None:
        """Show a count for each user or item."""
        heights = np.bincount(np.frexp(counts)[1], minlength=2)
        places = np.arange(len(heights))
        self._none.set_path(rectangles(0.08, 0.92, 0, heights[0]))
        self._some.set_path(rectangles(places[1:] + 0.08, places[1:] + 0.92, 0, heights[1:]))
        self.ax.set(xlim=(-0.1, len(heights) + 0.1), ylim=(0, 1.08 * heights.max()))
        named_axis(self.ax.xaxis, [str(2**k // 2) for k in places.tolist()])
        share = f"{heights[0]:,} of {len(counts):,} {self._noun}s"
        self.title(self.ax, f"{share} have no training rating", f"{share} have none", overhang=10)
        self.backdrop = heights.tobytes()
