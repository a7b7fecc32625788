"""An epoch at a glance: a column for each batch."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from dataviz.core.wording import counted, percent, shorten
from dataviz.plot.artists import ColourBar, Shapes, patch, rectangles
from dataviz.plot.axis import index_axis
from dataviz.plot.batches.parts import MOST_CLASSES, cell
from dataviz.plot.picture import Picture
from dataviz.plot.style import ALARM, NEUTRAL, UNLABELLED, class_colours, plain


@dataclass(frozen=True, eq=False)
class Shares:
    """Each class's share of each batch, shape (batches, classes). Batches of one class are flagged."""

    values: np.ndarray
    classes: tuple[str, ...]
    clips: bool = False  # whether class 0 is like any other, and no background

    def flagged(self) -> tuple[str, np.ndarray]:
        """Return what deserves a look, and which batches have it."""
        return "one class", (self.values == 1).any(axis=1) & (len(self.classes) > 1)

    def describe(self, index: int) -> list[str]:
        """Describe one batch, in phrases."""
        largest = sorted(zip(self.values[index], self.classes, strict=False), reverse=True)[:6]
        return [f"{percent(share)} {shorten(name, 20)}" for share, name in largest if share]


class TargetCounts(Shares):
    """Each batch's number of targets, as a share of the greatest."""

    def __init__(self, counts: np.ndarray) -> None:
        filled = counts / max(counts.max(initial=0), 1)
        super().__init__(np.c_[1 - filled, filled], ("", "targets"))
        self.counts = counts

    def flagged(self) -> tuple[str, np.ndarray]:
        """Return what deserves a look, and which batches have it."""
        return "no target", self.counts == 0

    def describe(self, index: int) -> list[str]:
        """Describe one batch, in phrases."""
        return [counted(self.counts[index], "target")]


class EpochStrip(Picture):
    """Each batch of an epoch as a column of its shares."""

    def __init__(self, ax: Axes) -> None:
        super().__init__(ax, spines=("bottom",))
        self.place(ax, (0, 0, self.size[0] - ColourBar.ROOM, self.size[1]))
        ax.set_ylim(0, 1.25)
        ax.set_facecolor(self.theme.face)
        muted = plain(self.theme.muted, va="center", transform=ax.transAxes)
        ax.text(-0.008, 0.4, "batches", ha="right", **muted)
        self._flag = ax.text(1.008, 0.9, "", **muted)
        self._columns = Shapes(ax)
        self._chosen = self.move(
            patch(ax, facecolor="none", edgecolor=self.theme.ink, linewidth=1.3, zorder=3)
        )
        self._chosen.set_clip_on(False)
        self._shares = Shares(np.zeros((0, 0)), ())
        self.regions = {"epoch": ax}

    def update(self, shares: Shares, index: int) -> None:
        """Show an epoch, and frame one batch."""
        self._chosen.set_path(rectangles(index, index + 1, 0, 1))
        if shares is self._shares:
            return
        self._shares, self.backdrop = shares, object()
        values, (flag, flagged) = shares.values, shares.flagged()
        count, width = max(len(values), 1), self.points(self.ax)[0]
        self.ax.set_xlim(0, count)
        index_axis(self.ax.xaxis, count, 10)
        cuts = np.linspace(0, len(values), min(len(values), int(width)) + 1).astype(int)
        gap = 0.75 * count / width if count < width / 5 else 0
        left, right = cuts[:-1], cuts[1:] - gap
        blocks = [(f"{NEUTRAL}55", rectangles(left, right, 0, 1))]
        if values.size:
            means = np.add.reduceat(values, left) / np.diff(cuts)[:, None]
            bottom, colours = np.zeros(len(left)), class_colours(shares.classes, shares.clips)
            first = 0 if shares.clips else 1
            for k in np.sort(np.argsort(-values[:, first:].sum(axis=0))[:MOST_CLASSES] + first):
                blocks.append((colours[k], rectangles(left, right, bottom, bottom + means[:, k])))
                bottom = bottom + means[:, k]
            rest = 1 - means.sum(axis=1)
            if (rest > 1e-6).any():
                blocks.append((UNLABELLED, rectangles(left, right, 1 - rest, 1)))
            marked = np.logical_or.reduceat(flagged, left)
            blocks.append((ALARM, rectangles(left[marked], right[marked], 1.07, 1.25)))
        self._columns.show(blocks)
        self._flag.set_text(flag if flagged.any() else "")

    def index_at(self, x: float) -> int:
        """Return the batch at a place."""
        return cell(x, len(self._shares.values))

    def readout(self, region: str, x: float, y: float) -> list[str]:
        """Describe the batch at a place, in phrases."""
        index = self.index_at(x)
        return [f"batch {index:,}", *self._shares.describe(index)]
