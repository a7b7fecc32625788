"""Rows of context windows over the frames of a corpus."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from dataviz.batches import encoding
from dataviz.batches.protocol import Augment, ItemBatches, Transform
from dataviz.batches.speech import FedCorpus, Spans
from dataviz.core.batch import Batch
from dataviz.core.context import Context, as_context
from dataviz.core.corpus import Corpus
from dataviz.core.coverage import Coverage
from dataviz.core.errors import DataError, one_of, warn
from dataviz.core.layout import ContextLayout
from dataviz.core.normalizer import Normalizer
from dataviz.core.wording import counted

_TAPS_AT_ONCE = 16_000


class _Taps(NamedTuple):
    """Where the centres and the taps of some rows lie in the store, and which taps are real."""

    centres: np.ndarray
    rows: np.ndarray
    mask: np.ndarray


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
    normalizer : Normalizer or {"recording", "speaker"}, optional
        Applied before padding. A name gives each recording, or each speaker's recordings in this
        corpus, mean 0 and std 1 in every dimension. A constant dimension becomes 0.
    shuffle : bool
        Whether frames are shuffled across all recordings, in another order on each pass.
    seed : int
    targets : {"centre", "taps"}
        The centre frame's class, shape (rows,), or that of each tap, shape (rows, taps). A tap
        on zero padding or on an ignored frame gets class 0, or all zeros if one-hot: weigh the
        loss by ``mask``.
    one_hot : bool
        Give targets a last axis with a column for each class of the corpus, as float32.
    multi_hot : bool
        The same, but a frame also keeps each other class that covers at least half of it.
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
        normalizer: Normalizer | str | None = None,
        shuffle: bool = False,
        seed: int = 0,
        targets: str = "centre",
        one_hot: bool = False,
        multi_hot: bool = False,
        edges: str = "zero",
        like: Corpus | None = None,
        augment: Augment | None = None,
        transform: Transform | None = None,
        prefetch: int = 0,
    ) -> None:
        if not isinstance(corpus, Corpus):
            raise DataError(f"Expected a Corpus, not {type(corpus).__name__}. Use dv.read_corpus.")
        self._fed = FedCorpus(corpus, like, normalizer, one_hot, multi_hot)
        self.corpus = self._fed.corpus
        self.context = as_context(context)
        self.normalizer = normalizer
        self.targets = one_of(
            "targets", "centre" if targets == "center" else targets, ("centre", "taps")
        )
        self.edges = one_of("edges", edges, ("zero", "repeat", "drop"))
        self.one_hot = one_hot
        self.multi_hot = multi_hot
        self._offsets = np.array(self.context.offsets)
        self._run_owners, self._run_starts, sizes = self._runs_of_centres()
        self._item_edges = np.r_[0, np.cumsum(sizes)]
        self._about = ContextLayout(offsets=self.context.offsets, **self._fed.about())
        self._found: tuple[object, list[int], _Taps] | None = None  # for the latest batches
        count = int(sizes.sum())
        super().__init__(
            self.corpus, count, batch_size, shuffle, seed, augment, transform, prefetch
        )
        warn(self._fed.notes)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_found": None}

    def _runs_of_centres(self) -> tuple[np.ndarray, ...]:
        """Return the recording, the first frame and the size of each run of frames that get rows."""
        ignored = self._fed.labels() < 0
        cuts = self._fed.runs(ignored)
        owners = self._fed.owners(cuts[:-1])
        starts = cuts[:-1] - self._fed.firsts[owners]
        stops = cuts[1:] - self._fed.firsts[owners]
        if self.edges == "drop":
            starts = np.maximum(starts, self.context.back)
            stops = np.minimum(stops, self.corpus.frames[owners] - self.context.ahead)
        kept = self._fed.used[owners] & ~ignored[cuts[:-1]] & (starts < stops)
        return owners[kept], starts[kept], (stops - starts)[kept]

    def _locate(self, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the recording and the frame of each item."""
        runs = self._item_edges.searchsorted(items, "right") - 1
        return self._run_owners[runs], items - self._item_edges[runs] + self._run_starts[runs]

    def _taps(self, items: np.ndarray) -> _Taps:
        owners, frames = self._locate(items)
        centres = self._fed.firsts[owners] + frames
        rows = centres[:, None] + self._offsets
        mask = np.ones(rows.shape, bool)
        after = self.corpus.frames[owners] - 1 - frames
        near = np.flatnonzero((frames < self.context.back) | (after < self.context.ahead))
        reached = np.clip(self._offsets, -frames[near, None], after[near, None])
        mask[near] = reached == self._offsets
        rows[near] = centres[near, None] + reached
        if self.edges == "zero":
            rows[near] *= mask[near]
        return _Taps(centres, rows, mask)

    def _batch(self, place: int) -> Batch:
        # Finding taps costs little more for many small batches than for one.
        together = max(_TAPS_AT_ONCE // (self.batch_size * len(self._offsets) * self._world), 1)
        first = place - place // self._world % together * self._world
        key, found = (self._epoch, self._world, first), self._found
        if found is None or found[0] != key:
            last = min(first + (together - 1) * self._world, len(self._bounds()) - 2)
            edges = self._bounds()[first : last + 2]
            found = key, (edges - edges[0]).tolist(), self._taps(self._items(first, last))
            self._found = found
        _, starts, taps = found
        own = slice(starts[place - first], starts[place - first + 1])
        return self._make(taps.centres[own], taps.rows[own], taps.mask[own].copy())

    def _make(self, centres: np.ndarray, rows: np.ndarray, mask: np.ndarray) -> Batch:
        inputs, ignored = self._fed.inputs(rows, self.shuffle)
        about = self._about
        if ignored is not None:
            about = replace(about, ignored=mask & ignored)  # so that pictures tell it from padding
            mask &= ~ignored
        arrays = {"inputs": inputs.reshape(len(rows), len(self._offsets) * self.corpus.dims)}
        if self._fed.classes:
            targets = self._fed.targets(rows if self.targets == "taps" else centres)
            arrays["targets"] = targets if ignored is None else np.maximum(targets, 0)
        arrays["mask"] = mask
        return Batch(arrays, partial(self._fed.trace, centres), about)

    def class_shares(self) -> np.ndarray:
        """Return the share of each class among each batch's centres, shape (batches, classes)."""
        owners, frames = self._locate(self._all_items())
        labels = self._fed.labels()[self._fed.firsts[owners] + frames]
        return encoding.class_shares(labels, self._sizes(), len(self._fed.classes))

    def fed_spans(self) -> Spans:
        """Return the runs of frames that are centres in this epoch and shard, in corpus order.

        Returns
        -------
        recording, start, stop : ndarray
            Each run's recording number, its first frame, and the frame past its last.

        Examples
        --------
        >>> corpus = Corpus.from_arrays([np.zeros((4, 1))], [[0, -1, 1, 1]])
        >>> np.transpose(ContextBatches(corpus, [0]).fed_spans()).tolist()
        [[0, 0, 1], [0, 2, 4]]
        """
        fed = np.zeros(self._count, bool)
        fed[self._all_items() if self._world > 1 else slice(None)] = True
        cuts = np.union1d(self._item_edges, np.flatnonzero(np.diff(fed)) + 1)
        kept = fed[cuts[:-1]]
        owners, starts = self._locate(cuts[:-1][kept])
        return owners, starts, starts + np.diff(cuts)[kept]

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
            "dropped as unlabelled": int(frames[~self._fed.used].sum()),
            "dropped as ignored": self._fed.ignored_frames,
        }
        reasons["dropped at the edges"] = total - self._count - sum(reasons.values())
        return Coverage(
            "frame",
            total=total,
            delivered=int(sizes.sum()),
            dropped=total - self._count,
            batches=len(self),
            empty=int((sizes == 0).sum()),
            padded=int(padded),
            slots=int(sizes.sum()) * len(self.context),
            reasons=reasons,
        )

    def _layout(self) -> str:
        return f"{self.batch_size:,} rows of {counted(len(self.context), 'tap')} × {self.corpus.dims} dims"

    def _identity(self) -> dict[str, Any]:
        own = {"offsets": list(self.context.offsets), "targets": self.targets, "edges": self.edges}
        return self._fed.identity() | own
