"""Colour scales that hold still, taken from a small fixed sample of the data."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dataviz.core.cache import cached
from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError
from dataviz.core.recording import Recording
from dataviz.core.signals import Features

_RECORDINGS, _STRETCHES, _FRAMES = 8, 4, 300  # few reads: each may be a seek for every column
_UNLIKE = 4  # dimensions whose ranges differ by more are not readable on one scale


@dataclass(frozen=True, eq=False)
class Scale:
    """The values at the two ends of the colour map: numbers, or one for each dimension."""

    low: Any
    high: Any
    label: str

    def apply(self, values: np.ndarray) -> tuple[np.ndarray, tuple[float, float]]:
        """Return what to draw, and the colour limits."""
        if np.ndim(self.low) == 0:
            return values, (float(self.low), float(self.high))
        shares = values - self.low
        shares *= 1 / (self.high - self.low)
        return shares, (0.0, 1.0)

    def every(self, step: int) -> Scale:
        """Return the scale of every so many dimensions."""
        if np.ndim(self.low) == 0:
            return self
        return Scale(self.low[::step], self.high[::step], self.label)


NORMALIZED = Scale(-3.0, 3.0, "normalized (σ)")
ScaleSource = Scale | Corpus | Recording | Features | tuple[float, float]


def scale_of(source: ScaleSource, unit: str = "") -> Scale:
    """Return the scale for some data, without its ignored frames, or that between two values."""
    if isinstance(source, Scale):
        return source
    if isinstance(source, Features):
        return _sampled([Recording("", source)])
    if isinstance(source, Recording):
        return _sampled([source])
    if isinstance(source, Corpus):
        return cached(source, "scale", lambda: _sampled([source[i] for i in sampled(source)]))
    if np.shape(source) != (2,) or not source[0] < source[1]:
        raise DataError(f"scale must be a Corpus or (low, high), not {source!r}.")
    return Scale(float(source[0]), float(source[1]), unit or "value")


def sampled(corpus: Corpus) -> tuple[int, ...]:
    """Return the recordings that a corpus's scale is taken from."""
    return tuple(
        np.unique(np.linspace(0, len(corpus) - 1, _RECORDINGS).round().astype(int)).tolist()
    )


def ignored_frames(recording: Recording) -> np.ndarray:
    """Return which frames have a negative label."""
    # Outside a corpus, intervals have no class numbers.
    numbered = recording.classes.names or isinstance(recording.annotation, np.ndarray)
    if not numbered or recording.frame_labels is None:
        return np.zeros(len(recording.features), bool)
    return recording.frame_labels < 0


def _sampled(recordings: list[Recording]) -> Scale:
    first = recordings[0].features
    parts = [np.empty((0, first.dims), np.float32)]
    masks = [~ignored_frames(recording) for recording in recordings]
    if not any(mask.any() for mask in masks):  # the ignored frames are all there is to show
        masks = [~mask for mask in masks]
    for recording, mask in zip(recordings, masks, strict=True):
        frames, data = np.flatnonzero(mask), recording.features.data
        if not len(frames):
            continue
        count = min(_STRETCHES, 1 + len(frames) // _FRAMES)
        places = np.linspace(0, max(len(frames) - _FRAMES, 0), count).astype(int)
        starts = np.unique(frames[places]).tolist()
        try:
            parts += [data[at : at + _FRAMES][mask[at : at + _FRAMES]] for at in starts]
        except DataError:
            continue  # that recording shows its fault when it is drawn
    return scale_for(np.concatenate(parts), first.unit, len(first.blocks))


def scale_for(sample: np.ndarray, unit: str = "", blocks: int = 0) -> Scale:
    """Return one scale for all dimensions or, if they are too unlike, one for each block or each."""
    sample, dims = sample[:: 1 + sample.size // 400_000], sample.shape[1]
    if blocks:
        ends = np.repeat(
            [_ends(part) for part in np.split(sample, blocks, axis=1)], dims // blocks, 0
        )
        return Scale(np.float32(ends[:, 0]), np.float32(ends[:, 1]), "low to high in each block")
    low, high = _ends(sample)
    if not unit and 1 < dims <= 2000 and len(sample) > 20:
        ends = np.array([_ends(column) for column in sample.T], np.float32)
        if high - low > _UNLIKE * np.median(ends[:, 1] - ends[:, 0]):
            return Scale(ends[:, 0], ends[:, 1], "low to high in each dim")
    return Scale(low, high, unit or "value")


def _ends(values: np.ndarray) -> tuple[float, float]:
    values = np.sort(values[np.isfinite(values)])
    if not len(values):
        return 0.0, 1.0
    low, high = float(values[len(values) // 100]), float(values[-1 - len(values) // 1000])
    if low == high:
        low, high = float(values[0]), float(values[-1])
    return (low, high) if low < high else (low, low + max(abs(low), 1))
