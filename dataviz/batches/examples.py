"""Examples as the rows of sequence batches."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from dataviz.batches import encoding
from dataviz.batches.fields import Fields
from dataviz.batches.padding import Padder, Padding, batch_widths, laid_out
from dataviz.batches.workspace import Workspace
from dataviz.core.batch import Batch
from dataviz.core.classes import unknown_classes
from dataviz.core.column import Column
from dataviz.core.coverage import Coverage
from dataviz.core.errors import DataError, Finding
from dataviz.core.layout import SequenceLayout
from dataviz.core.storage import blocks
from dataviz.core.wording import percent


class ExampleRows:
    """A row for each example, with its inputs and targets cut and padded.

    Attributes
    ----------
    lengths : ndarray
        The steps of each example, before it is cut.
    widest, width : int
        The most steps that a row keeps, and the width of all batches if they have the same.
    notes : list of Finding
        What the batcher warns of.
    """

    def __init__(self, fields: Fields, padding: Padding, target_length: int | str | None) -> None:
        self.examples = fields.examples
        self._fed = fields
        self._padding = padding
        self._target_length = target_length
        self._work = Workspace()
        self.lengths = fields.input_lengths()
        self.widest = padding.widest(self.lengths)
        self.width = self.widest if padding.fixed else None
        self.classes: tuple[str, ...] = ()
        self.notes: list[Finding] = []
        self._labelled = fields.targets is not None
        self._aligned = False
        self._ignores = False
        self._target_lengths: np.ndarray | None = None  # if they are sequences
        if self._labelled:
            if lacking := fields.class_numbers()[2]:
                self.notes.append(unknown_classes(lacking))
            self._ignores = fields.ignored() is not None
            labels, self.classes = fields.target_column()
            if labels.edges is not None:
                self._target_lengths = labels.lengths
                self._aligned = np.array_equal(labels.lengths, self.lengths)
            self._work.get("targets", partial(self._prepared, labels))
        kind = self._padder().windows.dtype  # made now, so that forked workers share it
        with np.errstate(invalid="ignore"):
            if kind.kind != "f" and np.array(padding.value).astype(kind) != padding.value:
                raise DataError(f"The inputs are {kind}, so pad_value cannot be {padding.value}.")

    def ignored_steps(self) -> np.ndarray | None:
        """Return which steps of all inputs, end to end, have an ignored target; or None if none."""
        ignored = self._fed.ignored() if self._ignores and self._aligned else None
        return None if ignored is None else ignored.values

    def _padder(self) -> Padder:
        return self._work.get("inputs", self._padded_inputs)

    def _padded_inputs(self) -> Padder:
        return self._padded(self.lengths, self._fed.input_parts(self.ignored_steps()))

    def _padded(self, lengths: np.ndarray, parts: Iterator[np.ndarray], widest: int = 0) -> Padder:
        return Padder.of(
            lengths, parts, widest or self.widest, self._padding.pad, self._padding.cut
        )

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
            self.widest
            if self._aligned or self._target_length == "inputs"
            else column.lengths.max(initial=1)
        )
        widest = self._target_length if isinstance(self._target_length, int) else int(widest)
        parts = (column.values[rows] for rows in blocks(column.values))
        return self._padded(column.lengths, parts, widest)

    def batch(self, items: np.ndarray) -> Batch:
        """Return the batch of some examples."""
        padder = self._padder()
        inputs, mask, lengths = padder(items, self.width, self._padding.value)
        arrays = {
            "inputs": laid_out(inputs, self._padding.layout),
            "mask": mask,
            "lengths": lengths,
        }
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
            if self._fed.one_hot:
                targets = encoding.one_hot(np.where(known, targets, -1), len(self.classes))
            arrays["targets"] = laid_out(targets, about.target_axes)
            arrays["target_mask"] = known
        return Batch(arrays, partial(self._trace, items), about)

    def _placed(
        self, labels: Padder | np.ndarray, items: np.ndarray, steps: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the labels of some examples, padded, and which places are not padding."""
        length = self._target_length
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
        are_words = self._fed.inputs == ["inputs"]
        return SequenceLayout(
            classes=self.classes,
            one_hot=self._fed.one_hot,
            normalized=self._fed.normalizer is not None,
            axes=self._padding.layout,
            target_axes=self._padding.target_layout,
            aligned=self._aligned,
            word_ids=(self.examples.vocabulary_size or 0) if are_words else 0,
            unknown=self.examples.unknown,
            vocabulary=self.examples.vocabulary if are_words else None,
        )

    def _trace(self, items: np.ndarray) -> dict[str, Any]:
        return {"example": items, **self.examples.trace(items), "length": self.lengths[items]}

    def class_shares(self, items: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Return each class's share of each batch; no columns unless there is one label an example."""
        labels = self._labels() if self.classes else None
        if not isinstance(labels, np.ndarray):
            return np.zeros((len(sizes), 0))
        return encoding.class_shares(labels[items], sizes, len(self.classes))

    def coverage(self, items: np.ndarray, sizes: np.ndarray) -> Coverage:
        """Return the account of batches that have these examples, so many each."""
        lengths = self.lengths[items]
        kept = np.minimum(lengths, self.widest)
        widths = batch_widths(kept, sizes, self.width)
        slots = int(sizes @ widths)
        shortened = int((lengths > kept).sum())
        lost = percent(1 - kept.sum() / max(lengths.sum(), 1))
        reasons = {f"cut short ({lost} of all steps)": shortened}
        filled = target_slots = 0
        length = self._target_length
        fixed = length if isinstance(length, int) else None
        if self._target_lengths is not None:
            padder, own = self._labels(), self._target_lengths[items]
            assert isinstance(padder, Padder)
            width = fixed or (padder.widest if self._about.target_axes == "flat" else None)
            steps = padder.lengths[items]
            if (self._aligned or length == "inputs") and not width:
                steps = np.minimum(steps, np.repeat(widths, sizes))
                target_slots = slots
            else:
                target_slots = int(sizes @ batch_widths(steps, sizes, width))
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
            batches=len(sizes),
            empty=int((sizes == 0).sum()),
            padded=slots - int(kept.sum()),
            slots=slots,
            reasons=reasons,
            cut=shortened,
            sequences=len(items),
            padded_targets=target_slots - filled,
            target_slots=target_slots,
        )

    def identity(self) -> dict[str, Any]:
        """Return, as JSON, what tells these rows from others."""
        names = [*self._fed.inputs, *filter(None, [self._fed.targets])]
        values = [self.examples[name].values for name in names]
        probes = [
            x[:: 1 + len(x) // 1000] if x.dtype.kind in "biuf" else x[:1000].tolist()
            for x in values
        ]
        return {
            "inputs": self._fed.inputs,
            "normalizer": encoding.outline(self._fed.normalizer),
            "data": encoding.digest(self.lengths, *probes),
        }
