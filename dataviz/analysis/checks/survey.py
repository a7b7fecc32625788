"""The one pass over a corpus: what the checks need to know of each recording.

Frames with a negative label are dropped here, so that no check sees them.
"""

from concurrent.futures import Executor
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial

import numpy as np

from dataviz.analysis.checks.values import NonFinite
from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError, Finding
from dataviz.core.pieces import Piece, joined, tasks
from dataviz.core.recording import Recording
from dataviz.core.work import run
from dataviz.stats.field import FieldSummary
from dataviz.stats.summary import summarize_pieces

_PROBES = np.random.RandomState(0).random_sample((2, 256))  # fixed places to compare neighbours at


@dataclass(frozen=True)
class Profiles:
    """An entry for each recording that has frames, or for each piece of one."""

    names: np.ndarray
    frames: np.ndarray
    means: np.ndarray  # (entries, dims)
    variances: np.ndarray
    clipped: np.ndarray  # (entries, 2): the samples, and the frame of the first
    scrambled: np.ndarray  # how rough another memory order is; 1 if no smoother
    level: np.ndarray  # all frames end to end: the mean log energy, if the features are such
    labels: np.ndarray  # of the same frames; -1 in an unlabelled recording

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each entry's frames start in `level`."""
        return np.cumsum(self.frames) - self.frames

    def split(self, values: np.ndarray) -> list[np.ndarray]:
        """Cut a value a frame into the part of each entry."""
        return [values[a : a + n] for a, n in zip(self.starts, self.frames, strict=True)]

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Return each entry's mean of a value a frame."""
        return (np.add.reduceat(values, self.starts, dtype=float) / self.frames).astype(np.float32)

    def centred(self) -> np.ndarray:
        """Return the level less each entry's mean."""
        return self.level - np.repeat(self.mean(self.level), self.frames)

    def where(self, keep: np.ndarray) -> Profiles:
        """Return some of the entries."""
        if keep.all():
            return self
        kept = {each.name: getattr(self, each.name)[keep] for each in fields(self)[:-2]}
        frames = np.repeat(keep, self.frames)
        return Profiles(**kept, level=self.level[frames], labels=self.labels[frames])

    def with_finite_level(self) -> Profiles:
        """Return the entries whose level is finite in every frame."""
        return self.where(np.logical_and.reduceat(np.isfinite(self.level), self.starts))

    @np.errstate(invalid="ignore")  # non-finite values are a finding of their own
    def pooled(self) -> Profiles:
        """Join the pieces of each recording."""
        firsts = np.flatnonzero(np.r_[True, self.names[1:] != self.names[:-1]])
        if len(firsts) >= len(self.names):
            return self
        frames, weights = np.add.reduceat(self.frames, firsts), self.frames[:, None]
        means = np.add.reduceat(self.means * weights, firsts) / frames[:, None]
        between = (self.means - np.repeat(means, np.diff(firsts, append=len(weights)), axis=0)) ** 2
        variances = np.add.reduceat((self.variances + between) * weights, firsts) / frames[:, None]
        clipped = np.c_[
            np.add.reduceat(self.clipped[:, 0], firsts),
            np.fmin.reduceat(self.clipped[:, 1], firsts),
        ]
        return Profiles(
            self.names[firsts],
            frames,
            means,
            variances,
            clipped,
            self.scrambled[firsts],
            self.level,
            self.labels,
        )


@dataclass(frozen=True)
class Survey:
    """The summary of a corpus, its profiles, and what failed to read."""

    summary: FieldSummary
    profiles: Profiles
    failures: list[Finding]
    non_finite: list[NonFinite]


def frame_number(recording: Recording, place: int) -> int:
    """Return the frame that lies at a place in a recording's profile, or its end."""
    if recording.frame_labels is None:
        return int(place)
    kept = np.flatnonzero(recording.frame_labels >= 0)
    return int(kept[place] if place < len(kept) else kept[-1] + 1)


def survey(corpus: Corpus, executor: Executor | None) -> Survey:
    """Read everything once."""
    features = corpus[0].features
    loud = 1 if features.name.startswith("MFCC") else features.block_dims
    summary, parts, failed = None, [], dict[str, Finding]()
    non_finite = []
    for part in run(
        partial(_survey_pieces, corpus.classes, loud), tasks(corpus), "Checking", executor
    ):
        summary = summary.merge(part.summary) if summary else part.summary
        failed |= {note.recording: note for note in part.failures}
        parts.append(part.profiles)
        non_finite += part.non_finite
    profiles = Profiles(
        *(np.concatenate([getattr(p, each.name) for p in parts]) for each in fields(Profiles))
    )
    whole = np.array([name not in failed for name in profiles.names], bool)
    assert summary is not None
    return Survey(summary, profiles.where(whole).pooled(), list(failed.values()), non_finite)


