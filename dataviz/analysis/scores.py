"""A model's scores: put back over the recordings, and held against the labels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from dataviz.batches.protocol import Batches
from dataviz.core.batch import Batch
from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError
from dataviz.core.labels import Tier
from dataviz.core.layout import ContextLayout
from dataviz.core.recording import SLACK, Recording
from dataviz.core.signals import floats, numeric
from dataviz.core.wording import counted, listing
from dataviz.core.work import progress
from dataviz.loaders.arrays import to_numpy

ScoreSpec = Mapping[str, Any] | Sequence[Any]
_KINDS = ("", "miss", "false alarm")


def frame_scores(batches: Batches, predict: Callable[[Batch], Any]) -> dict[str, np.ndarray]:
    """Run a model over an epoch, and put what it gives back over the recordings.

    A frame gets the mean of all its scores, as where chunks overlap.

    Parameters
    ----------
    batches : SequenceBatches or ContextBatches
        Of a corpus. They go through `transform`, but not through `augment`.
    predict : callable
        From a batch to an array or tensor. That has a score for each place in ``mask``, with any
        further axes behind; or one number a row, for all frames of a chunk or for a context's centre.

    Returns
    -------
    dict
        An array with a row a frame, for each recording that is fed: the ``scores=`` of the apps. If
        some of its frames get no score, it is a masked array.

    Examples
    --------
    >>> import dataviz as dv
    >>> corpus = dv.Corpus.from_arrays({"a": [[1.0], [2.0], [3.0]]})
    >>> batches = dv.SequenceBatches(corpus, chunk=2, stride=1)
    >>> frame_scores(batches, lambda batch: 10 * batch["inputs"][..., 0])["a"].tolist()
    [10.0, 20.0, 30.0]
    """
    if not isinstance(batches, Batches) or not isinstance(batches.data, Corpus):
        raise DataError("frame_scores needs the SequenceBatches or ContextBatches of a Corpus.")
    corpus = batches.data
    edges = np.r_[0, np.cumsum(corpus.frames)]
    firsts = dict(zip(corpus.names, edges.tolist(), strict=False))
    sums, counts = None, np.zeros(edges[-1], np.int32)
    for index, batch in enumerate(progress(batches.unaugmented(), len(batches), "Scoring")):
        if batches.transform is not None:
            _require_frames_kept(batch, batches.untransformed(index))
        if not len(batch["mask"]):
            continue
        source = batch.trace()
        rows, offsets, values = _placed(_as_array(predict(batch)), batch)
        starts = np.array([firsts[name] for name in source["recording"]]) + source["frame"]
        if sums is None:
            sums = np.zeros((len(counts), *values.shape[1:]))
        np.add.at(sums, starts[rows] + offsets, values)
        np.add.at(counts, starts[rows] + offsets, 1)
    if sums is None:
        return {}
    with np.errstate(invalid="ignore"):  # NaN where there is no score
        np.divide(sums.T, counts, out=sums.T)
    scores = {}
    for name, start, stop in zip(corpus.names, edges[:-1], edges[1:], strict=True):
        if counts[start:stop].any():
            scores[name] = _masked(sums[start:stop], counts[start:stop] == 0)
    return scores


def _require_frames_kept(batch: Any, before: Batch) -> None:
    mask = batch.get("mask", ()) if isinstance(batch, Batch) else ()
    if tuple(np.shape(mask))[1:] != before["mask"].shape[1:]:
        raise DataError(
            "After your transform the batch has no mask with a place for each frame, so scores "
            "cannot be traced. Do that step in predict, and give it a score for each frame."
        )


def _as_array(output: Any) -> np.ndarray:
    if hasattr(output, "__array__"):
        output = to_numpy(output)
    elif not isinstance(output, list):
        raise DataError(
            f"predict must return one array or tensor of scores, not a {type(output).__name__}. If "
            "the model gives several things, as nn.GRU does, pick the scores: model(x)[0]."
        )
    return numeric(output, "What predict returns")


def _placed(scores: np.ndarray, batch: Batch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the row of each score of a real frame, its distance from the row's frame, and its value."""
    mask, about = to_numpy(batch["mask"]).astype(bool), batch.about
    rows, places = np.nonzero(mask)
    if scores.shape[:2] == mask.shape:
        values = scores[mask]
    elif scores.shape not in ((len(mask),), (len(mask), 1)):
        raise DataError(
            f"The scores have shape {scores.shape}, but the batch's mask has {mask.shape}. Give a "
            "score for each of its places, with time before any classes, or one number a row."
        )
    elif isinstance(about, ContextLayout):
        return np.arange(len(mask)), np.zeros(len(mask), int), scores.ravel()
    else:
        values = scores.ravel()[rows]
    if isinstance(about, ContextLayout):
        return rows, np.array(about.offsets)[places], values
    return rows, places - mask.argmax(axis=1)[rows], values  # padding may come first


