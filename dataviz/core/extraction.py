"""Applying a feature function to recordings, so that each is computed once, when it is needed."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from dataviz.core.cache import cached
from dataviz.core.errors import DataError
from dataviz.core.lazy import LazyArray
from dataviz.core.recording import require_spanning
from dataviz.core.signals import Audio, Features

Extractor = Callable[[Audio], Features]

_SHORT = 8  # frames: with fewer, padding may decide their number


@dataclass
class _Framing:
    """What calls have shown: n samples give ``(n + c) // hop`` frames, for a c in some range."""

    like: Features  # with no frames
    rate: int  # of the audio
    least: float = -math.inf
    most: float = math.inf

    def _samples(self, audio: Audio) -> tuple[int, int]:
        """Return the fewest and the most samples that the audio can come to on the grid."""
        if self.like.clock.rate == self.rate:
            return len(audio), len(audio)
        resampled = len(audio) * self.like.clock.rate / self.rate
        return math.floor(resampled), math.ceil(resampled)

    def observe(self, audio: Audio, features: Features) -> None:
        (fewest, most), hop = self._samples(audio), self.like.clock.hop
        self.least = max(self.least, len(features) * hop - most)
        self.most = min(self.most, (len(features) + 1) * hop - 1 - fewest)
        if (features.grid, features.dims) != (self.like.grid, self.like.dims):
            self.most = -math.inf

    def frames(self, audio: Audio) -> int | None:
        """Return the number of frames, if the calls so far leave no doubt."""
        (fewest, most), hop = self._samples(audio), self.like.clock.hop
        count = (fewest + self.least) // hop
        certain = self.least <= self.most and count == (most + self.most) // hop
        return int(count) if certain and count >= _SHORT else None


class Extraction:
    """A feature function, whose results for files stay within the cache's bound.

    One that computes at once is called at opening only for recordings whose number of frames does
    not follow from earlier calls: a handful, however large the corpus.
    """

    def __init__(self, extractor: Extractor) -> None:
        if not callable(extractor):
            raise DataError(f"Give a function, such as dv.features.mfcc, not {extractor!r}.")
        self._extractor = extractor
        self._framings: dict[int, _Framing] = {}  # by sample rate

    def __call__(self, audio: Audio) -> Features:
        """Return a recording's features."""
        in_file, framing = isinstance(audio.data, LazyArray), self._framings.get(audio.rate)
        if in_file and framing and (frames := framing.frames(audio)):
            return self._deferred(audio, framing.like, frames)
        features = _extracted(self._extractor, audio)
        if not in_file or isinstance(features.data, LazyArray):
            return features
        if len(features) >= _SHORT:
            framing = framing or _Framing(
                replace(features, data=features.data[:0].copy()), audio.rate
            )
            framing.observe(audio, features)
            self._framings[audio.rate] = framing
        return self._deferred(audio, features, len(features), features.data)

    def _deferred(
        self, audio: Audio, like: Features, frames: int, values: np.ndarray | None = None
    ) -> Features:
        shape = frames, like.dims
        load = partial(_values, self._extractor, audio, shape)
        if values is not None:
            cached(load, "all", values.copy)
        return replace(like, data=LazyArray.loaded_by(shape, load))


def _extracted(extractor: Extractor, audio: Audio) -> Features:
    features = extractor(audio)
    if not isinstance(features, Features) or features.grid is None:
        raise DataError("A feature function must return dv.Features(values, grid).")
    require_spanning(features, audio, "The feature function's result")
    return features


def _values(extractor: Extractor, audio: Audio, shape: tuple[int, int]) -> np.ndarray:
    values = _extracted(extractor, audio).values
    if values.shape != shape:
        raise DataError(
            f"The feature function gave shape {values.shape} for {len(audio):,} samples, but its "
            f"results for other recordings imply {shape}. Make it give one frame for each hop."
        )
    return values.copy()  # a view would hold more than the cache counts, or a buffer in use
