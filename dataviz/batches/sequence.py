"""Padded batches of recordings, of chunks of them, or of examples."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dataviz.batches import encoding
from dataviz.batches.chunks import ChunkRows
from dataviz.batches.examples import ExampleRows
from dataviz.batches.fields import Fields
from dataviz.batches.padding import Padding
from dataviz.batches.protocol import Augment, ItemBatches, Transform
from dataviz.batches.speech import FedCorpus, Spans
from dataviz.core.batch import Batch
from dataviz.core.corpus import Corpus
from dataviz.core.coverage import Coverage
from dataviz.core.errors import DataError, check_bool, check_int, one_of, warn
from dataviz.core.examples import Examples
from dataviz.core.normalizer import Normalizer
from dataviz.core.seeding import random_state
from dataviz.core.wording import counted
from dataviz.stats.groups import GROUPINGS

LAYOUTS = ("time_first", "time_last", "flat")
_POOL = 50  # batches that are sorted by length together


class SequenceBatches(ItemBatches):
    """Batches in which each recording, chunk or example comes once an epoch, padded to one length.

    A batch holds ``inputs``, ``mask`` (rows, time), which is true for real steps, and ``lengths``.
    With targets it also holds ``targets`` and ``target_mask``. Floats come as float32.

    Of a corpus, ``inputs`` is (rows, time, dims). ``targets`` has a class a frame, or a class a row
    if the labels are for whole clips. ``source`` gives each row's recording, its first frame, and
    that frame's time. Beside labelled recordings, unlabelled ones are left out with a warning.

    An ignored target keeps its row and its value (all zeros if one-hot), and is false in
    ``target_mask``. That is the integer -100, any negative target where the data names its
    classes, and -1 in per-step integers that also hold 0. At such a step, an input that is NaN or
    infinite is fed as 0.

    Parameters
    ----------
    examples : Corpus or Examples
    batch_size : int
    max_length : int, optional
        Cut and pad inputs to this length. By default, pad to the longest in each batch.
    chunk : int, optional
        Cut each recording of a corpus into rows of so many frames. Its last may be shorter, and is
        padded. By default a row is a whole recording.
    stride : int, optional
        Frames from the start of one chunk to the next; by default `chunk`, so that each frame comes
        once. `coverage` counts what a shorter one repeats and a longer one skips.
    inputs : str or list of str
        The field of examples to feed, or several of equal lengths, which become its dimensions.
    targets : str or None
        The field to predict. ``"targets"`` is used if the data has any. None gives no targets,
        and feeds unlabelled recordings too.
    pad, cut : {"end", "front"}
        Where padding goes, and where long sequences lose steps; by default the same end.
    pad_value : float
        What pads the inputs, after normalization. Targets are padded with 0.
    layout, target_layout : {"time_first", "time_last", "flat"}
        (rows, time, dims), (rows, dims, time) or (rows, time * dims). Targets follow the inputs,
        but are time-last beside flat ones.
    target_length : int or "inputs", optional
        For examples. Sequences of targets are cut and padded to this length. One label is placed on
        the last step of this length or, with ``"inputs"``, on the input's last real step.
    one_hot : bool
        Give targets an axis with an entry for each class of the data set.
    multi_hot : bool
        The same for a corpus, but a frame also keeps each other class that covers at least half of it.
    normalizer : Normalizer or {"recording", "speaker"}, optional
        Applied to the inputs before padding, and with `normalize_targets` to the targets of
        examples. The names are for a corpus, as in `ContextBatches`.
    normalize_targets : bool
    by_length : bool
        Put rows of similar length together, and pad only to the longest in each batch.
    like : Corpus or Examples, optional
        The training part. The data gets its word ids and class numbers, which are matched by name.
    shuffle, seed, augment, transform, prefetch
        As for `ContextBatches`.

    Attributes
    ----------
    lengths : ndarray
        The steps of each example, recording or chunk, before `max_length` cuts it.
    classes : tuple of str
        The name of each class number in the targets.

    Examples
    --------
    >>> corpus = Corpus.from_arrays([np.zeros((5, 40))], [[0, 1, 1, 0, 1]])
    >>> batch = SequenceBatches(corpus, chunk=3)[0]
    >>> batch["inputs"].shape, batch["targets"].tolist(), batch["lengths"].tolist()
    ((2, 3, 40), [[0, 1, 1], [0, 1, 0]], [3, 2])
    >>> examples = Examples({"inputs": [[1, 2, 3, 4], [5]]})
    >>> SequenceBatches(examples, max_length=3, pad="front")[0]["inputs"].tolist()
    [[2, 3, 4], [0, 0, 5]]
    """

    def __init__(
        self,
        examples: Corpus | Examples,
        batch_size: int = 32,
        max_length: int | None = None,
        *,
        chunk: int | None = None,
        stride: int | None = None,
        inputs: str | Sequence[str] = "inputs",
        targets: str | None = "targets",
        pad: str = "end",
        cut: str | None = None,
        pad_value: float = 0,
        layout: str = "time_first",
        target_layout: str | None = None,
        target_length: int | str | None = None,
        one_hot: bool = False,
        multi_hot: bool = False,
        normalizer: Normalizer | str | None = None,
        normalize_targets: bool = False,
        by_length: bool = False,
        shuffle: bool = False,
        seed: int = 0,
        like: Corpus | Examples | None = None,
        augment: Augment | None = None,
        transform: Transform | None = None,
        prefetch: int = 0,
    ) -> None:
        if not isinstance(examples, Examples | Corpus):
            raise DataError(
                f"Expected a Corpus or Examples, not {type(examples).__name__}. Use dv.read_corpus "
                "or dv.Examples."
            )
        self.max_length = None if max_length is None else check_int("max_length", max_length)
        self.chunk = None if chunk is None else check_int("chunk, in frames,", chunk)
        self.stride = None if stride is None else check_int("stride, in frames,", stride)
        self.inputs = inputs
        self.targets = targets
        self.pad = one_of("pad", pad, ("end", "front"))
        self.cut = one_of("cut", cut, (None, "end", "front"))
        if not isinstance(pad_value, int | float | np.number):
            raise DataError(f"pad_value must be a number, not {pad_value!r}.")
        self.pad_value = pad_value
        self.layout = one_of("layout", layout, LAYOUTS)
        self.target_layout = one_of("target_layout", target_layout, (None, *LAYOUTS))
        self.target_length = target_length
        if target_length not in (None, "inputs"):
            self.target_length = check_int("target_length", target_length)
        self.one_hot = check_bool("one_hot", one_hot)
        self.multi_hot = check_bool("multi_hot", multi_hot)
        self.normalizer = normalizer
        self.normalize_targets = check_bool("normalize_targets", normalize_targets)
        self.by_length = check_bool("by_length", by_length)

        limit = self.chunk or self.max_length
        padding = Padding(
            limit=limit,
            fixed=layout == "flat" or (limit is not None and not by_length),
            pad=pad,
            cut=cut or pad,
            value=pad_value,
            layout=layout,
            target_layout=target_layout or layout.replace("flat", "time_last"),
        )
        self._rows: ChunkRows | ExampleRows
        data: Corpus | Examples
        if isinstance(examples, Corpus):
            self._rows = self._chunk_rows(examples, like, padding, shuffle or by_length)
            data = self.corpus = self._rows.corpus
        else:
            self._rows = self._example_rows(examples, like, padding)
            data = self.examples = self._rows.examples
        self.lengths = self._rows.lengths
        self.classes = self._rows.classes
        count = len(self.lengths)
        super().__init__(data, count, batch_size, shuffle, seed, augment, transform, prefetch)
        warn(self._rows.notes)

    def _chunk_rows(self, corpus: Corpus, like: Any, padding: Padding, shuffled: bool) -> ChunkRows:
        for_examples = {
            "inputs": self.inputs != "inputs",
            "target_length": self.target_length is not None,
            "normalize_targets": self.normalize_targets,
        }
        _refuse(for_examples, "is for Examples. A corpus feeds its features and their classes")
        if self.targets not in ("targets", None):
            raise DataError(
                f"A corpus has no field {self.targets!r}. Its targets are its labels, which tier= "
                "or columns= of dv.read_corpus choose; targets=None leaves them out."
            )
        if self.chunk is None:
            _refuse(
                {"stride": self.stride is not None},
                "is the step between chunks, so it needs chunk=",
            )
        else:
            for_whole = {"max_length": self.max_length is not None, "cut": self.cut is not None}
            _refuse(for_whole, "is for whole recordings. With chunk=, no frame is cut off")
        with_targets = self.targets is not None
        fed = FedCorpus(corpus, like, self.normalizer, self.one_hot, self.multi_hot, with_targets)
        return ChunkRows(fed, padding, self.chunk, self.stride or self.chunk, shuffled)

    def _example_rows(self, given: Examples, like: Any, padding: Padding) -> ExampleRows:
        normalizer = self.normalizer
        for_corpora = {
            "chunk": self.chunk is not None,
            "stride": self.stride is not None,
            "multi_hot": self.multi_hot,
        }
        _refuse(for_corpora, "is for a Corpus. Make one of arrays with dv.Corpus.from_arrays")
        if isinstance(normalizer, str) and normalizer in GROUPINGS:
            raise DataError(f"normalizer={normalizer!r} is for a Corpus. Give a Normalizer.")
        if self.normalize_targets and normalizer is None:
            raise DataError("normalize_targets needs a normalizer.")
        normalizer = None if normalizer is None else encoding.require_normalizer(normalizer)
        examples = given if like is None else given.numbered_like(like)
        inputs = [self.inputs] if isinstance(self.inputs, str) else list(self.inputs)
        for field in inputs or [""]:
            one_of("inputs", field, examples.fields)
        is_absent = self.targets == "targets" and "targets" not in examples
        targets = None if is_absent else self.targets
        fields = Fields(examples, inputs, targets, self.one_hot, normalizer, self.normalize_targets)
        rows = ExampleRows(fields, padding, self.target_length)
        rows.notes += [note for note in examples.notes if note not in given.notes]
        return rows

    def _make_order(self) -> np.ndarray | None:
        order = super()._make_order()
        if not self.by_length:
            return order
        if order is None:
            return np.argsort(self.lengths, kind="stable")
        size, pools = self.batch_size, np.arange(len(order)) // (_POOL * self.batch_size)
        order, full = order[np.lexsort((self.lengths[order], pools))], len(order) // size
        mixed = random_state(self.seed, self._epoch, 1).permutation(full)
        return np.r_[order[: full * size].reshape(full, size)[mixed].ravel(), order[full * size :]]

    def _batch(self, place: int) -> Batch:
        return self._rows.batch(self._items(place, place))

    def _coverage(self) -> Coverage:
        return self._rows.coverage(self._all_items(), self._sizes())

    def class_shares(self) -> np.ndarray:
        """Return each class's share of each batch, shape (batches, classes).

        Of a corpus its frames count, or its rows if the labels are for clips. Examples have no
        columns unless there is one label an example.
        """
        return self._rows.class_shares(self._all_items(), self._sizes())

    def fed_spans(self) -> Spans:
        """Return the stretches of a corpus that are rows in this epoch and shard, in corpus order.

        Returns
        -------
        recording, start, stop : ndarray
            Each row's recording number, its first frame, and the frame past its last.

        Examples
        --------
        >>> corpus = Corpus.from_arrays([np.zeros((5, 1))])
        >>> np.transpose(SequenceBatches(corpus, chunk=4, stride=2).fed_spans()).tolist()
        [[0, 0, 4], [0, 2, 5]]
        """
        if not isinstance(self._rows, ChunkRows):
            raise DataError("Only a corpus is fed in spans. Of examples, see batch.source.")
        return self._rows.spans(np.sort(self._all_items()))

    def ignored_steps(self) -> np.ndarray | None:
        """Return which steps of all examples, end to end, have an ignored target; or None if none."""
        return self._rows.ignored_steps() if isinstance(self._rows, ExampleRows) else None

    @property
    def padding(self) -> str:
        """How sequences are padded and cut, in words."""
        width = "the longest in a batch" if self._rows.width is None else f"{self._rows.width:,}"
        if self.chunk:
            cut = f"a chunk every {counted(self.stride or self.chunk, 'frame')}"
        elif self.max_length:
            cut = f"cut at the {self.cut or self.pad}"
        else:
            cut = "never cut"
        return f"padded at the {self.pad} to {width}, {cut}"

    def _layout(self) -> str:
        width = f"{self._rows.width:,}" if self._rows.width else f"up to {self._rows.widest:,}"
        if isinstance(self.data, Examples):
            return f"{self.batch_size:,} rows of {width} steps"
        rows = counted(self.batch_size, "chunk" if self.chunk else "recording")
        every = f", one every {self.stride:,}" if self.stride else ""
        return f"{rows} of {width} frames × {self.data.dims} dims{every}"

    def _identity(self) -> dict[str, Any]:
        skipped = ("batch_size", "shuffle", "seed", "like", "transform", "prefetch", "multi_hot")
        settings = {name: value for name, value in self.settings().items() if name not in skipped}
        own = {"pad_value": float(self.pad_value), "stride": self.stride or self.chunk}
        return settings | own | self._rows.identity()


def _refuse(given: Mapping[str, bool], reason: str) -> None:
    """Refuse the first of some options that was given."""
    for name, is_given in given.items():
        if is_given:
            raise DataError(f"{name}= {reason}.")