def _masked(values: np.ndarray, missing: np.ndarray) -> np.ndarray:
    if not missing.any():
        return values
    masked = np.ma.array(values)
    masked[missing] = np.ma.masked
    return masked


def checked_scores(scores: Any, recording: Recording) -> np.ndarray:
    """Return a score a frame, with NaN for masked ones and for the last few under another framing."""
    name, frames = recording.name or "the features", len(recording.features)
    values = floats(numeric(scores, f"The scores for {name}"))
    if values.size not in values.shape or abs(values.size - frames) > SLACK:
        raise DataError(
            f"{name} has {counted(frames, 'frame')}, but its scores have shape {values.shape}. "
            "Give one number a frame, in order; of a softmax, the column of the positive class."
        )
    masked = np.ma.getmask(scores)
    if not (good := np.isfinite(values) | masked).all():
        raise DataError(f"The score for {name}, frame {np.argmin(good)}, is not finite.")
    values = np.where(masked, np.nan, values).ravel()[:frames]
    return np.pad(values, (0, frames - len(values)), constant_values=np.nan)


def _errors(recording: Recording, scores: np.ndarray, threshold: float) -> np.ndarray:
    """Return 1 for each missed frame, 2 for each false alarm, else 0."""
    labels = np.asarray(recording.frame_labels)
    return ((labels > 0) & (scores < threshold)) + np.int8(2) * (
        (labels == 0) & (scores >= threshold)
    )


def error_tier(recording: Recording, scores: np.ndarray, threshold: float) -> Tier:
    """Return the runs of misses and false alarms."""
    runs = Tier.of_runs("errors", _errors(recording, scores, threshold), recording.features.clock)
    return runs.named(_KINDS)


@dataclass(frozen=True, eq=False)
class Roc:
    """The share of each side that scores at least each threshold, from the highest down."""

    thresholds: np.ndarray
    false_alarms: np.ndarray
    hits: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, positive: np.ndarray) -> Roc | None:
        """Return the curve, or None if only one side is present."""
        if positive.all() or not positive.any():
            return None
        order = np.argsort(scores)[::-1]
        ranked = scores[order]
        last = np.flatnonzero(np.r_[ranked[1:] != ranked[:-1], True])  # ties form one step
        hits = np.cumsum(positive[order])[last]
        alarms = last + 1 - hits
        return cls(
            np.r_[np.inf, ranked[last]], np.r_[0, alarms / alarms[-1]], np.r_[0, hits / hits[-1]]
        )

    @cached_property
    def auc(self) -> float:
        """The area under the curve."""
        return float(np.diff(self.false_alarms) @ (self.hits[1:] + self.hits[:-1]) / 2)

    @cached_property
    def eer(self) -> float:
        """The rate at which misses and false alarms are equally frequent."""
        return float(np.interp(0, self.false_alarms - (1 - self.hits), self.false_alarms))

    def at(self, threshold: float) -> tuple[float, float]:
        """Return the rates of false alarms and of misses at a threshold."""
        place = len(self.thresholds) - np.searchsorted(self.thresholds[::-1], threshold) - 1
        return float(self.false_alarms[place]), float(1 - self.hits[place])


