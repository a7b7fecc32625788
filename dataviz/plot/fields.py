"""A small histogram for each field."""

import numpy as np
from matplotlib.axes import Axes

from dataviz.core.normalizer import Normalizer
from dataviz.plot.artists import patch, steps
from dataviz.plot.axis import RoundTicks
from dataviz.plot.picture import Picture
from dataviz.stats.summary import Summary

_ACROSS, _DOWN = 5, 2
_LEAST_WIDTH, _LEAST_HEIGHT = 80, 60  # points for a histogram with its texts


class FieldGrid:
    """Scaling keeps a histogram's shape, so each has raw values below it and its ends in σ above."""

    def __init__(self, picture: Picture) -> None:
        self._picture = picture
        self._panels: list[Axes] = []

    def update(
        self, summary: Summary, chosen: str, normalizer: Normalizer | None, log: bool, height: float
    ) -> None:
        """Show the fields around the chosen one: ten, or as many as fit in a height in points."""
        picture, names = self._picture, [name for name, field in summary.items() if field.dims == 1]
        across = int(np.clip((picture.size[0] + 16) // _LEAST_WIDTH, 1, _ACROSS))
        most = across * int(np.clip((height + 18) // _LEAST_HEIGHT, 1, _DOWN))
        first = names.index(chosen) // most * most if chosen in names else 0
        names = names[first : first + most] if height else []
        while len(self._panels) < len(names):
            self._panels.append(ax := picture.panel(("bottom",)))
            ax.xaxis.set_major_locator(RoundTicks(3))
            patch(ax, linewidth=0, snap=False)
        for stale in [region for region in picture.regions if region.startswith("field ")]:
            del picture.regions[stale]
        for ax in self._panels[len(names) :]:
            ax.set_visible(False)
        width = (picture.size[0] + 16) / min(max(len(names), 3), across)
        down = -(-len(names) // across)
        for place, (name, ax) in enumerate(zip(names, self._panels, strict=False)):
            row, column = divmod(place, across)
            tall = (height + 18) / down
            picture.place(ax, (column * width, (down - 1 - row) * tall, width - 16, tall - 44))
            picture.regions[f"field {name}"] = ax
            field, title = summary[name], " ".join(name.split())
            counts, edges = field.histogram(at_least=float(np.ptp(field.histogram()[1])) / 64)
            edges = edges if len(counts) > 1 else np.nan_to_num(field.min) + np.array([-0.03, 0.03])
            heights, margin = (
                np.log1p(counts) if log else counts,
                np.ptp(edges) * (0.02 if len(counts) > 1 else 15),
            )
            colour = picture.theme.accent if name == chosen else picture.theme.muted
            ax.patches[0].set(path=steps(heights, edges), facecolor=colour)
            ax.set(
                xlim=(edges[0] - margin, edges[-1] + margin), ylim=(0, 1.05 * heights.max() or 1)
            )
            if normalizer is not None and name in normalizer.fields:
                low, high = normalizer[name](np.ravel([field.min, field.max]))
                title += f"\n{low:.1f} to {high:.1f} σ".replace("-", "−")
            picture.title(ax, title, overhang=5)
