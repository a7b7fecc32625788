"""Rows of context windows over the frames of a corpus."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from dataviz.batches import encoding
from dataviz.batches.protocol import Augment, ItemBatches, Transform
from dataviz.batches.store import frames_of
from dataviz.core.batch import Batch
from dataviz.core.context import Context, as_context
from dataviz.core.corpus import Corpus
from dataviz.core.coverage import Coverage
from dataviz.core.errors import DataError, Finding, one_of, warn
from dataviz.core.layout import ContextLayout
from dataviz.core.normalizer import Normalizer
from dataviz.core.wording import counted, listing


class ContextBatches(ItemBatches):
    """Batches in which each frame is the centre of one row, exactly once an epoch.

    A batch holds ``inputs`` (rows, taps * dims) as float32, ``mask`` (rows, taps), which is false
    for taps beyond the recording's edge, and ``targets`` if the corpus has labels. Where only some
    recordings have labels, the others are left out with a warning, and `coverage` counts them.

    A frame with a negative label is ignored: it is no row's centre. A tap that reaches it is false
    in ``mask`` and gets its values, with 0 for any that is NaN or infinite.

    Parameters
    ----------
    corpus : Corpus
    context : Context or list of int
        The offsets of the taps. A row never reaches into another recording.
    batch_size : int
        Rows in a batch. The last batch may have fewer.
    normalizer : Normalizer, optional
        Applied before padding.
    shuffle : bool
        Whether frames are shuffled across all recordings, in another order on each pass.
    seed : int
    targets : {"centre", "taps"}
        The centre frame's class, shape (rows,), or that of each tap, shape (rows, taps). A tap
        on zero padding or on an ignored frame gets class 0, or all zeros if one-hot: weigh the
        loss by ``mask``.
    one_hot : bool
        Give targets a last axis with a column for each class of the corpus, as float32.
    edges : {"zero", "repeat", "drop"}
        Taps beyond the edge are zeros, or repeat the edge frame, or their rows are dropped.
    like : Corpus, optional
        The training part. The data gets its class numbers, which are matched by name.
    augment : callable, optional
        Called with each batch and a NumPy Generator that is seeded by the seed, the epoch and the
        index. It returns the batch, or changes it in place. `settings` leaves it out.
    transform : callable, optional
        Called with each batch, after `augment`. What it returns is handed out. A dict has a
        ``source`` if its rows can be recognized, or are as many as before.
    prefetch : int
        While iterating, make so many batches ahead in the background. They are the same batches.

    Examples
    --------
    >>> corpus = Corpus.from_arrays([[[1.0], [2.0], [3.0]]], [[0, 1, 1]])
    >>> ContextBatches(corpus, Context([-1, 0]), batch_size=2)[0]["inputs"].tolist()
    [[0.0, 1.0], [1.0, 2.0]]
    """

    def __init__(
        self,
        corpus: Corpus,
        context: Context | Iterable[int],
        batch_size: int = 512,
        *,
        normalizer: Normalizer | None = None,
        shuffle: bool = False,
        seed: int = 0,
        targets: str = "centre",
        one_hot: bool = False,
        edges: str = "zero",
        like: Corpus | None = None,
        augment: Augment | None = None,
        transform: Transform | None = None,
        prefetch: int = 0,
    ) -> None:
        if not isinstance(corpus, Corpus):
            raise DataError(f"Expected a Corpus, not {type(corpus).__name__}. Use dv.read_corpus.")
        notes = []
        if like is not None:
            if normalizer is not None:
                corpus.require_features_of(like)
            given, corpus = corpus, corpus.numbered_like(like)
            notes = [
                note
                for note in corpus.notes
                if note.kind == "unknown_class" and corpus is not given
            ]
        self.corpus, self.context, self.normalizer = corpus, as_context(context), normalizer
        self.targets = one_of(
            "targets", {"center": "centre"}.get(targets, targets), ("centre", "taps")
        )
        self.edges, self.one_hot = one_of("edges", edges, ("zero", "repeat", "drop")), one_hot
        if normalizer is not None:
            encoding.require_normalizer(normalizer).of("features").require(corpus.dims)
        used = np.array([r.annotation is not None or not corpus.classes for r in corpus])
        if not used.all():
            names = [r.name for r in corpus if r.annotation is None]
            message = f"{counted(len(names), 'unlabelled recording')} left out: {listing(names)}."
            notes.append(Finding("unlabelled", "warning", "", message))
        warn(notes)

        super().__init__(corpus, 0, batch_size, shuffle, seed, augment, transform, prefetch)
        self._offsets = np.array(self.context.offsets)
        self._frame_edges = np.r_[0, np.cumsum(corpus.frames)]
        ignored = self._labels()[1:] < 0
        self._ignored_frames = int(np.count_nonzero(ignored))
        self._unlabelled_frames = int(corpus.frames[~used].sum())
        self._run_owners, self._run_starts, sizes = self._runs_of_centres(used, ignored)
        self._item_edges = np.r_[0, np.cumsum(sizes)]
        self._count = int(self._item_edges[-1])
        self._about = ContextLayout(
            offsets=self.context.offsets,
            classes=corpus.classes,
            one_hot=one_hot,
            normalized=normalizer is not None,
            unit=corpus[0].features.unit,
        )

    def _runs_of_centres(self, used: np.ndarray, ignored: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the recording, the first frame and the size of each run of frames that get rows.

        `used` has a value for each recording, and `ignored` for each frame of the corpus.
        """
        cuts = np.union1d(self._frame_edges, np.flatnonzero(np.diff(ignored)) + 1)
        owners = self._frame_edges.searchsorted(cuts[:-1], "right") - 1
        starts = cuts[:-1] - self._frame_edges[owners]
        stops = cuts[1:] - self._frame_edges[owners]
        if self.edges == "drop":
            starts = np.maximum(starts, self.context.back)
            stops = np.minimum(stops, self.corpus.frames[owners] - self.context.ahead)
        kept = used[owners] & ~ignored[cuts[:-1]] & (starts < stops)
        return owners[kept], starts[kept], (stops - starts)[kept]

    def _locate(self, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the recording and the frame of each item."""
        runs = self._item_edges.searchsorted(items, "right") - 1
        return self._run_owners[runs], items - self._item_edges[runs] + self._run_starts[runs]

    def _labels(self) -> np.ndarray:
        """Return the class of each row of the store."""

        def joined() -> np.ndarray:
            kind = np.min_scalar_type(-len(self.corpus.classes))
            parts = (r.frame_labels for r in self.corpus)
            parts = (
                np.zeros(n, kind) if p is None else p
                for p, n in zip(parts, self.corpus.frames, strict=True)
            )
            labels = np.concatenate([np.zeros(1, kind), *parts])
            return labels.astype(kind) if labels.min() >= np.iinfo(kind).min else labels

        return self._work.get("labels", joined)

    def _make(self, items: np.ndarray) -> Batch:
        owners, frames = self._locate(items)
        firsts, lengths = self._frame_edges[owners, None] + 1, self.corpus.frames[owners, None]
        taps = frames[:, None] + self._offsets
        mask = taps.view(np.uint64) < lengths.view(np.uint64)  # a negative tap wraps to a huge one
        rows = (
            firsts + np.clip(taps, 0, lengths - 1)
            if self.edges == "repeat"
            else (firsts + taps) * mask
        )
        ignored, about = None, self._about
        if self._ignored_frames:
            ignored = self._labels()[rows] < 0
            about = replace(about, ignored=mask & ignored)  # so that pictures tell it from padding
            mask &= ~ignored
        store = frames_of(self.corpus, self.normalizer, self.shuffle, self._work)
        inputs = store.take(rows, ignored)
        arrays = {"inputs": inputs.reshape(len(items), len(self.context) * self.corpus.dims)}
        if self.corpus.classes:
            wanted = rows if self.targets == "taps" else firsts[:, 0] + frames
            targets = self._labels()[wanted].astype(np.int64)
            if self.one_hot:
                targets = encoding.one_hot(
                    np.where(wanted > 0, targets, -1), len(self.corpus.classes)
                )
            elif self._ignored_frames:
                targets = np.maximum(targets, 0)
            arrays["targets"] = targets
        arrays["mask"] = mask
        return Batch(arrays, partial(self._trace, owners, frames), about)

    def _trace(self, owners: np.ndarray, frames: np.ndarray) -> dict[str, Any]:
        distinct, places = np.unique(owners, return_inverse=True)
        recordings = [self.corpus[int(owner)] for owner in distinct]
        grids, times = [r.features.grid for r in recordings], np.full(len(frames), np.nan)
        for grid in filter(None, set(grids)):
            rows = np.array([other == grid for other in grids])[places]
            times[rows] = grid.frames_to_seconds(frames[rows])
        names = np.array([recording.name for recording in recordings], object)[places]
        return {"recording": names, "frame": frames, "time": times}

    def class_shares(self) -> np.ndarray:
        """Return the share of each class among each batch's centres, shape (batches, classes)."""
        owners, frames = self._locate(self._all_items())
        labels = self._labels()[self._frame_edges[owners] + frames + 1]
        return self._shares(labels, len(self.corpus.classes))

    def _coverage(self) -> Coverage:
        """Return what one epoch delivers, repeats, drops and pads.

        Padding is the taps beyond a recording's edge. A tap on an ignored frame is not padding.
        """
        sizes, frames = self._sizes(), self.corpus.frames
        if self.edges == "drop":
            padded = 0
        elif self._world == 1:
            starts, counts = self._run_starts, np.diff(self._item_edges)
            after = frames[self._run_owners] - starts - counts  # frames that follow each run
            padded = sum(
                np.clip(abs(k) - (starts if k < 0 else after), 0, counts).sum()
                for k in self._offsets
            )
        else:
            owners, at = self._locate(self._all_items())
            padded = sum(((at + k < 0) | (at + k >= frames[owners])).sum() for k in self._offsets)
        total = int(frames.sum())
        reasons = {
            "dropped as unlabelled": self._unlabelled_frames,
            "dropped as ignored": self._ignored_frames,
        }
        reasons["dropped at the edges"] = total - self._count - sum(reasons.values())
        delivered, empty = int(sizes.sum()), int((sizes == 0).sum())
        slots = delivered * len(self.context)
        return Coverage(
            "frame",
            total,
            delivered,
            total - self._count,
            len(self),
            empty,
            int(padded),
            slots,
            reasons,
        )

    def _layout(self) -> str:
        return f"{self.batch_size:,} rows of {counted(len(self.context), 'tap')} × {self.corpus.dims} dims"

    def _feature_values(self) -> list[float] | None:
        """Return a few numbers that tell feature settings apart; none if the features are random."""
        recording = self.corpus[int(np.argmax(self.corpus.frames > 0))]
        outline = encoding.outline_of_frames(recording.features.data)
        if self.corpus.extractor is not None and recording.audio is not None:
            again = encoding.outline_of_frames(self.corpus.extractor(recording.audio).data)
            if not np.allclose(outline, again, rtol=1e-6):
                return None
        return outline

    def _identity(self) -> dict[str, Any]:
        corpus, probes = self.corpus, []
        for place in np.unique(np.linspace(0, len(corpus) - 1, 8).astype(int)):
            recording = corpus[int(place)]
            # Stored values are the same on every machine; computed features may differ in a bit.
            data = recording.features.data if recording.audio is None else recording.audio.data
            probes.append(np.round(data[len(data) // 2 : len(data) // 2 + 64], 4))
        identity = {
            "data": encoding.digest(corpus.names, corpus.frames, self._labels(), *probes),
            "features": corpus[0].features.kind,
            "feature_values": self._feature_values(),
            "normalizer": encoding.outline(self.normalizer),
            "offsets": list(self.context.offsets),
            "targets": self.targets,
            "one_hot": bool(self.one_hot),
            "edges": self.edges,
        }
        if self._ignored_frames:  # only then, so that states saved for other corpora still resume
            identity["ignored_frames"] = self._ignored_frames
        return identity
