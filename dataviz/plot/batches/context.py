"""A batch of context rows, and the patch of one row."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.path import Path

from dataviz.core.batch import Batch
from dataviz.core.classes import IGNORED
from dataviz.core.grid import FRAMES
from dataviz.core.labels import Tier
from dataviz.core.layout import ContextLayout
from dataviz.plot.artists import (
    ColourBar,
    Raster,
    Shapes,
    hatched,
    patch,
    rectangles,
    runs_of_false,
    segments,
)
from dataviz.plot.axis import index_axis, named_axis, set_label
from dataviz.plot.batches.parts import (
    VEIL,
    BatchPicture,
    cell,
    class_keys,
    class_layers,
    class_names,
    colouring,
    ignored_cells,
    unlabelled_key,
)
from dataviz.plot.captions import Captions
from dataviz.plot.fonts import first_fitting, fit
from dataviz.plot.lanes import ROW, Bars, lane_names
from dataviz.plot.legend import Legend
from dataviz.plot.picture import Picture
from dataviz.plot.pooling import means
from dataviz.plot.scale import ScaleSource
from dataviz.plot.style import UNLABELLED


def _cube(batch: Batch[ContextLayout]) -> np.ndarray:
    """Return the inputs as (rows, taps, dims)."""
    inputs, taps = np.asarray(batch["inputs"]), len(batch.about.offsets)
    return inputs.reshape(len(inputs), taps, int(np.prod(inputs.shape[1:])) // taps)


def _value_at(batch: Batch[ContextLayout], row: int, x: float, y: float) -> list[str]:
    """Describe the value at a place among a row's taps and dimensions."""
    values, mask = _cube(batch)[row], np.asarray(batch["mask"])
    tap, dim = cell(x, len(values)), cell(y, values.shape[1])
    text = f"{values[tap, dim]:.4g}"
    if not mask[row, tap]:
        text += " (unlabelled)" if ignored_cells(batch, mask)[row, tap] else " (padding)"
    return [f"tap {batch.about.offsets[tap]:+d}", f"dim {dim}", text]


def _tap_ticks(axis: Axis, offsets: tuple[int, ...]) -> None:
    texts = [f"{k:+d}".replace("+0", "0").replace("-", "−") for k in offsets]
    named_axis(axis, texts, anchor=offsets.index(0) if 0 in offsets else 0)


