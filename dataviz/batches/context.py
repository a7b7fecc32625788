"""Rows of context windows over the frames of a corpus."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from dataviz.batches import encoding
from dataviz.batches.protocol import Coverage, ItemBatches, Transform
from dataviz.batches.store import frames_of
from dataviz.core.batch import Batch
from dataviz.core.cache import cached
from dataviz.core.context import Context, as_context
from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError, Finding, one_of, warn
from dataviz.core.normalizer import Normalizer
from dataviz.core.wording import counted, listing


class ContextBatches(ItemBatches):
    """Batches in which each frame is the centre of one row, exactly once an epoch.

    A batch holds ``inputs`` (rows, taps * dims) as float32, ``mask`` (rows, taps), which is false
    for taps beyond the recording's edge, and ``targets`` if the corpus has labels. Where only some
    recordings have labels, the others are left out with a warning, and `coverage` counts them.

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
        Whether frames are shuffled across all recordings, in another order for each `epoch`.
        Iterating twice over one epoch gives the same batches twice.
    seed : int
    targets : {"centre", "taps"}
        The centre frame's class, shape (rows,), or that of each tap, shape (rows, taps). A tap
        that is padding gets class 0: weigh the loss by ``mask``.
    one_hot : bool
        Give targets a last axis with a column for each class of the corpus, as float32.
    edges : {"zero", "repeat", "drop"}
        Taps beyond the edge are zeros, or repeat the edge frame, or their rows are dropped.
    transform : callable, optional
        Called with each batch. What it returns is handed out, and a dict keeps its ``source``.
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
        transform: Transform | None = None,
        prefetch: int = 0,
    ) -> None:
        if not isinstance(corpus, Corpus):
            raise DataError(f"Expected a Corpus, not {type(corpus).__name__}. Use dv.read_corpus.")
        self.corpus, self.context, self.normalizer = corpus, as_context(context), normalizer
        self.targets = one_of(
            "targets", {"center": "centre"}.get(targets, targets), ("centre", "taps")
        )
        self.edges, self.one_hot = one_of("edges", edges, ("zero", "repeat", "drop")), one_hot
        if normalizer is not None:
            encoding.require_normalizer(normalizer).of("features").require(corpus.dims)
        self._used = np.array([r.annotation is not None or not corpus.classes for r in corpus])
        if not self._used.all():
            names = [r.name for r in corpus if r.annotation is None]
            message = f"{counted(len(names), 'unlabelled recording')} left out: {listing(names)}."
            warn([Finding("unlabelled", "warning", "", message)])
        if one_hot and corpus.classes:
            for name in np.array(corpus.names, object)[self._used]:
                encoding.require_classes(corpus[name].frame_labels, name)

        self._owner = (
            object() if any(isinstance(r.features.data, np.ndarray) for r in corpus) else None
        )
        self._offsets = np.array(self.context.offsets)
        self._lead = self.context.back * (edges == "drop")
        lost = self._lead + self.context.ahead * (edges == "drop")
        self._item_edges = np.r_[0, np.cumsum(np.maximum(corpus.frames - lost, 0) * self._used)]
        self._frame_edges = np.r_[0, np.cumsum(corpus.frames)]
        self._about = {
            "kind": "context",
            "offsets": self.context.offsets,
            "classes": corpus.classes,
            "one_hot": one_hot,
            "normalized": normalizer is not None,
            "unit": corpus[0].features.unit,
        }
        super().__init__(
            corpus, int(self._item_edges[-1]), batch_size, shuffle, seed, transform, prefetch
        )

    def _locate(self, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the recording and the frame of each item."""
        owners = self._item_edges.searchsorted(items, "right") - 1
        return owners, items - self._item_edges[owners] + self._lead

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
            return labels.astype(kind) if labels.min() >= -1 else labels

        return cached(("labels", self.corpus, self._owner), joined)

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
        store = frames_of(self.corpus, self.normalizer, self.shuffle, self._owner)
        arrays = {
            "inputs": store.take(rows).reshape(len(items), len(self.context) * self.corpus.dims)
        }
        if self.corpus.classes:
            wanted = rows if self.targets == "taps" else firsts[:, 0] + frames
            targets = self._labels()[wanted].astype(np.int64)
            if self.one_hot:
                targets = encoding.one_hot(
                    np.where(wanted > 0, targets, -1), len(self.corpus.classes)
                )
            arrays["targets"] = targets
        arrays["mask"] = mask
        return Batch(arrays, partial(self._trace, owners, frames), self._about)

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

    def coverage(self) -> Coverage:
        """Return what one epoch delivers, repeats, drops and pads."""
        sizes, frames = self._sizes(), self.corpus.frames
        if self.edges == "drop":
            padded = 0
        elif self._world == 1:
            padded = sum(np.minimum(frames[self._used], abs(k)).sum() for k in self._offsets)
        else:
            owners, at = self._locate(self._all_items())
            padded = sum(((at + k < 0) | (at + k >= frames[owners])).sum() for k in self._offsets)
        total, unlabelled = int(frames.sum()), int(frames[~self._used].sum())
        reasons = {
            "dropped as unlabelled": unlabelled,
            "dropped at the edges": total - unlabelled - self._count,
        }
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

    def _identity(self) -> dict[str, Any]:
        corpus, probes = self.corpus, []
        for place in np.unique(np.linspace(0, len(corpus) - 1, 8).astype(int)):
            recording = corpus[int(place)]
            # Stored values are the same on every machine; computed features may differ in a bit.
            data = recording.features.data if recording.audio is None else recording.audio.data
            probes.append(np.round(data[len(data) // 2 : len(data) // 2 + 64], 4))
        return {
            "data": encoding.digest(corpus.names, corpus.frames, self._labels(), *probes),
            "features": corpus[0].features.kind,
            "normalizer": encoding.outline(self.normalizer),
            "offsets": list(self.context.offsets),
            "targets": self.targets,
            "one_hot": bool(self.one_hot),
            "edges": self.edges,
        }
