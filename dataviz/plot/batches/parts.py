"""What the pictures of several kinds of batch share."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from dataviz.core.batch import Batch
from dataviz.core.layout import Layout
from dataviz.core.wording import shorten
from dataviz.plot.picture import Picture
from dataviz.plot.scale import NORMALIZED, ScaleSource, scale_for, scale_of
from dataviz.plot.style import DIVERGING, UNLABELLED, class_colours

VEIL = 0.4  # the opacity of the mark on ignored inputs, which are fed and so must show through
MOST_CLASSES = 10


class BatchPicture[L: Layout](Picture, ABC):
    """Draws one kind of batch, and says what lies under the pointer."""

    HEIGHT: ClassVar[int]  # in an app, in pixels
    ROW: ClassVar[str] = "a row"  # what a row of the batch looks like
    batch: Batch[L]  # the one that it shows

    @abstractmethod
    def update(
        self, batch: Batch[L], scale: ScaleSource | None = None, row: int | None = None
    ) -> None:
        """Show a batch, and mark one of its rows."""

    @abstractmethod
    def row_at(self, region: str, x: float, y: float) -> int | None:
        """Return the row of the batch that a place belongs to."""


def cell(place: float, count: int) -> int:
    """Return which of so many cells of width 1 is nearest to a place."""
    return max(min(int(place), count - 1), 0)


def colouring(
    values: np.ndarray, mask: np.ndarray, batch: Batch, source: ScaleSource | None
) -> tuple[np.ndarray, tuple[float, float], str, str]:
    """Return what to draw of (rows, steps, dims) inputs, its limits, its colours and its unit."""
    if batch.about.normalized:
        return *NORMALIZED.apply(values), DIVERGING, NORMALIZED.label
    if source is None:
        real = (
            values[mask] if mask.shape == values.shape[:2] else values.reshape(-1, values.shape[2])
        )
        source = scale_for(real, batch.about.unit)
    scale = scale_of(source)
    return *scale.apply(values), "magma", scale.label


def class_layers(targets: np.ndarray, about: Layout) -> np.ndarray:
    """Return targets as class numbers, with a new last axis of layers to draw them in.

    There is one layer, unless they are multi-hot. Then the classes of a target share the layers.
    """
    targets = np.asarray(targets)
    if not about.multi_hot:
        return (targets.argmax(axis=-1) if about.one_hot else targets)[..., None]
    counts = np.count_nonzero(targets, axis=-1, keepdims=True)
    most = int(counts.max(initial=1))
    layers = math.lcm(*range(1, most + 1)) if most <= 3 else most  # so that they share evenly
    present = np.argsort(targets == 0, axis=-1, kind="stable")
    return np.take_along_axis(present, np.arange(layers) * counts // layers, axis=-1)


def class_names(layers: np.ndarray, about: Layout) -> str:
    """Name the classes in the layers of one target."""
    numbers = dict.fromkeys(layers.tolist())
    return " + ".join(about.classes[k] if k >= 0 else str(k) for k in numbers)


def class_keys(batch: Batch) -> list[tuple[str, str]]:
    """Return the legend's entries for the classes, without that of the background."""
    classes, clips = batch.about.classes, batch.about.clips
    names = [shorten(name, 14) for name in classes[: MOST_CLASSES + 1]]
    keys = list(zip(names, class_colours(classes, clips), strict=False))
    return keys if clips else keys[1:]


def ignored_cells(batch: Batch, mask: np.ndarray) -> np.ndarray:
    """Return where a batch's mask is false for want of a label, and not for padding."""
    ignored = batch.about.ignored
    if ignored is None or ignored.shape != mask.shape:  # a transform may have reshaped the batch
        return np.zeros(mask.shape, bool)
    return ignored & ~mask


def unlabelled_key(batch: Batch) -> list[tuple[str, str]]:
    """Return the legend's entry for ignored frames or targets, if the data has any."""
    return [("unlabelled", UNLABELLED)] if batch.about.ignored is not None else []