class ContextPicture(BatchPicture[ContextLayout]):
    """Rows from left to right, the taps of each stacked from the bottom up, targets beneath."""

    HEIGHT = 290
    ROW = "a column, which is one row of the batch,"

    def __init__(self, ax: Axes) -> None:
        super().__init__(ax)
        theme, self._image = self.theme, self.move(Raster(ax))
        self._padding = self.move(hatched(ax, theme))
        self._ignored = self.move(Shapes(ax, alpha=VEIL))
        self._rules = self.move(patch(ax, edgecolor=theme.face, linewidth=0.75))
        self._files = self.move(patch(ax, edgecolor=theme.ink, linewidth=1.1))
        self._names = self.move(Captions(ax, theme.ink, ax.get_xaxis_transform(), va="bottom"))
        self._chosen = self.move(
            patch(ax, edgecolor="black", facecolor="none", linewidth=1.1, zorder=3)
        )
        self._pointer = self.move(
            ax.plot([], [], "v", ms=7, mfc="white", mec="black", mew=0.7, zorder=4)[0]
        )
        self._bar, self._legend = ColourBar(self.panel(), self._image, theme), Legend(self)
        self._lane = self.panel()
        self._lane.sharex(ax)
        lane_names(self._lane, theme).show([(0, 0.5, "targets")])
        self._targets = self.move(Shapes(self._lane))
        ax.set(xlabel="row")
        self.regions = {"batch": ax, "targets": self._lane}

    def update(
        self, batch: Batch[ContextLayout], scale: ScaleSource | None = None, row: int | None = None
    ) -> None:
        """Show a batch, and mark one of its rows."""
        if batch is not getattr(self, "batch", None):
            self.batch, self._source = batch, batch.trace()
        cube, mask, offsets = _cube(batch), np.asarray(batch["mask"]), batch.about.offsets
        (rows, taps, dims), (width, height) = cube.shape, self.size
        ignored = ignored_cells(batch, mask)
        targets = self._classes(batch, ignored)
        lane = 0 if targets is None else ROW * (1 if targets.shape[1] == 1 else 2)
        keys = (*class_keys(batch), *unlabelled_key(batch), ("▨ padding", "none"))
        width, below = max(width - self.bar_room, 1), lane and lane + 3
        main = max(height - self._legend.update(keys) - 17 - below, 1)
        self.place(self._lane, (0, 0, width, lane))
        self.place(self.ax, (0, below, width, main))
        self.place(self._bar.ax, (width + 6, below, ColourBar.WIDTH, main))
        self.lower_axis(below)
        self.ax.set(xlim=(0, max(rows, 1)), ylim=(0, taps))
        index_axis(self.ax.xaxis, rows, 8)
        _tap_ticks(self.ax.yaxis, offsets)
        set_label(self.ax.yaxis, "tap (frames from the centre)", "tap")

        across, up = self.pixels(self.ax)
        every = 1 + rows // (2 * across)
        cube = cube[::every]
        values, limits, colours, label = colouring(cube, mask[::every], batch, scale)
        values = means(values, max(up // taps, 1), axis=2)
        values = means(values.reshape(len(cube), taps * values.shape[2]), across, axis=0)
        self._image.show(values, (0, rows, 0, taps), limits, colours)
        self._bar.label(label)

        def cells(marked: np.ndarray) -> Path:
            tap, start, stop = runs_of_false(~marked.T)
            return rectangles(start, np.maximum(stop, start + rows / width), tap, tap + 1)

        self._padding.set_path(cells(~mask & ~ignored))
        self._ignored.show([(UNLABELLED, cells(ignored))] if ignored.any() else [])
        rules = np.arange(1, taps if taps < main / 8 else 0)
        self._rules.set_path(segments(0, rows, rules, rules))
        self._draw_files(taps, width)
        self._draw_targets(batch, targets, width)
        marked = np.array([] if row is None else [row])
        grow = max(rows / width - 0.5, 0)
        self._chosen.set_path(rectangles(marked - grow, marked + 1 + grow, 0, taps))
        self._pointer.set_data(marked + 0.5, np.full(len(marked), taps * (1 - 3 / main)))
        self.backdrop = rows, offsets, dims, lane, limits, colours, label, keys

    def row_at(self, region: str, x: float, y: float) -> int:
        """Return the row of the batch that a place belongs to."""
        return cell(x, len(self.batch["mask"]))

    def readout(self, region: str, x: float, y: float) -> list[str]:
        """Describe a place, in phrases."""
        row = self.row_at(region, x, y)
        phrases = [
            f"row {row}",
            self._source["recording"][row],
            f"frame {self._source['frame'][row]:,}",
        ]
        if region == "targets":
            layers = class_layers(self.batch["targets"][row], self.batch.about)
            if layers.ndim == 2:
                layers = layers[cell(y * len(layers), len(layers))]
            return [*phrases, f"class {class_names(layers, self.batch.about)}"]
        return phrases + _value_at(self.batch, row, y, y % 1 * _cube(self.batch).shape[2])

    @staticmethod
    def _classes(batch: Batch[ContextLayout], ignored: np.ndarray) -> np.ndarray | None:
        """Return the targets as class numbers, (rows, layers), with those of each tap in turn."""
        if "targets" not in batch:
            return None
        layers = class_layers(batch["targets"], batch.about)
        if layers.ndim == 2:
            return layers
        by_tap = np.where(ignored[..., None], IGNORED, layers)
        return by_tap.reshape(len(by_tap), by_tap.shape[1] * by_tap.shape[2])

    def _draw_targets(
        self, batch: Batch[ContextLayout], targets: np.ndarray | None, width: float
    ) -> None:
        classes, blocks = batch.about.classes, []
        if targets is not None:
            if batch.about.clips:  # runs of 0 are not drawn, so make room for a background
                classes, targets = ("", *classes), targets + (targets >= 0)
            span = (0, max(len(targets), 1))
            share = 1 / targets.shape[1]
            for k, column in enumerate(targets.T):
                tier = Tier.of_runs("targets", column, FRAMES).named(classes)
                blocks += Bars.of(tier, classes[1:], span, width).blocks(k * share, (k + 1) * share)
        self._targets.show(blocks)

    def _draw_files(self, taps: int, width: float) -> None:
        names = np.asarray(self._source["recording"])
        starts = np.flatnonzero(np.r_[True, names[1:] != names[:-1]])[: len(names)]
        distinct = len(set(names))
        if len(starts) > distinct or distinct > width / 8:
            self._files.set_path(segments([], [], [], []))
            mixed = f"{distinct:,} recordings, mixed"
            self._names.show([(0, 1.01, first_fitting((f"rows from {mixed}", mixed), width))])
            return
        self._files.set_path(segments(starts[1:], starts[1:], 0, taps))
        rooms = np.diff(starts, append=len(names)) / max(len(names), 1) * width - 5
        self._names.show(
            (at, 1.01, fit(names[at], room)) for at, room in zip(starts, rooms, strict=True)
        )


class PatchPicture(Picture):
    """One row as the model gets it: dimensions by taps."""

    def __init__(self, ax: Axes) -> None:
        super().__init__(ax)
        self._image = self.move(Raster(ax))
        self._padding = self.move(hatched(ax, self.theme))
        self._ignored = self.move(Shapes(ax, alpha=VEIL))
        ax.set(xlabel="tap", ylabel="dimension")
        self.regions = {"patch": ax}

    def update(self, batch: Batch[ContextLayout], scale: ScaleSource | None, row: int) -> None:
        """Show a row of a batch."""
        self._row = batch, row
        cube, mask, offsets = _cube(batch), np.asarray(batch["mask"]), batch.about.offsets
        _, taps, dims = cube.shape
        values, limits, colours, _ = colouring(cube[row : row + 1], mask, batch, scale)
        self._image.show(
            means(values[0], self.pixels(self.ax)[1], axis=1), (0, taps, 0, dims), limits, colours
        )
        ignored = ignored_cells(batch, mask)[row]
        padded, veiled = np.flatnonzero(~mask[row] & ~ignored), np.flatnonzero(ignored)
        self._padding.set_path(rectangles(padded, padded + 1, 0, dims))
        self._ignored.show([(UNLABELLED, rectangles(veiled, veiled + 1, 0, dims))])
        self.ax.set(xlim=(0, taps), ylim=(0, dims))
        _tap_ticks(self.ax.xaxis, offsets)
        index_axis(self.ax.yaxis, dims, 4)
        self.title(self.ax, "what the model gets", "the input", overhang=20)
        self.backdrop = offsets, dims

    def readout(self, region: str, x: float, y: float) -> list[str]:
        """Describe a place, in phrases."""
        return _value_at(*self._row, x, y)
