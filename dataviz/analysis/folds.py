"""What the probe learns from and is scored on: stretches of recordings, dealt to folds."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError
from dataviz.core.recording import Recording
from dataviz.core.seeding import random_state
from dataviz.core.signals import Audio
from dataviz.core.wording import counted
from dataviz.core.work import run

FOLDS = 5
MAX_FRAMES = 400_000
MAX_DIMS, MAX_WIDTH = 128, 4096  # of a frame, and of a row with all its taps


@dataclass(frozen=True)
class Unit:
    """A recording, or a block of one, that is held out whole. Its ends are shares of the length."""

    recording: int
    start: float
    stop: float
    fold: int = 0

    def frames(self, recording: Recording) -> slice:
        """Return its frames, on whichever grid the recording has."""
        return slice(*(round(share * len(recording.features)) for share in (self.start, self.stop)))


def _labelled_span(labels: np.ndarray | None) -> slice:
    """Return the frames from the first labelled one to the last, which leaves out padding."""
    if labels is None or not len(known := np.flatnonzero(labels >= 0)):
        return slice(0, 0)
    return slice(int(known[0]), int(known[-1]) + 1)


def deal_units(corpus: Corpus, reach: int, seed: int) -> tuple[list[Unit], list[str]]:
    """Fold by recording or, with too few, by long blocks that lie `reach` frames apart."""
    spans = [_labelled_span(recording.frame_labels) for recording in corpus]
    frames = np.array([span.stop - span.start for span in spans])
    usable = np.flatnonzero(frames > 1).tolist()
    total = int(frames[usable].sum())
    if not usable or np.count_nonzero(corpus.class_counts) < 2:
        raise DataError("The probe needs labels, with frames of at least two classes.")
    parts, notes = list[tuple[int, float, float]](), list[str]()
    if len(usable) >= FOLDS:
        most = max(MAX_FRAMES // min(len(usable), 4 * FOLDS), 1) if total > MAX_FRAMES else total
        for i in usable:  # of a very long recording, the middle
            share = min(most / frames[i], 1)
            parts.append((i, (1 - share) / 2, (1 + share) / 2))
    else:
        size = min(
            total / (FOLDS if total < 2 * FOLDS * 5 * max(reach, 20) else 2 * FOLDS),
            MAX_FRAMES / 20,
        )
        for i in usable:
            edges = np.linspace(0, 1, max(round(frames[i] / size), 1) + 1)
            parts += [
                (i, a + reach / frames[i] if a else 0, b) for a, b in itertools.pairwise(edges)
            ]
        if size < 2 * max(reach, 10):
            raise DataError(
                f"{counted(total, 'frame')} are too few to fold with a reach of {reach}. Use more "
                "data."
            )

    def labels(unit: Unit) -> np.ndarray:
        recording = corpus[unit.recording]
        values = np.asarray(recording.frame_labels)[unit.frames(recording)]
        return values[values >= 0]

    units = []
    for i, *shares in parts:  # from shares of the labelled span to shares of the recording
        start, stop = ((spans[i].start + round(x * frames[i])) / corpus.frames[i] for x in shares)
        if len(labels(unit := Unit(i, start, stop))):
            units.append(unit)
    if len(units) < 2:
        raise DataError("The labelled frames lie too close together to fold. Label more data.")
    sizes = np.array([(unit.stop - unit.start) * corpus.frames[unit.recording] for unit in units])
    order = random_state(seed).permutation(len(units))
    kept = np.sort(order[np.cumsum(sizes[order]) <= MAX_FRAMES + 1])
    units = [units[k] for k in kept]
    # Ranked so that folds get like mixes of classes.
    ranks = np.argsort(np.argsort([np.mean(labels(unit) > 0) for unit in units], kind="stable"))
    noun = "recording" if len(usable) >= FOLDS else "block"
    gap = f" that lie {reach} frames apart" * (noun == "block")
    notes.append(f"{min(FOLDS, len(units))} folds of {counted(len(units), noun)}{gap}")
    if total > MAX_FRAMES:
        notes.append(f"a seeded sample of {sizes[kept].sum():,.0f} of {total:,} frames")
    if skipped := len(corpus) - len(usable):
        notes.append(f"{counted(skipped, 'unlabelled or empty recording')} left out")
    return [
        replace(unit, fold=int(rank) % FOLDS) for unit, rank in zip(units, ranks, strict=True)
    ], notes


def group_size(corpus: Corpus, taps: int) -> int:
    """Return how many neighbouring dimensions are averaged. The data has no say, so nothing leaks."""
    size = -(-corpus.dims // max(min(MAX_DIMS, MAX_WIDTH // taps), 1))
    block = corpus[0].features.block_dims
    return next((n for n in range(size, 2 * size) if block % n == 0), size)


def load(
    corpus: Corpus, units: list[Unit], group: int, snr: float | None, seed: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return each unit's features and labels."""
    if snr is not None and corpus.extractor is None:
        raise DataError("Noise can only be added where the features are computed from audio.")

    def one(number: int) -> tuple[np.ndarray, np.ndarray]:
        recording = corpus[units[number].recording]
        frames = units[number].frames(recording)
        values = (
            recording.features.data[frames]
            if snr is None
            else _noisy(corpus, recording, frames, snr, (seed, number))
        )
        labels = np.asarray(recording.frame_labels)[frames][: len(values)]
        span = _labelled_span(labels)
        values, labels = values[span], labels[span]
        finite = np.isfinite(values)
        if not finite[labels >= 0].all():
            raise DataError(
                f"{recording.name} has values that are not finite. Mend it or leave it out."
            )
        if not finite.all():  # taps may reach into ignored frames
            values = np.where(finite, values, values[labels >= 0].mean(axis=0))
        if group > 1:
            starts = np.arange(0, corpus.dims, group)
            values = np.add.reduceat(values, starts, axis=1) / np.diff(
                starts, append=corpus.dims
            ).astype(values.dtype)
        return values, labels

    return list(run(one, range(len(units)), "Reading features"))


def _noisy(
    corpus: Corpus, recording: Recording, frames: slice, snr: float, key: tuple[int, int]
) -> np.ndarray:
    """Compute some frames again, with white noise so many dB below the recording's level."""
    audio, grid = recording.audio, recording.features.clock
    assert audio is not None and corpus.extractor is not None
    samples = audio.data[frames.start * grid.hop : frames.stop * grid.hop + grid.window]
    noise = random_state(*key).standard_normal(len(samples)) * audio.rms * 10 ** (-snr / 20)
    return corpus.extractor(Audio(samples + noise, audio.rate)).values[: frames.stop - frames.start]
