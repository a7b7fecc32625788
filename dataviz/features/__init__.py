"""Audio to Features.

Features of audio in memory are computed at once. Those of a corpus's audio, which stays in its
file, are computed for the frames that are asked for.
"""

from collections.abc import Callable

from dataviz.core.signals import Features
from dataviz.features.cochleagram import mrcg
from dataviz.features.dynamic import deltas
from dataviz.features.spectral import log_mel, mfcc, spectrogram

KINDS: dict[str, Callable[..., Features]] = {
    f.__name__: f for f in (log_mel, spectrogram, mfcc, mrcg)
}

__all__ = ["deltas", "log_mel", "mfcc", "mrcg", "spectrogram"]