def _survey_pieces(classes: tuple[str, ...], loud: int, pieces: list[Piece]) -> Survey:
    good, failures, clipped, places = [], [], [], []
    for piece in pieces:
        try:
            samples, values = piece.audio[:], piece.values()
        except DataError as error:
            failures.append(replace(error.finding, recording=piece.name))
            continue
        place = piece.start + np.arange(len(values))
        if piece.classes is not None and piece.classes.min(initial=0) < 0:
            keep = piece.classes >= 0
            edges = np.arange(len(keep) + 1) * len(samples) // len(keep)
            samples, values, place = (
                samples[np.repeat(keep, np.diff(edges))],
                values[keep],
                place[keep],
            )
            left = piece.frames - int(np.sum(~keep))
            piece = replace(piece, frames=left, classes=piece.classes[keep])
        if len(values):
            count, share = _clipping(samples)
            good.append(replace(piece, features=values))
            clipped.append((count, place[int(share * len(place))] if count else np.nan))
            places.append(place)
    values = joined([piece.values() for piece in good] or [pieces[0].features[:0]])
    frames = np.array([len(piece.features) for piece in good], int)
    starts, means, variances = (
        np.cumsum(frames) - frames,
        *np.zeros((2, len(good), values.shape[1])),
    )
    with np.errstate(all="ignore"):  # non-finite values are a finding of their own
        for i, (start, count) in enumerate(zip(starts.tolist(), frames.tolist(), strict=True)):
            part = values[start : start + count : 1 + count * values.shape[1] // 1_000_000]
            means[i] = mean = np.einsum("ij->j", part) / len(part)
            variances[i] = np.einsum("ij,ij->j", part := part - mean, part) / len(part)
        level = (np.einsum("ij->i", values[:, :loud]) / loud).astype(np.float32)
        scrambled = _scrambling(
            values, starts, frames, np.array([piece.frames for piece in good], int)
        )
    names = np.array([piece.name for piece in good], object)
    labels = np.concatenate([piece.labels() for piece in good] or [np.zeros(0)]).astype(np.int32)
    profiles = Profiles(
        names, frames, means, variances, np.reshape(clipped, (-1, 2)), scrambled, level, labels
    )
    summary = summarize_pieces(classes, good, values, pieces[0].unit)
    non_finite = []
    if summary.first_non_finite:
        for piece, place in zip(good, places, strict=True):
            rows, dims = np.nonzero(~np.isfinite(piece.values()))
            if len(rows):
                non_finite.append(
                    NonFinite(piece.name, len(rows), int(place[rows[0]]), int(dims[0]))
                )
    return Survey(summary, profiles, failures, non_finite)


def _clipping(samples: np.ndarray) -> tuple[int, float]:
    """Return how many samples lie flat at an extreme, and how far along the first is."""
    if not len(samples):
        return 0, 0.0
    low, high = samples.min(), samples.max()
    at = np.flatnonzero(
        (samples == (high if high > 0.01 else np.inf))
        | (samples == (low if low < -0.01 else np.inf))
    )
    flat = at[:-1][(np.diff(at) == 1) & (samples[at[1:]] == samples[at[:-1]])]
    return (len(at), flat[0] / len(samples)) if len(flat) >= 10 else (0, 0.0)


def _scrambling(
    values: np.ndarray, starts: np.ndarray, rows: np.ndarray, frames: np.ndarray
) -> np.ndarray:
    """Return, for each piece, how far below 1 the signs of either wrong memory order are."""
    dims, flat = values.shape[1], values.ravel()
    starts, rows, frames = starts[:, None], rows[:, None], frames[:, None]
    t, d = (_PROBES[0] * (rows - 1)).astype(np.int32), (_PROBES[1] * (dims - 1)).astype(np.int32)
    row = (starts + t) * dims

    def rough(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return np.abs(one - flat.take(other, mode="clip"))

    here = flat.take(row + d, mode="clip")
    in_time, in_dims = (rough(here, row + d + step).mean(axis=1) for step in (dims, 1))
    # Columns read as rows: the values run on smoothly from the end of one row to the next.
    across = rough(flat.take(row + dims - 1, mode="clip"), row + dims).mean(axis=1)
    as_rows = np.where(across < 1.5 * in_dims, across / in_time, 1)
    # Rows read as columns: down a column, values repeat after exactly `dims` steps.
    step, lagged = min(max(dims // 8, 1), 8), []
    for lag in (dims, dims - step, dims + step):
        onward, at = np.divmod(t + lag, frames.astype(np.int32))
        inside = (d + onward < dims) & (at < rows)
        lagged.append(
            (rough(here, (starts + at) * dims + d + onward) * inside).sum(axis=1)
            / inside.sum(axis=1)
        )
    aliased = (frames <= dims + 2 * step) & (np.minimum(dims % frames, -dims % frames) <= 2 * step)
    as_columns = np.where(aliased[:, 0], 1, lagged[0] / np.minimum(*lagged[1:]))
    # In powers, a few peaks rule.
    powers = (here.min(axis=1) >= 0) & (here.mean(axis=1) > 4 * np.median(here, axis=1))
    return np.where((rows[:, 0] >= 30) & (dims >= 4) & ~powers, np.fmin(as_rows, as_columns), 1)