class GivenScores:
    """A model's scores as the user gave them: by recording, or an array for each of a corpus.

    A name that `corpus` lacks is looked up in its `others`, the other splits.
    """

    def __init__(self, given: ScoreSpec, corpus: Corpus, others: Sequence[Corpus] = ()) -> None:
        self.given, self._places = given, {name: i for i, name in enumerate(corpus.names)}
        if not hasattr(given, "__len__"):
            raise DataError(
                f"scores must be a dict by recording or a list of arrays, not {given!r}."
            )
        if not isinstance(given, Mapping) and len(given) != len(corpus):
            raise DataError(
                f"There are {len(given):,} entries of scores for "
                f"{counted(len(corpus), 'recording')}. Give an array for each, or a dict by name."
            )
        names = list(given) if isinstance(given, Mapping) else corpus.names
        owners = {r.name: r for part in (*others[::-1], corpus) for r in part}
        if strays := [name for name in names if name not in owners]:
            raise DataError(
                f"There are scores for {listing(strays)}, but the recordings are {listing(owners)}."
            )
        keyed: Any = given
        self._values = {n: checked_scores(keyed[self.key(n)], owners[n]) for n in names}
        self._frames = {name: _frames_of(owners[name]) for name in names}
        self.range = (
            min((float(np.nanmin(x, initial=0)) for x in self._values.values()), default=0),
            max((float(np.nanmax(x, initial=1)) for x in self._values.values()), default=1),
        )

    def key(self, name: str) -> str | int:
        """Return where a recording's scores are in what was given."""
        return name if isinstance(self.given, Mapping) else self._places[name]

    def of(self, corpus: Corpus) -> Scores:
        """Return those that are for the recordings of a corpus, on the frames that they have there."""
        kept = [
            n
            for n, frames in self._frames.items()
            if n in corpus and _frames_of(corpus[n]) == frames
        ]
        return Scores(corpus, {name: self._values[name] for name in kept}, self.given)


def _frames_of(recording: Recording) -> tuple[object, ...]:
    """Return what tells a recording's frames from others. Two splits may use the same name."""
    features = recording.features
    return (
        id(features.data if recording.audio is None else recording.audio),
        features.grid,
        len(features),
    )


class Scores(dict[str, np.ndarray]):
    """A score a frame for some or all recordings of a corpus, by name."""

    def __init__(self, corpus: Corpus, scores: Mapping[str, np.ndarray], given: ScoreSpec) -> None:
        super().__init__(scores)
        self.given = given
        self._labelled = [corpus[name] for name in self if corpus[name].annotation is not None]

    @cached_property
    def roc(self) -> Roc | None:
        """The curve over all labelled frames."""
        if not self._labelled:
            return None
        scores = np.concatenate([self[recording.name] for recording in self._labelled])
        labels = np.concatenate(
            [np.asarray(recording.frame_labels) for recording in self._labelled]
        )
        known = (labels >= 0) & ~np.isnan(scores)
        return Roc.of(scores[known], labels[known] > 0)

    def worst(self, threshold: float, most: int = 50) -> list[tuple[str, int, int, str]]:
        """Return recording, first frame, stop and kind of the runs that are longest and most wrong."""
        found = []
        for recording in self._labelled:
            scores = self[recording.name]
            if not (errors := _errors(recording, scores, threshold)).any():
                continue
            starts = np.flatnonzero(np.diff(errors, prepend=-1))
            stops = np.r_[starts[1:], len(errors)]
            weights = np.add.reduceat(np.where(errors, np.abs(scores - threshold), 0), starts)
            for i in np.argsort(-weights)[:most]:
                if kind := _KINDS[errors[starts[i]]]:
                    found.append((-weights[i], recording.name, int(starts[i]), int(stops[i]), kind))
        return [run[1:] for run in sorted(found)[:most]]
