"""What the pictures of several kinds of batch share."""

import numpy as np
from matplotlib.axes import Axes

from dataviz.core.batch import Batch
from dataviz.core.wording import shorten
from dataviz.plot.artists import ColourBar, Shapes, patch, rectangles
from dataviz.plot.picture import Picture
from dataviz.plot.scale import NORMALIZED, ScaleSource, scale_for, scale_of
from dataviz.plot.style import ALARM, DIVERGING, NEUTRAL, UNLABELLED, class_colours, plain
from dataviz.plot.ticks import index_axis

VEIL = 0.4  # the opacity of the mark on ignored inputs, which are fed and so must show through
_MOST_CLASSES = 10


def colouring(
    values: np.ndarray, mask: np.ndarray, batch: Batch, source: ScaleSource | None
) -> tuple[np.ndarray, tuple[float, float], str, str]:
    """Return what to draw of (rows, steps, dims) inputs, its limits, its colours and its unit."""
    if batch.about["normalized"]:
        return *NORMALIZED.apply(values), DIVERGING, NORMALIZED.label
    if source is None:
        real = (
            values[mask] if mask.shape == values.shape[:2] else values.reshape(-1, values.shape[2])
        )
        source = scale_for(real, batch.about.get("unit", ""))
    scale = scale_of(source)
    return *scale.apply(values), "magma", scale.label


def class_keys(batch: Batch) -> list[tuple[str, str]]:
    """Return the legend's entries for the classes other than 0."""
    classes = batch.about["classes"]
    return list(
        zip(
            (shorten(name, 14) for name in classes[: _MOST_CLASSES + 1]),
            class_colours(classes),
            strict=False,
        )
    )[1:]


def ignored_cells(batch: Batch, mask: np.ndarray) -> np.ndarray:
    """Return where a batch's mask is false for want of a label, and not for padding."""
    ignored = batch.about.get("ignored")
    if ignored is None or ignored.shape != mask.shape:  # a transform may have reshaped the batch
        return np.zeros(mask.shape, bool)
    return ignored & ~mask


def unlabelled_key(batch: Batch) -> list[tuple[str, str]]:
    """Return the legend's entry for ignored frames or targets, if the data has any."""
    return [("unlabelled", UNLABELLED)] if "ignored" in batch.about else []


class EpochStrip(Picture):
    """Each batch of an epoch as a column of its class shares. One-class batches are flagged."""

    def __init__(self, ax: Axes) -> None:
        super().__init__(ax, spines=("bottom",))
        self.place(ax, (0, 0, self.size[0] - ColourBar.ROOM, self.size[1]))
        ax.set_ylim(0, 1.25)
        ax.set_facecolor(self.theme.face)
        self._name = ax.text(
            -0.008,
            0.4,
            "",
            transform=ax.transAxes,
            **plain(self.theme.muted, ha="right", va="center"),
        )
        self._flag = ax.text(
            1.008, 0.9, "", transform=ax.transAxes, **plain(self.theme.muted, va="center")
        )
        self._shares = Shapes(ax)
        self._chosen = self.move(
            patch(ax, facecolor="none", edgecolor=self.theme.ink, linewidth=1.3, zorder=3)
        )
        self._chosen.set_clip_on(False)
        self._shown: np.ndarray | None = None
        self.regions = {"epoch": ax}

    def update(self, shares: np.ndarray, classes: tuple[str, ...], index: int, flag: str) -> None:
        """Show (batches, classes) shares, and frame one batch.

        The flag is "one class", or else what it means when class 0 is all there is.
        """
        count, width = max(len(shares), 1), self.points(self.ax)[0]
        self._chosen.set_path(rectangles(index, index + 1, 0, 1))
        if shares is self._shown:
            return
        self._shown, self.backdrop = shares, object()
        self.ax.set_xlim(0, count)
        index_axis(self.ax.xaxis, count, 10)
        columns = min(len(shares), int(width))
        cuts = np.linspace(0, len(shares), columns + 1).astype(int)
        left, right = cuts[:-1], cuts[1:] - (0.75 * count / width if count < width / 5 else 0)
        blocks = [(f"{NEUTRAL}55", rectangles(left, right, 0, 1))]
        pure = (shares[:, : len(classes) if flag == "one class" else 1] == 1).any(axis=1)
        pure &= len(classes) > 1
        if shares.size:
            means, bottom = (
                np.add.reduceat(shares, left) / np.diff(cuts)[:, None],
                np.zeros(columns),
            )
            colours = class_colours(classes)
            for k in np.sort(np.argsort(-shares[:, 1:].sum(axis=0))[:_MOST_CLASSES] + 1):
                blocks.append(
                    (colours[k], rectangles(left, right, bottom, bottom := bottom + means[:, k]))
                )
            rest = 1 - means.sum(axis=1)
            if flag == "one class" and (rest > 1e-6).any():
                blocks.append((UNLABELLED, rectangles(left, right, 1 - rest, 1)))
            flagged = np.logical_or.reduceat(pure, left)
            blocks.append((ALARM, rectangles(left[flagged], right[flagged], 1.07, 1.25)))
        self._shares.show(blocks)
        self._name.set_text("batches")
        self._flag.set_text(flag if pure.any() else "")
