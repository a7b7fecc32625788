"""A corpus cut into tasks of bounded size, the same whoever runs them."""

from dataclasses import dataclass

import numpy as np

from dataviz.core.corpus import Corpus
from dataviz.core.recording import Recording

_VALUES = 2_000_000
_FILES = 64


@dataclass(frozen=True)
class Piece:
    """A stretch of frames of one recording."""

    recording: Recording
    start: int
    stop: int

    def values(self) -> np.ndarray:
        """Read its features."""
        return self.recording.features.data[self.start : self.stop]

    def samples(self) -> np.ndarray:
        """Read its share of the audio. The pieces of a recording cover all of that."""
        audio, frames = self.recording.audio, max(len(self.recording.features), 1)
        if audio is None:
            return np.empty(0, np.float32)
        return audio.data[
            len(audio) * self.start // frames : len(audio) * max(self.stop, 1) // frames
        ]

    def labels(self) -> np.ndarray:
        """Return its class numbers, which are -1 if it is unlabelled."""
        labels = self.recording.frame_labels
        return (
            np.full(self.stop - self.start, -1)
            if labels is None
            else labels[self.start : self.stop]
        )


def tasks(corpus: Corpus) -> list[list[Piece]]:
    """Cut long recordings and gather short ones, in order."""
    size = max(_VALUES // corpus.dims, 256)
    found: list[list[Piece]] = [[]]
    filled = 0
    for recording, frames in zip(corpus, corpus.frames.tolist(), strict=True):
        for start in range(0, max(frames, 1), size):
            piece = Piece(recording, start, min(start + size, frames))
            filled += piece.stop - start
            if found[-1] and (filled > size or len(found[-1]) == _FILES):
                found.append([])
                filled = piece.stop - start
            found[-1].append(piece)
    return found
