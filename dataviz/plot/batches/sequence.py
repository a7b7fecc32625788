"""A padded batch of sequences, and the lengths of all of them."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from dataviz.core.batch import Batch
from dataviz.core.layout import SequenceLayout
from dataviz.core.wording import shorten
from dataviz.plot.artists import (
    ColourBar,
    Raster,
    Shapes,
    hatched,
    patch,
    rectangles,
    runs_of_false,
    segments,
    steps,
)
from dataviz.plot.axis import index_axis
from dataviz.plot.batches.parts import (
    MOST_CLASSES,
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
from dataviz.plot.legend import Legend
from dataviz.plot.picture import Picture
from dataviz.plot.pooling import means
from dataviz.plot.scale import ScaleSource, scale_for
from dataviz.plot.style import ALARM, NEUTRAL, ON_COLOUR, UNLABELLED, class_colours

_BAND = 0.2  # of a row's height


def time_first(values: np.ndarray, mask: np.ndarray, layout: str) -> np.ndarray:
    """Return padded values as (rows, time, dims), whatever their layout."""
    values, shape = np.asarray(values), (len(mask), *(mask.shape[1:] or [1]))
    if values.ndim == 3 and layout == "time_last":
        return values.transpose(0, 2, 1)
    return values.reshape(*shape, int(np.prod(values.shape[1:])) // shape[1])


def ignored_steps(batch: Batch[SequenceLayout]) -> np.ndarray:
    """Return which steps of the inputs have an ignored target."""
    shape = np.shape(batch["mask"])
    if not batch.about.aligned or np.shape(batch.get("target_mask", ())) != shape:
        return np.zeros(shape, bool)
    return ignored_cells(batch, np.asarray(batch["target_mask"]))


def _classes(cube: np.ndarray, about: SequenceLayout) -> np.ndarray:
    """Return targets whose last axis is that of `time_first` as `class_layers`."""
    return class_layers(cube if about.one_hot else cube[..., 0], about)


def _word(about: SequenceLayout, number: float) -> str:
    """Return the word of an id, or nothing if a transform has made it some other number."""
    words = about.vocabulary or ()
    return words[int(number)] if 0 <= number < len(words) else ""


def _rows_down(cube: np.ndarray, height: float, band: float = 0) -> np.ndarray:
    """Return (time, rows × dims), each row's first dimension lowest on a downward axis.

    A share of each row, at its top, is left for a band to cover.
    """
    cube = means(cube, max(int(height * (1 - band)) // max(len(cube), 1), 1), axis=2)
    if band:
        cube = np.repeat(cube, -(-16 // cube.shape[2]), axis=2)
        cube = np.pad(cube, ((0, 0), (0, 0), (0, round(cube.shape[2] * band / (1 - band)))), "edge")
    return cube[..., ::-1].transpose(1, 0, 2).reshape(cube.shape[1], len(cube) * cube.shape[2])


def _keys(batch: Batch[SequenceLayout]) -> list[tuple[str, str]]:
    """Return the entries of the legend."""
    keys = [("▨ padding", "none"), *unlabelled_key(batch)]
    if batch.about.word_ids and batch.about.unknown >= 0:
        keys.append(("unknown word", ALARM))
    if 0 < len(batch.about.classes) <= MOST_CLASSES:
        background = [] if batch.about.clips else [(shorten(batch.about.classes[0], 14), NEUTRAL)]
        keys += [*background, *class_keys(batch)]
    return keys


class SequencePicture(BatchPicture[SequenceLayout]):
    """A row an example, time from left to right, and the targets alongside."""

    HEIGHT = 385

    def __init__(self, ax: Axes) -> None:
        super().__init__(ax)
        theme, self._side = self.theme, self.panel(("bottom",))
        self._side.sharey(ax)
        self._image, self._values = self.move(Raster(ax)), self.move(Raster(self._side))
        self._unknown = self.move(patch(ax, facecolor=ALARM, linewidth=0))
        self._ignored = self.move(Shapes(ax, alpha=VEIL))
        self._classes = self.move(Shapes(self._side))
        self._padding = [self.move(hatched(a, theme)) for a in (ax, self._side)]
        for padding in self._padding:
            padding.set_edgecolor(theme.rule)  # so much hatching must stay in the background
        self._band, self._bands = 0.0, self.move(Shapes(ax))
        self._bands.set_zorder(2.6)  # targets under the padding are trained on too
        self._rules = [
            self.move(patch(a, edgecolor=theme.face, linewidth=0.6, zorder=3))
            for a in (ax, self._side)
        ]
        self._words = self.move(Captions(ax, ON_COLOUR, ha="center"))
        self._names = self.move(Captions(self._side, ON_COLOUR, ha="center"))
        self._chosen = self.move(
            patch(ax, edgecolor=theme.ink, facecolor="none", linewidth=1.3, zorder=4)
        )
        self._chosen.set_clip_on(False)
        self._bar, self._legend = ColourBar(self.panel(), self._image, theme), Legend(self)
        ax.set(ylabel="row")
        self._side.set(xlabel="targets")
        self.regions = {"batch": ax, "targets": self._side}

    def update(
        self, batch: Batch[SequenceLayout], scale: ScaleSource | None = None, row: int | None = None
    ) -> None:
        """Show a batch, with its words where they fit, and mark one row."""
        self.batch, mask, about = batch, np.asarray(batch["mask"]), batch.about
        cube = time_first(batch["inputs"], mask, about.axes)
        (rows, length, _), (width, height) = cube.shape, self.size
        timed = "targets" in batch and np.ndim(batch["target_mask"]) == 2
        # Classes that go with the steps lie in a band at the top of their row.
        self._band = 0
        if timed and about.aligned and about.classes:
            least = 3 * max(rows, 1) / height  # so that it shows in low rows
            self._band = 2 * _BAND if about.multi_hot else min(max(_BAND, least), 2 * _BAND)
        side = 0.0
        if "targets" in batch and not self._band:
            side = width * 0.24 if timed else min(46, width / 4)
        keys = _keys(batch)
        height = max(height - self._legend.update(keys) - 5, 1)
        main = self._arrange(width, height, side)
        self.ax.set(xlim=(0, length), ylim=(max(rows, 1), 0), xlabel=about.step)
        index_axis(self.ax.xaxis, length, 8)
        index_axis(self.ax.yaxis, rows, 6)

        ignored = ignored_steps(batch)
        at, start, stop = runs_of_false(~ignored)
        self._ignored.show([(UNLABELLED, rectangles(start, stop, at, at + 1))] if len(at) else [])
        unknown = (cube[..., 0] == about.unknown) & mask & bool(about.word_ids)
        if about.word_ids:
            values, colours, label = np.log10(np.maximum(cube, 1)), "YlGn", "log10 word id"
            # The scale stays light under the text.
            limits = (0.0, round(1.7 * float(np.log10(max(about.word_ids, 10))), 1))
        else:
            labelled = mask & ~ignored  # ignored steps may hold any padding
            values, limits, colours, label = colouring(
                cube, labelled if labelled.any() else mask, batch, scale
            )
        self._image.show(
            _rows_down(values, self.pixels(self.ax)[1], self._band),
            (0, length, 0, rows),
            limits,
            colours,
        )
        self._bar.label(label)
        at, start, stop = runs_of_false(~unknown)
        self._unknown.set_path(rectangles(start, stop, at, at + 1))
        self._mark_padding(0, mask, height)
        room = main / length - 1
        spelled = about.vocabulary and room >= 20 and height / max(rows, 1) > 8
        self._words.show(
            (t + 0.5, r + 0.5 + self._band / 2, fit(_word(about, cube[r, t, 0]), room))
            for r, t in (np.argwhere(mask) if spelled else ())
        )
        marked = np.array([] if row is None else [row])
        self._chosen.set_path(rectangles(0, length, marked, marked + 1))
        target_steps = self._draw_targets(batch, timed, side, height) if side else 0
        self._bands.show(
            self._class_blocks(batch, self._band, self.theme.panel) if self._band else []
        )
        self.backdrop = cube.shape, side, target_steps, limits, colours, label, tuple(keys)

    def _arrange(self, width: float, height: float, side: float) -> float:
        """Place the inputs, their colour bar and targets `side` wide. Return the inputs' width."""
        targets = side and side + 8
        if side and width > 300:  # the bar stands by the inputs, which it explains
            main = width - targets - ColourBar.ROOM
            left, bar = width - side, main + 6
        else:
            main = max(width - targets - self.bar_room, 1)
            left, bar = main + 8, main + targets + 6
        self.place(self.ax, (0, 0, main, height))
        self.place(self._side, (left, 0, side, height))
        self.place(self._bar.ax, (bar, 0, ColourBar.WIDTH, height))
        return main

    def row_at(self, region: str, x: float, y: float) -> int:
        """Return the row of the batch that a place belongs to."""
        return cell(y, len(self.batch["mask"]))

    def readout(self, region: str, x: float, y: float) -> list[str]:
        """Describe a place, in phrases."""
        batch, about, row = self.batch, self.batch.about, self.row_at(region, x, y)
        region = "targets" if y % 1 < self._band else region
        if region == "targets":
            mask = np.asarray(batch["target_mask"])
            values = time_first(batch["targets"], mask, about.target_axes)[row]
            ignored = ignored_cells(batch, mask)
        else:
            mask = np.asarray(batch["mask"])
            values = time_first(batch["inputs"], mask, about.axes)[row]
            ignored = ignored_steps(batch)
        step, dims = cell(x, len(values)), values.shape[1]
        dim = cell((1 - y % 1) / (1 - self._band) * dims, dims)
        phrases = [f"row {row}", f"{about.step} {step}"]
        is_ignored = np.ravel(ignored[row])[step]
        if not np.ravel(mask[row])[step]:
            return [*phrases, "unlabelled" if is_ignored else "padding"]
        if region == "targets" and about.classes:
            found = f"class {class_names(_classes(values[step], about), about)}"
        elif region == "batch" and about.word_ids:
            found = f"id {values[step, 0]} {_word(about, values[step, 0])}".strip()
        else:
            found = f"{values[step, dim]:.4g}"
            phrases += [f"dim {dim}"] if dims > 1 else []
        return [*phrases, f"{found} (unlabelled)" if is_ignored else found]

    def _mark_padding(self, panel: int, mask: np.ndarray, height: float) -> None:
        at, start, stop = runs_of_false(mask)
        self._padding[panel].set_path(rectangles(start, stop, at, at + 1))
        self._padding[panel].set_zorder(2.5)
        rules = np.arange(1, len(mask) if len(mask) < height / 4 else 0)
        self._rules[panel].set_path(segments(0, mask.shape[1], rules, rules))

    @staticmethod
    def _class_blocks(
        batch: Batch[SequenceLayout], share: float, ground: str
    ) -> list[tuple[str, Path]]:
        """Return the runs of each class and of ignored targets, over a share of each row's height."""
        about, mask = batch.about, np.asarray(batch["target_mask"])
        cube = time_first(batch["targets"], mask, about.target_axes)
        marks = [] if share == 1 else [(ground, np.asarray(batch["mask"], bool), 0.0, share)]
        if about.classes:
            numbers = _classes(cube, about)
            known, height = mask.reshape(cube.shape[:2]), share / numbers.shape[2]
            palette = [*class_colours(about.classes, about.clips), "none"]
            for layer, classes in enumerate(np.maximum(numbers, -1).transpose(2, 0, 1)):
                for k in np.unique(classes[known]):
                    marks.append((palette[k], (classes == k) & known, layer * height, height))
        marks.append((UNLABELLED, ignored_cells(batch, mask).reshape(cube.shape[:2]), 0, share))
        blocks = []
        for colour, marked, top, height in marks:
            if marked.any():
                at, start, stop = runs_of_false(~marked)
                blocks.append((colour, rectangles(start, stop, at + top, at + top + height)))
        return blocks

    def _draw_targets(
        self, batch: Batch[SequenceLayout], timed: bool, width: float, height: float
    ) -> int:
        about, mask = batch.about, np.asarray(batch["target_mask"])
        cube = time_first(batch["targets"], mask, about.target_axes)
        (rows, length, _), classes = cube.shape, about.classes
        ignored = ignored_cells(batch, mask).reshape(rows, length)
        mask = mask.reshape(rows, length)
        self._side.set_xlim(0, length)
        index_axis(self._side.xaxis, length * timed, 3)
        self._mark_padding(1, mask | ignored, height)
        names = []
        self._values.set_visible(False)
        if classes and not timed and height / max(rows, 1) > 8:
            texts = (class_names(layers, about) for layers in _classes(cube, about)[:, 0])
            names = [
                (0.5, r + 0.5, fit(text, width - 4))
                for r, text in enumerate(texts)
                if not ignored[r, 0]
            ]
        if not classes:
            values, limits = scale_for(cube[mask]).apply(cube)
            image = _rows_down(values, self.pixels(self._side)[1])
            self._values.show(image, (0, length, 0, rows), limits, "viridis")
        self._classes.show(self._class_blocks(batch, 1, "none"))
        self._names.show(names)
        return length


