"""Changing the sample rate, on request."""

from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np

from dataviz.core.errors import whole
from dataviz.core.lazy import LazyArray
from dataviz.core.signals import Audio


def resampled(audio: Audio, rate: int | None) -> Audio:
    """Return audio at another rate, as SciPy's polyphase filter gives it. Parts are read on demand."""
    if rate is None or whole("rate", rate) == audio.rate:
        return audio
    up, down = Fraction(rate, audio.rate).as_integer_ratio()
    samples = LazyArray((-(-len(audio) * up // down),), partial(_read, audio, up, down))
    return replace(audio, data=samples, rate=rate)


def _read(audio: Audio, up: int, down: int, start: int, stop: int) -> np.ndarray:
    from scipy.signal import resample_poly

    margin = 11 // min(up, down) + 1  # periods that the filter reaches
    first, last = start // up - margin, stop // up + 1 + margin
    return resample_poly(audio.read(first * down, last * down), up, down)[
        start - first * up : stop - first * up
    ]
