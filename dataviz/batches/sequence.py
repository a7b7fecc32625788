"""Padded batches of sequences or fixed-size rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from dataviz.batches import encoding
from dataviz.batches.fields import Fields
from dataviz.batches.padding import Padder, laid_out
from dataviz.batches.protocol import Augment, ItemBatches, Transform
from dataviz.core.batch import Batch
from dataviz.core.classes import unknown_classes
from dataviz.core.column import Column
from dataviz.core.coverage import Coverage
from dataviz.core.errors import DataError, one_of, warn, whole
from dataviz.core.examples import Examples
from dataviz.core.layout import SequenceLayout
from dataviz.core.normalizer import Normalizer
from dataviz.core.seeding import random_state
from dataviz.core.storage import blocks
from dataviz.core.wording import percent

LAYOUTS = ("time_first", "time_last", "flat")
_POOL = 50  # batches that are sorted by length together


class SequenceBatches(ItemBatches):
    """Batches in which each example comes exactly once an epoch, cut and padded to one length.

    A batch holds ``inputs``, ``mask`` (rows, time), which is true for real steps, and ``lengths``.
    With targets it also holds ``targets`` and ``target_mask``. Floats come as float32.

    An ignored target keeps its row and its value (all zeros if one-hot), and is false in
    ``target_mask``. That is the integer -100, any negative target where the examples name their
    classes, and -1 in per-step integers that also hold 0. At such a step, an input that is NaN or
    infinite is fed as 0.

    Parameters
    ----------
    examples : Examples
    batch_size : int
    max_length : int, optional
        Cut and pad inputs to this length. By default, pad to the longest in each batch.
    inputs : str or list of str
        The field to feed, or several of equal lengths, which become its dimensions.
    targets : str or None
        The field to predict. ``"targets"`` is used if the examples have it.
    pad, cut : {"end", "front"}
        Where padding goes, and where long sequences lose steps; by default the same end.
    pad_value : float
        What pads the inputs, after normalization. Targets are padded with 0.
    layout, target_layout : {"time_first", "time_last", "flat"}
        (rows, time, dims), (rows, dims, time) or (rows, time * dims). Targets follow the inputs,
        but are time-last beside flat ones.
    target_length : int or "inputs", optional
        Sequences of targets are cut and padded to this length. One label an example is placed on
        the last step of this length or, with ``"inputs"``, on the input's last real step.
    one_hot : bool
        Give targets an axis with an entry for each class of the data set.
    normalizer : Normalizer, optional
        Applied to the inputs before padding, and with `normalize_targets` to the targets.
    normalize_targets : bool
    by_length : bool
        Put examples of similar length together, and pad only to the longest in each batch.
    like : Examples, optional
        The training part. The data gets its word ids and class numbers, which are matched by name.
    shuffle, seed, augment, transform, prefetch
        As for `ContextBatches`.

    Examples
    --------
    >>> examples = Examples({"inputs": [[1, 2, 3, 4], [5]]})
    >>> SequenceBatches(examples, max_length=3, pad="front")[0]["inputs"].tolist()
    [[2, 3, 4], [0, 0, 5]]
    """

    def __init__(
        self,
        examples: Examples,
        batch_size: int = 32,
        max_length: int | None = None,
        *,
        inputs: str | Sequence[str] = "inputs",
        targets: str | None = "targets",
        pad: str = "end",
        cut: str | None = None,
        pad_value: float = 0,
        layout: str = "time_first",
        target_layout: str | None = None,
        target_length: int | str | None = None,
        one_hot: bool = False,
        normalizer: Normalizer | None = None,
        normalize_targets: bool = False,
        by_length: bool = False,
        shuffle: bool = False,
        seed: int = 0,
        like: Examples | None = None,
        augment: Augment | None = None,
        transform: Transform | None = None,
        prefetch: int = 0,
    ) -> None:
        if not isinstance(examples, Examples):
            raise DataError(f"Expected Examples, not {type(examples).__name__}. Use dv.Examples.")
        if like is not None:
            known, examples = examples.notes, examples.numbered_like(like)
            warn(note for note in examples.notes if note not in known)
        super().__init__(
            examples, len(examples), batch_size, shuffle, seed, augment, transform, prefetch
        )
        self.examples, self.inputs, self.targets = examples, inputs, targets
        self.max_length = None if max_length is None else whole("max_length", max_length)
        self.pad = one_of("pad", pad, ("end", "front"))
        self.cut = one_of("cut", cut, (None, "end", "front"))
        self.layout = one_of("layout", layout, LAYOUTS)
        self.target_layout = one_of("target_layout", target_layout, (None, *LAYOUTS))
        fixed = target_length not in (None, "inputs")
        self.target_length = whole("target_length", target_length) if fixed else target_length
        self.pad_value, self.one_hot, self.by_length = pad_value, one_hot, by_length
        self.normalizer = normalizer and encoding.require_normalizer(normalizer)
        self.normalize_targets = normalize_targets
        self._fields = [inputs] if isinstance(inputs, str) else list(inputs)
        if normalize_targets and normalizer is None:
            raise DataError("normalize_targets needs a normalizer.")
        for field in self._fields or [""]:
            one_of("inputs", field, examples.fields)
        self._labelled = targets is not None and (targets != "targets" or targets in examples)
        self._fed = Fields(
            examples, self._fields, targets, one_hot, self.normalizer, normalize_targets
        )
        self.lengths = self._fed.input_lengths()  # of each example, before it is cut
        self._widest = self.max_length or max(int(self.lengths.max(initial=1)), 1)
        self._width = self._widest if layout == "flat" or (max_length and not by_length) else None
        self.classes: tuple[str, ...] = ()
        self._aligned = False
        self._ignores = False
        self._target_lengths: np.ndarray | None = None  # if they are sequences
        if self._labelled:
            if lacking := self._fed.class_numbers()[2]:
                warn([unknown_classes(lacking)])
            self._ignores = self._fed.ignored() is not None
            labels, self.classes = self._fed.target_column()
            self._target_lengths = None if labels.edges is None else labels.lengths
            self._aligned = labels.edges is not None and np.array_equal(
                labels.lengths, self.lengths
            )
            self._work.get("targets", partial(self._prepared, labels))
        kind = self._padder().windows.dtype  # made now, so that forked workers share it
        with np.errstate(invalid="ignore"):
            if kind.kind != "f" and np.array(pad_value).astype(kind) != pad_value:
                raise DataError(f"The inputs are {kind}, so pad_value cannot be {pad_value}.")

    def ignored_steps(self) -> np.ndarray | None:
        """Return which steps of all inputs, end to end, have an ignored target; or None if none."""
        ignored = self._fed.ignored() if self._ignores and self._aligned else None
        return None if ignored is None else ignored.values

    def _padder(self) -> Padder:
        return self._work.get("inputs", self._padded_inputs)

    def _padded_inputs(self) -> Padder:
        return self._padded(self.lengths, self._fed.input_parts(self.ignored_steps()))

    def _padded(self, lengths: np.ndarray, parts: Iterator[np.ndarray], widest: int = 0) -> Padder:
        return Padder.of(lengths, parts, widest or self._widest, self.pad, self.cut or self.pad)

    def _labels(self) -> Padder | np.ndarray:
        return self._work.get("targets", lambda: self._prepared(self._fed.target_column()[0]))

    def _ignored(self) -> Padder | np.ndarray:
        """Return the flags of ignored targets, in the same form as the targets."""

        def make() -> Padder | np.ndarray:
            ignored = self._fed.ignored()
            assert ignored is not None
            return self._prepared(replace(self._fed.target_column()[0], values=ignored.values))

        return self._work.get("ignored", make)

    def _prepared(self, column: Column) -> Padder | np.ndarray:
        if column.edges is None:
            return column.values.view()
        widest = (
            self._widest
            if self._aligned or self.target_length == "inputs"
            else column.lengths.max(initial=1)
        )
        widest = self.target_length if isinstance(self.target_length, int) else int(widest)
        parts = (column.values[rows] for rows in blocks(column.values))
        return self._padded(column.lengths, parts, widest)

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

    def _make(self, items: np.ndarray) -> Batch:
        padder = self._padder()
        inputs, mask, lengths = padder(items, self._width, self.pad_value)
        arrays = {"inputs": laid_out(inputs, self.layout), "mask": mask, "lengths": lengths}
        if not padder.finite:
            self._refuse_non_finite(inputs, mask, items, "inputs")
        about = self._about
        if self._labelled:
            targets, known = self._placed(self._labels(), items, mask)
            if self._ignores:
                ignored, _ = self._placed(self._ignored(), items, mask)
                about = replace(about, ignored=ignored)  # so that pictures tell it from padding
                known = known & ~ignored
            if targets.dtype.kind == "f":
                self._refuse_non_finite(targets, known, items, "targets")
            if self.one_hot:
                targets = encoding.one_hot(np.where(known, targets, -1), len(self.classes))
            arrays["targets"] = laid_out(targets, about.target_axes)
            arrays["target_mask"] = known
        return Batch(arrays, partial(self._trace, items), about)

    def _placed(
        self, labels: Padder | np.ndarray, items: np.ndarray, steps: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the labels of some examples, padded, and which places are not padding."""
        length = self.target_length
        if isinstance(labels, Padder):
            shared = steps.shape[1] if self._aligned or length == "inputs" else None
            width = labels.widest if self._about.target_axes == "flat" else shared
            values, mask, _ = labels(items, length if isinstance(length, int) else width, 0)
        elif length is None:
            values, mask = labels[items], np.ones(len(items), bool)
        else:
            if isinstance(length, int):
                mask = np.tile(np.arange(length) == length - 1, (len(items), 1))
            else:
                mask = np.diff(steps.astype(np.int8), append=0) < 0
            values = np.zeros((*mask.shape, *labels.shape[1:]), labels.dtype)
            values[mask] = labels[items][mask.any(axis=1)]
        return values, mask

    def _refuse_non_finite(
        self, values: np.ndarray, mask: np.ndarray, items: np.ndarray, what: str
    ) -> None:
        bad = ~np.isfinite(values)
        bad[~mask] = False
        if bad.any():
            row = np.argwhere(bad)[0][0]
            source = {name: column[row] for name, column in self._trace(items).items()}
            where = f" ({source['file']}, record {source['record']})" if source["file"] else ""
            raise DataError(
                f"Example {items[row]}{where} has {values[bad][0]} in its {what}. Mend it or "
                "leave it out."
            )

    @cached_property
    def _about(self) -> SequenceLayout:
        are_words = self._fields == ["inputs"]
        return SequenceLayout(
            classes=self.classes,
            one_hot=self.one_hot,
            normalized=self.normalizer is not None,
            axes=self.layout,
            target_axes=self.target_layout or self.layout.replace("flat", "time_last"),
            aligned=self._aligned,
            word_ids=(self.examples.vocabulary_size or 0) if are_words else 0,
            unknown=self.examples.unknown,
            vocabulary=self.examples.vocabulary if are_words else None,
        )

    def _trace(self, items: np.ndarray) -> dict[str, Any]:
        return {"example": items, **self.examples.trace(items), "length": self.lengths[items]}

    def class_shares(self) -> np.ndarray:
        """Return each class's share of each batch; no columns unless there is one label an example."""
        labels = self._labels() if self.classes else None
        if not isinstance(labels, np.ndarray):
            return np.zeros((len(self), 0))
        return self._shares(labels[self._all_items()], len(self.classes))

    def _coverage(self) -> Coverage:
        items, sizes = self._all_items(), self._sizes()
        lengths = self.lengths[items]
        kept = np.minimum(lengths, self._widest)
        slots, shortened = _slots(kept, sizes, self._width), int((lengths > kept).sum())
        lost = percent(1 - kept.sum() / max(lengths.sum(), 1))
        reasons = {f"cut short ({lost} of all steps)": shortened}
        filled = target_slots = 0
        length = self.target_length
        fixed = length if isinstance(length, int) else None
        if self._target_lengths is not None:
            padder, own = self._labels(), self._target_lengths[items]
            assert isinstance(padder, Padder)
            width = fixed or (padder.widest if self._about.target_axes == "flat" else None)
            steps = padder.lengths[items]
            if (self._aligned or length == "inputs") and not width:
                steps = np.minimum(steps, np.repeat(_widths(kept, sizes, self._width), sizes))
                target_slots = slots
            else:
                target_slots = _slots(steps, sizes, width)
            filled = int(steps.sum())
            if fixed or not self._aligned:
                reasons["with targets cut short"] = int((own > steps).sum())
        elif self._labelled and self._target_lengths is None and length is not None:
            filled = len(items) if fixed else int(np.count_nonzero(kept))
            target_slots = len(items) * fixed if fixed else slots
        return Coverage(
            "example",
            total=len(self.lengths),
            delivered=len(items),
            dropped=0,
            batches=len(self),
            empty=int((sizes == 0).sum()),
            padded=slots - int(kept.sum()),
            slots=slots,
            reasons=reasons,
            cut=shortened,
            padded_targets=target_slots - filled,
            target_slots=target_slots,
        )

    @property
    def padding(self) -> str:
        """How sequences are padded and cut, in words."""
        width = "the longest in a batch" if self._width is None else f"{self._width:,}"
        cut = f"cut at the {self.cut or self.pad}" if self.max_length else "never cut"
        return f"padded at the {self.pad} to {width}, {cut}"

    def _layout(self) -> str:
        return (
            f"{self.batch_size:,} rows of {'up to ' * (self._width is None)}{self._widest:,} steps"
        )

    def _identity(self) -> dict[str, Any]:
        fields = [*self._fields, *([str(self.targets)] if self._labelled else [])]
        values = [self.examples[field].values for field in fields]
        probes = [
            x[:: 1 + len(x) // 1000] if x.dtype.kind in "biuf" else x[:1000].tolist()
            for x in values
        ]
        skipped = ("batch_size", "shuffle", "seed", "like", "transform", "prefetch")
        settings = {name: value for name, value in self.settings().items() if name not in skipped}
        return settings | {
            "inputs": self._fields,
            "pad_value": float(self.pad_value),
            "normalizer": encoding.outline(self.normalizer),
            "data": encoding.digest(self.lengths, *probes),
        }


def _widths(lengths: np.ndarray, sizes: np.ndarray, width: int | None) -> np.ndarray:
    """Return the width of each batch: a fixed one, or that of its longest sequence."""
    widths = np.full(len(sizes), width or 1)
    if width is None:
        np.maximum.at(widths, np.repeat(np.arange(len(sizes)), sizes), lengths)
    return widths


def _slots(lengths: np.ndarray, sizes: np.ndarray, width: int | None) -> int:
    return int(sizes @ _widths(lengths, sizes, width))
