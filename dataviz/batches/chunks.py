"""Whole recordings, or chunks of them, as the rows of sequence batches."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from dataviz.batches import encoding
from dataviz.batches.padding import Padding, batch_widths, laid_out
from dataviz.batches.speech import FedCorpus, Spans
from dataviz.core.batch import Batch
from dataviz.core.column import ranges
from dataviz.core.coverage import Coverage
from dataviz.core.layout import SequenceLayout


def cut_into_chunks(frames: np.ndarray, chunk: int, stride: int) -> Spans:
    """Return the chunks of recordings of so many frames. The first to reach the end is the last.

    Examples
    --------
    >>> np.transpose(cut_into_chunks(np.array([5, 0, 2]), 4, 2)).tolist()
    [[0, 0, 4], [0, 2, 5], [2, 0, 2]]
    """
    to_reach_end = 1 + -(-np.maximum(frames - chunk, 0) // stride)
    with_frames = -(-frames // stride)
    counts = np.minimum(to_reach_end, with_frames)
    owners = np.repeat(np.arange(len(frames)), counts)
    starts = stride * ranges(np.zeros_like(counts), counts)
    return owners, starts, np.minimum(starts + chunk, frames[owners])


class ChunkRows:
    """A row for each chunk of a corpus. Without a `chunk` length, each recording is one.

    It has the attributes of `ExampleRows`.
    """

    def __init__(
        self,
        fed: FedCorpus,
        padding: Padding,
        chunk: int | None,
        stride: int | None,
        shuffled: bool,
    ) -> None:
        self.corpus = fed.corpus
        self.classes = fed.classes
        self.notes = fed.notes
        self._fed = fed
        self._padding = padding
        self._is_chunked = chunk is not None
        self._shuffled = shuffled
        self._per_frame = bool(fed.classes) and not fed.corpus.numbering.clips

        frames = np.where(fed.used, fed.corpus.frames, 0)
        longest = int(frames.max(initial=1))
        owners, starts, stops = cut_into_chunks(frames, chunk or longest, stride or longest)
        self.lengths = stops - starts
        self.widest = padding.widest(self.lengths)
        self.width = self.widest if padding.fixed else None
        self._kept = np.minimum(self.lengths, self.widest)
        if padding.cut == "front":
            starts = stops - self._kept
        self._starts = fed.firsts[owners] + starts  # as rows of the store
        self._about = SequenceLayout(
            axes=padding.layout,
            target_axes=padding.target_layout,
            aligned=self._per_frame,
            step="frame",
            **fed.about(),
        )

    def batch(self, items: np.ndarray) -> Batch:
        """Return the batch of some chunks."""
        starts, lengths, padding = self._starts[items], self._kept[items], self._padding
        width = self.width or int(lengths.max(initial=1))
        steps = np.arange(width)
        if padding.pad == "front":
            mask = steps >= (width - lengths)[:, None]
            rows = (starts + lengths - width)[:, None] + steps
        else:
            mask = steps < lengths[:, None]
            rows = starts[:, None] + steps
        rows *= mask
        inputs, ignored = self._fed.inputs(rows, self._shuffled)
        if padding.value:
            inputs[~mask] = padding.value
        arrays = {"inputs": laid_out(inputs, padding.layout), "mask": mask, "lengths": lengths}
        about = self._about
        if self.classes:
            if self._per_frame:
                targets, known = self._fed.targets(rows), mask.copy()
            else:
                targets, known = self._fed.targets(starts), np.ones(len(items), bool)
            if ignored is not None:
                ignored = ignored if self._per_frame else ignored.any(axis=1)
                about = replace(about, ignored=ignored)  # so that pictures tell it from padding
                known &= ~ignored
            arrays["targets"] = laid_out(targets, padding.target_layout)
            arrays["target_mask"] = known
        return Batch(arrays, partial(self._fed.trace, starts), about)

    def spans(self, items: np.ndarray) -> Spans:
        """Return the recording and the frames of some chunks."""
        owners = self._fed.owners(self._starts[items])
        starts = self._starts[items] - self._fed.firsts[owners]
        return owners, starts, starts + self._kept[items]

    def class_shares(self, items: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Return each class's share of the frames of each batch, or of its clips."""
        labels, starts = self._fed.labels(), self._starts[items]
        if not self._per_frame:
            return encoding.class_shares(labels[starts], sizes, len(self.classes))
        # Runs of one class are far fewer than frames, so count where each meets a chunk.
        edges, stops = self._fed.runs(labels), starts + self._kept[items]
        first = edges.searchsorted(starts, "right") - 1
        met = edges.searchsorted(stops) - first
        run, row = ranges(first, met), np.repeat(np.arange(len(items)), met)
        frames = np.minimum(edges[run + 1], stops[row]) - np.maximum(edges[run], starts[row])
        batch = np.repeat(np.arange(len(sizes)), sizes)[row]
        runs_a_batch = np.bincount(batch, minlength=len(sizes))
        return encoding.class_shares(labels[edges[run]], runs_a_batch, len(self.classes), frames)

    def coverage(self, items: np.ndarray, sizes: np.ndarray) -> Coverage:
        """Return the account of batches that have these chunks, so many each."""
        frames, kept = self.corpus.frames, self._kept[items]
        slots = int(sizes @ batch_widths(kept, sizes, self.width))
        delivered = self._distinct_frames(np.sort(items))
        dropped = int(frames.sum()) - self._distinct_frames(np.arange(len(self._kept)))
        unlabelled = int(frames[~self._fed.used].sum())
        lost = "skipped by the stride" if self._is_chunked else "cut off by max_length"
        ignored = self._fed.ignored_frames if self.classes else 0
        cut_labels, labels = self._cut_labels()
        return Coverage(
            "frame",
            total=int(frames.sum()),
            delivered=delivered,
            repeated=int(kept.sum()) - delivered,
            dropped=dropped,
            batches=len(sizes),
            empty=int((sizes == 0).sum()),
            padded=slots - int(kept.sum()),
            slots=slots,
            reasons={
                "dropped as unlabelled": unlabelled,
                lost: dropped - unlabelled,
                "with an ignored target": ignored,
            },
            cut=int((self.lengths[items] > kept).sum()),
            sequences=len(items),
            cut_labels=cut_labels,
            labels=labels,
        )

    def _distinct_frames(self, items: np.ndarray) -> int:
        """Count the frames that are in any of some chunks, given in order."""
        gaps = np.diff(self._starts[items], append=self._fed.firsts[-1])
        return int(np.minimum(self._kept[items], gaps).sum())

    def _cut_labels(self) -> tuple[int, int]:
        """Count the runs of a class other than 0 that no chunk holds whole, and all such runs."""
        if not self._is_chunked or not self._per_frame:
            return 0, 0
        labels = self._fed.labels()
        edges = self._fed.runs(labels)
        is_label = labels[edges[:-1]] > 0
        starts, stops = edges[:-1][is_label], edges[1:][is_label]
        last = self._starts.searchsorted(starts, "right") - 1  # of the chunks that begin in time
        return int((self._starts[last] + self._kept[last] < stops).sum()), len(starts)

    def identity(self) -> dict[str, Any]:
        """Return, as JSON, what tells these rows from others."""
        return self._fed.identity()
