"""A corpus cut into tasks of bounded size, the same whoever runs them; and what is ignored."""

from dataclasses import dataclass

import numpy as np

from dataviz.core.classes import IGNORED
from dataviz.core.column import Column
from dataviz.core.corpus import Corpus
from dataviz.core.lazy import Array, part
from dataviz.core.recording import Recording

_VALUES = 2_000_000
_FILES = 64
_STRIP = 32


@dataclass(frozen=True)
class Piece:
    """A stretch of one recording. It holds only its own data, so it is light to send to a worker."""

    name: str
    start: int
    frames: int  # of the whole recording
    unit: str
    features: Array
    audio: Array  # the pieces of a recording cover all of its samples
    classes: np.ndarray | None

    @classmethod
    def of(cls, recording: Recording, start: int, stop: int) -> Piece:
        """Cut a range of frames out of a recording."""
        features, labels = recording.features, recording.frame_labels
        frames = len(features)
        audio = np.empty(0, np.float32) if recording.audio is None else recording.audio.data
        if frames:
            audio = part(audio, len(audio) * start // frames, len(audio) * stop // frames)
        values = part(features.data, start, stop)
        classes = None if labels is None else labels[start:stop]
        return cls(recording.name, start, frames, features.unit, values, audio, classes)

    @property
    def stop(self) -> int:
        """The frame past its last."""
        return self.start + len(self.features)

    def values(self) -> np.ndarray:
        """Read its features."""
        return self.features[:]

    def labels(self) -> np.ndarray:
        """Return its class numbers, which are -1 if it is unlabelled."""
        return np.full(len(self.features), -1) if self.classes is None else self.classes

    def ignored(self) -> np.ndarray:
        """Return which frames are ignored. In a wholly unlabelled recording none is."""
        return np.zeros(len(self.features), bool) if self.classes is None else self.classes < 0


def as_steps(column: Column) -> Column:
    """Return fixed-size rows, such as those of a padded array, as sequences of one number a step."""
    if column.edges is not None or column.values.ndim == 1:
        return column
    return Column.ragged(column.values.ravel(), np.full(len(column), column.values.shape[1]))


def ignored_targets(targets: Column, classes: tuple[str, ...]) -> Column | None:
    """Return which targets stand for no label, a flag for each example or step; or None if none.

    Where classes are named, any negative target does. Otherwise floats are values, and of integers
    IGNORED does, and so does -1 in per-step targets that also hold 0.
    """
    if targets.values.dtype.kind not in ("if" if classes else "i"):
        return None
    targets = as_steps(targets)
    values = targets.values
    ignored = values < 0 if classes else values == IGNORED
    if values.ndim > 1:
        ignored = ignored.any(axis=1)
    elif (targets.lengths > 1).any() and (values == 0).any():
        ignored |= values == -1
    return Column(ignored, targets.edges) if ignored.any() else None


def joined(parts: list[np.ndarray], out: np.ndarray | None = None) -> np.ndarray:
    """Return matrices end to end in row-major order, whatever their own."""
    if out is None:
        if len(parts) == 1 and parts[0].flags.c_contiguous:
            return parts[0]
        out = np.empty(
            (sum(map(len, parts)), parts[0].shape[1]), np.result_type(*{p.dtype for p in parts})
        )
    at = 0
    for values in parts:
        # Transposing in narrow strips stays in the processor's cache.
        strip = values.shape[1] if values.flags.c_contiguous else _STRIP
        for left in range(0, values.shape[1], strip):
            out[at : at + len(values), left : left + strip] = values[:, left : left + strip]
        at += len(values)
    return out


def _size(dims: int) -> int:
    """Return the frames in a task."""
    return min(max(_VALUES // dims, 256), 50_000)


def pieces_of(recording: Recording) -> list[Piece]:
    """Cut a recording into even pieces, none of them needlessly small."""
    frames = len(recording.features)
    count = max(round(frames / _size(recording.features.dims)), 1)
    return [
        Piece.of(recording, frames * k // count, frames * (k + 1) // count) for k in range(count)
    ]


def tasks(corpus: Corpus) -> list[list[Piece]]:
    """Cut long recordings and gather short ones, in order."""
    size = _size(corpus.dims)
    found: list[list[Piece]] = [[]]
    filled = 0
    for recording in corpus:
        for piece in pieces_of(recording):
            filled += len(piece.features)
            if found[-1] and (filled > size or len(found[-1]) == _FILES):
                found.append([])
                filled = len(piece.features)
            found[-1].append(piece)
    return found
