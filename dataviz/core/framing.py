"""From labelled intervals to a class a frame."""

from collections.abc import Mapping

import numpy as np

from dataviz.core.column import ranges
from dataviz.core.grid import FrameGrid
from dataviz.core.labels import Tier


def frame_classes(
    tier: Tier, numbers: Mapping[str, int], grid: FrameGrid, count: int
) -> np.ndarray:
    """Give each frame that is at least half labelled the class that covers most of it, else 0.

    In a tie the shorter interval wins, and then the lower class.
    """
    classes = np.array([numbers[text] for text in tier.texts], np.int64)[tier.codes]
    start, end = _to_samples(tier.start, grid, count), _to_samples(tier.end, grid, count)
    keep = (classes != 0) & (end > start)
    result = np.zeros(count, np.int32)
    if not keep.any():
        return result
    labelled = frames_within(tier.start[keep], tier.end[keep], grid, count)
    if classes[keep].min() == classes[keep].max():
        result[labelled] = classes[keep][0]
        return result

    lengths = grid.seconds_to_samples(tier.end - tier.start)
    order = np.flatnonzero(keep)[np.lexsort((-classes[keep], -lengths[keep]))]  # winners last
    start, end, classes = start[order], end[order], classes[order]
    first = np.maximum((start - grid.window) // grid.hop + 1, 0)
    touched = np.maximum(np.minimum(-(-end // grid.hop), count) - first, 0)
    frame, interval = ranges(first, touched), np.repeat(np.arange(len(order)), touched)
    # Each class gets a stretch of its own on one long axis, so one pass serves them all.
    shift = (classes - classes.min()) * (count * grid.hop + 2 * grid.window)
    cover = _covered(start + shift, end + shift, shift[interval] + frame * grid.hop, grid.window)
    best = np.zeros(count, np.int64)
    np.maximum.at(best, frame, cover * len(order) + interval)
    result[labelled] = classes[best[labelled] % len(order)]
    return result


def frames_by_class(
    tier: Tier, numbers: Mapping[str, int], grid: FrameGrid, count: int
) -> dict[int, np.ndarray]:
    """Return, for each class above 0 that a tier has, which frames it covers at least half of."""
    classes = np.array([numbers[text] for text in tier.texts], np.int64)[tier.codes]
    return {
        number: frames_within(
            tier.start[classes == number], tier.end[classes == number], grid, count
        )
        for number in np.unique(classes[classes > 0]).tolist()
    }


def frames_within(start: np.ndarray, end: np.ndarray, grid: FrameGrid, count: int) -> np.ndarray:
    """Return which frames lie at least half within some intervals, given in seconds."""
    if not len(start):
        return np.zeros(count, bool)
    start, end = _to_samples(start, grid, count), _to_samples(end, grid, count)
    return 2 * _covered(start, end, np.arange(count) * grid.hop, grid.window) >= grid.window


def _to_samples(seconds: np.ndarray, grid: FrameGrid, count: int) -> np.ndarray:
    """Return times as samples from the start of frame 0, kept within the frames."""
    low, high = grid.offset, int(grid.frames_to_samples(count)) + grid.window
    return grid.seconds_to_samples(np.clip(seconds, low / grid.rate, high / grid.rate)) - low


def _covered(start: np.ndarray, end: np.ndarray, at: np.ndarray, window: int) -> np.ndarray:
    """Count the samples of each window that any of the intervals covers."""
    order = np.argsort(start, kind="stable")
    start, end = start[order], np.maximum.accumulate(end[order])
    apart = start[1:] > end[:-1]
    start, end = start[np.r_[True, apart]], end[np.r_[apart, True]]
    before = np.cumsum(end - start) - (end - start)

    def up_to(samples: np.ndarray) -> np.ndarray:
        i = np.maximum(np.searchsorted(start, samples, "right") - 1, 0)
        return before[i] + np.clip(samples - start[i], 0, end[i] - start[i])

    return up_to(at + window) - up_to(at)
