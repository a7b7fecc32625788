"""Audio to Features.

Features of audio in memory are computed at once. Those of a corpus's audio, which stays in its
file, are computed for the frames that are asked for.
"""

from dataviz.features.spectral import log_mel, spectrogram

KINDS = {"log_mel": log_mel, "spectrogram": spectrogram}

__all__ = ["log_mel", "spectrogram"]