class LengthPicture(Picture):
    """The histogram of lengths, with what a maximum length cuts off."""

    def __init__(self, ax: Axes, names: tuple[str, str] = ("steps", "examples")) -> None:
        super().__init__(ax)
        self.place(ax, (0, 0, self.size[0] - ColourBar.ROOM, self.size[1]))
        self._all = patch(ax, facecolor=self.theme.rule, linewidth=0, snap=False)
        self._cut = self.move(patch(ax, facecolor=ALARM, linewidth=0, snap=False))
        self._line = self.move(patch(ax, edgecolor=self.theme.ink, linewidth=1.2))
        self._text = self.move(Captions(ax, self.theme.ink, ax.transAxes, ha="right", va="bottom"))
        ax.set(xlabel=f"length ({names[0]})", ylabel=names[1])
        ticks = min(max(int(self.points(ax)[0] / 40), 2), 8)
        ax.xaxis.set_major_locator(MaxNLocator(ticks, integer=True, steps=[1, 2, 5, 10]))
        ax.yaxis.set_major_locator(MaxNLocator(3, integer=True))
        self.regions = {"lengths": ax}

    def update(self, lengths: np.ndarray, limit: int | None, *accounts: str) -> None:
        """Show all lengths, and mark those over the limit. The first account that fits is shown."""
        longest = int(lengths.max(initial=1))
        marked = np.array([] if limit is None else [limit + 0.5])
        bins = int(np.clip(self.points(self.ax)[0] / 4, 10, 120))
        limit, size = limit or longest, longest // bins + 1
        counts = np.bincount(lengths // size)
        edges, top = np.arange(len(counts) + 1) * size - 0.5, 1.08 * counts.max(initial=1)
        self._all.set_path(steps(counts, edges))
        self._cut.set_path(
            steps(np.bincount(lengths[lengths > limit] // size, minlength=len(counts)), edges)
        )
        self._line.set_path(segments(marked, marked, 0, top))
        self.ax.set(xlim=(0, max(longest, limit) * 1.03 + 1), ylim=(0, top))
        self._text.show([(1, 1.02, first_fitting(accounts, self.points(self.ax)[0] + 55))])
        self.backdrop = counts.tobytes(), self.ax.get_xlim()

    def readout(self, region: str, x: float, y: float) -> list[str]:
        """Say what a click on the histogram does."""
        return [f"click or drag to set the maximum length to {max(round(x), 1):,}"]
