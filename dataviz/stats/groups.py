"""Normalizers that are fitted on each recording, or on each speaker's recordings."""

from collections.abc import Iterable
from dataclasses import replace
from threading import Lock

import numpy as np

from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError
from dataviz.core.normalizer import Normalizer
from dataviz.core.pieces import Piece, pieces_of
from dataviz.core.signals import floats
from dataviz.core.wording import counted, listing
from dataviz.stats.field import Tally

GROUPINGS = ("recording", "speaker")


def group_names(corpus: Corpus, by: str) -> list[str]:
    """Return the name of each recording or of its speaker. Refuse a recording that has none."""
    if by == "recording":
        return list(corpus.names)
    if lacking := [recording.name for recording in corpus if recording.speaker is None]:
        raise DataError(
            f"normalizer='speaker' needs speakers, and there is none for "
            f"{counted(len(lacking), 'recording')} ({listing(lacking, 3)}). Read a manifest with "
            "a speaker column, or use normalizer='recording'."
        )
    return [str(recording.speaker) for recording in corpus]


class GroupNormalizers:
    """The normalizer of each recording, fitted on its group when it is first needed.

    As in a summary, ignored frames and values that are not finite enter no statistic. A group that
    has only ignored frames is fitted on those.

    Parameters
    ----------
    corpus : Corpus
    by : {"recording", "speaker"}

    Examples
    --------
    >>> corpus = Corpus.from_arrays([[[1.0], [3.0]], [[7.0]]])
    >>> GroupNormalizers(corpus, "recording").of(0).mean.tolist()
    [2.0]
    """

    def __init__(self, corpus: Corpus, by: str) -> None:
        self._corpus = corpus
        self._names = group_names(corpus, by)
        self._members: dict[str, list[int]] = {}
        for number, name in enumerate(self._names):
            self._members.setdefault(name, []).append(number)
        self._fitted: dict[str, Normalizer] = {}
        self._locks: dict[str, Lock] = {}

    def of(self, number: int, values: np.ndarray | None = None) -> Normalizer:
        """Return a recording's normalizer. Frames of it that are at hand may spare reading it."""
        name = self._names[number]
        members = self._members[name]
        if (
            values is not None
            and members == [number]
            and len(values) == self._corpus.frames[number]
        ):
            pieces = pieces_of(self._corpus[number])
            return self._fit(replace(p, features=values[p.start : p.stop]) for p in pieces)
        with self._locks.setdefault(name, Lock()):  # so that threads do not each read the group
            if name not in self._fitted:
                recordings = (self._corpus[member] for member in members)
                self._fitted[name] = self._fit(p for r in recordings for p in pieces_of(r))
        return self._fitted[name]

    def _fit(self, pieces: Iterable[Piece]) -> Normalizer:
        labelled = ignored = Tally.empty(self._corpus.dims)
        for piece in pieces:
            values = floats(piece.values())
            labelled += Tally.of(values, np.flatnonzero(~piece.ignored()))
            if not labelled.rows:
                ignored += Tally.of(values, np.arange(len(values)))
        tally = labelled if labelled.rows else ignored
        return Normalizer(tally.mean, tally.std)
