"""The ROC curve of a model's scores."""

from matplotlib.axes import Axes

from dataviz.analysis.scores import Roc
from dataviz.core.wording import percent
from dataviz.plot.captions import Captions
from dataviz.plot.picture import Picture
from dataviz.plot.style import ALARM


class RocPicture(Picture):
    """The curve with the threshold marked on it, and its figures beside it."""

    def __init__(self, ax: Axes) -> None:
        super().__init__(ax)
        self.place(ax, (0, 0, self.size[1] * 1.4, self.size[1]))
        ax.set(xlim=(-0.02, 1), ylim=(0, 1.02), xlabel="false alarm rate", ylabel="hit rate")
        ax.set(xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
        ax.plot([0, 1], [1, 0], color=self.theme.rule, linewidth=0.75)
        (self._curve,) = ax.plot([], [], color=self.theme.accent, linewidth=1.5)
        self._point = self.move(ax.plot([], [], "o", color=ALARM, ms=5, clip_on=False)[0])
        self._text = self.move(Captions(ax, self.theme.ink, ax.transAxes))

    def update(self, roc: Roc | None, threshold: float) -> None:
        """Show a curve, or say why there is none."""
        self.backdrop = roc
        if roc is None:
            self._curve.set_data([], [])
            self._point.set_data([], [])
            self._text.show([(1.1, 0.5, "No ROC: the scored frames need labels of both kinds.")])
            return
        step = 1 + len(roc.hits) // 2000
        self._curve.set_data([*roc.false_alarms[::step], 1], [*roc.hits[::step], 1])
        alarms, misses = roc.at(threshold)
        self._point.set_data([alarms], [1 - misses])
        lines = [
            f"All scored frames: AUC {roc.auc:.3f}, equal error rate {percent(roc.eer)}",
            f"At threshold {threshold:.3g}: {percent(misses)} misses, {percent(alarms)} false "
            "alarms",
        ]
        self._text.show((1.1, 0.9 - 0.17 * i, line) for i, line in enumerate(lines))
