"""A loader's rows as our own nouns, which can be drawn, played and checked."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from dataviz.core.batch import Batch
from dataviz.core.corpus import Corpus
from dataviz.core.grid import FrameGrid
from dataviz.core.layout import SequenceLayout
from dataviz.core.recording import Recording
from dataviz.core.signals import Audio, Features
from dataviz.features import log_mel
from dataviz.loaders.record import Place, place_in_words
from dataviz.loaders.rows import Rows

_USUAL_RATE = 16000  # sets the size of a spectrogram's window where no rate is given


def _grid(rate: int | None) -> FrameGrid:
    return FrameGrid.from_seconds(rate or _USUAL_RATE, centred=True)


def _spectrogram(samples: np.ndarray, rate: int | None) -> tuple[Features, int]:
    """Return the log-mel bands of some samples, and the hop. Without a rate there are no seconds."""
    grid = _grid(rate)
    features = log_mel(Audio(samples.astype(np.float32), grid.rate), grid)
    return features if rate else Features(features.values, name=features.name, unit="dB"), grid.hop


def as_recording(rows: Rows, row: int, name: str) -> Recording:
    """Return a row without its padding. Samples get a spectrogram, and can be played given a rate."""
    values, rate, audio = rows.values(row), rows.roles.rate, None
    if rows.roles.kind == "samples":
        features, hop = _spectrogram(values[:, 0], rate)
        audio = Audio(values[:, 0], rate) if rate else None
    else:
        features, hop = Features(values, rows.roles.grid), 1
    labels = rows.labels_at(rows.extent[0][row] + hop * np.arange(len(features)))[row]
    return Recording(name, features, labels if rows.classes else None, audio)


def as_placed(rows: Rows, row: int, recording: Recording) -> Recording:
    """Return a row's recording on the clock of the one that it was traced to."""
    _, start, end, _ = rows.places[row]
    step = (end - start) / len(rows.values(row))
    hop = step * (_grid(rows.roles.rate).hop if rows.roles.kind == "samples" else 1)
    size, offset = round(1e6 * hop), round(1e6 * (start + step / 2 - hop / 2))
    features = replace(recording.features, grid=FrameGrid(1_000_000, size, size, offset))
    return replace(recording, features=features, audio=None)


def as_corpus(batches: Mapping[Place, Rows]) -> Corpus:
    """Return the rows of some batches, each named after its batch and its place there."""
    recordings = [
        as_recording(rows, row, place_in_words(*place, row))
        for place, rows in batches.items()
        for row in range(len(rows))
    ]
    return Corpus(
        recordings, classes=max((rows.classes for rows in batches.values()), key=len) or None
    )


def as_batch(rows: Rows) -> Batch[SequenceLayout]:
    """Return a batch as one of padded sequences. Targets count wherever they are not negative."""
    inputs, steps, about = rows.inputs, np.arange(rows.width), SequenceLayout(classes=rows.classes)
    if rows.roles.kind == "samples" and len(rows):
        spectrograms = [_spectrogram(row[:, 0], rows.roles.rate) for row in inputs]
        inputs = np.stack([features.values for features, _ in spectrograms])
        steps = np.minimum(spectrograms[0][1] * np.arange(inputs.shape[1]), rows.width - 1)
        about = replace(about, unit="dB", step="frame")
    elif rows.roles.kind == "tokens":
        about = replace(about, word_ids=10 ** len(str(inputs.max(initial=1))), unknown=-1)
    elif rows.width == 1:  # with no time, the dimensions run across
        inputs, steps = inputs.swapaxes(1, 2), np.zeros(inputs.shape[2], int)
        about = replace(about, step="dimension")
    mask = rows.real[:, steps]
    arrays, targets = {"inputs": inputs, "mask": mask}, rows.targets
    if targets is not None and targets.size:
        if rows.roles.labels == "frame":
            targets, about = rows.labels_at(steps), replace(about, aligned=True)
        elif rows.roles.labels == "value":
            targets = targets.reshape(len(rows), -1)
        known = np.isfinite(targets) if rows.roles.labels == "value" else targets >= 0
        if about.aligned and (mask & ~known).any():
            about = replace(about, ignored=mask & ~known)
        arrays |= {"targets": targets, "target_mask": known}
    return Batch(arrays, dict, about)
