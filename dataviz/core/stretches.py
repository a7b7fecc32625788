"""Stretches of recordings that were fed, and how often each moment was."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from dataviz.core.corpus import Corpus
from dataviz.core.wording import counted, duration, percent


@dataclass(frozen=True, eq=False)
class Stretches:
    """Parts of a corpus, which may overlap. Times are in seconds, or frames without a time base.

    Attributes
    ----------
    recording, start, end : ndarray
        Each part's recording number, and where it lies in that.
    slack : float
        A shorter gap or overlap comes of framing, and does not count.
    gap : str
        What can be said of a moment that is in no part.
    """

    corpus: Corpus
    recording: np.ndarray
    start: np.ndarray
    end: np.ndarray
    slack: float = 0
    gap: str = "never fed"

    @classmethod
    def of_frames(
        cls, corpus: Corpus, recording: np.ndarray, first: np.ndarray, stop: np.ndarray
    ) -> Self:
        """Make them of ranges of frames, which share their recording's length evenly."""
        ends, frames = corpus.ends[recording], corpus.frames[recording]
        return cls(corpus, recording, first / frames * ends, stop / frames * ends)

    @classmethod
    def of_rows(cls, corpus: Corpus, rows: np.ndarray) -> Self:
        """Make them of the rows of a loader's record that were traced."""
        rows, slack = rows[rows["recording"] >= 0], 0.1 if corpus[0].features.grid else 10
        start, end = rows["start"].astype(float), rows["end"].astype(float)
        # Frames that are not centred leave out half a window at each end, as first rows show.
        margins = (start + (end - start) / rows["length"])[start < slack]
        if len(margins):
            slack = max(slack, 2 * float(np.median(margins)))
        # What was taken for a row's padding may be the silence that follows it in its file.
        padding = (rows["width"] - rows["length"]) * (end - start) / rows["length"]
        end += np.minimum(padding, rows["silence"]) * (rows["claimed"] < 0)
        return cls(corpus, rows["recording"], start, end, slack)

    @cached_property
    def firsts(self) -> np.ndarray:
        """Where each recording starts if all lie end to end, and where the last ends."""
        return np.r_[0, np.cumsum(self.corpus.ends)]

    @cached_property
    def end_to_end(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each part starts and ends if all recordings lie end to end."""
        first, length = self.firsts[self.recording], self.corpus.ends[self.recording]
        return first + self.start.clip(0, length), first + self.end.clip(0, length)

    @cached_property
    def runs(self) -> tuple[np.ndarray, np.ndarray]:
        """The edges of runs that fill the corpus end to end, and how many parts cover each."""
        starts, ends = map(np.sort, self.end_to_end)
        edges = np.unique(np.concatenate([self.firsts, starts, ends]))
        counts = np.searchsorted(starts, edges, "right") - np.searchsorted(ends, edges, "right")
        # A sliver takes the greater count of the long runs beside it in its recording.
        owners, numbers = self.owners(edges[:-1]), np.arange(len(edges) - 1)
        is_sliver = np.diff(edges) < self.slack
        before = np.maximum.accumulate(np.where(is_sliver, 0, numbers))
        after = np.minimum.accumulate(np.where(is_sliver, len(numbers) - 1, numbers)[::-1])[::-1]
        sides = [np.where(owners[side] == owners, counts[side], 0) for side in (before, after)]
        is_filled = is_sliver & (np.maximum(*sides) > 0)
        return edges, np.where(is_filled, np.maximum(*sides), counts[:-1])

    def owners(self, places: np.ndarray) -> np.ndarray:
        """Return the recording that each of some places lies in, if all lie end to end."""
        return np.searchsorted(self.firsts[1:-1], places, "right")

    @cached_property
    def gaps(self) -> Stretches:
        """What no part covers."""
        edges, counts = self.runs
        owners = self.owners(edges[:-1][counts == 0])
        start, end = (x[counts == 0] - self.firsts[owners] for x in (edges[:-1], edges[1:]))
        return Stretches(self.corpus, owners, start, end)

    @property
    def totals(self) -> np.ndarray:
        """The length of the parts in each recording."""
        return np.bincount(self.recording, self.end - self.start, len(self.corpus))

    def in_words(self, length: float) -> str:
        """Spell a length in the unit of the corpus."""
        return duration(length) if self.corpus[0].features.grid else counted(round(length), "frame")

    def facts(self) -> list[str]:
        """Say how much of the corpus is in no part."""
        missed, total = self.gaps.totals, self.firsts[-1]
        if not missed.any():
            return [f"all of {self.in_words(total)} fed"]
        return [
            f"{self.in_words(missed.sum())} of {self.in_words(total)} {self.gap} "
            f"({percent(missed.sum() / total)})",
            f"in {np.count_nonzero(missed):,} of {counted(len(missed), 'recording')}",
        ]
